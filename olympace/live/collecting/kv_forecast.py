"""Whether one more attempt fits in the KV cache, now and as the running ones grow.

All running attempts gain tokens at about one rate. How likely each is to be still running after so many more
comes from the lengths seen so far, by Kaplan and Meier's estimate. Until some have ended, every attempt is
taken to fill its whole context.
"""

import math
from collections import Counter
from collections.abc import Sequence

BUCKETS = 64  # of context length
USABLE = 0.95  # of the cache
MARGIN_SDS = 2.0


class KvForecast:
    def __init__(self, capacity: int, context_limit: int) -> None:
        self._capacity, self._width = capacity, context_limit / BUCKETS
        self._ended = [0] * BUCKETS

    def add_ended(self, context: int) -> None:
        self._ended[self._bucket(context)] += 1

    def has_room(self, contexts: Sequence[int]) -> bool:
        """`contexts` are the tokens that each running attempt holds."""
        if not contexts or (len(contexts) + 1) * BUCKETS * self._width <= self._capacity:
            return True
        running = Counter(map(self._bucket, [*contexts, 0]))
        reaching = self._chances_of_reaching(running)
        return all(
            self._load(running, reaching, ahead) <= USABLE * self._capacity for ahead in range(BUCKETS)
        )

    def _bucket(self, context: int) -> int:
        return min(int(context / self._width), BUCKETS - 1)

    def _chances_of_reaching(self, running: Counter[int]) -> list[float]:
        # One imagined attempt runs to the limit, so that no length is ever ruled out.
        at_risk, chances = 1 + sum(self._ended) + running.total(), [1.0]
        for bucket, ended in enumerate(self._ended):
            at_risk -= running[bucket]
            chances.append(chances[-1] * (1 - ended / at_risk))
            at_risk -= ended
        return chances

    def _load(self, running: Counter[int], reaching: list[float], ahead: int) -> float:
        """A high estimate of the tokens held once each attempt has grown by `ahead` buckets, or ended."""
        mean = variance = 0.0
        for bucket, count in running.items():
            if bucket + ahead < BUCKETS:
                chance, tokens = (
                    reaching[bucket + ahead] / reaching[bucket],
                    (bucket + ahead + 1) * self._width,
                )
                mean += count * chance * tokens
                variance += count * chance * (1 - chance) * tokens**2
        return mean + MARGIN_SDS * math.sqrt(variance)
