import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from olympace.cli.options import AsJson
from olympace.cli.output import print_json, say
from olympace.cli.results import wrapped

SHOWN = 10


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder, or its journal.")],
    policy: Annotated[
        str | None, Option("--policy", help="Ask this policy, instead of the one stored in the journal.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Feed a journal to its policy again. Exits with 1 if a decision differs."""
    from olympace.journal.replaying import replay

    with redirect_stdout(sys.stderr):
        result = replay(folder, policy=policy)
    if as_json:
        differences = [mismatch._asdict() for mismatch in result.mismatches]
        print_json(result._asdict() | {"mismatches": len(differences), "differences": differences})
    else:
        say(result.conclusion)
        for mismatch in result.mismatches[:SHOWN]:
            say(f"Problem {mismatch.problem}, at {mismatch.at:.1f} s:")
            print(wrapped(f"  recorded {mismatch.recorded:.300}", "    "))
            print(wrapped(f"  replayed {mismatch.replayed:.300}", "    "))
        if result.policy_faults:
            say(f"The policy failed {result.policy_faults} times in the run; it was not asked again there.")
    if result.mismatches:
        raise Exit(1)
