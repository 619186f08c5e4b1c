"""One attempt, turn by turn, from its first request to how it ended."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from olympace.answers.reading import BoxScanner, final_answer, forced_answer, still_stands
from olympace.live.attempts.context import AttemptContext, NoteFault
from olympace.live.attempts.requests import Requests
from olympace.live.attempts.roles import AttemptLimits
from olympace.live.backends.dialogue import INTERRUPTED, Dialogue, Turn
from olympace.live.backends.refusals import is_full_context
from olympace.live.kernels import Kernel, ToolResult
from olympace.live.server.faults import DROPPED, EMPTY, REFUSED, STREAM_ERROR, ServerFault
from olympace.policy.confidence import Trace
from olympace.policy.records import Ending
from olympace.policy.referee.protocol import Progress

BROKEN_MESSAGE = "broken message"
NO_ROOM = "no room to reason"
RESAMPLES = 3  # in a row
WORTH_GOING_ON = 256  # tokens, both in the reply that was cut and in the room that is left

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
        self._context, self._limits, self._seed, self._note = context, limits, seed, note
        self._sampling = context.settings.sampling
        self._range = context.rules.min_answer, context.rules.max_answer
        self._context_limit = context.context_limit
        self._forcing_room = context.backend.forcing_room(context.features, context.context_limit)
        self._requests = Requests(context, dialogue, note, key)
        self._wrapping_up = False
        self._working: asyncio.Timeout | None = None

    def progress(self) -> Progress:
        dialogue = self.dialogue
        confidence = dialogue.scores.confidence()
        return Progress(dialogue.generated, dialogue.context, self.tool_calls, self.tool_errors, confidence)

    def entropy(self) -> float | None:
        return self.dialogue.scores.entropy()

    def trace(self) -> Trace | None:
        return self.dialogue.scores.trace()

    def wrap_up(self) -> None:
        if self._working is not None and not self._wrapping_up:
            self._working.reschedule(0)
        self._wrapping_up = True

    async def run(self) -> Outcome:
        """Raises ServerFault when retries have not helped."""
        if self._room_to_work() <= 0:
            self._note(NO_ROOM, f"its prompt takes {self.dialogue.context} of {self._context_limit} tokens")
        if not self._wrapping_up:
            # Stopped from outside the reader, since a queued request sends nothing to react to.
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._working:
                    try:
                        if outcome := await self._work():
                            return outcome
                    finally:
                        self._working = None
        if not (self._limits.wants_answer and (self._wrapping_up or self._sampling.force_box)):
            return Ending.CUT_OFF, None
        return Ending.FORCED, await self._force_box()

    async def _work(self) -> Outcome | None:
        """None if it met a limit, or must be made to box."""
        dialogue, broken = self.dialogue, 0
        for _ in range(self._sampling.turns):
            generated = dialogue.generated
            turn = await self._turn(self._room_to_work, self._ends_at_its_box)
            if turn is Turn.FINISHED:
                return self._finished()
            if self._ends_at_its_box():
                return Ending.ANSWERED, dialogue.boxes.answer
            if turn is Turn.STOPPED:
                answer = BoxScanner(*self._range).feed(dialogue.final_text)
                return (Ending.ANSWERED, answer) if answer is not None and self._limits.wants_answer else None
            broken = broken + 1 if turn is Turn.BROKEN else 0
            if broken > RESAMPLES or (turn is Turn.CUT and not self._goes_on(dialogue.generated - generated)):
                return None
            self._seed += turn is Turn.BROKEN
            while dialogue.calls:
                await self._call_tool()
        return None

    def _early_box(self) -> int | None:
        """Its latest box, if one before its last word may be its answer."""
        box = self.dialogue.boxes.answer
        counts = box is not None and self._limits.own_boxes and self._context.backend.trusts_early_boxes()
        return box if counts else None

    def _ends_at_its_box(self) -> bool:
        has_box = self.dialogue.boxes.answer is not None  # first, since this is asked at every token
        return has_box and self._sampling.first_box and self._early_box() is not None

    def _finished(self) -> Outcome | None:
        """The outcome of a turn that the model ended, or None if a box must be forced."""
        if not self._limits.wants_answer:
            return Ending.NO_ANSWER, None
        final, may_force = self.dialogue.final_text.strip(), self._sampling.force_box
        answer = final_answer(final, *self._range)
        if answer is None and (final or self._sampling.first_box or not may_force):
            answer = self._early_box() if still_stands(self._early_box(), final) else None
        if answer is not None:
            return Ending.ANSWERED, answer
        in_doubt = not final or self.dialogue.boxes.answer is not None
        return None if may_force and (in_doubt or self._limits.insists) else (Ending.NO_ANSWER, None)

    def _goes_on(self, reply_tokens: int) -> bool:
        """Whether a cut reply met only the server's cap on one reply, and will be carried on."""
        shortest = min(WORTH_GOING_ON, (self._context.backend.reply_cap or 2 * WORTH_GOING_ON) // 2)
        worth_it = reply_tokens >= shortest and self._room_to_work() >= WORTH_GOING_ON
        return worth_it and self.dialogue.go_on(self._context.features)

    async def _force_box(self) -> int | None:
        context, dialogue = self._context, self.dialogue
        most = context.backend.box_tokens(context.features, context.context_limit)

        def answer(ended: bool = False) -> int | None:
            return forced_answer(dialogue.forced_text(), *self._range, ended=ended)

        dialogue.open_box(context.features)
        turn = await self._turn(
            lambda: min(most, self._context_limit - dialogue.context), lambda: answer() is not None
        )
        return answer(ended=turn is Turn.FINISHED)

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
        room = self._context_limit - self.dialogue.context - self._forcing_room
        self.dialogue.reply(result.output, room // 2)  # the other half is for making use of it

    def _room_to_work(self) -> int:
        room = self._context_limit - self.dialogue.context - self._forcing_room
        cap = self._limits.max_tokens
        return room if cap is None else min(room, cap - self.dialogue.generated)

    async def _turn(self, room: Callable[[], int], has_box: Callable[[], bool]) -> Turn | None:
        """One turn, in as many requests as it takes. None if it was stopped because it `has_box`."""
        squeeze = 64
        self._requests.begin_turn()
        while (max_tokens := room()) > 0:
            try:
                return await self._request(max_tokens, has_box)
            except ServerFault as fault:
                self.dialogue.interrupt()
                if fault.kind in (REFUSED, STREAM_ERROR) and is_full_context(fault.detail):
                    self._note(fault.kind, fault.detail)  # the server counts more tokens than we do
                    self._context_limit, squeeze = self._context_limit - squeeze, 2 * squeeze
                else:
                    await self._requests.recover(fault)
                    self._seed += fault.kind == EMPTY
        return Turn.CUT

    async def _request(self, max_tokens: int, has_box: Callable[[], bool]) -> Turn | None:
        dialogue = self.dialogue
        body = self._context.request_body(dialogue, max_tokens, self._seed)
        try:
            await self._requests.send(body, lambda event: dialogue.feed(event) or has_box())
        finally:
            while dialogue.oddities:
                self._note(BROKEN_MESSAGE, dialogue.oddities.pop(0))
        if dialogue.said_nothing():
            raise ServerFault(DROPPED if dialogue.finish_reason in INTERRUPTED else EMPTY)
        if dialogue.prompt_tokens:  # our count is now the server's, and needs no allowance
            self._context_limit = self._context.context_limit
        turn = dialogue.end_turn()
        if turn is None and not has_box():
            raise ServerFault(DROPPED, f"it ended with finish_reason {dialogue.finish_reason!r:.40}")
        return turn
