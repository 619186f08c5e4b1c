"""Anchoring: moving the problem set's difficulty, and nothing else, until a policy averages a known score."""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import brentq
from scipy.special import expit

from olympace.calibration.assemble import rounded
from olympace.calibration.estimate import Resampling
from olympace.calibration.models.length import LOG_Z_WEIGHTS, Z
from olympace.errors import InputError, located
from olympace.policy import Policy, load_policy
from olympace.policy.parameters import Declared, checked_value
from olympace.policy.records import SECONDS_PER_PROBLEM, Rules
from olympace.simulator.contest import simulate
from olympace.simulator.parameters import Parameters
from olympace.simulator.profile import Entry, Profile
from olympace.simulator.world import World

RERUN_SD = 1.7  # published, for `baseline` on one set of 50 problems (arXiv 2603.27844)
_RERUN_SD_WORTH = 4  # it counts as this many degrees of freedom beside the user's own scores
_REACH = 6.0  # SDs of difficulty, either way
# Simulated problems: to find the spot, for the slope there, to settle the value, and for each draw.
_SEARCH, _SLOPE, _SETTLE, _DRAW = 2000, 7500, 100_000, 1000
_BATCH = 5000


class Anchor(NamedTuple):
    spec: str
    policy: Policy
    scores: tuple[float, ...]
    rules: Rules

    @property
    def score(self) -> float:
        return fmean(self.scores)

    @property
    def error(self) -> float:
        """The standard error of the mean score, as reruns of one problem set vary."""
        published, others = RERUN_SD**2 * self.rules.problems / 50, len(self.scores) - 1
        own = others * variance(self.scores) if others else 0.0
        return math.sqrt((_RERUN_SD_WORTH * published + own) / (_RERUN_SD_WORTH + others) / len(self.scores))


def parse_anchor(anchor: float | str, problems: int, limit_s: float | None) -> Anchor:
    """`39.3`, `38,40,37` or `verified=38,40,37`."""
    checked_value("problems", problems, Declared(50, low=1, high=10_000))
    limit_s = problems * SECONDS_PER_PROBLEM if limit_s is None else limit_s
    checked_value("limit", limit_s, Declared(1.0, low=1, high=1e9))
    spec, _, listed = str(anchor).rpartition("=")
    with located("--anchor"):
        try:
            scores = tuple(float(score) for score in listed.split(","))
        except ValueError:
            raise InputError(f"{str(anchor)[:100]!r} is not SCORE or POLICY=SCORE,SCORE…") from None
        if not all(0 <= score <= problems for score in scores) or not 0 < fmean(scores) < problems:
            raise InputError(f"scores must lie between 0 and the {problems} problems, not {listed[:100]}")
        spec = spec.strip() or "baseline"
        return Anchor(spec, load_policy(spec), scores, Rules(problems, limit_s))


def anchored(
    profile: Profile,
    anchor: Anchor,
    resampling: Resampling,
    workers: int | None,
    progress: Callable[[int, int], None] | None,
) -> Profile:
    """Each draw is anchored anew, to a score redrawn with the anchor's own sampling error."""
    fitted, seed = profile.values(), resampling.seed

    def runs(problems: int) -> range:
        return range(math.ceil(problems / anchor.rules.problems))

    def miss(difficulty: float, problems: int = _SEARCH) -> float:
        return (
            _total(anchor, replace(fitted, difficulty=difficulty), seed, runs(problems)) / len(runs(problems))
            - anchor.score
        )

    best, worst = miss(-_REACH), miss(_REACH)
    if not worst < 0 < best:
        raise InputError(
            f"--anchor: no difficulty gives {anchor.spec} a mean of {anchor.score:g} on this profile; in "
            f"{anchor.rules.limit_s:,.0f} s it scores {anchor.score + worst:.1f} to {anchor.score + best:.1f}"
        )
    near = float(brentq(miss, -_REACH, _REACH, xtol=0.02))
    # Where the score has all but levelled off, a slope near 0 would fling the next step away.
    slope = min((miss(near + 0.25, _SLOPE) - miss(near - 0.25, _SLOPE)) / 0.5, -anchor.rules.problems / 50)

    settle, few = runs(_SETTLE), runs(_DRAW)
    batch = len(runs(_BATCH))
    jobs = [
        (replace(fitted, difficulty=near), settle[at : at + batch]) for at in range(0, len(settle), batch)
    ]
    batches = len(jobs)
    # A draw starts where its attempts are right as often as the fit's. Both then play the same few
    # contests, so that most of their luck cancels.
    targets = anchor.error * resampling.normals("anchor")
    for index, target in enumerate(targets):
        draw = profile.values(index)
        start = _matching(draw, _mean_accuracy(fitted, near + target / slope))
        jobs.append((replace(draw, difficulty=start), few))
    totals = []
    pool = Parallel(n_jobs=workers or -1, return_as="generator")
    for total in pool(delayed(_total)(anchor, parameters, seed, some) for parameters, some in jobs):
        totals.append(total)
        if progress:
            progress(len(totals), len(jobs))
    off = sum(totals[:batches]) / len(settle) - anchor.score
    luck = miss(near, _DRAW) - off
    draws = tuple(
        draw
        | {"difficulty": _bounded(job.difficulty - (total / len(few) - luck - anchor.score - target) / slope)}
        for draw, (job, _), total, target in zip(
            profile.draws, jobs[batches:], totals[batches:], targets, strict=True
        )
    )
    scores = ", ".join(f"{score:g}" for score in anchor.scores)
    source = f"{anchor.spec} scoring {scores} of {anchor.rules.problems} (standard error {anchor.error:.2f})"
    entry = Entry(value=_bounded(near - off / slope), origin="anchored", source=source)
    note = f"Anchored to {source}. That it reproduces this score validates nothing."
    return profile.model_copy(
        update={
            "parameters": profile.parameters | {"difficulty": entry},
            "draws": draws,
            "notes": (note, *profile.notes),
        }
    )


def _total(anchor: Anchor, parameters: Parameters, seed: int, runs: range) -> int:
    worlds = (World(parameters, anchor.rules, seed, run) for run in runs)
    return sum(simulate(anchor.policy.decide, anchor.policy.settings, world).score for world in worlds)


def _mean_accuracy(parameters: Parameters, difficulty: float) -> float:
    return float(
        expit(parameters.accuracy - parameters.accuracy_sd * (Z + difficulty)) @ np.exp(LOG_Z_WEIGHTS)
    )


def _matching(parameters: Parameters, accuracy: float) -> float:
    grid = np.linspace(_REACH, -_REACH, 121)
    return float(np.interp(accuracy, [_mean_accuracy(parameters, each) for each in grid], grid))


def _bounded(difficulty: float) -> float:
    return rounded(min(max(difficulty, -_REACH), _REACH))
