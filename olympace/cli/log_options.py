"""Options of the commands that read logs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from olympace.errors import InputError

LogFiles = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="Runs' folders, tables, harnesses' results, notebooks or logs."),
]
TruthFile = Annotated[
    Path | None, Option("--truth", metavar="FILE", help="True answers, matched by id or by problem text.")
]
ColumnNames = Annotated[
    list[str] | None,
    Option(
        "--column", metavar="OURS=THEIRS", help="Your name for a column; OURS= leaves it unread. Repeatable."
    ),
]


def input_files(files: list[Path], truth: Path | None) -> list[Path]:
    """All that a command reads, and so must not write over."""
    files = [*files, *(Path(str(file).rpartition("#")[0]) for file in files if "#" in str(file))]
    return [*files, *(folder / "journal.jsonl" for folder in files), *([truth] if truth else [])]


def column_names(pairs: list[str] | None) -> dict[str, str]:
    names: dict[str, str] = {}
    for pair in pairs or []:
        ours, equals, theirs = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"--column {pair}: write it as ours=theirs, such as tokens=output_length")
        if names.setdefault(ours.lower(), theirs) != theirs:
            raise InputError(f"--column: {ours} is given two names")
    return names
