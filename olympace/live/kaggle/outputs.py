"""What a notebook leaves behind: a printed line for each attempt, and few enough files."""

import json
import threading
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from olympace.journal import Journal, ProblemRecord
from olympace.policy.protocol import Launch
from olympace.policy.records import Role
from olympace.policy.referee import Referee

LINE_MARK = "OLYMPACE-ATTEMPT 1"
MAX_LOOSE_TRANSCRIPTS = 200  # Kaggle refuses a notebook that leaves over 500 files

_packing = threading.Lock()


def attempt_lines(journal: Journal, problem: ProblemRecord) -> list[str]:
    marked = (row | {"smoke_test": problem.smoke_test} for row in attempt_rows(journal, problem))
    return [f"{LINE_MARK} {json.dumps(row, separators=(',', ':'))}" for row in marked]


def attempt_rows(journal: Journal, problem: ProblemRecord) -> list[dict[str, object]]:
    """The problem's rows of the attempt table, as its journal would give them."""
    header = journal.header
    order = sorted(problem.attempts, key=lambda attempt: (attempt.started_s, len(attempt.id), attempt.id))
    numbers = {attempt.id: number for number, attempt in enumerate(order, 1)}
    noted = _started_with_notes(journal, problem)
    shared: dict[str, object] = {
        "run": f"{header.kind}-{header.run[:8]}" + (f"-{problem.repeat + 1}" if problem.repeat else ""),
        "problem": problem.id,
        "truth": problem.truth,
        "launched": sum(attempt.role is Role.SOLVE for attempt in problem.attempts),
        "early_stop": None,  # both are the policy's own affair; cancelled attempts have rows instead
        "budget": None,
        "elapsed": round(problem.seconds, 3),
        "speculative": header.policy_recipe["settings"]["serving"]["eagle3"],
        "simulated": header.kind != "live",
    }
    rows = (
        {
            "attempt": numbers[attempt.id],
            "answer": attempt.answer,
            "tokens": attempt.tokens,
            "seconds": round(attempt.seconds, 3),
            "python_calls": attempt.tool_calls,
            "python_errors": attempt.tool_errors,
            "entropy": attempt.entropy,
            "finish": attempt.ending,
            "role": attempt.role,
            "parents": " ".join(str(numbers[parent]) for parent in attempt.parents if parent in numbers),
            "started": round(attempt.started_s, 3),
            "retrieval": attempt.id.partition(".")[0] in noted,
        }
        for attempt in problem.attempts
    )
    return [shared | row for row in rows]


def _started_with_notes(journal: Journal, problem: ProblemRecord) -> set[str]:
    referee = Referee(journal.header.rules, 0, 0)
    return {
        order.id
        for event, progress in problem.steps
        for command in referee.handle(event, defaultdict(lambda: (0, 0, 0, 0), progress).__getitem__)
        if isinstance(command, Launch)
        for order in command.orders
        if order.start.notes
    }


def pack_transcripts(folder: Path, keeping: int | None = None) -> None:
    """In a long run, move transcripts into one archive, but for those from problem `keeping` on."""
    archive = folder / "transcripts.zip"
    with _packing, suppress(OSError, zipfile.BadZipFile):
        loose = sorted(folder.glob("transcripts/[0-9]*-*.json"))
        if len(loose) <= MAX_LOOSE_TRANSCRIPTS and not archive.exists():
            return
        done = [file for file in loose if keeping is None or int(file.name.partition("-")[0]) < keeping]
        with zipfile.ZipFile(archive, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            for file in done:
                packed.write(file, file.relative_to(folder))
        for file in done:
            file.unlink()
