"""A notebook's three lives: the scoring run, the save run before it, and practice."""

import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from olympace.errors import InputError
from olympace.live.kaggle.inputs import Inputs
from olympace.live.kaggle.watchdog import Watchdog, say

CHECK_ID, CHECK_PROBLEM, CHECK_ANSWER = "olympace-check", "What is 6 * 7?", 42


def is_scoring() -> bool:
    return "KAGGLE_IS_COMPETITION_RERUN" in os.environ  # with any value, even an empty one


def answer_frame(contestant: Watchdog, ids: Any, problems: Any) -> Any:
    """The gateway's two Series in, and the one-row frame that it wants out. It raises nothing."""
    import polars

    id, answer, scoring = None, contestant.rules.min_answer, is_scoring()
    try:
        id, text = ids.item(0), str(problems.item(0) or "")
        name = text if id is None else str(id)
        answer = contestant.answer(name, text, patient=scoring, smoke_test=not scoring).answer
    except Exception as error:
        say(f"FAULT: answering {answer} after {error!r:.500}")
    return polars.DataFrame({"id": [id], "answer": [answer]})


def serve(predict: Callable[..., Any], contestant: Watchdog) -> None:
    """A scoring run serves for ever. A save run answers `test.csv`, and raises unless all is well."""
    with closing(contestant):
        server = _inference_server()(predict)
        if is_scoring():
            server.serve()
            return
        try:
            server.run_local_gateway((str(Inputs().test_problems()),))
            _check(contestant)
        except BaseException:
            with suppress(OSError):
                Path("submission.parquet").unlink()  # without it, Kaggle takes no submission
            raise
    say("The save run passed: this version can be submitted.")


def _check(contestant: Watchdog) -> None:
    """Every answer of `test.csv` is 0, which is also what a dead solver says."""
    contestant.check_ready()
    check = contestant.answer(CHECK_ID, CHECK_PROBLEM, patient=False, smoke_test=True)
    for (id, _), reply in contestant.replies.items():
        if reply.fault:
            raise InputError(f"do not submit this notebook: on problem {id!r}: {reply.fault}")
    if not check.votes or check.answer in (0, contestant.rules.min_answer):
        raise InputError(
            f"do not submit this notebook: asked {CHECK_PROBLEM!r}, it answered {check.answer} "
            f"({check.reason}) with {check.votes} votes from the model"
        )
    if check.answer != CHECK_ANSWER:
        say(f"WARNING: asked {CHECK_PROBLEM!r}, it answered {check.answer}.")


def _inference_server() -> Any:
    """The competition's server class, which comes with its data."""
    if importlib.util.find_spec("kaggle_evaluation") is None:
        inputs = Inputs()
        servers = inputs.matching("kaggle_evaluation/*_inference_server.py")
        if not servers:
            raise InputError(f"kaggle_evaluation is not under {inputs.root}; attach the competition")
        sys.path.append(str(servers[0].parents[1]))
    package = importlib.import_module("kaggle_evaluation")
    for found in pkgutil.iter_modules(package.__path__):
        if found.name.endswith("_inference_server"):
            module = importlib.import_module(f"kaggle_evaluation.{found.name}")
            for each in vars(module).values():
                if hasattr(each, "run_local_gateway") and each.__module__ == module.__name__:
                    return each
    raise InputError("the competition's kaggle_evaluation has no inference server")


def practise(contestant: Watchdog, problems: Sequence[tuple[str, str, int | None]], repeat: int) -> None:
    """Answer `problems`, each an id, a text and the truth if known, `repeat` times over."""
    with closing(contestant):
        contestant.check_ready()
        for turn in range(repeat):
            marks = [
                contestant.answer(id, text, repeat=turn, truth=truth).answer == truth
                for id, text, truth in problems
            ]
            known = sum(truth is not None for _, _, truth in problems)
            say(f"Pass {turn + 1} of {repeat}: {sum(marks)} right, of {known} with a known answer.")
    say(f"The journal is in {contestant.folder.name}/. `olympace calibrate` reads it, or this log.")
