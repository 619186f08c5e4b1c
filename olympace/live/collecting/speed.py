"""Timing the server at small batch sizes, which a collection that keeps it full would never show."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from olympace.live.attempts.context import AttemptContext
from olympace.live.attempts.roles import begin
from olympace.live.attempts.runner import Runner
from olympace.live.server.faults import ServerFault
from olympace.policy import attempt_id
from olympace.policy.records import Role, Start
from olympace.policy.referee.protocol import Order

PROMPT = "Explain, slowly and at length, why there are infinitely many prime numbers."
TOKENS = 64  # in each reply


async def time_batches(context: AttemptContext, largest: int, write_timing: Callable[[], None]) -> None:
    """Send 1, 2, 4… short requests at once, and call `write_timing` after each batch."""
    context = replace(context, pool=None)
    for size in [*(2**power for power in range((largest - 1).bit_length())), largest]:
        await asyncio.gather(*(_short_reply(context, size, number) for number in range(size)))
        write_timing()


async def _short_reply(context: AttemptContext, size: int, number: int) -> None:
    order = Order(attempt_id.make(Role.SOLVE, number), number, Start(max_tokens=TOKENS), 0.0)
    dialogue, limits = begin(context, order, PROMPT, ())
    limits = limits._replace(wants_answer=False)
    with suppress(ServerFault):  # the attempts will meet it too, and report it
        await Runner(context, dialogue, limits, f"speed-{size}-{number}", number, lambda *_: None).run()
