"""What `solve` and `rehearse` share: stopping cleanly, and printing a finished run."""

import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from typer import Exit

from olympace.cli.output import print_json, say
from olympace.journal import Journal
from olympace.text import clock, printable


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """Take a polite kill as Ctrl-C, and say how to go on after either."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, previous)
        try:
            yield
        except KeyboardInterrupt:
            print(printable(f"Stopped. The same command resumes the run in {folder}."), file=sys.stderr)
            raise Exit(130) from None


def print_run(journal: Journal, as_json: bool) -> None:
    problems, simulated = journal.problems, journal.header.kind != "live"
    scored = [problem.answer == problem.truth for problem in problems if problem.truth is not None]
    faults = Counter(fault.kind for fault in journal.faults)
    if as_json:
        fields = ("id", "answer", "reason", "truth", "repeat", "seconds")
        print_json(
            {
                "answers": [{name: getattr(problem, name) for name in fields} for problem in problems],
                "simulated": simulated,
                "policy": journal.header.policy_name,
                "score": sum(scored) if scored else None,
                "scored": len(scored),
                "seconds": journal.clock_s,
                "limit": journal.header.rules.limit_s,
                "faults": faults,
                "folder": journal.folder,
            }
        )
        return
    for problem in problems:
        say(f"{' '.join(problem.id.split())}: {problem.answer} ({problem.reason})")
    score = f", {sum(scored)} of {len(scored)} right" if scored else ""
    spent = f"{clock(journal.clock_s)} of {clock(journal.header.rules.limit_s)}"
    say(f"{len(problems)} answered{score}, in {spent}.")
    if faults:
        say("Faults and notices: " + ", ".join(f"{kind} ×{count}" for kind, count in faults.most_common()))
    if simulated:
        say("These answers and times are simulated: no model solved these problems.")
    say(f"The journal, the transcripts and answers.csv are in {journal.folder}.")
