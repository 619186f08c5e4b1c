"""One simulated contest: SimPy keeps the time, and the referee makes every decision's effect known.

Attempts that end at the same moment are fed in the order of their last tokens, then of their admission, and
before a wake-up at that moment. SimPy is woken only for moments at which the policy may react.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

import simpy

from olympace.policy.records import Decide, PastProblem
from olympace.policy.referee.consult import consult
from olympace.policy.referee.protocol import (
    Ask,
    Cancel,
    Command,
    Event,
    Launch,
    Posed,
    ProgressOf,
    Wait,
    Woke,
)
from olympace.policy.referee.referee import Referee, hard_stop_s
from olympace.policy.settings import Settings
from olympace.simulator.model.engine import Engine
from olympace.simulator.model.world import BaseWorld

Handle = Callable[[Event, ProgressOf], list[Command]]
_new = tuple.__new__


class Contest(NamedTuple):
    problems: tuple[PastProblem, ...]
    truths: list[int]
    seconds: float
    faults: list[str]
    preemptions: int

    @property
    def score(self) -> int:
        return sum(
            [problem.answer == truth for problem, truth in zip(self.problems, self.truths, strict=True)]
        )


def simulate(
    decide: Decide, settings: Settings, world: BaseWorld, observe: Callable[[Handle], Handle] | None = None
) -> Contest:
    """`observe` wraps the referee's `handle`, for whoever wants to see or record its inputs."""
    engine = Engine(world, settings)
    referee = Referee(world.rules, engine.gpu.capacity, engine.context_limit)
    handle = observe(referee.handle) if observe else referee.handle
    faults: list[str] = []
    environment = simpy.Environment()
    environment.process(_contest(environment, decide, world, engine, handle, faults))
    environment.run()
    return Contest(referee.past, world.truths, environment.now, faults, engine.gpu.preemptions)


def _contest(
    environment: simpy.Environment,
    decide: Decide,
    world: BaseWorld,
    engine: Engine,
    handle: Handle,
    faults: list[str],
) -> Generator[simpy.Event, None, None]:
    gpu, timeout, progress = engine.gpu, environment.timeout, engine.gpu.progress
    now = min(world.parameters.startup_s, hard_stop_s(world.rules))
    yield timeout(now)
    for problem in range(world.rules.problems):
        engine.begin(problem, now)
        commands: list[Any] = handle(_new(Posed, (now,)), progress)
        while True:
            last = commands.pop()
            for command in commands:
                if type(command) is Launch:
                    engine.launch(command[0])
                elif type(command) is Cancel:
                    gpu.cancel(command[0])
                else:
                    engine.wrap_up(command[0])
            if type(last) is Ask:
                commands = handle(consult(decide, last[0], now), progress)
            elif type(last) is Wait:
                events: Sequence[Event] = gpu.run(last[0], last[1]) or [Woke(gpu.now)]
                yield timeout(gpu.now - now)
                now = gpu.now
                for event in events:
                    commands = handle(event, progress)
            else:
                if last.fault is not None:
                    faults.append(last.fault)
                break
