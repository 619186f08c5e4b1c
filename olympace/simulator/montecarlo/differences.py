"""The statistics of one policy against the reference."""

from math import ceil, inf, sqrt
from statistics import NormalDist
from typing import NamedTuple

from olympace.simulator.model.world import Floats

_NORMAL = NormalDist()
_POWER = _NORMAL.inv_cdf(0.975) + _NORMAL.inv_cdf(0.8)  # a two-sided test at 5% that succeeds 4 times in 5


class Estimate(NamedTuple):
    mean: float
    error: float  # the standard error
    runs: int

    def interval(self, level: float = 0.95, other_sd: float = 0.0) -> tuple[float, float]:
        """Student's interval, widened by an independent uncertainty `other_sd`."""
        if self.runs < 2:
            return -inf, inf
        half = 0.0
        if self.error or other_sd:
            from scipy.special import stdtrit

            tail = (1 + level) / 2
            own = float(stdtrit(self.runs - 1, tail)) * self.error
            half = sqrt(own**2 + (_NORMAL.inv_cdf(tail) * other_sd) ** 2)
        return self.mean - half, self.mean + half


def estimate(values: Floats) -> Estimate:
    return Estimate(float(values.mean()), sd(values) / sqrt(len(values)), len(values))


def sd(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else 0.0


def rerun_sd(scores: Floats, rerun_scores: Floats) -> float:
    """How far identical submissions differ on one problem set."""
    return sqrt(float(((scores[: len(rerun_scores)] - rerun_scores) ** 2).mean()) / 2)


def chance_to_beat(delta: float, noise_sd: float, runs: int) -> float:
    """That the mean of `runs` real runs is strictly higher, where one run's difference has SD `noise_sd`."""
    if not noise_sd:
        return float(delta > 0)
    return _NORMAL.cdf((delta - 0.5 / runs) / (noise_sd / sqrt(runs)))  # scores are whole, so a tie has width


def real_runs_needed(delta: float, noise_sd: float) -> int | None:
    """Real runs of each rival that would show the difference."""
    return max(1, ceil((_POWER * noise_sd / delta) ** 2)) if delta else None


def sd_between_draws(differences: Floats) -> float:
    """The SD of the true difference over bootstrap draws, from [draw, run], less the Monte Carlo noise.

    Every draw meets the same runs, so this is a two-way analysis of variance.
    """
    draws, runs = differences.shape
    if draws < 2 or runs < 2:
        return 0.0
    means = differences.mean(axis=1)
    residuals = differences - means[:, None] - differences.mean(axis=0) + differences.mean()
    noise = float((residuals**2).sum()) / ((draws - 1) * (runs - 1)) / runs
    return sqrt(max(0.0, float(means.var(ddof=1)) - noise))
