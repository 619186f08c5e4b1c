"""What an attempt will do if it is left to run, and how the roles other than solving are drawn."""

from collections.abc import Sequence
from math import exp, sqrt
from random import Random
from statistics import NormalDist
from typing import NamedTuple

from olympace.simulator.model.parameters import Parameters

_normal_cdf = NormalDist().cdf


class Draw(NamedTuple):
    answer: int | None
    tokens: int
    tool_calls: int
    tool_errors: int
    entropy: float | None
    held: int | None  # the answer that it works towards, boxed or not; for a summary, the one that it retells


class Parent(NamedTuple):
    """A finished attempt: what it would have done, and the answer and tokens that it really came to.

    A summary's answer here is the one that it retells, which is its play's `held`.
    """

    play: Draw
    answer: int | None
    tokens: int


class ProblemFacts(NamedTuple):
    """What the other roles need to know of a problem."""

    truth: int
    accuracy: float
    median_tokens: float
    calls_per_token: float
    entropy: float | None
    judges_luck: float  # a standard normal that the problem's judges share
    answers: range


def wrong_answer(truth: int, answers: range, luck: float) -> int:
    """A wrong answer that no other attempt is likely to share, from a `luck` in [0, 1)."""
    return answers[(truth - answers.start + 1 + int(luck * (len(answers) - 1))) % len(answers)]


def guess(facts: ProblemFacts, random: Random) -> int:
    return wrong_answer(facts.truth, facts.answers, random.random())


def forced_chance(world: Parameters, play: Draw, tokens: float) -> float:
    """That a box forced after `tokens` tokens holds the attempt's own answer."""
    return world.forced_accuracy * min(1.0, tokens / play.tokens)


def follow_up(world: Parameters, facts: ProblemFacts, random: Random, parent: Parent) -> Draw:
    answer = parent.answer
    if answer is None and parent.play.held is not None:
        cut_short = parent.tokens < parent.play.tokens
        chance = forced_chance(world, parent.play, parent.tokens) if cut_short else world.follow_up_accuracy
        answer = parent.play.held if random.random() < chance else guess(facts, random)
    return Draw(answer, round(world.follow_up_tokens), 0, 0, parent.play.entropy, answer)


def continuation(world: Parameters, facts: ProblemFacts, random: Random, parent: Parent) -> Draw:
    answer, luck = parent.play.held, random.random()
    if answer == facts.truth and luck < world.continuation_spoils:
        answer = guess(facts, random)
    elif answer is not None and answer != facts.truth and luck < world.continuation_corrects:
        answer = facts.truth
    work_left = max(0, parent.play.tokens - parent.tokens)  # a parent that was cut short saves no work
    return _worked(world, facts, random, answer, world.continuation_length, work_left, parent.play.entropy)


def summary(world: Parameters, parent: Parent) -> Draw:
    return Draw(None, round(world.summary_tokens), 0, 0, None, parent.answer)


def judge(world: Parameters, facts: ProblemFacts, random: Random, parents: Sequence[Parent]) -> Draw:
    shown = [parent.answer for parent in parents]
    shared = world.judge_correlation
    luck = _normal_cdf(sqrt(shared) * facts.judges_luck + sqrt(1 - shared) * random.gauss())
    chance = world.judge_accuracy if facts.truth in shown else world.judge_unaided * facts.accuracy
    wrong = [answer for answer in shown if answer is not None and answer != facts.truth]
    mistake = random.choice(wrong) if wrong else guess(facts, random)
    return _worked(world, facts, random, facts.truth if luck < chance else mistake, world.judge_length)


def _worked(
    world: Parameters,
    facts: ProblemFacts,
    random: Random,
    answer: int | None,
    length_share: float,
    more_tokens: int = 0,
    entropy: float | None = None,
) -> Draw:
    tokens = facts.median_tokens * length_share * exp(world.tokens_sd_within * random.gauss())
    tokens = max(1, round(min(tokens, 1e7))) + more_tokens
    calls = min(1000, round(tokens * facts.calls_per_token))
    errors = sum(random.random() < world.error_rate for _ in range(calls))
    return Draw(answer, tokens, calls, errors, facts.entropy if entropy is None else entropy, answer)
