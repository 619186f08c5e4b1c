from textwrap import wrap
from typing import Annotated, Any

from typer import Argument

from olympace.cli import options
from olympace.cli.output import print_json, say
from olympace.policy import list_policies
from olympace.policy.loading.catalogue import list_settings

_WIDTH = 100
_NAME_WIDTH = 32


def command(
    name: Annotated[str | None, Argument(help="A preset to show in full.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """List the presets, their parameters and their sources."""
    presets = list_policies(name)
    if as_json:
        return print_json({"policies": presets, "settings": list_settings()})
    for preset in presets:
        _say_wrapped(f"{preset['name']}: ", preset["about"], 4)
        _say_wrapped("  Source: ", preset["source"], 4)
        if name is None:
            _say_wrapped("  ", ", ".join(map(_with_default, preset["parameters"])), 2)
        else:
            _explain("Parameters", preset["parameters"])
            _explain("Settings", list_settings(name))
        say("")
    say("* Our assumption: the source does not give it, or we changed it.")
    if name is None:
        say("`olympace policies NAME` explains each parameter.")
    return None


def _explain(heading: str, declared: list[dict[str, Any]]) -> None:
    say("")
    say(heading)
    for each in declared:
        meaning = f"{each['about']}."
        if each["choices"]:
            choices = [*each["choices"], *["file.py:function"] * each["takes_function"]]
            meaning += f" One of {', '.join(choices)}."
        if each["search"]:
            meaning += f" `tune` tries {' to '.join(map(_shown, each['search']))}."
        _say_wrapped(f"  {_with_default(each)}  ".ljust(_NAME_WIDTH), meaning, _NAME_WIDTH)


def _say_wrapped(first: str, text: str, indent: int) -> None:
    for line in wrap(text, _WIDTH, initial_indent=first, subsequent_indent=" " * indent):
        say(line)


def _with_default(declared: dict[str, Any]) -> str:
    return f"{declared['name']}={_shown(declared['default'])}{'*' * declared['assumed']}"


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.4g}"
    return ",".join(value) if isinstance(value, tuple) else str(value)
