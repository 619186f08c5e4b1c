"""Runs every model on prepared logs."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from olympace.calibration.censoring import Prepared
from olympace.calibration.estimate import Estimate, Resampling, estimate
from olympace.calibration.models import length
from olympace.calibration.models.agreement import fit_agreement
from olympace.calibration.models.confidence import fit_confidence
from olympace.calibration.models.signals import fit_signals
from olympace.calibration.models.simple import fit_chance
from olympace.calibration.models.speed import fit_speed, run_to_deadlines
from olympace.calibration.scales import from_scale
from olympace.simulator.model.parameters import Parameters
from olympace.simulator.model.profile import DECLARED

Estimates = dict[str, Estimate]


def bounded(name: str, on_scale: float) -> float:
    return float(np.clip(from_scale(name, on_scale), DECLARED[name].low, DECLARED[name].high))


def values_of(estimates: Estimates, prior: Mapping[str, float]) -> dict[str, float]:
    return {**prior, **{name: bounded(name, e.centre) for name, e in estimates.items() if name in DECLARED}}


def fit_apart_from_length(
    logs: Prepared, prior: Mapping[str, float], resampling: Resampling, context: int
) -> tuple[Estimates, pd.DataFrame]:
    """The estimates, and the attempts with their cuts as `fit_length` needs them."""
    attempts = without_notes(logs.attempts)
    ended = attempts[attempts["ended"]]
    found = fit_signals(attempts, prior, resampling) | fit_agreement(attempts, prior, resampling)
    found |= fit_confidence(attempts, prior, resampling)
    found |= fit_chance("no_box", ended, prior, resampling, hits=~ended["boxed"])
    found |= fit_chance("error_rate", ended, prior, resampling, hits=ended["errors"], trials=ended["calls"])
    found |= fit_speed(logs, values_of(found, prior), resampling)
    return found, run_to_deadlines(logs, Parameters(**values_of(found, prior)), context)


def fit_length(
    attempts: pd.DataFrame,
    prior: Mapping[str, float],
    resampling: Resampling,
    known: Mapping[str, float],
    shifts: tuple[str, ...] = (),
) -> Estimates:
    """`shifts` names the lead of the attempts with `arm` 1, in accuracy and in length.

    `known` gives the sizes that the signals' fit has found.
    """
    likelihood = partial(length.LengthLikelihood, known=known)
    start = {"tokens": float(attempts.groupby("family")["tokens"].median().median())}
    return estimate((*length.NAMES, *shifts), likelihood, attempts, prior, resampling, start)


def without_notes(attempts: pd.DataFrame) -> pd.DataFrame:
    """Retrieval is modelled as a change to plain attempts, so those set the rest, if there are any."""
    return attempts if attempts["retrieval"].all() else attempts[~attempts["retrieval"]]
