"""Options that mean the same in several commands."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from olympace.errors import InputError

POLICY_HELP = "A preset, a preset with overrides (baseline:attempts=12), a TOML file, or file.py:function."
SETUP_HELP = "POLICY@X runs on X: a collection's or a run's folder, an attempt table, or a profile."

AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else on standard output.")]
ProfileFile = Annotated[
    Path | None, Option("--profile", help="A profile. Default: the shipped one, gpt-oss-120b on an H100.")
]
PoolPath = Annotated[
    Path | None,
    Option(
        "--pool",
        metavar="LOG",
        help="Replay these attempts in place of the profile's: a collection's or a run's folder, or a table.",
    ),
]
Speed = Annotated[float, Option("--speed", metavar="FACTOR", help="A GPU this many times as fast.")]
Details = Annotated[bool, Option("--details", help="Also print the further figures.")]
Scenario = Annotated[str | None, Option("--scenario", help="A named variation of the profile, such as hard.")]
Seed = Annotated[int, Option("--seed", min=0, help="Fixes the random numbers.")]
Runs = Annotated[int, Option("--runs", help="Simulated contests for each policy.")]
Problems = Annotated[int, Option("--problems", help="Problems in a contest.")]
Limit = Annotated[
    float | None, Option("--limit", metavar="SECONDS", help="The time limit. Default: 360 s a problem.")
]
Workers = Annotated[int | None, Option("--workers", help="Processes. Default: one for each core.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
ReportFile = Annotated[Path | None, Option("--report", help="Also write a self-contained HTML page.")]
Assume = Annotated[
    list[str] | None,
    Option("--assume", metavar="NAME=VALUE", help="Override a parameter of the profile. May be repeated."),
]


def pairs(items: Iterable[str] | None, flag: str) -> dict[str, str]:
    """Repeated NAME=VALUE options, by name."""
    values: dict[str, str] = {}
    for item in items or ():
        name, equals, value = item.partition("=")
        name = name.strip().replace("-", "_")
        if not equals:
            raise InputError(f"{flag}: write NAME=VALUE, not {item!r}")
        if name in values:
            raise InputError(f"{flag}: {name} is given twice")
        values[name] = value.strip()
    return values


def speeds(items: list[str] | None) -> str | dict[str, str]:
    """One `--speed FACTOR` for every set-up, or `--speed X=FACTOR` for each of some."""
    by_name: dict[str, str] = {}
    for item in items or ():
        name, _, factor = item.rpartition("=")
        if name in by_name or (by_name and not (name and all(by_name))):
            raise InputError("--speed: give one FACTOR for all set-ups, or X=FACTOR once for each of some")
        by_name[name] = factor
    return by_name.get("", by_name)


def files_named(arguments: Iterable[object]) -> list[Path]:
    """Every path that arguments such as POLICY@X may name, so that no output replaces one."""
    texts = [str(argument) for argument in arguments if argument]
    paths = [Path(part) for text in texts for part in (text, *re.split("[@:=,]", text)) if part]
    return [*paths, *(folder / "journal.jsonl" for folder in paths)]


def simulation(
    profile: Path | None,
    seed: int,
    problems: int,
    limit: float | None,
    workers: int | None,
    scheduler: str | None,
) -> dict[str, Any]:
    """The options that every simulating command hands on, under the Python calls' names."""
    return {
        "profile": profile,
        "seed": seed,
        "problems": problems,
        "limit_s": limit,
        "workers": workers,
        "scheduler": scheduler,
    }
