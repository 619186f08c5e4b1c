"""Give each problem time according to the doubt about its answer, and learn the model during the contest.

Nothing here is in seconds. Times are fair shares of the time left or, in the memory, parts of the contest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import NamedTuple

from olympace.policy.parameters import parameter
from olympace.policy.parts.belief import doubt
from olympace.policy.parts.belief_vote import belief_vote, learnt_from
from olympace.policy.parts.budgets import left_at_start
from olympace.policy.parts.plans import solvers
from olympace.policy.parts.signals import SIGNALS, Evidence, strength
from olympace.policy.parts.stops import is_settled
from olympace.policy.parts.votes import Vote, tally
from olympace.policy.presets.base import NAMED_VOTES, Preset
from olympace.policy.records import (
    AGREED,
    ALL_ENDED,
    OUT_OF_TIME,
    Attempt,
    Decision,
    GoOn,
    Submit,
    View,
)

_BLIND_WIDTH = 8  # attempts, before anything is known of the model's speed
_LEAST_WIDTH = 3
_WIDTH_PRIOR = 4  # problems after which the width rests half on what was measured
_SPENDING_PRIOR = 20  # problems' worth of belief that the first allowance uses up the contest exactly
_ELASTICITY = 0.6  # the time that problems take grows as this power of their allowance
_USABLE = 0.95  # of the time that a problem could have; the rest is for forcing boxes
_LONG_IS_BETTER = 0.2  # the least strength of the tokens signal that counts, in SDs
_SURE = 0.1  # the doubt below which an answer is reported as agreed


class Memory(NamedTuple):
    """The plan for this problem, and sums over the problems before it. Times are parts of the contest."""

    allowance: float  # the time that this problem gets while it has no answer
    width: int  # attempts at once
    problems: int = 0
    spending: float = 0.0  # each problem's time over its allowance ** _ELASTICITY
    first_ends: float = 0.0  # the times until a first answer came
    contexts: int = 0  # the largest context of each problem
    signals: Mapping[str, Sequence[float]] = {}


def _signal_parameter(what: str) -> float:
    return parameter(0.0, f"Right attempts' lead in {what}, in SDs, before it has learnt any", -3, 3)


@dataclass(frozen=True)
class Pace(Preset):
    """Give each problem time by the doubt about its answer; learn the model's speed and signals."""

    source = "Olympace"
    vote: str = parameter(
        "belief", "How the answer is chosen", choices=("belief", *NAMED_VOTES), takes_function=True
    )
    allowance: float = parameter(
        3.5, "Fair shares of time for a problem with no answer, at first", 0.01, 1000, search=(2, 6)
    )
    width: float = parameter(
        5.0, "Attempts at once, per first answer that fits in a fair share", 0.01, 1000, search=(3, 9)
    )
    held_for_later: float = parameter(
        0.75, "Share of their time that later problems are sure to keep", 0, 1, search=(0.4, 0.9)
    )
    batch: int = parameter(12, "Attempts that run at once, at most", 1, 128, search=(6, 24))
    max_attempts: int = parameter(48, "Attempts in all", 1, 128)
    tokens_signal: float = _signal_parameter("log tokens")
    entropy_signal: float = _signal_parameter("entropy")
    calls_signal: float = _signal_parameter("log tool calls a token")

    def decide(self, view: View) -> Decision:
        finished, running, elapsed_s = view.finished, len(view.running), view.elapsed_s
        if not finished and not running:
            memory = self.planned(view)
            return GoOn(solvers(memory.width), ask_by_s=self._until_s(view, memory, 1.0), memory=memory)

        memory = self.planned(view) if view.memory is None else Memory(*view.memory)
        counts = tuple(sorted(tally(finished).values(), reverse=True))
        unsure = doubt(counts)
        until_s = self._until_s(view, memory, unsure)
        if elapsed_s < until_s:
            leader, runner_up, *_ = (*counts, 0, 0)
            # While all agree, the attempts that are running will do.
            more = self._room(view, memory) if leader < len(finished) or not running else 0
            if more and counts and self._too_late(finished, memory, until_s - elapsed_s):
                more = 0
            if (running or more) and not is_settled(leader, runner_up, running + more):
                # Among many attempts one vote changes little, so it is asked less often.
                return GoOn(solvers(more), ask_by_s=until_s, ask_after=1 + len(finished) // 3)
        elif running and (forcing := _forcing(view, counts, self._until_s(view, memory, 1.0))):
            return forcing
        reason = AGREED if unsure < _SURE else OUT_OF_TIME if running and elapsed_s >= until_s else ALL_ENDED
        return Submit(self._choose(finished, memory), reason)

    def planned(self, view: View) -> Memory:
        """The memory, with the problems answered since it was written and a plan for this one."""
        contest_s = view.clock_s + view.time_left_s
        share = max(1e-12, left_at_start(view) / view.problems_left / contest_s)
        memory = Memory(self.allowance * share, 0) if view.memory is None else Memory(*view.memory)
        problems, spending, first_ends = memory.problems, memory.spending, memory.first_ends
        contexts, signals = memory.contexts, _evidence(memory)
        for problem in view.past[problems:]:
            problems += 1
            spending += problem.seconds / contest_s / memory.allowance**_ELASTICITY
            ends = (each.started_s + each.seconds for each in problem.attempts if each.answer is not None)
            first_ends += next(ends, problem.seconds) / contest_s
            contexts += max([attempt.context for attempt in problem.attempts], default=0)
            signals = learnt_from(problem.attempts, signals)

        # The allowance with which problems, going by those so far, take a fair share each on average.
        on_course = share / (self.allowance * share) ** _ELASTICITY
        usual = (spending + _SPENDING_PRIOR * on_course) / (problems + _SPENDING_PRIOR)
        allowance = (share / usual) ** (1 / _ELASTICITY)

        width, context = float(_BLIND_WIDTH), view.context_limit / 2
        if first_ends and contexts:
            measured, context = self.width * share * problems / first_ends, contexts / problems
            width *= (measured / _BLIND_WIDTH) ** (problems / (problems + _WIDTH_PRIOR))
        width = min(
            max(_LEAST_WIDTH, width), max(2, view.kv_capacity // context), self.batch, self.max_attempts
        )
        return Memory(allowance, round(width), problems, spending, first_ends, contexts, signals)

    def _until_s(self, view: View, memory: Memory, unsure: float) -> float:
        later = 1 - 1 / view.problems_left
        latest_s = _USABLE * left_at_start(view) * (1 - self.held_for_later * later)
        allowance_s = memory.allowance * (view.clock_s + view.time_left_s)
        # The last problem has no use for saved time.
        return min(latest_s, allowance_s * sqrt(unsure)) if later else latest_s

    def _room(self, view: View, memory: Memory) -> int:
        """The attempts that would fill the batch again, if they grow as long as the last one to end."""
        finished = view.finished
        fits = view.kv_capacity // max(1, finished[-1].context) if finished else memory.width
        return max(0, min(memory.width, max(1, fits), self.max_attempts - len(finished)) - len(view.running))

    def _too_late(self, finished: Sequence[Attempt], memory: Memory, left_s: float) -> bool:
        """A late attempt ends in time only if it is short, so it misleads where long ones are the better."""
        lengths = Evidence._make(memory.signals.get("tokens", Evidence()))
        if strength(lengths, self.tokens_signal) <= _LONG_IS_BETTER:
            return False
        return left_s < 2 * max(attempt.seconds for attempt in finished)

    @cached_property
    def _starting_strengths(self) -> dict[str, float]:
        return {name: getattr(self, f"{name}_signal") for name in SIGNALS}

    def _choose(self, attempts: Sequence[Attempt], memory: Memory | None) -> int | None:
        if self.vote != "belief" or self.own_vote:
            return super().choose(attempts)
        return belief_vote(attempts, _evidence(memory) if memory else {}, self._starting_strengths)

    def choose(self, attempts: Sequence[Attempt]) -> int | None:
        return self._choose(attempts, None)

    def vote_in(self, view: View) -> Vote:
        return lambda attempts: self._choose(attempts, view.memory and Memory(*view.memory))


def _evidence(memory: Memory) -> Mapping[str, Evidence]:
    return {name: Evidence._make(sums) for name, sums in memory.signals.items()}


def _forcing(view: View, counts: Sequence[int], until_s: float) -> GoOn | None:
    """If time ends with no answer, force boxes and wait a little for them. Otherwise None."""
    if view.elapsed_s < until_s or (counts and not view.running[0].wrapping_up):
        return None
    left_s = left_at_start(view)
    wait_s = min(left_s / view.problems_left / 4, (left_s - until_s) / 2)
    if ids := tuple(attempt.id for attempt in view.running if not attempt.wrapping_up):
        return GoOn(wrap_up=ids, ask_by_s=view.elapsed_s + wait_s, ask_after=len(view.running))
    if view.elapsed_s < until_s + wait_s:
        return GoOn(ask_by_s=until_s + wait_s, ask_after=len(view.running))
    return None
