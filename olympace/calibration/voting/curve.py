"""Accuracy against the number of attempts, from subsets of each problem's logged attempts."""

from collections.abc import Sequence
from itertools import combinations
from math import comb
from random import Random
from statistics import fmean, median_low

import pandas as pd

from olympace.calibration.voting.intervals import share_interval
from olympace.calibration.voting.sittings import Sitting
from olympace.policy.parts.votes import VOTES
from olympace.policy.records import Attempt

PASS_AT_K = "any right"
SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48, 64)
SUBSETS = 3000  # of each size, over all problems; it is also the most problems used
MAX_SUBSETS_A_PROBLEM = 200


def pass_at(attempts: int, right: int, size: int) -> float:
    """The chance that `size` of the attempts, taken without replacement, hold a right one."""
    return 1 - comb(attempts - right, size) / comb(attempts, size)


def by_attempts(sittings: Sequence[Sitting], seed: int) -> pd.DataFrame:
    """The same problems stand behind every size: those with more attempts logged tend to be the harder."""
    random = Random(seed)
    pools = [(sitting, sitting.solvers()) for sitting in sittings]
    usual = median_low([len(pool) for _, pool in pools if len(pool) > 1] or [1])
    sizes = [size for size in SIZES if size <= usual]
    pools = [(sitting, pool) for sitting, pool in pools if len(pool) >= sizes[-1]]
    if len(pools) > SUBSETS:
        pools = random.sample(pools, SUBSETS)
    families = [sitting.family for sitting, _ in pools]
    rows = []
    for size in sizes if pools else ():
        draws = min(SUBSETS // len(pools), MAX_SUBSETS_A_PROBLEM)
        shares = [_shares(pool, sitting.truth, size, draws, random) for sitting, pool in pools]
        for name in shares[0]:
            rows.append(
                [size, name, *share_interval([share[name] for share in shares], families), len(pools)]
            )
    return pd.DataFrame(rows, columns=["attempts", "vote", "accuracy", "low", "high", "problems"])


def _shares(pool: list[Attempt], truth: int, size: int, draws: int, random: Random) -> dict[str, float]:
    right = sum(attempt.answer == truth for attempt in pool)
    any_right = pass_at(len(pool), right, size)
    if size == 1 or right in (0, len(pool)):
        return dict.fromkeys([*VOTES, PASS_AT_K], any_right)
    if comb(len(pool), size) <= draws:
        subsets = [list(subset) for subset in combinations(pool, size)]
    else:
        subsets = [
            [pool[index] for index in sorted(random.sample(range(len(pool)), size))] for _ in range(draws)
        ]
    shares = {name: fmean(vote(subset) == truth for subset in subsets) for name, vote in VOTES.items()}
    return shares | {PASS_AT_K: any_right}
