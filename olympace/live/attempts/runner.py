"""One attempt, turn by turn, from its first request to how it ended."""

import asyncio
from contextlib import suppress
from typing import Any

from olympace.live.attempts.answers import extract_answer
from olympace.live.attempts.context import AttemptContext, NoteFault
from olympace.live.attempts.requests import Requests
from olympace.live.attempts.roles import AttemptLimits
from olympace.live.backends.dialogue import Dialogue, Turn
from olympace.live.kernels import Kernel, ToolResult
from olympace.live.server.client import DROPPED, EMPTY, REFUSED, ServerFault
from olympace.policy.records import Ending
from olympace.policy.referee.protocol import Progress

BROKEN_MESSAGE = "broken message"
NO_ROOM = "no room to reason"
RESAMPLES = 3  # in a row
BOX_TOKENS = 24
_TOO_LONG = ("context", "too long", "too large", "maximum")

Outcome = tuple[Ending, int | None]


class Runner:
    def __init__(
        self,
        context: AttemptContext,
        dialogue: Dialogue,
        limits: AttemptLimits,
        key: str,
        seed: int,
        note: NoteFault,
    ) -> None:
        self.dialogue = dialogue
        self.tool_calls = self.tool_errors = 0
        self.kernel: Kernel | None = None  # the caller closes it, so that an answer never waits for that
        self._context, self._limits, self._key, self._seed, self._note = context, limits, key, seed, note
        self._limit = context.context_limit
        self._requests = Requests(context, dialogue, note)
        self._sent = self._redraws = 0
        self._wrapping_up = False
        self._working: asyncio.Timeout | None = None

    def progress(self) -> Progress:
        return self.dialogue.generated, self.dialogue.context, self.tool_calls, self.tool_errors

    def wrap_up(self) -> None:
        if self._working is not None and not self._wrapping_up:
            self._working.reschedule(0)
        self._wrapping_up = True

    async def run(self) -> Outcome:
        """Raises ServerFault when retries have not helped."""
        if self._max_tokens(forcing=False) <= 0:
            self._note(NO_ROOM, f"its prompt takes {self.dialogue.context} of {self._limit} tokens")
        if not self._wrapping_up:
            # Stopped from outside the reader, since a queued request sends nothing to react to.
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._working:
                    try:
                        if outcome := await self._work():
                            return outcome
                    finally:
                        self._working = None
        if not (
            self._limits.wants_answer and (self._wrapping_up or self._context.settings.sampling.force_box)
        ):
            return Ending.CUT_OFF, None
        return await self._force_box()

    async def _work(self) -> Outcome | None:
        """None if it met a limit, or must be made to box."""
        dialogue, limits, broken = self.dialogue, self._limits, 0
        for _ in range(self._context.settings.sampling.turns):
            turn = await self._turn(forcing=False)
            if turn is Turn.FINISHED or (limits.first_box and dialogue.first_box is not None):
                answer = self._answer(turn)
                if answer is None and limits.insists and self._context.settings.sampling.force_box:
                    break
                return (Ending.NO_ANSWER if answer is None else Ending.ANSWERED), answer
            broken = broken + 1 if turn is Turn.BROKEN else 0
            if turn is Turn.CUT or broken > RESAMPLES:
                break
            self._redraws += turn is Turn.BROKEN
            while dialogue.calls:
                await self._call_tool()
        return None

    def _answer(self, turn: Turn | None) -> int | None:
        if not self._limits.wants_answer:
            return None
        answer = self._final_answer() if turn is Turn.FINISHED else None
        if answer is None and self._limits.first_box:
            return self.dialogue.first_box
        if answer is None and self._limits.reasoning_counts and "\\boxed" not in self.dialogue.final_text:
            return self.dialogue.last_box
        return answer

    def _final_answer(self) -> int | None:
        rules = self._context.rules
        text = self.dialogue.final_text
        return extract_answer(text, min_answer=rules.min_answer, max_answer=rules.max_answer)

    async def _force_box(self) -> Outcome:
        self.dialogue.open_box()
        self.dialogue.first_box = None
        turn = await self._turn(forcing=True)
        # A box that was cut short may hold half a number.
        unclosed = self._final_answer() if turn is Turn.FINISHED else None
        return Ending.FORCED, unclosed if self.dialogue.first_box is None else self.dialogue.first_box

    async def _call_tool(self) -> None:
        call, pool = self.dialogue.calls[0], self._context.pool
        if pool is None or not self._limits.python:
            result = ToolResult("No tool is available now. Go on without one.", True)
        elif call.name.removeprefix("functions.").partition(".")[0] != "python":
            result = ToolResult(f"There is no tool called {call.name[:60]!r}. The only one is python.", True)
        else:
            with self._context.clock.held():
                self.kernel = self.kernel or await pool.take()
                result = await self.kernel.run(call.code)
        self.tool_calls += 1
        self.tool_errors += result.failed
        room = self._limit - self.dialogue.context - self.dialogue.forcing_room
        self.dialogue.reply(result.output, room // 2)  # the other half is for making use of it

    def _max_tokens(self, forcing: bool) -> int:
        room = self._limit - self.dialogue.context
        if forcing:
            return min(room, BOX_TOKENS)
        cap = self._limits.max_tokens
        room -= self.dialogue.forcing_room
        return room if cap is None else min(room, cap - self.dialogue.generated)

    async def _turn(self, forcing: bool) -> Turn | None:
        """One turn, in as many requests as it takes. None if it was stopped at a box."""
        squeeze = 64
        self._requests.begin_turn()
        while (max_tokens := self._max_tokens(forcing)) > 0:
            try:
                return await self._request(max_tokens, forcing or self._limits.first_box)
            except ServerFault as fault:
                self.dialogue.interrupt()
                if fault.kind == REFUSED and any(word in fault.detail.lower() for word in _TOO_LONG):
                    self._note(fault.kind, fault.detail)  # the server counts more tokens than we do
                    self._limit, squeeze = self._limit - squeeze, 2 * squeeze
                else:
                    await self._requests.recover(fault)
                    self._redraws += fault.kind == EMPTY
        return Turn.CUT

    async def _request(self, max_tokens: int, stop_at_box: bool) -> Turn | None:
        context, dialogue = self._context, self.dialogue
        generated = dialogue.generated
        self._sent += 1
        body = request_body(context, dialogue, max_tokens, self._seed + self._redraws)
        if context.backend.name == "harmony":
            body["request_id"] = f"{self._key}-{self._sent}"

        def take(event: dict[str, Any]) -> bool:
            return dialogue.feed(event) or (stop_at_box and dialogue.first_box is not None)

        try:
            await self._requests.send(body, take)
        finally:
            while dialogue.oddities:
                self._note(BROKEN_MESSAGE, dialogue.oddities.pop(0))
        if dialogue.generated == generated or dialogue.said_nothing():
            raise ServerFault(EMPTY if dialogue.finish_reason in ("stop", "length") else DROPPED)
        turn = dialogue.end_turn()
        if turn is None and not (stop_at_box and dialogue.first_box is not None):
            raise ServerFault(DROPPED, f"it ended with finish_reason {dialogue.finish_reason!r:.40}")
        return turn


def request_body(context: AttemptContext, dialogue: Dialogue, max_tokens: int, seed: int) -> dict[str, Any]:
    sampling = context.settings.sampling
    body = {
        "model": context.model,
        "stream": True,
        "max_tokens": max_tokens,
        "temperature": sampling.temperature,
    }
    if "min_p" in context.features:
        body["min_p"] = sampling.min_p
    if "seed" in context.features:
        body["seed"] = seed
    return body | dialogue.request(context.features, sampling.logprobs)
