"""The unit of work: a few runs of some policies in one kind of world, reduced to a row of figures each."""

import gc
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from copy import copy
from typing import NamedTuple

import numpy as np

from olympace.errors import InputError
from olympace.policy.loading.definition import Policy
from olympace.policy.records import HARD_LIMIT, OUT_OF_TIME, Decide, Decision, Role, Rules, View
from olympace.policy.referee.consult import describe
from olympace.policy.referee.referee import DECISION_S
from olympace.simulator.model.contest import Contest, simulate
from olympace.simulator.model.logged_world import Pool, PoolWorld
from olympace.simulator.model.parameters import Parameters
from olympace.simulator.model.world import BLOCK, BaseWorld, Floats, World
from olympace.simulator.montecarlo.regimes import REGIMES, regime

CAUSES = NO_RIGHT_ATTEMPT, OUTVOTED, TIME = ("no right attempt", "outvoted", "out of time")
LOSSES = tuple((cause, kind) for cause in CAUSES for kind in REGIMES)
FIGURES = (
    *("score", "seconds", "out_of_time", "hard_limit", "faults", "preemptions", "voting_limit"),
    *("pool_attempts", "pool_used_up"),
)
COLUMN = {name: index for index, name in enumerate((*FIGURES, *LOSSES))}


class Worlds(NamedTuple):
    """Everything but the run's number that fixes a world."""

    parameters: Parameters
    rules: Rules
    seed: int
    same_problems: bool = False
    pool: Pool | None = None
    rerun: bool = False

    def world(self, run: int) -> BaseWorld:
        key = self.parameters, self.rules, self.seed, run, self.same_problems, self.rerun
        return PoolWorld(self.pool, *key) if self.pool else World(*key)


class Batch(NamedTuple):
    policies: tuple[Policy, ...]
    worlds: Worlds
    runs: range


class Measured(NamedTuple):
    figures: Floats  # [policy, run, COLUMN]
    first_faults: list[str | None]  # by policy


def measure(batch: Batch) -> Measured:
    # Fresh copies run a user's source again, so that even a policy with a memory gives the same figures
    # however the batches are shared out.
    policies = [copy(policy) for policy in batch.policies]
    figures = np.empty((len(policies), len(batch.runs), len(COLUMN)))
    first_faults: list[str | None] = [None] * len(policies)
    with redirect_stdout(sys.stderr), _collecting_seldom():
        for place, run in enumerate(batch.runs):
            world = batch.worlds.world(run)
            voting_limit = world.voting_limit()
            for index, policy in enumerate(policies):
                with watched(policy) as decide:
                    contest = simulate(decide, policy.settings, world)
                figures[index, place] = _figures(contest, world, voting_limit)
                if contest.faults and first_faults[index] is None:
                    first_faults[index] = contest.faults[0]
    return Measured(figures, first_faults)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A contest makes thousands of short-lived tuples and no cycles to speak of; scanning them is waste."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _figures(contest: Contest, world: BaseWorld, voting_limit: int) -> list[float]:
    reasons = [problem[1] for problem in contest.problems]
    stopped = reasons.count(HARD_LIMIT)
    row: list[float] = [0] * len(COLUMN)
    row[:7] = (
        len(reasons),
        contest.seconds,
        reasons.count(OUT_OF_TIME) + stopped,
        stopped,
        len(contest.faults),
        contest.preemptions,
        voting_limit,
    )
    first_answers = world.block(0).answers
    for place, (problem, truth) in enumerate(zip(contest.problems, world.truths, strict=True)):
        if problem.answer != truth:
            _, reason, _, _, attempts = problem
            cause = TIME if reason in (OUT_OF_TIME, HARD_LIMIT) else NO_RIGHT_ATTEMPT
            if truth in [attempt[2] for attempt in attempts]:
                cause = OUTVOTED
            # The regime is the problem's own, the same for every policy: that of its first eight solvers.
            drawn = first_answers[place * BLOCK : (place + 1) * BLOCK]
            if isinstance(world, PoolWorld):
                drawn = drawn[: world.rows(place)]
            row[COLUMN[cause, regime(drawn)]] += 1
            row[0] -= 1
    if isinstance(world, PoolWorld):
        for place, problem in enumerate(contest.problems):
            solvers = sum(attempt.role is Role.SOLVE for attempt in problem.attempts)
            row[COLUMN["pool_attempts"]] += solvers
            row[COLUMN["pool_used_up"]] += max(0, solvers - world.rows(place))
    return row


class _Overdue(KeyboardInterrupt):
    """Of this kind so that it passes a policy's `except Exception` and the referee's net alike."""


@contextmanager
def watched(policy: Policy) -> Iterator[Decide]:
    """The policy's function. A user's own that never returns is reported; it would hang the comparison."""
    can_interrupt = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if isinstance(policy.code, str) or not can_interrupt:
        yield policy.decide
        return
    decide, asked_since = policy.decide, False

    def timed(view: View) -> Decision:
        nonlocal asked_since
        asked_since = True
        return decide(view)

    def check(*_: object) -> None:
        nonlocal asked_since
        if not asked_since:
            raise _Overdue
        asked_since = False

    previous = signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, DECISION_S, DECISION_S)
    try:
        yield timed
    except _Overdue as overdue:
        place = describe(overdue).partition(" ")[2]
        raise InputError(f"{policy.name}: one decision took over {DECISION_S:g} s {place}") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
