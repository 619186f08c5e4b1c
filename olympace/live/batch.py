"""`solve`: a whole set of problems, from a file to a folder."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

from olympace.errors import InputError
from olympace.files import PathLike, check_writable, write_text
from olympace.journal import Journal, read_journal
from olympace.journal.entries import Question
from olympace.live.defaults import DEFAULT_POLICY, REJUDGING_POLICY
from olympace.live.problems import read_problems
from olympace.live.run.session import Plan
from olympace.live.server.connect import server_for
from olympace.live.solver import RunThread, checked_rules
from olympace.policy import Role, load_policy
from olympace.policy.loading.spec import PolicyLike
from olympace.text import printable

ANSWERS_NAME = "answers.csv"


def solve(
    problems: PathLike | Mapping[str, str] | None = None,
    *,
    folder: PathLike,
    policy: PolicyLike | None = None,
    url: str | None = None,
    model: PathLike | None = None,
    limit_s: float | None = None,
    repeat: int = 1,
    reuse: PathLike | None = None,
    min_answer: int = 0,
    max_answer: int = 99_999,
    vllm_command: str | Sequence[str] | None = None,
    show: bool = True,
) -> Journal:
    """Answer `problems`, a CSV file or a mapping from id to text, and return the run's journal.

    The same call resumes a run that was stopped. With `reuse`, a past run's folder, its problems and solving
    attempts are taken as they are, and only the other roles run; the policy then defaults to `judged`.
    `show` prints progress on standard error.
    """
    source = None if reuse is None else read_journal(reuse)
    resolved = load_policy(policy or (DEFAULT_POLICY if source is None else REJUDGING_POLICY))
    if source is None:
        questions = _questions(problems, repeat)
    elif problems is not None or repeat != 1:
        raise InputError("a past run brings its own problems: give neither problems nor --repeat with --from")
    else:
        questions = _saved_questions(source)
    if isinstance(problems, str | Path) and Path(folder).is_dir():
        check_writable(Path(folder) / ANSWERS_NAME, [problems])
    rules = checked_rules(len(questions), limit_s, min_answer, max_answer)
    server = server_for(url, model, vllm_command, resolved.settings.serving)
    inputs = digest([(each.id, each.text, each.repeat) for each in questions])
    # Attempts that were simulated stay so, whoever judges them.
    kind = "live" if source is None else source.header.kind
    return run_through(
        Plan(resolved, rules, server, None, kind, inputs=inputs, source=source), questions, folder, show
    )


def run_through(plan: Plan, questions: Sequence[Question], folder: PathLike, show: bool) -> Journal:
    from olympace.live.run.display import Display

    with (
        closing(RunThread(plan, folder)) as thread,
        Display(thread.run) if show else nullcontext() as display,
    ):
        run = thread.run
        if len(run.journal.problems) < len(questions):
            thread.call(run.ready)
        for question in questions[len(run.journal.problems) :]:
            record = thread.call(partial(run.answer, question))
            if display is not None:
                display.answered(record)
        _write_answers(run.journal)
    return run.journal


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _questions(problems: PathLike | Mapping[str, str] | None, repeat: int) -> list[Question]:
    if problems is None:
        raise InputError("give a CSV file of problems, the text of one, or a past run with --from")
    if not 1 <= repeat <= 1000:
        raise InputError(f"repeat must be from 1 to 1,000, not {repeat}")
    if isinstance(problems, Mapping):
        once = [Question(str(id), text) for id, text in problems.items()]
        for question in once:
            if not isinstance(question.text, str) or not question.text.strip():
                raise InputError(f"problem {question.id!r} has no text")
    else:
        once = [Question(each.id, each.text, each.truth) for each in read_problems(problems)]
    checked_rules(len(once) * repeat, None, 0, 0)
    return [question._replace(repeat=turn) for turn in range(repeat) for question in once]


def _saved_questions(source: Journal) -> list[Question]:
    saved = [problem for problem in source.problems if not problem.smoke_test]
    solvers = ((p.index, a.id) for p in saved for a in p.attempts if a.role is Role.SOLVE)
    if not any(source.transcript(*key) for key in solvers):
        raise InputError(f"{source.folder}: holds no answered problem with the transcripts of its attempts")
    return [Question(each.id, each.text, each.truth, repeat=each.repeat) for each in saved]


def _write_answers(journal: Journal) -> None:
    text = io.StringIO()
    rows: Iterable[Sequence[object]] = (
        (_cell(p.id), p.answer, _cell(p.reason), p.truth, p.repeat, f"{p.seconds:.1f}")
        for p in journal.problems
    )
    csv.writer(text).writerows([("id", "answer", "reason", "truth", "repeat", "seconds"), *rows])
    write_text(journal.folder / ANSWERS_NAME, text.getvalue())


def _cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{printable(text)}" if text.lstrip().startswith(("=", "+", "-", "@")) else printable(text)
