"""How sure a model was of its tokens, as DeepConf defines it (Fu et al., 2025, arXiv 2508.15260).

A token's confidence is minus the mean of its top log-probabilities, so higher is surer. A window is a run
of consecutive tokens, and there is one ending at every token.
"""

import base64
import math
from array import array
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, pairwise
from operator import sub
from typing import NamedTuple

DEFAULT_WINDOW = 2048
MAX_POINTS = 256  # in a trace, however long the attempt
_MAX_RANKED = 2048  # windows; among more, the bottom tenth is found from an even sample
_MAX_TEXT = 4096
_FORMAT = "c1"


class Confidence(NamedTuple):
    """An attempt's figures so far. They are None where the server gives no log-probabilities."""

    mean: float | None = None  # of all tokens
    lowest: float | None = None  # of the least sure window
    bottom: float | None = None  # the mean of the least sure tenth of the windows
    tail: float | None = None  # of the last window
    short: bool = False  # there are fewer tokens than one window, so each figure is the mean


NO_CONFIDENCE = Confidence()


def token_confidence(top_logprobs: Collection[float]) -> float:
    return -sum(top_logprobs) / len(top_logprobs)


def _figures(mean: float, lowest: float, tail: float, windows: int, sample: Sequence[float]) -> Confidence:
    """`sample` is an even one of the windows. Its least sure tenth may include part of a value."""
    ranked, tenth = sorted(sample), max(1, windows // 10) * len(sample) / windows
    whole = int(tenth)
    bottom = (sum(ranked[:whole]) + (tenth - whole) * ranked[min(whole, len(ranked) - 1)]) / tenth
    return Confidence(round(mean, 4), round(lowest, 4), round(bottom, 4), round(tail, 4))


def _short(mean: float) -> Confidence:
    mean = round(mean, 4)
    return Confidence(mean, mean, mean, mean, short=True)


def stride_for(tokens: int) -> int:
    """The tokens that one point of a trace covers."""
    return max(1, math.ceil(tokens / MAX_POINTS))


class Trace(NamedTuple):
    """An attempt's confidence in brief: the mean of each `stride` tokens. The last point may cover fewer."""

    tokens: int
    stride: int
    points: tuple[float, ...]

    def cut(self, tokens: int) -> "Trace":
        """The trace of the first `tokens` tokens."""
        tokens = max(0, min(tokens, self.tokens))
        return Trace(tokens, self.stride, self.points[: math.ceil(tokens / self.stride)])

    def windows(self, window: int = DEFAULT_WINDOW) -> list[tuple[int, float]]:
        """(tokens so far, confidence of the window that ends there): the first window, then one a point."""
        stride, points = self.stride, self.points
        if self.tokens < window:
            return []
        sums = [0.0, *accumulate(point * stride for point in points)]

        def total(tokens: int) -> float:
            whole, rest = divmod(tokens, stride)
            return sums[whole] + rest * points[whole] if rest else sums[whole]

        ends = [window, *range((window // stride + 1) * stride, self.tokens, stride)]
        ends += [self.tokens] if self.tokens > window else []
        return [(end, (total(end) - total(end - window)) / window) for end in ends]

    def confidence(self, window: int = DEFAULT_WINDOW) -> Confidence:
        """The figures, taking the tokens of one point to be equally sure."""
        if not self.tokens:
            return NO_CONFIDENCE
        unfilled = len(self.points) * self.stride - self.tokens
        mean = (sum(self.points) * self.stride - unfilled * self.points[-1]) / self.tokens
        windows = [value for _, value in self.windows(window)]
        if not windows:
            return _short(mean)
        return _figures(mean, min(windows), windows[-1], self.tokens - window + 1, windows)

    def text(self) -> str:
        """`c1:tokens:stride:low:high:points`, with a byte a point from low to high, in URL-safe base64."""
        low, high = min(self.points, default=0.0), max(self.points, default=0.0)
        levels = bytes(round(255 * (point - low) / (high - low or 1)) for point in self.points)
        packed = base64.urlsafe_b64encode(levels).decode()
        return f"{_FORMAT}:{self.tokens}:{self.stride}:{low:.6g}:{high:.6g}:{packed}"

    @classmethod
    def from_text(cls, text: str) -> "Trace":
        """Raises ValueError for anything that `text` could not have written."""
        try:
            name, *numbers, packed = text.strip()[:_MAX_TEXT].split(":")
            tokens, stride = map(int, numbers[:2])
            low, high = map(float, numbers[2:])
            levels = base64.b64decode(packed, altchars=b"-_", validate=True)
            fits = tokens >= 0 and stride > 0 and len(levels) == -(-tokens // stride) and tokens < 10**12
            if name == _FORMAT and fits and math.isfinite(high - low):
                return cls(tokens, stride, tuple(low + (high - low) * level / 255 for level in levels))
        except ValueError:
            pass
        raise ValueError(f"{text[:30]!r} is not a whole confidence trace")


class ConfidenceMeter:
    """Follows a stream. Adding is cheap; the figures are worked out when they are asked for."""

    def __init__(self, window: int = DEFAULT_WINDOW) -> None:
        self.window = window
        self._sums = array("d", [0.0])  # of the first 0, 1, 2, ... tokens
        self._lowest_sum = math.inf
        self._windows_seen = 0

    def __len__(self) -> int:
        return len(self._sums) - 1

    def add(self, confidence: float) -> None:
        """Take in one token's confidence, which must be finite."""
        self._sums.append(self._sums[-1] + confidence)

    def extend(self, confidences: Iterable[float]) -> None:
        self._sums.extend(accumulate(confidences, initial=self._sums.pop()))

    def truncate(self, tokens: int) -> None:
        """Forget all but the first `tokens` tokens, as when a broken turn is drawn again."""
        del self._sums[tokens + 1 :]
        self._lowest_sum, self._windows_seen = math.inf, 0

    def confidence(self) -> Confidence:
        sums, window, tokens = self._sums, self.window, len(self)
        if tokens < window:
            return _short(sums[-1] / tokens) if tokens else NO_CONFIDENCE
        seen, self._windows_seen = self._windows_seen, tokens - window + 1
        new_sums = map(sub, sums[seen + window :], sums[seen:])
        self._lowest_sum = min(self._lowest_sum, min(new_sums, default=math.inf))
        every = math.ceil(self._windows_seen / _MAX_RANKED)
        windows = [total / window for total in map(sub, sums[window::every], sums[::every])]
        tail = (sums[-1] - sums[-1 - window]) / window
        return _figures(sums[-1] / tokens, self._lowest_sum / window, tail, self._windows_seen, windows)

    def trace(self) -> Trace | None:
        """None if no token has come."""
        sums, tokens = self._sums, len(self)
        stride = stride_for(tokens)
        spans = pairwise([*range(0, tokens, stride), tokens])
        points = tuple((sums[end] - sums[start]) / (end - start) for start, end in spans)
        return Trace(tokens, stride, points) if tokens else None
