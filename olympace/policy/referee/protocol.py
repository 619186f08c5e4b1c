"""The events that a driver feeds to the referee, and the commands that it gets back.

`at` is the contest's clock in seconds. It never runs backwards.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from olympace.policy.confidence import NO_CONFIDENCE, Confidence
from olympace.policy.records import Decision, Ending, PastProblem, Start, View


class Progress(NamedTuple):
    """What a running attempt has done so far."""

    tokens: int = 0  # generated
    context: int = 0  # held: prompt, generated and tool output
    tool_calls: int = 0
    tool_errors: int = 0
    confidence_figures: Confidence = NO_CONFIDENCE


ProgressOf = Callable[[str], Progress]  # by id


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
    confidence_figures: Confidence = NO_CONFIDENCE

    @classmethod
    def after(
        cls,
        progress: Progress,
        at: float,
        id: str,
        ending: Ending,
        answer: int | None = None,
        entropy: float | None = None,
    ) -> "Ended":
        return cls(at, id, ending, answer, entropy=entropy, **progress._asdict())


class Woke(NamedTuple):
    """The time of the latest `Wait` has come."""

    at: float


@dataclass(slots=True)
class Decided:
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


@dataclass(slots=True)
class Order:
    """An attempt to run."""

    id: str
    ordinal: int  # the last number of the id
    start: Start
    started_s: float


@dataclass(slots=True)
class Launch:
    orders: tuple[Order, ...]


@dataclass(slots=True)
class Cancel:
    """Stop these attempts. No `Ended` is owed for them."""

    ids: tuple[str, ...]


@dataclass(slots=True)
class WrapUp:
    """Force a box from these attempts now. Each still ends with an `Ended`."""

    ids: tuple[str, ...]


@dataclass(slots=True)
class Ask:
    """Put the view to the policy. The next event must be `Decided` or `PolicyFailed`, by the time `by`."""

    view: View
    by: float


@dataclass(slots=True)
class Wait:
    """Feed the next `Ended`, or `Woke` at `until`. An attempt that ends exactly then comes first.

    Nothing but a fault is acted on before `endings` attempts have ended.
    """

    until: float
    endings: int = 1


@dataclass(slots=True)
class Answer:
    """Give this answer. Whatever is still running is cancelled with it."""

    problem: PastProblem
    fault: str | None


# Each event is met by any number of Cancel, WrapUp and Launch, then exactly one Ask, Wait or Answer.
# Between problems, any event but Posed is met by nothing.
Command = Launch | Cancel | WrapUp | Ask | Wait | Answer
