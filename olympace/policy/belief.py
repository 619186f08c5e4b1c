"""The chance that each answer is the right one, from the votes and the attempts' signals.

The model is small on purpose. A problem's accuracy has a Beta prior. Wrong attempts repeat each other as in
a Chinese restaurant process, so agreement is evidence but not proof. Signals then tilt the odds towards
answers whose attempts look better than the problem's others.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import exp, lgamma, log
from typing import NamedTuple

from olympace.policy.records import Attempt

_MAX_TILT = 2.5  # log-odds: signals on an unfamiliar scale cannot overrule a clear vote
_SHARED = 0.15  # attempts that reach one answer tend to look alike, so their signals count for less


class Prior(NamedTuple):
    right: float  # the Beta prior's counts
    wrong: float
    wrong_agreement: float


class Weights(NamedTuple):
    """Log-odds for a unit of each signal."""

    entropy: float
    log_calls: float
    log_tokens: float


class Belief(NamedTuple):
    leader: int | None
    votes: int  # the leader's
    doubt: float  # the chance that it is wrong, whether or not the right answer has been seen


@lru_cache(maxsize=1 << 16)
def _log_likelihood(votes: int, ballots: int, prior: Prior) -> float:
    """Of the whole tally, up to a constant, if the right answer is one that has `votes` of the `ballots`."""
    novelty, wrong = 1 / prior.wrong_agreement - 1, ballots - votes
    accuracy = lgamma(prior.right + votes) + lgamma(prior.wrong + wrong)
    return accuracy - lgamma(novelty + wrong) - (log(novelty) + lgamma(votes) if votes else 0.0)


def believe(ballots: Sequence[Attempt], prior: Prior, weights: Weights) -> Belief:
    if not ballots:
        return Belief(None, 0, 1.0)
    for_entropy, for_calls, for_tokens = weights
    if None in [ballot.entropy for ballot in ballots]:
        for_entropy = 0.0
    votes: dict[int | None, int] = {}
    looks: dict[int | None, float] = {}
    for _, _, answer, tokens, _, calls, _, entropy, _, _, _, _, _ in ballots:
        look = for_calls * log(1 + calls) + for_tokens * log(1 + tokens) - for_entropy * (entropy or 0.0)
        votes[answer] = votes.get(answer, 0) + 1
        looks[answer] = looks.get(answer, 0.0) + look
    count = len(ballots)
    usual = sum(looks.values()) / count
    log_odds = {}
    for answer, backers in votes.items():
        tilt = (looks[answer] - backers * usual) / (1 + _SHARED * (backers - 1))
        log_odds[answer] = _log_likelihood(backers, count, prior) + max(-_MAX_TILT, min(_MAX_TILT, tilt))
    leader = max(log_odds, key=log_odds.__getitem__)
    best = log_odds[leader]
    unseen = exp(_log_likelihood(0, count, prior) - best)
    total = unseen + sum([exp(each - best) for each in log_odds.values()])
    return Belief(leader, votes[leader], 1 - 1 / total)
