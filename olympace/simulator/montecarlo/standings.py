"""From the figures of every run to each policy's standing."""

from math import hypot
from typing import NamedTuple

import numpy as np

from olympace.simulator.model.world import Floats
from olympace.simulator.montecarlo.batches import CAUSES, COLUMN, OUTVOTED
from olympace.simulator.montecarlo.differences import (
    chance_to_beat,
    estimate,
    real_runs_needed,
    rerun_sd,
    sd,
    sd_between_draws,
)
from olympace.simulator.montecarlo.regimes import REGIMES
from olympace.simulator.montecarlo.results import Standing
from olympace.simulator.montecarlo.verdicts import verdict

_QUANTILES = (5, 25, 50, 75, 95)


class Evidence(NamedTuple):
    """One policy's figures in the main runs, and its scores in the others."""

    figures: Floats  # [run, COLUMN]
    first_fault: str | None
    reruns: Floats | None  # None where all runs have the same problems, or no rival needs them
    scenarios: dict[str, Floats]
    draws: Floats | None  # [draw, run]

    @property
    def scores(self) -> Floats:
        return self.figures[:, COLUMN["score"]]

    @property
    def noise_sd(self) -> float:
        return sd(self.scores) if self.reruns is None else rerun_sd(self.scores, self.reruns)


def standing(
    name: str, own: Evidence, reference: Evidence, same_problems: bool, caveats: list[str]
) -> Standing:
    means = dict(zip(COLUMN, own.figures.mean(axis=0).tolist(), strict=True))
    scores, is_rival = own.scores, own is not reference
    delta = estimate(scores - reference.scores)
    draws_sd = (
        None
        if own.draws is None or reference.draws is None
        else sd_between_draws(own.draws - reference.draws)
    )
    scenarios = {
        key: estimate(each - reference.scenarios[key]) for key, each in own.scenarios.items() if is_rival
    }
    noise_sd = hypot(own.noise_sd, reference.noise_sd)
    lost = {cause: {kind: means[cause, kind] for kind in REGIMES} for cause in CAUSES}
    used_up = means["pool_used_up"] / means["pool_attempts"] if means["pool_attempts"] else None

    warnings = list(caveats)
    if means["faults"]:
        warnings.append(
            f"the policy failed on {means['faults']:.3g} problems a contest, where the referee submitted the "
            f"majority. The first fault: {own.first_fault}"
        )
    if means["hard_limit"] >= 0.05:
        warnings.append(
            f"it overran: the referee's hard stop ended {means['hard_limit']:.3g} problems a contest"
        )
    if used_up:
        warnings.append(f"{used_up:.1%} of its attempts found the problem's rows used up, and gave no answer")

    return Standing(
        name=name,
        mean=means["score"],
        mean_ci=estimate(scores).interval(),
        sd=sd(scores),
        min=float(scores.min()),
        max=float(scores.max()),
        quantiles={f"{q}%": float(np.percentile(scores, q)) for q in _QUANTILES},
        delta=delta.mean,
        delta_ci=delta.interval() if is_rival else (0.0, 0.0),
        delta_draws_sd=draws_sd,
        delta_overall_ci=delta.interval(other_sd=draws_sd or 0.0) if is_rival else (0.0, 0.0),
        scenarios={key: {"delta": each.mean, "delta_ci": each.interval()} for key, each in scenarios.items()},
        verdict=verdict(delta, draws_sd or 0.0, scenarios) if is_rival else "reference",
        rerun_sd=own.noise_sd if same_problems or own.reruns is not None else None,
        beats_in_one=chance_to_beat(delta.mean, noise_sd, 1) if is_rival else None,
        beats_in_two=chance_to_beat(delta.mean, noise_sd, 2) if is_rival else None,
        real_runs=real_runs_needed(delta.mean, noise_sd),
        mean_seconds=means["seconds"],
        max_seconds=float(own.figures[:, COLUMN["seconds"]].max()),
        out_of_time=means["out_of_time"],
        hard_limit=means["hard_limit"],
        preemptions=means["preemptions"],
        faults=means["faults"],
        pool_used_up=used_up,
        lost=lost,
        perfect_chooser=means["score"] + sum(lost[OUTVOTED].values()),
        voting_limit=means["voting_limit"],
        warnings=warnings,
    )
