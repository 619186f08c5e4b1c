"""avg@k, maj@k and pass@k, with 95% intervals over problems. A live run has no NumPy to lean on."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from random import Random
from statistics import NormalDist, fmean
from typing import NamedTuple

MAX_SUBSETS = 200  # of one problem's attempts
_Z = NormalDist().inv_cdf(0.975)

Answers = Sequence[int | None]


class Score(NamedTuple):
    """A share of the problems, and its 95% interval."""

    value: float
    low: float
    high: float


def scores_at(k: int, problems: Sequence[tuple[int, Answers]]) -> dict[str, Score]:
    """`problems` holds each one's truth and at least `k` answers."""
    random = Random(0)
    return {
        "avg": _interval([answers.count(truth) / len(answers) for truth, answers in problems]),
        "maj": _interval([_majority_at(k, truth, answers, random) for truth, answers in problems]),
        "pass": _interval([_pass_at(k, truth, answers) for truth, answers in problems]),
    }


def _pass_at(k: int, truth: int, answers: Answers) -> float:
    return 1 - math.comb(len(answers) - answers.count(truth), k) / math.comb(len(answers), k)


def _majority_at(k: int, truth: int, answers: Answers, random: Random) -> float:
    if math.comb(len(answers), k) <= MAX_SUBSETS:
        return fmean(_chance_of_winning(truth, subset) for subset in combinations(answers, k))
    return fmean(_chance_of_winning(truth, random.sample(answers, k)) for _ in range(MAX_SUBSETS))


def _chance_of_winning(truth: int, answers: Answers) -> float:
    """A tie is broken at random."""
    votes = Counter(answer for answer in answers if answer is not None)
    most = max(votes.values(), default=0)
    return 1 / list(votes.values()).count(most) if most and votes[truth] == most else 0.0


def _interval(shares: Sequence[float]) -> Score:
    """Wilson's, with a trial for each problem: ten right out of ten is still only ten trials."""
    mean, trials = fmean(shares), len(shares)
    centre = (mean + _Z**2 / (2 * trials)) / (1 + _Z**2 / trials)
    half = _Z * math.sqrt(max(mean * (1 - mean), 0) / trials + _Z**2 / (4 * trials**2)) / (1 + _Z**2 / trials)
    return Score(mean, max(centre - half, 0.0), min(centre + half, 1.0))
