"""Olympace's own runs: journals, and the lines that its Kaggle notebook prints."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from olympace.calibration.logs.cells import REUSED
from olympace.calibration.logs.tables import Part, counted, records_part
from olympace.errors import InputError
from olympace.journal import Journal, ProblemRecord, read_journal
from olympace.journal.replaying import feed, new_referee
from olympace.policy.protocol import Launch
from olympace.policy.records import Role

LINE_VERSION = "1"
_LINE = re.compile(r"OLYMPACE-ATTEMPT (\d{1,9}) (\{.*)")


def printed_attempts(file: Path, kind: str, lines: Iterable[str]) -> Part | None:
    records: list[tuple[int, Mapping[str, object]]] = []
    smoke_tests = torn = 0
    for number, line in enumerate(lines, 1):
        if not (found := _LINE.search(line)):
            continue
        if found[1] != LINE_VERSION:
            raise InputError(
                f"{file}: has OLYMPACE-ATTEMPT lines of version {found[1]}; this release reads {LINE_VERSION}"
            )
        try:
            values = json.JSONDecoder().raw_decode(found[2])[0]
        except (ValueError, RecursionError):
            torn += 1
            continue
        if values.get("smoke_test"):
            smoke_tests += 1
            continue
        if isinstance(values.get("parents"), list):
            values["parents"] = " ".join(map(str, values["parents"]))
        records.append((number, values))
    if not records and not smoke_tests and not torn:
        return None
    part = records_part(str(file), f"Olympace's {kind}", records, file.stem)
    if smoke_tests:
        part.notes.append(f"skipped {counted(smoke_tests, 'attempt')} at smoke-test problems")
    if torn:
        part.notes.append(f"skipped {counted(torn, 'OLYMPACE-ATTEMPT line')} cut short or garbled")
    return part


def journal_part(path: Path) -> Part:
    journal = read_journal(path)
    real = [problem for problem in journal.problems if not problem.smoke_test]
    rows = [row for problem in real for row in _rows(journal, problem)]
    kind = "journal" if journal.header.kind == "live" else f"{journal.header.kind} journal"
    part = records_part(str(path), kind, list(enumerate(rows, 1)), path.stem)
    if len(real) < len(journal.problems):
        part.notes.append(f"skipped {counted(len(journal.problems) - len(real), 'smoke-test problem')}")
    if journal.pending:
        part.notes.append(f"skipped problem {journal.pending.id!r}, which is not answered yet")
    if journal.header.reused_from:
        part.notes.append(f"its solving attempts are another run's, so they have the role {REUSED!r}")
    return part


def packed_transcripts(journal: Journal) -> list[str]:
    """A warning if a long Kaggle run has put its transcripts in an archive that is still unopened."""
    archive = journal.folder / "transcripts.zip"
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(archive) as packed:
        if not all((journal.folder / name).exists() for name in packed.namelist()):
            return [f"{archive} holds more transcripts; unpack it in that folder to include them"]
    return []


def _rows(journal: Journal, problem: ProblemRecord) -> Iterator[dict[str, object]]:
    header = journal.header
    started = sorted(problem.attempts, key=lambda attempt: (attempt.started_s, _natural(attempt.id)))
    numbers = {attempt.id: number for number, attempt in enumerate(started, 1)}
    with_notes = _with_notes(journal, problem)
    for attempt in problem.attempts:
        yield {
            "run": f"{header.kind}-{header.run[:8]}" + (f"-{problem.repeat + 1}" if problem.repeat else ""),
            "problem": problem.id,
            "truth": problem.truth,
            "attempt": numbers[attempt.id],
            "answer": attempt.answer,
            "tokens": attempt.tokens,
            "seconds": round(attempt.seconds, 3),
            "python_calls": attempt.tool_calls,
            "python_errors": attempt.tool_errors,
            "entropy": attempt.entropy,
            "finish": attempt.ending,
            "launched": sum(other.role == Role.SOLVE for other in problem.attempts),
            "elapsed": None if header.reused_from else round(problem.seconds, 3),
            "role": REUSED if header.reused_from and attempt.role == Role.SOLVE else attempt.role,
            "parents": " ".join(str(numbers[parent]) for parent in attempt.parents if parent in numbers),
            "started": round(attempt.started_s, 3),
            "speculative": _is_speculative(header.policy_recipe),
            "retrieval": not with_notes.isdisjoint([attempt.id, attempt.id.partition(".")[0]]),
            "simulated": header.kind != "live",
            "statement": problem.text,
        }


def _natural(attempt_id: str) -> tuple[int, str]:
    """s10 comes after s9."""
    return len(attempt_id), attempt_id


def _with_notes(journal: Journal, problem: ProblemRecord) -> set[str]:
    """The attempts that were started with retrieved notes. Only the referee knows which id a start got."""
    referee = new_referee(journal)
    launches = [
        command for step in problem.steps for command in feed(referee, step) if isinstance(command, Launch)
    ]
    return {order.id for launch in launches for order in launch.orders if order.start.notes}


def _is_speculative(recipe: Mapping[str, Any]) -> bool:
    """Read from the recipe as it is stored: making the policy from it could run the user's code."""
    with suppress(LookupError, TypeError):
        return bool(recipe["settings"]["serving"]["eagle3"])
    return False
