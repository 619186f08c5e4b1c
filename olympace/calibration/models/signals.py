"""Tool use and entropy: their levels, their spreads, and what they say about being right.

Each is normal with three layers: the problem, the wrong answer (if the attempt is wrong) and the attempt.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from olympace.calibration.estimate import Estimate, Resampling, Scored, differentiated, estimate
from olympace.calibration.families import codes
from olympace.calibration.scales import Floats

CALLS = ("calls_per_1k", "calls_sd_between", "calls_sd_within", "calls_signal")
ENTROPY = ("entropy", "entropy_sd_between", "entropy_sd_within", "entropy_signal")
NAMES = (*CALLS, *ENTROPY, "answer_spread")
_NO_CALLS = 0.3  # stands for a count that rounded to 0, whose log is not finite


def fit_signals(
    attempts: pd.DataFrame, prior: Mapping[str, float], resampling: Resampling
) -> dict[str, Estimate]:
    rows = attempts[attempts["ended"] & (attempts["right"].notna() | ~attempts["labelled"])]
    rate = np.log(rows["calls"].clip(lower=_NO_CALLS) / rows["tokens"] * 1000)
    measures = (rate.where(rows["has_tool"]), rows["entropy"])
    rows = rows[["unit", "problem", "family", "labelled", "answer", "right"]]
    stacked = pd.concat(
        rows.assign(
            value=values,
            measure=measure,
            unit=rows["unit"] * 2 + measure,
            kind=rows["labelled"] * 2 + measure,
        ).dropna(subset="value")
        for measure, values in enumerate(measures)
    )
    return estimate(NAMES, _likelihood, stacked.reset_index(drop=True), prior, resampling)


def _likelihood(rows: pd.DataFrame) -> Scored:
    rows = rows.assign(
        cluster=codes(rows.assign(answer=rows["answer"].where(rows["labelled"])), ["unit", "answer"]),
        lead=(rows["right"] - rows.groupby("unit")["right"].transform("mean")).fillna(0),
        wrong=rows["right"] == 0,
    )
    clusters = rows.groupby("cluster")
    unit, measure, lead, wrong = (
        clusters[name].first().to_numpy() for name in ("unit", "measure", "lead", "wrong")
    )
    count, mean = clusters.size().to_numpy(), clusters["value"].mean().to_numpy()
    squares = clusters["value"].var(ddof=0).to_numpy() * count
    unit_measure = rows.groupby("unit")["measure"].first().to_numpy()

    def log_likelihood(*values: float) -> Floats:
        table = np.array([[np.log(values[0]), *values[1:4]], values[4:8]])
        level, _, within, signal = table[measure].T
        between = table[unit_measure, 1] ** 2
        variance = within**2 * (1 / count + wrong * values[8] ** 2)
        gap = mean - level - within * signal * lead
        alone = squares / within**2 + 2 * (count - 1) * np.log(within) + np.log(variance) + gap**2 / variance
        # The problem's own effect is integrated out, which leaves one term for each unit.
        shrinkage = 1 + between * np.bincount(unit, 1 / variance)
        shared = np.log(shrinkage) - between * np.bincount(unit, gap / variance) ** 2 / shrinkage
        return np.asarray(-(np.bincount(unit, alone) + shared) / 2)

    return differentiated(NAMES, log_likelihood)
