"""A collecting notebook's process. It reads the arguments of `collect` as a line of JSON."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from olympace.errors import InputError
from olympace.journal import read_journal
from olympace.live.collecting.call import collect
from olympace.live.collecting.summary import Collection
from olympace.live.kaggle.collecting import BAD_INPUT
from olympace.live.kaggle.outputs import attempt_lines, pack_transcripts
from olympace.policy import Policy


def _stop_when_input_closes() -> None:
    """It closes at the notebook's deadline, or when the notebook ends in any other way."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)


def _collect(request: dict[str, Any]) -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a notebook may hand it down as ignored
    with suppress(KeyboardInterrupt):
        threading.Thread(target=_stop_when_input_closes, daemon=True).start()
        collect(policy=Policy.from_recipe(request.pop("policy")), **request)
    return 0


def _finish(request: dict[str, Any]) -> int:
    pack_transcripts(Path(request["folder"]))
    journal = read_journal(request["folder"])
    for problem in journal.problems:
        for line in attempt_lines(journal, problem):
            print(line)
    collection = Collection.of(journal, request["attempts"])
    print(*collection.lines(), sep="\n")
    return 0 if collection.attempts else 1


def main(step: str) -> int:
    try:
        return {"collect": _collect, "finish": _finish}[step](json.loads(sys.stdin.readline()))
    except InputError as error:
        print(f"FAULT: {error}")
        return BAD_INPUT


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
