"""Reading a file of problems."""

import re
from typing import NamedTuple

from olympace.delimited import Record, read_records
from olympace.errors import InputError
from olympace.files import MEGABYTE, PathLike

MAX_FILE_BYTES = 64 * MEGABYTE
MAX_PROBLEM_CHARACTERS = 100_000
MAX_ID_CHARACTERS = 200

_COLUMNS = {
    "text": ("problem", "question", "statement", "problem text", "prompt", "text"),
    "id": ("id", "problem id", "question id", "problem idx", "name"),
    "truth": ("answer", "truth", "final answer", "ground truth", "expected answer"),
}
# A spreadsheet may write 336 as 336.0 or 336,00, and 32951 as 32,951 or 32 951.
_WHOLE = re.compile(
    r"([-+−]?)([0-9]{1,30}|[1-9][0-9]{0,2}(?:[, '’\u00a0\u202f][0-9]{3}){1,9})(?:[.,]0{1,2})?"
)


class Problem(NamedTuple):
    id: str
    text: str
    truth: int | None = None  # for scoring afterwards; the solver never sees it


def read_problems(path: PathLike) -> list[Problem]:
    """The problems of a CSV or TSV file with the columns `id`, `problem` and, if known, `answer`."""
    problems, first_lines = [], dict[str, int]()
    for record in read_records(path, _COLUMNS, ("id", "text"), MAX_FILE_BYTES):
        place = f"{path}, line {record.line}"
        problem = _problem(record, place)
        if first_lines.setdefault(problem.id, record.line) != record.line:
            raise InputError(f"{place}: the id {problem.id!r} is also on line {first_lines[problem.id]}")
        problems.append(problem)
    if not problems:
        raise InputError(f"{path}: has a header but no problems")
    return problems


def _problem(record: Record, place: str) -> Problem:
    values = record.values
    for name, word, limit in (("id", "id", MAX_ID_CHARACTERS), ("text", "problem", MAX_PROBLEM_CHARACTERS)):
        if not values[name]:
            raise InputError(f"{place}: the {word} is empty")
        if len(values[name]) > limit:
            raise InputError(f"{place}: the {word} is longer than the limit of {limit:,} characters")
    text = re.sub("\r\n?", "\n", values["text"]).replace("\u00a0", " ")  # as pasted from a web page
    return Problem(values["id"], text, _truth(values.get("truth", ""), place))


def _truth(cell: str, place: str) -> int | None:
    if not cell:
        return None
    match = _WHOLE.fullmatch(cell)
    if match is None:
        raise InputError(
            f"{place}: the answer {cell[:40]!r} is not a whole number; write it in plain digits, "
            "or leave it empty if it is unknown"
        )
    return int(re.sub("[^0-9]", "", match[2])) * (-1 if match[1] in ("-", "−") else 1)
