"""The events that a driver feeds to the referee, and the commands that it gets back.

`at` is the contest's clock in seconds. It never runs backwards.
"""

from collections.abc import Callable
from typing import NamedTuple

from olympace.policy.records import Decision, Ending, PastProblem, Start, View

# A running attempt's (generated tokens, context tokens, tool calls, tool errors), by its id.
Progress = tuple[int, int, int, int]
ProgressOf = Callable[[str], Progress]


class Posed(NamedTuple):
    """The next problem has arrived."""

    at: float


class Ended(NamedTuple):
    """An attempt has ended. The referee ignores one that it has already cancelled."""

    at: float
    id: str
    ending: Ending
    answer: int | None
    tokens: int
    context: int
    tool_calls: int
    tool_errors: int
    entropy: float | None


class Woke(NamedTuple):
    """The time of the latest `Wait` has come."""

    at: float


class Decided(NamedTuple):
    at: float
    decision: Decision


class PolicyFailed(NamedTuple):
    """The policy raised, returned nonsense or did not return in time."""

    at: float
    fault: str


class Resumed(NamedTuple):
    """The run is back after a crash: whatever was running is lost."""

    at: float


Event = Posed | Ended | Woke | Decided | PolicyFailed | Resumed


class Order(NamedTuple):
    """An attempt to run.

    Its id is its key within the problem: `s3` is the fourth solver, `j0` the first judge, and `s3.f0`,
    `s3.c0` and `s3.m0` are the first follow-up, continuation and summary of `s3`.
    """

    id: str
    ordinal: int  # the last number of the id
    start: Start
    started_s: float


class Launch(NamedTuple):
    orders: tuple[Order, ...]


class Cancel(NamedTuple):
    """Stop these attempts. No `Ended` is owed for them."""

    ids: tuple[str, ...]


class WrapUp(NamedTuple):
    """Force a box from these attempts now. Each still ends with an `Ended`."""

    ids: tuple[str, ...]


class Ask(NamedTuple):
    """Put the view to the policy. The next event must be `Decided` or `PolicyFailed`, by the time `by`."""

    view: View
    by: float


class Wait(NamedTuple):
    """Feed the next `Ended`, or `Woke` at `until`. An attempt that ends exactly then comes first.

    Nothing but a fault is acted on before `endings` attempts have ended, so a simulator may skip ahead.
    """

    until: float
    endings: int = 1


class Answer(NamedTuple):
    """Give this answer. Whatever is still running is cancelled with it."""

    problem: PastProblem
    fault: str | None


# Each event is met by any number of Cancel, WrapUp and Launch, then exactly one Ask, Wait or Answer.
# Between problems, any event but Posed is met by nothing.
Command = Launch | Cancel | WrapUp | Ask | Wait | Answer
