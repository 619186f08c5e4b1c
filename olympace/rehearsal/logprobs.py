"""Top log-probabilities from which a client works out an attempt's entropy and its confidence trace."""

import math
from collections.abc import Callable
from functools import lru_cache

from scipy.optimize import brentq

from olympace.policy.confidence import Trace, token_confidence

Top = tuple[float, ...]
_CLOSE_BITS = 1e-4
_CORRECTIONS = 4


def entropy_of(top: Top) -> float:
    return -sum([logprob * math.exp(logprob) for logprob in top]) / math.log(2)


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
    return _leader_and_rivals(count, lambda top: entropy_of(top) - entropy)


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
    return _unsure(round(confidence, 2), count)


@lru_cache(maxsize=4096)
def _unsure(confidence: float, count: int) -> Top:
    return _leader_and_rivals(count, lambda top: confidence - token_confidence(top))


class Scorer:
    """One attempt's log-probabilities, with `count` top entries a token."""

    def __init__(self, entropy: float, count: int, trace: Trace | None = None) -> None:
        count = count if entropy else 0  # a profile with no entropy is of a server that gives none
        self._entropy, self._count, self._trace = entropy, count, trace
        if trace is None or not trace.tokens or not count:
            return
        # The sure tokens make up for the entropy that unsure ones add.
        for _ in range(_CORRECTIONS):
            bits = sum([tokens * entropy_of(top) for tokens, top in self.tops(0, trace.tokens)])
            if abs(surplus := bits / trace.tokens - entropy) < _CLOSE_BITS:
                break
            self._entropy -= surplus

    def tops(self, first: int, tokens: int) -> list[tuple[int, Top]]:
        """(how many tokens, their top entries), for the `tokens` tokens after the `first`."""
        trace, runs = self._trace, []
        if not self._count:
            return []
        if trace is None or not trace.points:
            return [(tokens, with_entropy(self._entropy, self._count))]
        at, end = first, first + tokens
        while at < end:
            point = at // trace.stride
            length = min(end, (point + 1) * trace.stride) - at
            confidence = trace.points[min(point, len(trace.points) - 1)]
            runs.append((length, with_confidence(self._entropy, confidence, self._count)))
            at += length
        return runs
