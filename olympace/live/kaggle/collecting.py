"""A notebook that collects attempts: it stops in time, and leaves what it has."""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from olympace.errors import InputError
from olympace.live.kaggle.launch import NotebookSetup, SolverLaunch, prepare, unused_folder
from olympace.live.kaggle.notebook_log import relay, say
from olympace.live.kaggle.watchdog import MAX_STARTS, unseen_s
from olympace.policy.records import Rules
from olympace.policy.referee.deadlines import hard_stop_s

STOPPING_S = 30.0
BAD_INPUT = 2  # the worker's exit status when starting it again would not help


def collect(
    setup: NotebookSetup,
    rules: Rules,
    problems: Sequence[tuple[str, str, int | None]],
    *,
    attempts: int,
    concurrency: int | None,
    started: float,
) -> None:
    """Each problem is an id, a text and the truth if known. It raises only if nothing was collected."""
    deadline, folder = started - unseen_s(rules) + hard_stop_s(rules), unused_folder("collection")
    with tempfile.TemporaryDirectory(prefix="olympace-", ignore_cleanup_errors=True) as scratch:
        launch, file = prepare(setup, Path(scratch)), Path(scratch, "problems.jsonl")
        rows = ({"id": id, "problem": text, "answer": truth} for id, text, truth in problems)
        file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        request = {
            "problems": str(file),
            "folder": str(folder),
            "attempts": attempts,
            "concurrency": concurrency,
            "policy": launch.recipe,
            "url": launch.url,
            "model": launch.model,
            "min_answer": rules.min_answer,
            "max_answer": rules.max_answer,
        }
        for _ in range(MAX_STARTS):
            status = _run_worker(launch, "collect", request, deadline - time.monotonic())
            if status in (0, BAD_INPUT) or time.monotonic() >= deadline:
                break
            say(f"FAULT: the collecting process ended with status {status}")
        # In a process of its own, so that it happens however the first one ended.
        if _run_worker(launch, "finish", request, None):
            raise InputError("no attempt was collected; the cause is printed above")
    say(f"The collection is in {folder.name}/. `olympace compare POLICY@{folder.name}` reads it.")


def _run_worker(launch: SolverLaunch, step: str, request: dict[str, Any], timeout_s: float | None) -> int:
    command, pipe = (
        [launch.python, "-P", "-m", "olympace.live.kaggle.collecting_worker", step],
        subprocess.PIPE,
    )
    worker = subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.STDOUT,
        env=launch.environment,
        start_new_session=True,
    )
    assert worker.stdin is not None
    relaying = threading.Thread(target=relay, args=(worker.stdout,), daemon=True)
    relaying.start()
    with suppress(OSError, subprocess.TimeoutExpired), worker.stdin:  # closing it asks the worker to stop
        worker.stdin.write(json.dumps(request).encode() + b"\n")
        worker.stdin.flush()
        worker.wait(timeout_s)
    with suppress(subprocess.TimeoutExpired):
        worker.wait(STOPPING_S)
    worker.kill()
    relaying.join(STOPPING_S)
    return worker.wait()
