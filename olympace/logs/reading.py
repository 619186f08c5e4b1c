"""`read_logs`: tells each file's kind, reads it, and joins the results."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from olympace.delimited import name_key
from olympace.errors import InputError
from olympace.files import PathLike
from olympace.logs.columns import DTYPES, SITTING, accepted_names
from olympace.logs.formats import read_file
from olympace.logs.merging import fingerprints, merge
from olympace.logs.tables import Part, counted
from olympace.logs.truth import add_truth, share_ids


@dataclass(frozen=True)
class Logs:
    table: pd.DataFrame  # one row an attempt, with every column of the attempt table
    notes: list[str]  # what was found, inferred and skipped
    fingerprints: dict[str, str]  # by run: a hash of its attempts, whatever their format, names and order


def read_logs(
    files: PathLike | Iterable[PathLike],
    *,
    truth: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
) -> Logs:
    """Read tables, notebooks, printed logs and journals into one attempt table.

    `truth` is a CSV file of true answers. `columns` maps our name for a column to the files' own, or
    to "" to leave it unread.
    """
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else [Path(file) for file in files]
    if not paths:
        raise InputError("name at least one log")
    names = accepted_names(columns or {})
    parts = [part for path in paths for part in _parts(path, read_file(path, names, columns or {}))]
    used = {name for part in parts for name in part.used_names}
    for ours, theirs in (columns or {}).items():
        if theirs and name_key(theirs) not in used:
            raise InputError(f"--column {ours}={theirs}: no log has a column named {theirs!r}")
    table = merge(parts)
    notes = [f"{part.place}: {note}" for part in parts for note in part.notes]
    share_ids(table)
    table["family"] = table["family"].where(table["family"] != "", table["problem"])
    if truth is not None:
        notes += add_truth(table, truth)
    return Logs(table.astype(DTYPES), notes, fingerprints(table))


def _parts(path: Path, parts: list[Part]) -> list[Part]:
    filled = [part for part in parts if len(part.table)]
    if not filled:
        why = "".join(f"; {note}" for part in parts for note in part.notes)
        raise InputError(f"{path}: holds no attempts{why}")
    for part in filled:
        table = part.table
        table.loc[table["source"] == "", "source"] = path.resolve().name
        found = [
            counted(len(table), "attempt"),
            counted(len(table[SITTING].drop_duplicates()), "problem"),
            counted(table["run"].nunique(), "run"),
        ]
        part.notes.insert(0, "{}, with {} at {} in {}".format(part.kind, *found))
        if table["simulated"].any():
            part.notes.append(f"{counted(int(table['simulated'].sum()), 'attempt')} simulated, not a model's")
    return filled
