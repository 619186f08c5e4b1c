"""Top log-probabilities from which a client works out an attempt's entropy and its confidence trace."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

from scipy.optimize import brentq

from olympace.policy.confidence import Trace, token_confidence

Top = tuple[float, ...]


def _leader_and_rivals(count: int, excess: Callable[[Top], float]) -> Top:
    """Those for which `excess`, which must fall as the leader gains, is nearest to zero."""

    def top(lead: float) -> Top:
        return (math.log(lead), *[math.log((1 - lead) / max(count - 1, 1))] * (count - 1))

    def excess_at(lead: float) -> float:
        return excess(top(lead))

    low, high = 1 / count if count > 1 else 1 / math.e, 1 - 1e-9
    lead = low if excess_at(low) <= 0 else high if excess_at(high) >= 0 else brentq(excess_at, low, high)
    return tuple(round(logprob, 7) for logprob in top(lead))


@lru_cache(maxsize=1024)
def with_entropy(entropy: float, count: int) -> Top:
    """Their −Σ p·log₂p is `entropy`, or as near as `count` of them can come."""
    return _leader_and_rivals(count, lambda top: -sum(p * math.exp(p) for p in top) / math.log(2) - entropy)


def with_confidence(entropy: float, confidence: float, count: int) -> Top:
    """The last entry sets the mean, and is too unlikely to move the entropy that the others give.

    A very unsure token cannot have a low entropy too. There the confidence is kept.
    """
    if count < 3:
        return with_entropy(entropy, count)
    others = with_entropy(entropy, count - 1)
    last = -count * confidence - sum(others)
    if last < others[-1]:
        return (*others, round(last, 7))
    return _leader_and_rivals(count, lambda top: confidence - token_confidence(top))


def runs(
    entropy: float, trace: Trace | None, count: int, first: int, tokens: int
) -> Iterator[tuple[int, Top]]:
    """(how many tokens, their top entries), for an attempt's `tokens` tokens after its `first`."""
    if trace is None or not trace.points:
        yield tokens, with_entropy(entropy, count)
        return
    at, end = first, first + tokens
    while at < end:
        point = at // trace.stride
        until = min(end, (point + 1) * trace.stride)
        yield until - at, with_confidence(entropy, trace.points[min(point, len(trace.points) - 1)], count)
        at = until
