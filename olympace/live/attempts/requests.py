"""One attempt's requests: sending them, and what to do when one fails."""

from collections.abc import Callable
from typing import Any

from olympace.live.attempts.context import AttemptContext, NoteFault
from olympace.live.backends.dialogue import Dialogue
from olympace.live.server.client import REFUSED, STALLED, UNREACHABLE, ServerFault

PAUSES_S = (0.0, 1.0, 3.0, 8.0, 20.0)  # before each retry in a row on a server that says it is well
HEADWAY_TOKENS = 24  # a request that kept more than this was not in vain, so the retries start again


class Requests:
    """A turn is `begin_turn`, then `send`, with `recover` and another `send` after each fault."""

    def __init__(self, context: AttemptContext, dialogue: Dialogue, note: NoteFault) -> None:
        self._context, self._dialogue, self._note = context, dialogue, note
        self._tokens_before = dialogue.context
        self.begin_turn()

    def begin_turn(self) -> None:
        self._silence_s, self._failures = self._context.settings.serving.stall_timeout, 0

    async def send(self, body: dict[str, Any], take: Callable[[dict[str, Any]], bool]) -> None:
        """Give each event of the reply to `take`, until it returns True. Raises ServerFault."""
        context, dialogue = self._context, self._dialogue
        self._tokens_before = dialogue.context
        context.streaming.add(dialogue)
        try:
            await context.client.stream(dialogue.path, body, take, self._silence_s, context.is_crowded)
        finally:
            context.streaming.discard(dialogue)

    async def recover(self, fault: ServerFault) -> None:
        """Return when the request may be sent again. Raises `fault` if it must cost the attempt."""
        clock, client = self._context.clock, self._context.client
        if fault.kind == REFUSED:
            raise fault
        self._note(fault.kind, fault.detail)
        if fault.kind == STALLED:  # or only queued, so this is never a reason to give up
            self._silence_s *= 2
        elif fault.kind == UNREACHABLE or not await client.healthy():
            await clock.sleep(PAUSES_S[1])
            await client.until_healthy()
        else:
            if self._dialogue.context > self._tokens_before + HEADWAY_TOKENS:
                self._failures = 0
            if self._failures == len(PAUSES_S):
                raise fault
            await clock.sleep(PAUSES_S[self._failures])
            self._failures += 1
