"""One run as a page: its timeline, its answers and votes, and what was said in each attempt."""

import pandas as pd

from olympace.errors import InputError
from olympace.files import PathLike, check_writable
from olympace.journal import Journal, Message, ProblemRecord, read_journal
from olympace.journal.entries import JOURNAL_NAME
from olympace.policy.parts.votes import VOTES, tally
from olympace.policy.records import Attempt, PastProblem, Role
from olympace.report.page import Page
from olympace.report.timeline import timeline
from olympace.text import clock

TRANSCRIPT_CHARACTERS = 60_000_000  # in the whole page; a browser struggles with more
_FAULTS_SHOWN = 200
_ANSWERS = {"id": "object", "answer": "Int64", "truth": "Int64", "reason": "object", "seconds": "float64"}


def run_report(folder: PathLike, path: PathLike) -> pd.DataFrame:
    """Write the page of the run in `folder`, finished or not, and return a row for each answered problem."""
    journal = read_journal(folder)
    check_writable(path, [folder, journal.folder / JOURNAL_NAME])
    problems = journal.problems
    page = Page(f"A {journal.header.kind} run of {journal.header.policy_name}")
    page.conclusion(_conclusion(journal)).warnings(_warnings(journal))
    if problems:
        past = [PastProblem(p.answer or 0, p.reason, p.started_s, p.seconds, p.attempts) for p in problems]
        figure = timeline(past, [problem.truth for problem in problems], journal.header.rules.limit_s)
        page.heading("Timeline").figure(figure, "A bar is an attempt, and a mark is an answer given.")
        headings = ["Problem", "Result", "Why it ended", "Votes", "Answer", "Truth", "Time", "Attempts"]
        page.heading("Answers").table(headings, map(_summary, problems), left=4)
        _other_votes(page, problems)
    _faults(page, journal)
    room = TRANSCRIPT_CHARACTERS // max(sum(len(problem.attempts) for problem in problems), 1)
    for problem in problems:
        _problem(page, journal, problem, room)
    page.save(path)
    rows = [[getattr(problem, name) for name in _ANSWERS] for problem in problems]
    return pd.DataFrame(rows, columns=list(_ANSWERS), dtype=object).astype(_ANSWERS)


def _conclusion(journal: Journal) -> str:
    rules, scored = journal.header.rules, _scored(journal.problems)
    right = sum(problem.answer == problem.truth for problem in scored)
    simulated = "" if journal.header.kind == "live" else "Simulated: "
    score = (
        f"{right} of {len(scored)} with a known answer are right" if scored else "no true answers are known"
    )
    return (
        f"{simulated}{len(journal.problems)} of {rules.problems} problems answered in "
        f"{clock(journal.clock_s)} of {clock(rules.limit_s)}; {score}."
    )


def _scored(problems: list[ProblemRecord]) -> list[ProblemRecord]:
    return [problem for problem in problems if problem.truth is not None and not problem.smoke_test]


def _warnings(journal: Journal) -> list[str]:
    smoke_tests = sum(problem.smoke_test for problem in journal.problems)
    failures = sum(problem.policy_fault is not None for problem in journal.problems)
    said = {
        "No model made these attempts: they were drawn from a profile.": journal.header.kind != "live",
        f"Problem {journal.pending and journal.pending.id} is not answered yet.": journal.pending,
        f"Smoke-test problems, which are not scored: {smoke_tests}.": smoke_tests,
        f"The policy failed on {failures} of the problems, where the majority was submitted.": failures,
        "The solving attempts are an earlier run's, and took no time here.": journal.header.reused_from,
    }
    return [warning for warning, applies in said.items() if applies]


def _name(problem: ProblemRecord) -> str:
    return f"{problem.index + 1}. {problem.id}" + (f", pass {problem.repeat + 1}" if problem.repeat else "")


def _shown(value: object) -> str:
    return "–" if value is None else str(value)


def _votes(attempts: tuple[Attempt, ...]) -> str:
    judges = [attempt._replace(role=Role.SOLVE) for attempt in attempts if attempt.role is Role.JUDGE]
    solved, judged = (
        ", ".join(f"{answer}×{votes}" for answer, votes in sorted(counts.items(), key=lambda item: -item[1]))
        for counts in (tally(attempts), tally(judges))
    )
    return (solved or "none") + (f"; judges: {judged}" if judged else "")


def _result(problem: ProblemRecord) -> str:
    if problem.smoke_test or problem.truth is None:
        return "smoke test" if problem.smoke_test else "–"
    if problem.answer == problem.truth:
        return "right"
    found = any(attempt.answer == problem.truth for attempt in problem.attempts)
    return "wrong: outvoted" if found else "wrong: no right attempt"


def _summary(problem: ProblemRecord) -> list[object]:
    words = [_name(problem), _result(problem), problem.reason, _votes(problem.attempts)]
    return [*words, problem.answer, _shown(problem.truth), clock(problem.seconds), len(problem.attempts)]


def _other_votes(page: Page, problems: list[ProblemRecord]) -> None:
    real, scored = [problem for problem in problems if not problem.smoke_test], _scored(problems)
    page.heading("Each vote on the same attempts").table(
        ["Vote", "Differs from the answer given", "Right"],
        (
            [
                name,
                sum(vote(problem.attempts) not in (problem.answer, None) for problem in real),
                _shown(
                    sum(vote(problem.attempts) == problem.truth for problem in scored) if scored else None
                ),
            ]
            for name, vote in VOTES.items()
        ),
    )


def _faults(page: Page, journal: Journal) -> None:
    if not journal.faults:
        return
    names = {id(fault): _name(problem) for problem in journal.problems for fault in problem.faults}
    rows = [
        [
            clock(fault.at).replace(" ", "\N{NO-BREAK SPACE}"),
            names.get(id(fault), "–"),
            fault.attempt,
            fault.kind,
            fault.detail,
        ]
        for fault in journal.faults[:_FAULTS_SHOWN]
    ]
    page.heading("Faults and notices").table(["At", "Problem", "Attempt", "Kind", "Detail"], rows, left=5)
    if len(journal.faults) > _FAULTS_SHOWN:
        page.paragraph(f"The journal holds {len(journal.faults) - _FAULTS_SHOWN:,} more.")


def _problem(page: Page, journal: Journal, problem: ProblemRecord, room: int) -> None:
    page.heading(f"Problem {_name(problem)}").paragraph(problem.text)
    page.warnings([f"The policy failed: {problem.policy_fault}"] if problem.policy_fault else [])
    headings = [
        "Attempt",
        "Role",
        "Ending",
        "Answer",
        "Tokens",
        "Began",
        "Took",
        "Calls",
        "Errors",
        "Entropy",
    ]
    page.table(headings, map(_attempt, problem.attempts), left=3)
    for attempt in problem.attempts:
        try:
            transcript = journal.transcript(problem.index, attempt.id)
        except InputError as error:  # one damaged file must not cost the whole page
            page.warnings([str(error)])
            continue
        if transcript is not None:
            text = "\n\n".join(block for message in transcript.messages for block in _blocks(message))
            if len(text) > room:
                gap = f"\n\n[{len(text) - room:,} characters left out; the run's folder has them]\n\n"
                text = text[: room // 2] + gap + text[len(text) - room // 2 :]
            page.folded(f"Transcript of {attempt.id}, answer {_shown(attempt.answer)}", text)


def _attempt(attempt: Attempt) -> list[object]:
    role = attempt.role.replace("_", "-") + (f" ({', '.join(attempt.parents)})" if attempt.parents else "")
    return [
        *(attempt.id, role, attempt.ending.replace("_", " "), _shown(attempt.answer), f"{attempt.tokens:,}"),
        *(clock(attempt.started_s), clock(attempt.seconds), attempt.tool_calls, attempt.tool_errors),
        "–" if attempt.entropy is None else f"{attempt.entropy:.3f}",
    ]


def _blocks(message: Message) -> list[str]:
    parts = [(f"{message.role}, reasoning", message.reasoning), (message.role, message.content)]
    parts += [(f"{message.role} calls {call.name}", call.code) for call in message.tool_calls]
    return [f"── {title} ──\n{text}" for title, text in parts if text]
