"""One simulated attempt, acted out in Harmony tokens turn by turn."""

from functools import cache
from itertools import cycle, islice
from typing import NamedTuple

from olympace.live.backends.vocabulary import CALL, encoding
from olympace.rehearsal.faults import CODE, InjectedFault
from olympace.simulator.model.draws import Draw
from olympace.simulator.model.parameters import Parameters

_FILLER = " This text stands in for a model's reasoning, and only its length matters."
_THINK = "<|channel|>analysis<|message|>"
_NEXT = "<|end|><|start|>assistant"
_REPLY_FRAME = 11
_MAX_OUTPUT = 4000  # tokens, which is within the tool's usual limit


@cache
def tokens_of(text: str) -> tuple[int, ...]:
    return tuple(encoding().encode(text, allowed_special="all"))


def filler(count: int) -> list[int]:
    return list(islice(cycle(tokens_of(_FILLER)), max(count, 0)))


class ScriptedReply(NamedTuple):
    """What to say to one request."""

    tokens: list[int]
    after_s: float = 0.0  # the time that the last tool call stands for
    unread: int = 0
    fault: str = ""


class Script:
    """It says what its play says, at the length that the play gives, and can go on from any token."""

    def __init__(
        self, play: Draw, parameters: Parameters, context: int, summary: bool, injected: InjectedFault | None
    ) -> None:
        self.play, self.generated = play, 0
        self.answer: int | None = None  # what it has boxed
        self._parameters, self._context, self._summary, self._mishap = parameters, context, summary, injected
        self._turn = -1
        self._turn_from = self._generated_before = 0
        self._said: list[int] = []
        self._call_s = 0.0

    def lines(self, prompt: list[int]) -> ScriptedReply:
        heard, after_s = prompt[self._turn_from :], 0.0
        if self._turn < 0 or CALL in heard:
            self._turn, self._generated_before = self._turn + 1, self.generated
            self._turn_from, heard, after_s = len(prompt), [], self._call_s
            self._said = self._write_turn(len(prompt))
        self.generated = self._generated_before + len(heard)
        tokens, fault = self._said[len(heard) :], self._fault(in_code=False)
        if fault == "header":
            tokens = list(tokens_of("<|channel|>analysis to=python print(1)<|call|>"))
        return ScriptedReply([] if fault == "empty" else tokens, after_s, 0, fault)

    def box(self, answer: int | None) -> ScriptedReply:
        """The rest of a box that was opened for it."""
        self.answer = answer
        return ScriptedReply(list(tokens_of(f"{'?' if answer is None else answer}}}.<|return|>")))

    def sent(self, tokens: int) -> None:
        self.generated += tokens
        if self._turn >= self.play.tool_calls and self.generated >= self._generated_before + len(self._said):
            self.answer = self.play.answer if self.answer is None else self.answer

    def _fault(self, in_code: bool) -> str:
        injected = self._mishap
        if injected is None or self._turn < injected.turn or (injected.kind in CODE) != in_code:
            return ""
        self._mishap = injected._replace(times=injected.times - 1) if injected.times > 1 else None
        return injected.kind

    def _write_turn(self, context: int) -> list[int]:
        play = self.play
        until = play.tokens * (self._turn + 1) // (play.tool_calls + 1)
        if self._summary:
            head, tail = "<|channel|>final<|message|>A simulated summary.", "<|return|>"
        elif self._turn >= play.tool_calls:
            box = "no answer" if play.answer is None else f"\\boxed{{{play.answer}}}"
            head, tail = _THINK, f"{_NEXT}<|channel|>final<|message|>Simulated: {box}<|return|>"
        else:
            # The call prints what it takes to keep the context at the simulator's size.
            wanted = self._context + until * (1 + self._parameters.tool_output_share)
            output = wanted - context - (until - self.generated) - _REPLY_FRAME
            head, tail = (
                _THINK,
                f"{_NEXT}<|channel|>analysis to=python code<|message|>{self._code(output)}<|call|>",
            )
        opening, closing = tokens_of(head), encoding().encode(tail, allowed_special="all")
        return [*opening, *filler(until - self.generated - len(opening) - len(closing)), *closing]

    def _code(self, output: float) -> str:
        play, turn = self.play, self._turn
        fails = (turn + 1) * play.tool_errors // play.tool_calls > turn * play.tool_errors // play.tool_calls
        fault = self._fault(in_code=True)
        self._call_s = self._parameters.call_s + self._parameters.error_s * (fails or bool(fault))
        if fault:
            return CODE[fault]
        return "1 / 0" if fails else f"print(' x' * {min(max(round(output), 1), _MAX_OUTPUT)})"
