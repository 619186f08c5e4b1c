"""Feeds the referee from asyncio and carries out its commands. It holds no rule of its own."""

from collections.abc import Callable
from contextlib import suppress

from olympace.journal import ProblemRecord
from olympace.journal.entries import Answered, Question, Step
from olympace.journal.replaying import feed, new_referee
from olympace.live.attempts.group import AttemptGroup, RunServices
from olympace.live.processes.policy_process import PolicyProcess
from olympace.policy.referee.protocol import (
    Answer,
    Ask,
    Cancel,
    Command,
    Decided,
    Ended,
    Event,
    Launch,
    PolicyFailed,
    Posed,
    Resumed,
    Wait,
    Woke,
    WrapUp,
)
from olympace.policy.referee.referee import Referee

POLICY_FAILED = "policy fault"
_ROUNDING_S = 1e-6  # so that `Woke` never comes before its time


class Driver:
    def __init__(self, services: RunServices, policy: PolicyProcess, now: Callable[[], float]) -> None:
        self.group: AttemptGroup | None = None
        self._services, self._policy, self._now = services, policy, now
        self._folder, self._journal = services.folder, services.folder.journal
        self._referee: Referee | None = None

    async def pose(self, question: Question) -> ProblemRecord:
        referee = self._referee or self._rebuilt()[0]
        self._folder.write(question)
        step = Step(Posed(self._now()), {})
        self._folder.write(step)
        return await self._see_through(referee, feed(referee, step))

    async def resume(self) -> ProblemRecord:
        """Finish the problem that the journal leaves open."""
        referee, commands = self._rebuilt()
        if not commands or not isinstance(commands[-1], Answer):
            assert self._journal.pending is not None
            step = Step(Resumed(self._now()), self._journal.pending.steps[-1].progress)
            self._folder.write(step)
            commands = feed(referee, step)
        return await self._see_through(referee, commands)

    def _rebuilt(self) -> tuple[Referee, list[Command]]:
        """The referee as the journal leaves it, and its last commands. No policy is asked."""
        referee, commands = new_referee(self._journal), []
        for problem in filter(None, [*self._journal.problems, self._journal.pending]):
            for step in problem.steps:
                commands = feed(referee, step)
        return referee, commands

    async def _see_through(self, referee: Referee, commands: list[Command]) -> ProblemRecord:
        problem, self._referee = self._journal.pending, None
        assert problem is not None
        group = self.group = AttemptGroup(self._services, problem)
        try:
            while True:
                for command in commands:
                    if isinstance(command, Launch):
                        group.launch(command.orders)
                    elif isinstance(command, Cancel):
                        group.cancel(command.ids)
                    elif isinstance(command, WrapUp):
                        group.wrap_up(command.ids)
                last = commands[-1]
                if isinstance(last, Answer):
                    break
                assert isinstance(last, Ask | Wait)
                event = await (self._ask(last) if isinstance(last, Ask) else self._wait(last, group))
                if isinstance(event, Ended):
                    group.cancel([event.id])
                step = Step(event, group.progress())
                self._folder.write(step)
                commands = feed(referee, step)
            if last.fault is not None:
                self._services.note(POLICY_FAILED, last.fault, "")
            self._folder.write(Answered(self._now(), *last.problem, last.fault))
        finally:
            group.cancel(group.progress())
            self.group = None
        self._referee = referee
        return problem

    async def _ask(self, ask: Ask) -> Event:
        with self._services.clock.held():
            reply = await self._policy.ask(ask.view, max(ask.by - self._now(), 0.001))
        return PolicyFailed(self._now(), reply) if isinstance(reply, str) else Decided(self._now(), reply)

    async def _wait(self, wait: Wait, group: AttemptGroup) -> Event:
        with suppress(TimeoutError):
            async with self._services.clock.timeout(wait.until - self._now() + _ROUNDING_S):
                return (await group.ended.get())._replace(at=self._now())
        return Woke(self._now())
