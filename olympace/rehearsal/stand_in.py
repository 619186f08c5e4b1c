"""A stand-in for vLLM on loopback, which plays the simulator's attempts at the simulator's speed."""

import asyncio
import socket
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from aiohttp import web
from pydantic_core import from_json

from olympace.errors import InputError
from olympace.files import MEGABYTE
from olympace.journal.entries import SIMULATED_MODEL
from olympace.live.backends.vocabulary import STOP_TOKENS, VOCABULARY_SIZE, encode, encoding
from olympace.live.run.clock import Clock
from olympace.policy.settings import Serving
from olympace.rehearsal import wire
from olympace.rehearsal.faults import RESTART_S
from olympace.rehearsal.routing import Router
from olympace.rehearsal.scheduler import EngineDead, Scheduler
from olympace.rehearsal.script import Script, ScriptedReply
from olympace.simulator.model.world import World

HANGS = ("never", "attempts", "always")
_CUTTING = ("drop", "stall", "error", "death")
_LAST_CHUNK = 40  # tokens at a turn's end that go out together, so that a box is never left half sent


class StandIn:
    """An async context manager. With `hang`, it sends no tokens to `attempts` alone, or `always`."""

    model_name = SIMULATED_MODEL

    def __init__(
        self,
        world: World,
        serving: Serving,
        clock: Clock,
        fault_rates: Mapping[str, float],
        *,
        port: int = 0,
        hang: str = "never",
    ) -> None:
        encoding()
        self.url, self.hang, self.truths = "", hang, world.truths
        self.injected: Counter[str] = Counter()
        self._world, self._serving, self._clock, self._port = world, serving, clock, port
        self._cast = Router(world, fault_rates)
        self._gpu = Scheduler(world.parameters, serving.eagle3, clock)
        self._context = min(serving.context, self._gpu.capacity)
        self._back_at = -1.0
        self._prompt_tokens = self._generation_tokens = 0

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=64 * MEGABYTE)
        app.add_routes([web.get("/health", self._health), web.get("/metrics", self._metrics)])
        app.add_routes([web.get("/v1/models", self._models), web.post("/v1/completions", self._complete)])
        try:
            listener = socket.create_server(("127.0.0.1", self._port))
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on port {self._port}: {error}") from error
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=1024).start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def ready(self) -> None:
        """It has nothing to load."""

    @property
    def _dead(self) -> bool:
        return self._clock.now() < self._back_at

    async def _health(self, _: web.Request) -> web.Response:
        return web.Response(status=503 if self._dead else 200)

    async def _models(self, _: web.Request) -> web.Response:
        return web.json_response(wire.models(SIMULATED_MODEL, self._context))

    async def _metrics(self, _: web.Request) -> web.Response:
        gpu = self._gpu
        values = {
            "num_requests_running": len(gpu.running),
            "num_requests_waiting": len(gpu.waiting),
            "kv_cache_usage_perc": gpu.held / gpu.capacity,
            "num_preemptions_total": gpu.preemptions,
            "prompt_tokens_total": self._prompt_tokens,
            "generation_tokens_total": self._generation_tokens,
        }
        # Under EAGLE-3, vLLM 0.11.2 counts blocks of which a token takes two.
        return web.Response(
            text=wire.metrics(SIMULATED_MODEL, values, gpu.capacity * (1 + self._serving.eagle3))
        )

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        try:
            body = from_json(await request.read())
            prompt = encode(body["prompt"]) if isinstance(body["prompt"], str) else list(body["prompt"])
            max_tokens, known = (
                int(body.get("max_tokens", 16)),
                min(prompt) >= 0 and max(prompt) < VOCABULARY_SIZE,
            )
            if not 0 <= (body.get("logprobs") or 0) <= 20:
                raise ValueError("logprobs must be from 0 to 20")
        except (ValueError, TypeError, KeyError) as error:
            return wire.refusal(400, f"The request cannot be read: {error!r}")
        if (refusal := self._refusal(body, len(prompt), max_tokens)) is not None:
            return refusal
        reply = web.StreamResponse()
        reply.content_type = "text/event-stream" if body.get("stream") else "application/json"
        reply.charset = "utf-8"
        with suppress(ConnectionError):
            await reply.prepare(request)
            try:
                if known:
                    await self._play(request, reply, body, prompt, max_tokens)
                else:
                    await reply.write(
                        wire.error_event(f"Token id {max(prompt)} is out of vocabulary") + wire.DONE
                    )
            except EngineDead:
                await reply.write(wire.error_event(wire.ENGINE_DEAD) + wire.DONE)
        return reply

    def _refusal(self, body: dict[str, Any], read: int, max_tokens: int) -> web.Response | None:
        if self._dead:
            return wire.refusal(500, wire.ENGINE_DEAD)
        if body.get("model", SIMULATED_MODEL) != SIMULATED_MODEL:
            return wire.refusal(404, f"The model `{body['model']}` does not exist.", "model")
        if max_tokens < 1:
            return wire.refusal(400, f"max_tokens must be at least 1, got {max_tokens}.", "max_tokens")
        if read + max_tokens > self._context:  # as vLLM 0.11.2 does; later versions clamp
            limit = f"This model's maximum context length is {self._context} tokens"
            return wire.refusal(400, f"{limit}; {read} + {max_tokens} were asked for.", "input_tokens")
        return None

    async def _play(
        self,
        request: web.Request,
        reply: web.StreamResponse,
        body: dict[str, Any],
        prompt: list[int],
        limit: int,
    ) -> None:
        request_id = str(body.get("request_id") or "")
        if self._cast.opens_problem(request_id):
            self._gpu.stall(self._world.parameters.problem_s)
        actor, lines = self._cast.lines(request_id, prompt, limit)
        if self.hang == "always" or (self.hang == "attempts" and actor is not None):
            await asyncio.Future()
        if lines.after_s:
            await self._clock.sleep(lines.after_s)
        if self._dead:
            raise EngineDead
        entropy = (actor and actor.play.entropy) or self._world.parameters.entropy
        completion = wire.Completion(body, SIMULATED_MODEL, prompt, entropy)
        self._prompt_tokens += len(prompt)
        await self._decode(reply, completion, actor, lines, len(prompt), limit, bool(body.get("stream")))
        if lines.fault:
            self.injected[lines.fault] += 1
        if lines.fault == "death":
            self._back_at = self._clock.now() + RESTART_S
            self._gpu.crash()
            raise EngineDead
        if lines.fault == "stall":
            await asyncio.Future()
        if lines.fault == "drop" and request.transport is not None:
            request.transport.close()
        elif lines.fault == "error":
            await reply.write(wire.error_event("A simulated error.") + wire.DONE)
        elif body.get("stream"):
            await reply.write(completion.ending())

    async def _decode(
        self,
        reply: web.StreamResponse,
        completion: wire.Completion,
        actor: Script | None,
        lines: ScriptedReply,
        read: int,
        limit: int,
        stream: bool,
    ) -> None:
        tokens = lines.tokens[:limit]
        finish: str | None = "stop" if not tokens or tokens[-1] in STOP_TOKENS else "length"
        if lines.fault in _CUTTING:
            tokens, finish = tokens[: max(0, min(len(tokens) // 2, len(tokens) - _LAST_CHUNK))], None
        whole = len(tokens) - (_LAST_CHUNK if finish == "stop" else 0)
        marks = range(1, max(whole, min(2, len(tokens))), self._serving.stream_interval) if stream else ()
        sent = 0
        with self._gpu.seat(read, lines.unread) as seat:
            for mark in (*marks, len(tokens)):
                await self._gpu.decode(seat, mark)
                chunk = completion.chunk(tokens[sent:mark], finish if mark == len(tokens) else None)
                self._generation_tokens += mark - sent
                if actor is not None:
                    actor.sent(mark - sent)
                await reply.write(wire.event(chunk) if stream else chunk.encode())
                sent = mark
