"""The attempts at one problem: started, watched, wrapped up and stopped as the referee says."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any
from zlib import crc32

from olympace.journal import Journal, ProblemRecord, Transcript
from olympace.live.attempts.context import AttemptContext
from olympace.live.attempts.prompts import last_word_in
from olympace.live.attempts.roles import Parent, begin
from olympace.live.attempts.runner import Runner
from olympace.live.attempts.saved import saved_attempt
from olympace.live.run.clock import Clock
from olympace.live.run.folder import RunFolder
from olympace.live.server.client import ServerFault
from olympace.policy.records import Ending, Role
from olympace.policy.referee.protocol import Ended, Order, Progress

ATTEMPT_FAILED = "attempt failed"
SEEDS_A_REPEAT = 10_000


@dataclass(frozen=True)
class RunServices:
    """What a group of attempts needs of its run."""

    clock: Clock
    folder: RunFolder
    attempt_context: Callable[[], Awaitable[AttemptContext]]  # waits for as long as start-up takes
    note: Callable[[str, str, str], None]  # a fault's kind, detail and attempt
    in_background: Callable[
        [Coroutine[Any, Any, None]], None
    ]  # done in the background, before the run closes
    source: Journal | None = None  # the run whose solving attempts are reused


class AttemptGroup:
    def __init__(self, services: RunServices, problem: ProblemRecord) -> None:
        self.ended: asyncio.Queue[Ended] = asyncio.Queue()  # the driver sets each one's time
        self._services, self._problem = services, problem
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._runners: dict[str, Runner] = {}
        self._wrapped: set[str] = set()
        self._transcripts: dict[str, Transcript] = {}
        self._notes: asyncio.Task[str] | None = None

    def progress(self) -> dict[str, Progress]:
        """Of each attempt that the referee still takes to be running."""
        runners = dict(self._runners)
        return {id: runners[id].progress() if id in runners else (0, 0, 0, 0) for id in list(self._tasks)}

    def launch(self, orders: Iterable[Order]) -> None:
        source, reused = self._services.source, []
        for order in orders:
            if source is not None and order.start.role is Role.SOLVE:
                reused.append(saved_attempt(source, self._problem, order))
            else:
                self._tasks[order.id] = asyncio.create_task(self._attend(order))
        for ended, transcript in sorted(reused, key=lambda saved: saved[0].at):
            self._tasks[ended.id] = asyncio.create_task(asyncio.sleep(0))
            if transcript is not None:
                self._services.in_background(self._keep(ended.id, transcript))
                self._transcripts[ended.id] = transcript
            self.ended.put_nowait(ended)

    def wrap_up(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._wrapped.add(id)
            if id in self._runners:
                self._runners[id].wrap_up()

    def cancel(self, ids: Iterable[str]) -> None:
        """Stop these attempts, if they have not ended."""
        for id in list(ids):
            if task := self._tasks.pop(id, None):
                task.cancel()
                self._services.in_background(_finished(task))
            if (runner := self._runners.pop(id, None)) and id not in self._transcripts:
                self._services.in_background(self._keep(id, self._close(id, runner)))

    async def _attend(self, order: Order) -> None:
        id, runner, answer = order.id, None, None
        try:
            runner = self._runners[id] = await self._runner(order)
            if id in self._wrapped:
                runner.wrap_up()
            ending, answer = await runner.run()
        except Exception as error:  # no fault may cost more than the attempt that it touched
            ending = Ending.FAILED
            self._services.note(
                ATTEMPT_FAILED, str(error) if isinstance(error, ServerFault) else repr(error), id
            )
        finally:
            if runner is not None and runner.kernel is not None:
                self._services.in_background(runner.kernel.close())
        if runner is None:
            self.ended.put_nowait(Ended(0.0, id, ending, None, 0, 0, 0, 0, None))
            return
        await self._keep(id, self._close(id, runner))
        self.ended.put_nowait(Ended.after(runner.progress(), 0.0, id, ending, answer, runner.entropy()))

    async def _runner(self, order: Order) -> Runner:
        problem, services = self._problem, self._services
        context = await services.attempt_context()
        text = problem.text
        if order.start.notes and context.notes_for is not None:
            self._notes = self._notes or asyncio.create_task(self._retrieve(context.notes_for))
            text = f"{notes}\n\n{text}" if (notes := await asyncio.shield(self._notes)) else text
        parents = [self._parent(id) for id in order.start.parents]
        if parents:  # quoting or copying long attempts would hold up the other streams
            dialogue, limits = await services.clock.in_thread(lambda: begin(context, order, text, parents))
        else:
            dialogue, limits = begin(context, order, text, parents)
        key = f"{services.folder.journal.header.run[:8]}-p{problem.index}-{order.id}"
        # Forks of different parents share an ordinal, and must not share their random numbers.
        number = order.ordinal if order.start.role is Role.SOLVE else 256 + crc32(order.id.encode()) % 9000
        seed = (context.settings.sampling.seed + number + SEEDS_A_REPEAT * problem.repeat) ** 2
        return Runner(
            context, dialogue, limits, key, seed, lambda kind, why: services.note(kind, why, order.id)
        )

    async def _retrieve(self, notes_for: Callable[[str], str]) -> str:
        try:
            return await self._services.clock.in_thread(lambda: notes_for(self._problem.text))
        except Exception as error:
            self._services.note("retrieval failed", repr(error), "")
            return ""

    def _parent(self, id: str) -> Parent:
        """A summary stands for the attempt that it retells. If it failed, that attempt speaks for itself."""
        retold, _, last = id.rpartition(".")
        endings = [step.event for step in self._problem.steps if isinstance(step.event, Ended)]
        summary = ""
        if last.startswith("m"):
            whole = any(ended.id == id and ended.ending is not Ending.FAILED for ended in endings)
            transcript, id = self._transcript(id), retold
            summary = last_word_in(transcript) if transcript and whole else ""
        answers = [e.answer for e in endings if e.id == id or e.id.rpartition(".f")[0] == id]
        return Parent(
            self._transcript(id), next((a for a in reversed(answers) if a is not None), None), summary
        )

    def _transcript(self, id: str) -> Transcript | None:
        return self._transcripts.get(id) or self._services.folder.journal.transcript(self._problem.index, id)

    def _close(self, id: str, runner: Runner) -> Transcript:
        runner.dialogue.close()
        self._transcripts[id] = runner.dialogue.transcript()
        return self._transcripts[id]

    async def _keep(self, id: str, transcript: Transcript) -> None:
        folder, index = self._services.folder, self._problem.index
        await self._services.clock.in_thread(lambda: folder.keep(index, id, transcript))


async def _finished(task: asyncio.Task[None]) -> None:
    await asyncio.wait([task])
