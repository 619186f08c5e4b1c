"""The policy's process: a recipe comes in, then views, and a decision or a fault goes out for each."""

import json
import os
import pickle
import signal
import struct
from typing import IO, Any

from olympace.policy import Policy
from olympace.policy.records import PastProblem
from olympace.policy.referee.consult import consult
from olympace.policy.referee.protocol import Decided

SIZE = struct.Struct("!I")


def framed(message: object) -> bytes:
    body = pickle.dumps(message)
    return SIZE.pack(len(body)) + body


def _receive(requests: IO[bytes]) -> Any:
    if len(head := requests.read(SIZE.size)) < SIZE.size:
        os._exit(0)
    return pickle.loads(requests.read(SIZE.unpack(head)[0]))


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    def send(message: object) -> None:
        replies.write(framed(message))
        replies.flush()

    try:
        decide = Policy.from_recipe(json.loads(_receive(requests))).decide
    except Exception as error:
        send(str(error) or repr(error))
        return
    send("")
    past: tuple[PastProblem, ...] = ()
    while True:
        view, seconds = _receive(requests)
        past += view.past
        # If the driver is killed while the policy is stuck, the alarm ends this process.
        signal.setitimer(signal.ITIMER_REAL, seconds + 1)
        event = consult(decide, view._replace(past=past), view.clock_s)
        signal.setitimer(signal.ITIMER_REAL, 0)
        send(event.decision if isinstance(event, Decided) else event.fault)


if __name__ == "__main__":
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a policy prints goes to standard error
    try:
        _serve(*pipes)
    except BrokenPipeError:
        os._exit(0)
