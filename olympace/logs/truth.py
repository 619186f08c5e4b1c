"""True answers from a file of problems, matched by id or by the problem's text."""

import hashlib
import re
import unicodedata
from typing import NamedTuple

import pandas as pd

from olympace.delimited import read_records
from olympace.errors import InputError
from olympace.files import MEGABYTE, PathLike
from olympace.logs import cells
from olympace.logs.columns import INTEGER, TEXT
from olympace.logs.tables import counted

MAX_TRUTH_BYTES = 256 * MEGABYTE
_MIN_PREFIX = 40  # characters that must agree where only part of a statement does
_COLUMNS = {
    "answer": ["truth", "ground_truth", "true_answer", "correct_answer", "answer", "expected", "gold"],
    "id": ["id", "problem_id", "question_id", "task_id", "pid", "qid"],
    "text": ["problem", "question", "statement", "problem_text", "text"],
}


class Known(NamedTuple):
    line: int
    id: str
    answer: int


def text_key(statement: str) -> str:
    """A statement without what printing it may change."""
    return re.sub(r"\s+", "", unicodedata.normalize("NFC", statement)).casefold()


def id_from_text(statement: str) -> str:
    """The id of a problem whose log gives none. It is the same in every log."""
    return "text-" + hashlib.sha256(text_key(statement).encode(errors="replace")).hexdigest()[:8]


def share_ids(table: pd.DataFrame) -> None:
    """A problem named after its text takes the id that another log gives to the same text."""
    stated = table.loc[table["statement"] != "", ["problem", "statement"]].drop_duplicates()
    named = [(name, id_from_text(text)) for name, text in stated.itertuples(index=False, name=None)]
    ids = {made: name for name, made in reversed(named) if name != made}
    table["problem"] = (
        table["problem"].map(ids).astype(object).where(table["problem"].isin(ids), table["problem"])
    )


def _id_key(name: str) -> str:
    """Spreadsheets turn 007 into 7, and pandas turns 7 into 7.0."""
    number = re.fullmatch(r"0*([0-9]+?)(?:\.0+)?", name[:200])
    return number[1] if number else text_key(name)


class Truths:
    def __init__(self, path: PathLike) -> None:
        self.by_id: dict[str, Known] = {}
        self.by_text: dict[str, Known] = {}
        self.by_opening: dict[str, list[str]] = {}
        self.unusable: list[int] = []
        for line, values in read_records(path, _COLUMNS, ["answer"], MAX_TRUTH_BYTES):
            if values.keys() == {"answer"}:
                raise InputError(f"{path}: needs an id or a problem column beside the answers")
            try:
                answer = cells.integer(values["answer"])
            except ValueError:
                answer = None
            if answer is None:
                self.unusable.append(line)
                continue
            known = Known(line, values.get("id", ""), answer)
            text = text_key(values.get("text", ""))
            # A file with no id column may keep its ids under `problem`, as an attempt table does.
            name = _id_key(values.get("id", values.get("text", "")))
            for index, key in ((self.by_id, name), (self.by_text, text)):
                if key and index.setdefault(key, known).answer != answer:
                    raise InputError(f"{path}, line {line}: line {index[key].line} gives another answer")
            self.by_opening.setdefault(text[:_MIN_PREFIX], []).append(text)

    def find(self, problem: str, statement: str) -> Known | None:
        """The text is believed before the id: two sets may both number their problems from 1."""
        text = text_key(statement or problem)
        if text not in self.by_text:
            # A notebook may cut a statement short, or print something straight after it.
            text = text.rstrip(".…")
            alike = self.by_opening.get(text[:_MIN_PREFIX], []) if len(text) >= _MIN_PREFIX else []
            fits = {key for key in alike if key.startswith(text) or (statement and text.startswith(key))}
            text = fits.pop() if len(fits) == 1 else ""
        return self.by_text.get(text) or self.by_id.get(_id_key(problem))


def add_truth(table: pd.DataFrame, path: PathLike) -> list[str]:
    """Set `truth` wherever the file knows it, and take its ids for problems that had none."""
    truths = Truths(path)
    codes = table.groupby(["problem", "statement"], sort=False).ngroup().to_numpy()
    problems = list(table[["problem", "statement"]].drop_duplicates().itertuples(index=False, name=None))
    found = [truths.find(*problem) for problem in problems]
    if not any(found):
        first = problems[0][0][:60]
        return [f"{path}: matches no logged problem by id or by text; the first is {first!r}"]
    answers = pd.Series([known and known.answer for known in found], dtype=INTEGER).take(codes)
    answers = answers.set_axis(table.index)
    changed = table.loc[(answers != table["truth"]).fillna(False), "problem"].unique()
    table["truth"] = answers.fillna(table["truth"])
    ids = [
        known.id if known and known.id and name == id_from_text(text) else name
        for known, (name, text) in zip(found, problems, strict=True)
    ]
    renamed = pd.Series(ids, dtype=TEXT).take(codes).set_axis(table.index)
    table["family"] = table["family"].where(table["family"] != table["problem"], renamed)
    table["problem"] = renamed
    matched = len({name for name, known in zip(ids, found, strict=True) if known})
    notes = [f"gave the true answer of {matched:,} of {counted(len(set(ids)), 'problem')}"]
    if len(changed):
        notes.append(
            f"overruled the log's own truth for {counted(len(changed), 'problem')}, first {changed[0]!r}"
        )
    if truths.unusable:
        rows = counted(len(truths.unusable), "row")
        notes.append(f"skipped {rows} whose answer is not an integer, the first on line {truths.unusable[0]}")
    return [f"{path}: {note}" for note in notes]
