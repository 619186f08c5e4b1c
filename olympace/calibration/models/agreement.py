"""How often wrong answers agree, from the way that a problem's answers fall into groups.

Wrong answers follow a Chinese restaurant process. Where the truth is unknown, the likelihood sums over
which group is right, if any. That takes an accuracy, which is fitted on the side and then dropped:
agreement alone is too weak a ground for stating one.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln

from olympace.calibration.estimate import Estimate, Resampling, Scored, differentiated, estimate
from olympace.calibration.models.length import LOG_Z_WEIGHTS, Z
from olympace.calibration.scales import Floats

_NAMES = ("wrong_agreement", "accuracy", "accuracy_sd")


def fit_agreement(
    attempts: pd.DataFrame, prior: Mapping[str, float], resampling: Resampling
) -> dict[str, Estimate]:
    rows = attempts[attempts["ended"] & attempts["answer"].notna() & (attempts["right"] != 1)]
    rows = rows[rows.groupby("unit")["unit"].transform("size") > 1]
    fitted = estimate(_NAMES, _likelihood, rows.assign(kind=rows["labelled"]), prior, resampling)
    return {name: fitted[name] for name in fitted if name == "wrong_agreement"}


def _likelihood(rows: pd.DataFrame) -> Scored:
    sizes = rows.groupby(["unit", "answer"]).size()
    unit, size = sizes.index.get_level_values(0).to_numpy(), sizes.to_numpy()
    labelled = rows.groupby("unit")["labelled"].first().to_numpy()
    answers, groups = np.bincount(unit, size).astype(int), np.bincount(unit)
    powers = np.arange(answers.max() + 1)[:, None]

    def log_likelihood(agreement: float, accuracy: float, accuracy_sd: float) -> Floats:
        novelty = (1 - agreement) / agreement
        all_wrong = groups * np.log(novelty) + gammaln(novelty) - gammaln(novelty + answers)
        if labelled.all():
            return np.asarray(all_wrong)
        odds = accuracy - accuracy_sd * Z
        chance = (expit(odds) ** powers * np.exp(LOG_Z_WEIGHTS)) @ (
            expit(-odds) ** powers
        ).T  # [right, wrong]
        rest = answers[unit] - size
        without = gammaln(novelty + answers[unit]) - gammaln(novelty + rest) - gammaln(size) - np.log(novelty)
        either = chance[0, answers] + np.bincount(unit, chance[size, rest] * np.exp(without))
        return np.asarray(all_wrong + np.where(labelled, 0, np.log(either)))

    return differentiated(_NAMES, log_likelihood)
