"""Whether entropy, length and tool use tell right attempts from wrong ones at the same problem.

Across problems they all do, since hard problems are longer. That is no help to a vote.
"""

import numpy as np
import pandas as pd

from olympace.calibration.voting.intervals import mean_interval
from olympace.policy.records import Ending, Role

SIGNALS = ("entropy", "tokens", "python_calls", "python_errors")
_COLUMNS = ["signal", "auc", "low", "high", "problems", "families"]


def signal_tables(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each signal's AUC, and each attempt's offset from its problem's mean, for plots."""
    answered = rows[(rows["role"] == Role.SOLVE.value) & (rows["finish"] == Ending.ANSWERED.value)]
    right = (answered["answer"] == answered["truth"]).astype(bool)
    aucs, offsets = [], []
    for signal in SIGNALS:
        values = answered[signal].astype(float)
        if signal == "tokens":
            values = pd.Series(np.log2(values.clip(lower=1)))
        known = answered[["sitting", "family"]].assign(right=right, value=values).dropna()
        mixed = known[known.groupby("sitting")["right"].transform("nunique") == 2]
        if mixed["value"].nunique() < 2:
            continue
        by_family = _auc_by_sitting(mixed).groupby("family").mean()
        interval = mean_interval(by_family, by_family.index, 0, 1)
        aucs.append([signal, *interval, mixed["sitting"].nunique(), len(by_family)])
        offsets.append(_offsets(mixed).assign(signal=signal))
    empty = pd.DataFrame(columns=["right", "offset", "weight", "signal"])
    return pd.DataFrame(aucs, columns=_COLUMNS), pd.concat(offsets or [empty], ignore_index=True)


def _auc_by_sitting(mixed: pd.DataFrame) -> pd.Series:
    """The chance that a right attempt has the higher value, from ranks; a tie counts half."""
    ranks = mixed.groupby("sitting")["value"].rank()
    counted = mixed.assign(ranks=ranks * mixed["right"], wrong=~mixed["right"])
    sums = counted.groupby(["family", "sitting"])[["ranks", "right", "wrong"]].sum()
    return (sums["ranks"] - sums["right"] * (sums["right"] + 1) / 2) / (sums["right"] * sums["wrong"])


def _offsets(mixed: pd.DataFrame) -> pd.DataFrame:
    """Weighted as the AUC is: each family alike, and within a problem right and wrong alike."""
    alike = mixed.groupby(["sitting", "right"])["value"].transform("size")
    sittings = mixed.groupby("family")["sitting"].transform("nunique")
    offset = mixed["value"] - mixed.groupby("sitting")["value"].transform("mean")
    return pd.DataFrame({"right": mixed["right"], "offset": offset, "weight": 1 / (alike * sittings)})
