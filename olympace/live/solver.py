"""The solver's blocking face. The run has a thread and a loop of its own, so it works inside a notebook."""

import asyncio
import atexit
import logging
import math
import tempfile
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any, Self, TypeVar

from olympace.errors import InputError
from olympace.files import PathLike
from olympace.journal import Journal, ProblemRecord
from olympace.journal.entries import Question, Tick
from olympace.live.defaults import DEFAULT_POLICY
from olympace.live.run.session import Plan, Run
from olympace.live.server.connect import server_for
from olympace.policy import Rules, load_policy
from olympace.policy.loading.spec import PolicyLike
from olympace.policy.parts.votes import majority
from olympace.policy.records import HARD_LIMIT, SECONDS_PER_PROBLEM
from olympace.policy.referee.referee import hard_stop_s

MAX_PROBLEMS = 100_000
SOLVER_FAULT = "solver fault"

T = TypeVar("T")
logger = logging.getLogger("olympace")


def checked_rules(problems: int, limit_s: float | None, min_answer: int, max_answer: int) -> Rules:
    if not 1 <= problems <= MAX_PROBLEMS:
        raise InputError(f"the number of problems must be from 1 to {MAX_PROBLEMS:,}, not {problems}")
    limit_s = SECONDS_PER_PROBLEM * problems if limit_s is None else float(limit_s)
    if not (math.isfinite(limit_s) and 0 < limit_s <= 1e9):
        raise InputError(f"the time limit must be a positive number of seconds, up to 1e9, not {limit_s:g}")
    if min_answer > max_answer:
        raise InputError(f"the lowest answer, {min_answer}, is above the highest, {max_answer}")
    return Rules(problems, limit_s, min_answer, max_answer)


class RunThread:
    """A run on its own thread. Every method may be called from any other."""

    def __init__(self, plan: Plan, folder: PathLike) -> None:
        self.run = Run(plan, folder)
        self._calls: set[asyncio.Task[Any]] = set()
        self._closing = asyncio.Event()
        self._closed, self._lock = False, threading.Lock()
        self._loop = plan.clock.new_loop()
        self._thread = threading.Thread(target=self._work, name="olympace", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def call(self, work: Callable[[], Coroutine[Any, Any, T]], timeout_s: float | None = None) -> T:
        async def tracked() -> T:
            task = asyncio.current_task()
            assert task is not None
            self._calls.add(task)
            task.add_done_callback(self._calls.discard)
            return await work()

        with self._lock:
            if self._closed:
                raise RuntimeError("the solver is closed")
            future: Future[T] = asyncio.run_coroutine_threadsafe(tracked(), self._loop)
        try:
            return future.result(timeout_s)
        finally:
            with suppress(RuntimeError):  # the loop may have closed
                future.cancel()

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        atexit.unregister(self.close)

    def _work(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._main())
        finally:
            self.run.folder.close()

    async def _main(self) -> None:
        living = asyncio.create_task(self.run.live())
        await self._closing.wait()
        with self.run.plan.clock.held():
            if self.run.journal.pending is not None:
                self.run.folder.write(Tick(self.run.now()))
            for tasks in (list(self._calls), [living]):
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)


class Solver:
    """Answers a contest's problems one at a time, as `policy` decides.

    It returns at once and loads in the background. Give `url` for a running server (with `model`, the name
    of one of its models), or `model` alone to start vLLM on that path. The contest's clock starts at
    `started`, a reading of `time.monotonic()`, or else now; `limit_s` defaults to 360 s a problem.
    The journal goes in `folder`, and is resumed if it is already there. `on_answer` is called with each
    newly answered problem.
    """

    def __init__(
        self,
        policy: PolicyLike = DEFAULT_POLICY,
        *,
        url: str | None = None,
        model: PathLike | None = None,
        folder: PathLike | None = None,
        problems: int = 50,
        limit_s: float | None = None,
        started: float | None = None,
        min_answer: int = 0,
        max_answer: int = 99_999,
        vllm_command: str | Sequence[str] | None = None,
        on_answer: Callable[[ProblemRecord], None] | None = None,
    ) -> None:
        if started is not None and not started <= time.monotonic():
            raise InputError("started must be an earlier reading of time.monotonic()")
        started = time.monotonic() if started is None else started
        resolved, rules = load_policy(policy), checked_rules(problems, limit_s, min_answer, max_answer)
        plan = Plan(resolved, rules, server_for(url, model, vllm_command, resolved.settings.serving), started)
        self._on_answer = on_answer
        self._scratch = tempfile.TemporaryDirectory(prefix="olympace-run-") if folder is None else None
        self._thread = RunThread(plan, self._scratch.name if self._scratch else folder or ".")
        self._run = self._thread.run
        self._reported, self._reporting = len(self._run.journal.problems), threading.Lock()

    @property
    def journal(self) -> Journal:
        """The run so far."""
        return self._run.journal

    def ready(self, timeout_s: float | None = None) -> None:
        """Wait for start-up and the self-test. Raises InputError if they failed, or take over `timeout_s`."""
        try:
            self._thread.call(self._run.ready, timeout_s)
        except TimeoutError as error:
            raise InputError(f"start-up has not finished after {timeout_s:g} s") from error

    def answer(
        self, id: object, text: str, *, smoke_test: bool = False, truth: int | None = None, repeat: int = 0
    ) -> ProblemRecord:
        """The problem's record, with its `answer` and `reason`.

        It comes within the limit and raises nothing, whatever the policy, server or kernels do. A problem
        that was answered before is answered from memory. `truth` is only written to the journal.
        """
        question = Question(str(id), str(text), None if truth is None else int(truth), smoke_test, repeat)
        rules = self._run.plan.rules
        # The referee stops first. This is the last resort, should the run's own thread be stuck.
        timeout_s = (hard_stop_s(rules) + rules.limit_s) / 2 - self._run.now()
        try:
            record = self._thread.call(lambda: self._run.answer(question), max(timeout_s, 0.05))
        except Exception as error:
            late = isinstance(error, TimeoutError)
            if not (late or isinstance(error, CancelledError)):  # cancelled by `close`
                logger.exception("The solver failed on problem %r", question.id)
            return self._run.answered(question) or self._fallback(
                question, HARD_LIMIT if late else SOLVER_FAULT
            )
        self._report()
        return record

    def close(self) -> None:
        """End vLLM, the kernels and the policy's process. It also happens when Python exits."""
        self._thread.close()
        if self._scratch is not None:
            self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fallback(self, question: Question, reason: str) -> ProblemRecord:
        pending = self.journal.pending
        answer = majority(pending.ended()) if pending and pending.id == question.id else None
        answer = self._run.plan.rules.min_answer if answer is None else answer
        return ProblemRecord(len(self.journal.problems), *question, answer, reason, self._run.now())

    def _report(self) -> None:
        with self._reporting:
            fresh = self.journal.problems[self._reported :]
            self._reported += len(fresh)
        for record in fresh if self._on_answer else ():
            try:
                assert self._on_answer is not None
                self._on_answer(record)
            except Exception:
                logger.exception("on_answer failed")
