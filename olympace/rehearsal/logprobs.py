"""Top log-probabilities from which a client works out an attempt's entropy and its confidence trace."""

import math
from collections.abc import Iterator
from functools import lru_cache

from scipy.optimize import brentq

from olympace.policy.confidence import Trace

Top = tuple[float, ...]


@lru_cache(maxsize=1024)
def with_entropy(entropy: float, count: int) -> Top:
    """A leader and equal rivals whose −Σ p·log₂p is `entropy`, or as near as `count` of them can come."""

    def chances(lead: float) -> list[float]:
        return [lead] + [(1 - lead) / max(count - 1, 1)] * (count - 1)

    def excess(lead: float) -> float:
        return -sum(chance * math.log2(chance) for chance in chances(lead)) - entropy

    low, high = 1 / count if count > 1 else 1 / math.e, 1 - 1e-9
    lead = low if excess(low) <= 0 else high if excess(high) >= 0 else brentq(excess, low, high)
    return tuple(round(math.log(chance), 7) for chance in chances(lead))


def with_confidence(entropy: float, confidence: float, count: int) -> Top:
    """The last entry sets the mean. It is too unlikely to move the entropy that the others give."""
    if count < 3:
        return with_entropy(entropy, count)
    others = with_entropy(entropy, count - 1)
    last = -count * confidence - sum(others)
    return (*others, round(last, 7)) if last < others[-1] else with_entropy(entropy, count)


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
