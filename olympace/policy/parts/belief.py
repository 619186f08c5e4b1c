"""The chance that each answer is the right one, from the votes alone.

The model is small on purpose. The share of a problem's attempts that are right has a Beta prior. Wrong
attempts repeat each other as in a Chinese restaurant process, so agreement is evidence but not proof.
"""

from functools import lru_cache
from math import exp, lgamma, log

_RIGHT, _WRONG = 4.0, 1.0  # the Beta prior's counts
_WRONG_AGREEMENT = 0.5  # the chance that two wrong attempts give the same answer
_NOVELTY = 1 / _WRONG_AGREEMENT - 1


def _log_likelihood(votes: int, total: int) -> float:
    """Of the whole tally, up to a constant, if the right answer has `votes` of the `total`."""
    wrong = total - votes
    accuracy = lgamma(_RIGHT + votes) + lgamma(_WRONG + wrong)
    return accuracy - lgamma(_NOVELTY + wrong) - (log(_NOVELTY) + lgamma(votes) if votes else 0.0)


@lru_cache(maxsize=1 << 15)
def chances(counts: tuple[int, ...]) -> tuple[float, ...]:
    """For each answer's votes, the chance that it is right. The rest of 1 is that none of them is."""
    total = sum(counts)
    logs = [_log_likelihood(votes, total) for votes in (0, *counts)]
    highest = max(logs)
    none_right, *odds = (exp(each - highest) for each in logs)
    all_odds = none_right + sum(odds)
    return tuple(each / all_odds for each in odds)


def doubt(counts: tuple[int, ...]) -> float:
    """The chance that the leading answer is wrong; 1 with no votes."""
    return 1 - max(chances(counts), default=0.0)
