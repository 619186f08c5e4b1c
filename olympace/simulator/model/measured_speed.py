"""The speed law that a journal shows.

A run's journal has every attempt's progress at every step, so it says how many attempts ran beside each
token, and how much they held, whenever they started. A collection's has the server's timings instead.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olympace.journal import Journal, ProblemRecord
from olympace.policy.records import Ending
from olympace.policy.referee.protocol import Ended, Progress, Resumed
from olympace.policy.roles import ROLES
from olympace.simulator.model import speed_law
from olympace.simulator.model.parameters import Parameters

Floats = NDArray[np.float64]
TERMS = (*speed_law.STEP_PARTS, "call_s", "error_s", "problem_s", "fork_s")
_FIRST_NOISE, _LEAST_NOISE = 0.05, 0.003  # of a time, relative
_PRIOR_SD = 1.5  # of each term's logarithm; the parts of a step also share a factor that is free
_INDEPENDENT = 4  # the attempts at one problem share their delays, so they count as this many at most
_LEAST_PRIOR = 0.02  # so that a term which the prior lacks can still be found
_JUST_BEFORE_S = 1e-6  # a fork that starts as an attempt ends does not hold that one up
_LEAST_STRETCHES = 3


@dataclass
class Stretch:
    """A measured time, and the work done in it."""

    seconds: float = 0.0
    steps: float = 0.0
    attempt_steps: float = 0.0  # each step counted once for every attempt that was running
    held_steps: float = 0.0  # ... and once for every token that they held
    tool_calls: int = 0
    tool_errors: int = 0
    opens_problem: bool = False
    forks_started: int = 0
    weight: float = 1.0


class MeasuredSpeed(NamedTuple):
    values: dict[str, float]  # only the terms that the journals bear on
    only_batch: int | None  # the attempts that ran at once, if that hardly varied
    typical_miss: float  # the median, relative


def measure_speed(journals: Sequence[Journal], prior: Parameters, eagle3: bool) -> MeasuredSpeed | None:
    """Terms that the journals cannot tell apart keep the proportions of `prior`."""
    from scipy.optimize import least_squares  # slow to import, and most simulations need none of it

    stretches = [each for journal in journals for each in _stretches(journal)]
    stretches = [each for each in stretches if each.steps > 0 and each.seconds > 0]
    if len(stretches) < _LEAST_STRETCHES:
        return None
    work = np.array([_work(each, prior, eagle3) for each in stretches])
    seconds, weights = np.array([(each.seconds, each.weight) for each in stretches]).T
    centre = np.log([max(getattr(prior, name), _LEAST_PRIOR) for name in TERMS])
    of_step = np.array([name in speed_law.STEP_PARTS for name in TERMS])
    # A long stretch's time is known better, relative to its length, than a short one's.
    spread = np.sqrt(seconds * seconds.mean() / weights)

    def misses(unknowns: Floats, noise: float) -> Floats:
        logs, shared = unknowns[:-1], unknowns[-1]
        surprise = (logs - centre - shared * of_step) / _PRIOR_SD
        return np.concatenate([(work @ np.exp(logs) - seconds) / (noise * spread), surprise])

    shared = np.log(np.median(seconds / (work @ np.exp(centre))))
    unknowns, noise = np.append(centre + shared * of_step, shared), _FIRST_NOISE
    for _ in range(3):  # each fit shows better how noisy the times are, and so how far to trust the prior
        unknowns = least_squares(misses, unknowns, args=(noise,), loss="soft_l1", f_scale=3.0).x
        law = np.exp(unknowns[:-1])
        miss = float(np.median(np.abs(work @ law / seconds - 1)))
        noise = max(_LEAST_NOISE, 1.5 * miss)
    values = {name: float(law[term]) for term, name in enumerate(TERMS) if work[:, term].any()}
    return MeasuredSpeed(values, _only_batch(stretches), miss)


def _only_batch(stretches: Sequence[Stretch]) -> int | None:
    low, usual, high = np.quantile([each.attempt_steps / each.steps for each in stretches], [0.05, 0.5, 0.95])
    return round(usual) if high < 1.15 * low else None


def _work(stretch: Stretch, prior: Parameters, eagle3: bool) -> list[float]:
    """The seconds that the stretch would take for one unit of each of TERMS."""
    attempts, held = stretch.attempt_steps / stretch.steps, stretch.held_steps / stretch.steps
    decoding = [stretch.steps * part for part in speed_law.step_terms(prior, attempts, held, eagle3)]
    return [*decoding, stretch.tool_calls, stretch.tool_errors, stretch.opens_problem, stretch.forks_started]


def _stretches(journal: Journal) -> Iterator[Stretch]:
    if journal.header.kind == "collection":
        yield from _of_collection(journal)
    elif not journal.header.reused_from:  # its solvers took no time
        for problem in journal.problems:
            if not problem.smoke_test and not _was_interrupted(problem):
                yield from _of_problem(problem)


def _was_interrupted(problem: ProblemRecord) -> bool:
    resumed = any(isinstance(step.event, Resumed) for step in problem.steps)
    return resumed or any(attempt.ending is Ending.FAILED for attempt in problem.attempts)


def _of_problem(problem: ProblemRecord) -> list[Stretch]:
    """One for each attempt, from its start to its end."""
    weight = min(1.0, _INDEPENDENT / max(1, len(problem.attempts)))
    first_start = min((attempt.started_s for attempt in problem.attempts), default=0.0)
    fork_starts = [attempt.started_s for attempt in problem.attempts if ROLES[attempt.role].forks]
    stretches = {
        attempt.id: Stretch(
            attempt.seconds,
            tool_calls=attempt.tool_calls,
            tool_errors=attempt.tool_errors,
            opens_problem=attempt.started_s == first_start,
            forks_started=sum(
                0 <= at - attempt.started_s < attempt.seconds - _JUST_BEFORE_S for at in fork_starts
            ),
            weight=weight,
        )
        for attempt in problem.attempts
    }
    latest: dict[str, Progress | Ended] = {}
    for step in problem.steps:
        running: dict[str, Progress | Ended] = dict(step.progress)
        if isinstance(step.event, Ended):
            running[step.event.id] = step.event
        gained = {id: now.tokens - (latest[id].tokens if id in latest else 0) for id, now in running.items()}
        held = sum(now.context - gained[id] / 2 for id, now in running.items())
        for id in running.keys() & stretches.keys():
            stretches[id].steps += gained[id]
            stretches[id].attempt_steps += gained[id] * len(running)
            stretches[id].held_steps += gained[id] * held
        latest |= running
    return list(stretches.values())


def _of_collection(journal: Journal) -> Iterator[Stretch]:
    for timing in journal.timings:
        if timing.streams > 0:
            steps = timing.tokens / timing.streams
            yield Stretch(timing.seconds, steps, timing.tokens, steps * timing.context)


def measure_tools(collection: Journal) -> dict[str, float]:
    """A collection's tool times: what its attempts took beyond decoding, against their calls and errors."""
    from scipy.optimize import nnls

    timings = [timing for timing in collection.timings if timing.tokens > 0]
    attempts = [
        a for problem in collection.problems for a in problem.attempts if a.ending is not Ending.FAILED
    ]
    if not timings or len({attempt.tool_calls for attempt in attempts}) < _LEAST_STRETCHES:
        return {}
    # The steps that a stream would have made by each moment, had it never paused.
    times = np.array([0.0, *(timing.at for timing in timings)])
    steps_by = np.append(0.0, np.cumsum(np.diff(times) / [timing.step_s for timing in timings]))
    began, seconds, tokens = np.array([(a.started_s, a.seconds, a.tokens) for a in attempts]).T
    possible = np.interp(began + seconds, times, steps_by) - np.interp(began, times, steps_by)
    timed = possible > 0
    paused = seconds[timed] * (1 - tokens[timed] / possible[timed])
    counts = np.array([(a.tool_calls, a.tool_errors, 1) for a in attempts], dtype=float)[timed]
    if not counts[:, 0].any():
        return {}
    call_s, error_s, _ = nnls(counts, paused)[0]  # the third is the wait for a first token
    return {"call_s": float(call_s)} | ({"error_s": float(error_s)} if counts[:, 1].any() else {})
