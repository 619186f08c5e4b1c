"""The lines that only a collection's journal has. Its problems are all open at once, with no referee."""

from typing import NamedTuple

from olympace.policy.records import Attempt


class Listed(NamedTuple):
    """A problem of the collection. They are all listed before the first attempt."""

    at: float
    id: str
    text: str
    truth: int | None = None


class Collected(NamedTuple):
    """An attempt has ended. One that a stop or the limit cut short has the ending `cancelled`."""

    at: float
    problem: int  # its place in the list, from 0
    attempt: Attempt  # its `started_s` counts from the start of the collection
    confidence_trace: str = ""


class Timing(NamedTuple):
    """How fast the server wrote during one stretch. A request counts from its first token to its last."""

    at: float
    seconds: float  # for which at least one request was being answered
    streams: float  # the mean number that were
    context: float  # the mean number of tokens that they held, all together
    tokens: int  # generated, all together
    solvers: int = 0  # that began to write
    forks: int = 0
    wait_s: float = 0.0  # for the first token, if its requests were all sent at once to an idle server

    @property
    def step_s(self) -> float:
        """The time from one token of a stream to its next."""
        return self.seconds * self.streams / self.tokens
