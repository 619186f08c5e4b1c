"""What the two back ends have in common: one attempt's history, and how a turn of it ends."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import Enum, auto
from itertools import compress
from typing import Any, NamedTuple

from olympace.journal import Message, ToolCall, Transcript
from olympace.live.attempts.answers import BoxScanner
from olympace.policy.records import Rules
from olympace.policy.settings import FORCING_ROOM

BOX_OPENING = "The final answer is \\boxed{"
NOT_RUN = "The call was stopped before it gave a result."


class Opening(NamedTuple):
    """How a new dialogue begins."""

    instructions: str
    request: str
    effort: str
    tool: str = ""  # the Python tool's description; empty for no tool


class Turn(Enum):
    CALLED = auto()  # `calls` await their replies
    FINISHED = auto()  # `final_text` is the model's last word
    CUT = auto()  # met `max_tokens`
    BROKEN = auto()  # what could not be read was taken back, to be sampled again


class Entropy:
    """The mean over tokens of −Σ p·log₂p, over the top log-probabilities as they are returned."""

    def __init__(self) -> None:
        self._nats = 0.0
        self._tokens = 0
        self.sound = True  # some servers return rubbish under speculative decoding

    def add(self, logprobs: list[float], tokens: int) -> None:
        """Take the top log-probabilities of `tokens` tokens, all in one list."""
        try:
            chances = list(map(math.exp, logprobs))
            mass = sum(chances)
            # A log-probability of minus infinity adds nothing.
            self._nats -= sum(map(operator.mul, filter(None, chances), compress(logprobs, chances)))
        except (TypeError, OverflowError):
            mass = math.nan
        self.sound = self.sound and 0 < mass < 1.05 * tokens
        self._tokens += tokens

    def mean(self) -> float | None:
        return max(0.0, self._nats / self._tokens / math.log(2)) if self._tokens and self.sound else None


class Dialogue(ABC):
    """A turn is `request`, `feed` for each event, then `end_turn`, or `interrupt` if the stream broke."""

    path: str
    forcing_room = FORCING_ROOM

    def __init__(self, rules: Rules, messages: Iterable[Message]) -> None:
        self.messages = list(messages)
        self.generated = 0
        self.entropy = Entropy()
        self.calls: list[ToolCall] = []
        self.final_text = ""
        self.first_box: int | None = None  # in anything that it wrote but code
        self.last_box: int | None = None
        self.finish_reason: str | None = None
        self.oddities: list[str] = []  # what was read tolerantly, for the journal
        self._rules = rules
        self._scanner = self._new_scanner()

    @property
    @abstractmethod
    def context(self) -> int: ...

    @abstractmethod
    def say(self, text: str) -> None:
        """Add a user's message."""

    @abstractmethod
    def request(self, features: frozenset[str], logprobs: int) -> dict[str, Any]:
        """The part of the request's body that is this back end's own."""

    @abstractmethod
    def feed(self, event: dict[str, Any]) -> bool:
        """Take one event of the stream. True once the turn is over."""

    def said_nothing(self) -> bool:
        """Whether the stream held tokens but no text."""
        return False

    @abstractmethod
    def end_turn(self) -> Turn | None:
        """None if the stream ended before the turn did."""

    @abstractmethod
    def interrupt(self) -> None:
        """The stream broke: get ready for the request that goes on."""

    @abstractmethod
    def reply(self, output: str, room: int) -> None:
        """Answer the first of `calls`, in about `room` tokens at most."""

    @abstractmethod
    def open_box(self) -> None:
        """Make the next turn begin inside a box."""

    @abstractmethod
    def close(self) -> None:
        """End whatever is half said, so that the history can be stored or gone on from."""

    @abstractmethod
    def transcript(self) -> Transcript: ...

    def _new_scanner(self) -> BoxScanner:
        return BoxScanner(self._rules.min_answer, self._rules.max_answer)

    def _scan(self, text: str) -> None:
        if (box := self._scanner.feed(text)) is not None:
            self.last_box = box
            if self.first_box is None:
                self.first_box = box


class Backend(ABC):
    name: str
    optional: tuple[str, ...]  # what a server may refuse and a run can do without, the most useful first

    @abstractmethod
    def open(self, opening: Opening, rules: Rules) -> Dialogue: ...

    @abstractmethod
    def fork(self, parent: Transcript, opening: Opening, rules: Rules) -> Dialogue:
        """The parent's whole history, then the opening's request."""

    @abstractmethod
    def count(self, text: str) -> int:
        """The tokens in `text`, or a figure that errs on the high side."""

    def shorten(self, text: str, tokens: int) -> str:
        """`text` within `tokens`: its head and, at twice the length, its tail, where conclusions are."""
        kept, short = len(text), text
        while kept > 0 and (size := self.count(short)) > tokens:
            kept = max(0, min(int(kept * 0.95 * tokens / size), kept - 8))
            short = f"{text[: kept // 3]}\n[…]\n{text[len(text) - 2 * kept // 3 :]}"
        return short
