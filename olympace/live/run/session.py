"""A whole run on one event loop: start-up in the background, then problems as they come."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from olympace.errors import InputError, located
from olympace.files import PathLike
from olympace.journal import Fault, Journal, ProblemRecord
from olympace.journal.entries import Kind, Question, Served, Tick
from olympace.journal.writer import new_header
from olympace.live.attempts.context import AttemptContext
from olympace.live.attempts.group import RunServices
from olympace.live.kernels import KernelPool
from olympace.live.processes.policy_process import PolicyProcess
from olympace.live.run.clock import Clock
from olympace.live.run.driver import Driver
from olympace.live.run.folder import RunFolder
from olympace.live.server import startup
from olympace.live.server.client import Client
from olympace.live.server.connect import ServerMaker
from olympace.policy import Policy, Rules
from olympace.policy.referee.referee import hard_stop_s
from olympace.policy.settings import Tools
from olympace.text import printable

TICK_S = 5.0  # the most that a crash can leave uncounted
RETRY_S = 15.0
SELF_TEST_S = (30.0, 300.0)  # it may take as long as the run's limit, within these bounds
WARM_KERNELS = 8

logger = logging.getLogger("olympace")


@dataclass(frozen=True)
class Plan:
    policy: Policy
    rules: Rules
    server: ServerMaker
    started: float | None = None  # on `clock`; with None the contest begins once the server is up
    kind: Kind = "live"
    clock: Clock = field(default_factory=Clock)
    inputs: str = ""
    source: Journal | None = None
    spent_s: float = 0.0
    tools: Tools | None = None  # for the kernels, in place of the policy's


class Run:
    """Made on any thread; `live` and `answer` then run on the clock's loop."""

    def __init__(self, plan: Plan, folder: PathLike) -> None:
        policy, source = plan.policy, plan.source.header.run if plan.source else ""
        header = new_header(
            plan.kind,
            policy.name,
            policy.hash,
            policy.recipe(),
            plan.rules,
            inputs=plan.inputs,
            reused_from=source,
        )
        self.plan, self.folder = plan, RunFolder(folder, header)
        self.journal = self.folder.journal
        self.start_error: InputError | None = None
        self._spent_s, self._started = max(plan.spent_s, self.journal.clock_s), plan.started
        self._tried, self._working, self._asked = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._context: AttemptContext | None = None
        self._background: set[asyncio.Task[None]] = set()
        self._one_at_a_time = asyncio.Lock()
        self._policy = PolicyProcess(header.policy_recipe)
        services = RunServices(
            plan.clock, self.folder, self._attempt_context, self.note, self._in_background, plan.source
        )
        self.driver = Driver(services, self._policy, self.now)

    def now(self) -> float:
        """The contest's clock. A resumed run goes on from the last time in its journal."""
        return self._spent_s + (0.0 if self._started is None else self.plan.clock.now() - self._started)

    def note(self, kind: str, detail: str, attempt: str = "") -> None:
        self.folder.write(Fault(self.now(), kind, detail[:1000], attempt))

    def answered(self, question: Question) -> ProblemRecord | None:
        wanted = question.id, question.repeat, question.text
        return next((p for p in self.journal.problems if (p.id, p.repeat, p.text) == wanted), None)

    async def live(self) -> None:
        """Start up and stay ready until cancelled. If start-up fails and problems still come, try again."""
        try:
            while True:
                async with AsyncExitStack() as stack:
                    try:
                        self._context = await self._start_up(stack)
                    except Exception as error:
                        self._failed(error)
                    else:
                        self.start_error = None
                        self._tried.set()
                        self._working.set()
                        stack.push_async_callback(self._finish_background)
                        await asyncio.Future()
                self._tried.set()
                await self._asked.wait()
                self.note("start-up failed", str(self.start_error))
                logger.warning("Start-up failed, and will be tried again: %s", printable(self.start_error))
                await self.plan.clock.sleep(RETRY_S)
        finally:
            await self._finish_background()
            await self._policy.close()

    async def ready(self) -> None:
        await self._tried.wait()
        if self.start_error is not None:
            raise self.start_error

    async def answer(self, question: Question) -> ProblemRecord:
        async with self._one_at_a_time:
            if known := self.answered(question):
                return known
            if not self._asked.is_set():
                # The first budget should not be spent on loading; but a server may also never come.
                with suppress(TimeoutError):
                    async with self.plan.clock.timeout((hard_stop_s(self.plan.rules) - self.now()) / 2):
                        await self._tried.wait()
                self._asked.set()
            if self.journal.served is None:
                settings = self.plan.policy.settings
                self.folder.write(
                    Served(self.now(), startup.assumed_kv_capacity(settings), settings.serving.context)
                )
            ticking = asyncio.create_task(self._tick())
            try:
                if self.journal.pending is not None:
                    await self.driver.resume()
                return self.answered(question) or await self.driver.pose(question)
            finally:
                ticking.cancel()

    async def _start_up(self, stack: AsyncExitStack) -> AttemptContext:
        plan, clock, settings = self.plan, self.plan.clock, self.plan.policy.settings
        pool = notes_for = None
        with clock.held():
            await self._policy.start()
            server = await stack.enter_async_context(
                await clock.in_thread(lambda: plan.server(self.folder.folder))
            )
            if settings.retrieval.corpus:
                from olympace.live.retrieval import Retriever

                notes_for = (await clock.in_thread(lambda: Retriever(settings.retrieval))).notes
            client = Client(lambda: server.url, clock)
            stack.push_async_callback(client.close)
            await server.ready()
        self._started = clock.now() if self._started is None else self._started
        notices: list[tuple[str, str]] = []
        timeout_s = min(max(plan.rules.limit_s, SELF_TEST_S[0]), SELF_TEST_S[1])
        with located(server.url):
            context = await startup.survey(client, clock, server.model_name, settings, plan.rules)
        if settings.tools.python:
            with clock.held():
                pool = await stack.enter_async_context(KernelPool(plan.tools or settings.tools, WARM_KERNELS))
        with located(server.url):
            try:
                async with clock.timeout(timeout_s):
                    context = replace(context, pool=pool, notes_for=notes_for)
                    context = await startup.with_working_features(
                        context, lambda *notice: notices.append(notice)
                    )
                    await startup.self_test(context, lambda *notice: notices.append(notice))
            except TimeoutError as error:
                raise InputError(f"the self-test failed: no answer in {timeout_s:g} s") from error
        self.folder.write(
            Served(
                self.now(), context.kv_capacity, context.context_limit, context.model, context.backend.name
            )
        )
        client.starting = False
        for kind, detail in notices:
            self.note(kind, detail)
            logger.warning("Warning: %s", printable(detail))
        return context

    def _failed(self, error: Exception) -> None:
        self.start_error = (
            error if isinstance(error, InputError) else InputError(f"start-up failed: {error!r}")
        )
        logger.debug("Start-up failed", exc_info=error)

    async def _attempt_context(self) -> AttemptContext:
        await self._working.wait()
        assert self._context is not None
        return self._context

    async def _tick(self) -> None:
        # A rehearsal's seconds are free, and would only fill its journal.
        period_s = TICK_S if self.plan.kind == "live" else 12 * TICK_S
        while True:
            await self.plan.clock.sleep(period_s)
            self.folder.write(Tick(self.now()))

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def _finish_background(self) -> None:
        while self._background:
            await asyncio.wait(self._background)
