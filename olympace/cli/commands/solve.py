import os
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from olympace.cli.options import POLICY_HELP, AsJson, Limit
from olympace.errors import InputError


def command(
    folder: Annotated[Path, Option("-o", "--output", help="The run's folder. The same command resumes it.")],
    problems: Annotated[
        str | None, Argument(help="A CSV file with the columns id and problem, or the text of one problem.")
    ] = None,
    url: Annotated[str | None, Option("--url", help="A running OpenAI-compatible server.")] = None,
    model: Annotated[
        str | None, Option("--model", help="A model to start vLLM on. With --url, its name on that server.")
    ] = None,
    policy: Annotated[
        str | None, Option("--policy", help=f"{POLICY_HELP} Default: pace, or judged with --from.")
    ] = None,
    limit: Limit = None,
    repeat: Annotated[int, Option("--repeat", help="Run the set this many times.")] = 1,
    text: Annotated[
        str | None, Option("--problem", help="The text of one problem, in place of a file.")
    ] = None,
    reuse: Annotated[
        Path | None, Option("--from", metavar="DIR", help="Judge this past run's saved attempts again.")
    ] = None,
    backend: Annotated[
        str | None, Option("--backend", help="harmony or chat. Default: chosen by the model.")
    ] = None,
    vllm: Annotated[
        str | None,
        Option(
            "--vllm",
            metavar="COMMAND",
            help="Another environment that has vLLM, or a command that starts it.",
        ),
    ] = None,
    min_answer: Annotated[int, Option("--min-answer", help="The lowest valid answer.")] = 0,
    max_answer: Annotated[int, Option("--max-answer", help="The highest valid answer.")] = 99_999,
    as_json: AsJson = False,
) -> None:
    """Answer real problems with a real model, as a policy decides."""
    from olympace.cli.runs import print_run, resumable
    from olympace.live import solve
    from olympace.live.defaults import DEFAULT_POLICY, REJUDGING_POLICY
    from olympace.policy import load_policy

    if problems is not None and text is not None:
        raise InputError("give either a file of problems or --problem, not both")
    if problems is not None and _is_a_statement(problems):
        problems, text = None, problems
    resolved = load_policy(policy or (DEFAULT_POLICY if reuse is None else REJUDGING_POLICY))
    with resumable(folder), redirect_stdout(sys.stderr):
        journal = solve(
            problems if text is None else {"problem": text},
            folder=folder,
            policy=resolved if backend is None else resolved.with_values({"serving.backend": backend}),
            url=url,
            model=model,
            limit_s=limit,
            repeat=repeat,
            reuse=reuse,
            min_answer=min_answer,
            max_answer=max_answer,
            vllm_command=vllm,
        )
    print_run(journal, as_json)


def _is_a_statement(argument: str) -> bool:
    """A mistyped file name must not be sent to the model as a problem."""
    named_like_a_file = re.search(r"\.[A-Za-z]{2,8}$", argument) or " " not in argument.strip()
    return not named_like_a_file and not os.path.exists(argument)  # noqa: PTH110 (Path fails on a long text)
