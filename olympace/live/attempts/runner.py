"""One attempt, turn by turn, from its first request to how it ended."""

import asyncio
from contextlib import suppress
from typing import Any

from olympace.live.attempts.answers import extract_answer
from olympace.live.attempts.context import AttemptContext, NoteFault
from olympace.live.attempts.roles import AttemptLimits
from olympace.live.backends.dialogue import Dialogue, Turn
from olympace.live.kernels import Kernel, ToolResult
from olympace.live.server.client import DROPPED, EMPTY, REFUSED, STALLED, UNREACHABLE, ServerFault
from olympace.policy.records import Ending
from olympace.policy.referee.protocol import Progress

BROKEN_MESSAGE = "broken message"
NO_ROOM = "no room to reason"
PAUSES_S = (0.0, 1.0, 3.0, 8.0, 20.0)  # before each retry in a row on a server that says it is well
RESAMPLES = 3  # in a row
BOX_TOKENS = 24
_TOO_LONG = ("context", "too long", "too large", "maximum")

Outcome = tuple[Ending, int | None]


class Runner:
    def __init__(
        self,
        shop: AttemptContext,
        dialogue: Dialogue,
        terms: AttemptLimits,
        key: str,
        seed: int,
        note: NoteFault,
    ) -> None:
        self.dialogue = dialogue
        self.tool_calls = self.tool_errors = 0
        self.kernel: Kernel | None = None  # the caller closes it, so that an answer never waits for that
        self._shop, self._terms, self._key, self._seed, self._note = shop, terms, key, seed, note
        self._limit = shop.context_limit
        self._requests = self._redraws = 0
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
        if not (self._terms.wants_answer and (self._wrapping_up or self._shop.settings.sampling.force_box)):
            return Ending.CUT_OFF, None
        return await self._force_box()

    async def _work(self) -> Outcome | None:
        """None if it met a limit, or must be made to box."""
        dialogue, terms, broken = self.dialogue, self._terms, 0
        for _ in range(self._shop.settings.sampling.turns):
            turn = await self._turn(forcing=False)
            if turn is Turn.FINISHED or (terms.first_box and dialogue.first_box is not None):
                answer = self._answer(turn)
                if answer is None and terms.insists and self._shop.settings.sampling.force_box:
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
        if not self._terms.wants_answer:
            return None
        answer = self._final_answer() if turn is Turn.FINISHED else None
        if answer is None and self._terms.first_box:
            return self.dialogue.first_box
        if answer is None and self._terms.reasoning_counts and "\\boxed" not in self.dialogue.final_text:
            return self.dialogue.last_box
        return answer

    def _final_answer(self) -> int | None:
        rules = self._shop.rules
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
        call, pool = self.dialogue.calls[0], self._shop.pool
        if pool is None or not self._terms.python:
            result = ToolResult("No tool is available now. Go on without one.", True)
        elif call.name.removeprefix("functions.").partition(".")[0] != "python":
            result = ToolResult(f"There is no tool called {call.name[:60]!r}. The only one is python.", True)
        else:
            with self._shop.clock.held():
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
        cap = self._terms.max_tokens
        room -= self.dialogue.forcing_room
        return room if cap is None else min(room, cap - self.dialogue.generated)

    async def _turn(self, forcing: bool) -> Turn | None:
        """One turn, in as many requests as it takes. None if it was stopped at a box."""
        shop, dialogue = self._shop, self.dialogue
        silence_s, failures, squeeze = shop.settings.serving.stall_timeout, 0, 64
        while (max_tokens := self._max_tokens(forcing)) > 0:
            context = dialogue.context
            try:
                return await self._request(max_tokens, forcing or self._terms.first_box, silence_s)
            except ServerFault as fault:
                dialogue.interrupt()
                if fault.kind == REFUSED and not any(word in fault.detail.lower() for word in _TOO_LONG):
                    raise
                self._note(fault.kind, fault.detail)
                if fault.kind == REFUSED:  # the server counts more tokens than we do
                    self._limit, squeeze = self._limit - squeeze, 2 * squeeze
                elif fault.kind == STALLED:  # or only queued, so this is never a reason to give up
                    silence_s *= 2
                elif fault.kind == UNREACHABLE or not await shop.client.healthy():
                    await shop.clock.sleep(PAUSES_S[1])
                    await shop.client.until_healthy()
                else:
                    failures = 0 if dialogue.context > context + BOX_TOKENS else failures
                    if failures == len(PAUSES_S):
                        raise
                    await shop.clock.sleep(PAUSES_S[failures])
                    failures += 1
                    self._redraws += fault.kind == EMPTY
        return Turn.CUT

    async def _request(self, max_tokens: int, stop_at_box: bool, silence_s: float) -> Turn | None:
        shop, dialogue = self._shop, self.dialogue
        generated = dialogue.generated
        self._requests += 1
        body = request_body(shop, dialogue, max_tokens, self._seed + self._redraws)
        if shop.backend.name == "harmony":
            body["request_id"] = f"{self._key}-{self._requests}"

        def take(event: dict[str, Any]) -> bool:
            return dialogue.feed(event) or (stop_at_box and dialogue.first_box is not None)

        shop.streaming.add(dialogue)
        try:
            await shop.client.stream(dialogue.path, body, take, silence_s, shop.is_crowded)
        finally:
            shop.streaming.discard(dialogue)
            while dialogue.oddities:
                self._note(BROKEN_MESSAGE, dialogue.oddities.pop(0))
        if dialogue.generated == generated or dialogue.said_nothing():
            raise ServerFault(EMPTY if dialogue.finish_reason in ("stop", "length") else DROPPED)
        turn = dialogue.end_turn()
        if turn is None and not (stop_at_box and dialogue.first_box is not None):
            raise ServerFault(DROPPED, f"it ended with finish_reason {dialogue.finish_reason!r:.40}")
        return turn


def request_body(shop: AttemptContext, dialogue: Dialogue, max_tokens: int, seed: int) -> dict[str, Any]:
    sampling = shop.settings.sampling
    body = {
        "model": shop.model,
        "stream": True,
        "max_tokens": max_tokens,
        "temperature": sampling.temperature,
    }
    if "min_p" in shop.features:
        body["min_p"] = sampling.min_p
    if "seed" in shop.features:
        body["seed"] = seed
    return body | dialogue.request(shop.features, sampling.logprobs)
