from typing import Annotated

from typer import Argument

from olympace.cli import options
from olympace.cli.output import print_json, print_table, say
from olympace.policy import list_policies
from olympace.policy.loading.catalogue import list_settings


def command(
    name: Annotated[str | None, Argument(help="A preset to show in full.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """List the presets, their parameters and their sources."""
    presets = list_policies(name)
    if as_json:
        return print_json({"policies": presets, "settings": list_settings()})
    for preset in presets:
        say(f"{preset['name']}: {preset['about']}\n  Source: {preset['source']}")
        if name is None:
            values = (f"{p['name']}={_shown(p['default'])}{'*' * p['assumed']}" for p in preset["parameters"])
            say(f"  {', '.join(values)}\n")
            continue
        for kind, entries in (("Parameter", preset["parameters"]), ("Setting", list_settings(name))):
            print_table(
                [kind, "Meaning", "Default", "Choices, or tuning range"],
                [
                    (
                        each["name"] + "*" * each["assumed"],
                        each["about"],
                        _shown(each["default"]),
                        ", ".join(each["choices"]) or " to ".join(map(_shown, each["search"] or ())),
                    )
                    for each in entries
                ],
                left=4,
            )
    return say("* Our assumption: the source does not give it. `olympace policies NAME` explains each one.")


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return (
        f"{value:.4g}"
        if isinstance(value, float)
        else str(value or "")
        if isinstance(value, tuple)
        else str(value)
    )
