"""The Monte Carlo comparison: which contests to run, and what they add up to."""

import os
import sys
from collections.abc import Hashable, Mapping, Sequence
from contextlib import redirect_stdout
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from olympace.files import PathLike
from olympace.policy.loading.spec import PolicyLike
from olympace.policy.presets import PRESETS
from olympace.simulator.model.contest import simulate
from olympace.simulator.model.logged_world import pool_of
from olympace.simulator.model.profile import load_profile
from olympace.simulator.model.recording import check_unused, recorded
from olympace.simulator.model.scenarios import SCENARIOS, in_scenario
from olympace.simulator.montecarlo.batches import COLUMN, Measured, Worlds
from olympace.simulator.montecarlo.caveats import caveats
from olympace.simulator.montecarlo.contenders import (
    MAX_RUNS,
    Contender,
    ProfileLike,
    assuming,
    contender,
    contest_rules,
    whole,
    with_distinct_names,
)
from olympace.simulator.montecarlo.results import Comparison
from olympace.simulator.montecarlo.standings import Evidence, standing
from olympace.simulator.montecarlo.workers import Progress, Simulation, mapper_for, run_jobs

if TYPE_CHECKING:
    import pandas as pd

_MAX_DRAWS = 40
_LEAST_RUNS_A_DRAW = 4


class _Trial(NamedTuple):
    """Runs that every contender makes under one set of conditions."""

    runs: int
    scenario: str | None
    draw: int | None = None
    rerun: bool = False


def compare(
    policies: Sequence[PolicyLike | tuple[PolicyLike, ProfileLike]] | PolicyLike = (),
    *,
    profile: ProfileLike = None,
    pool: "pd.DataFrame | None" = None,
    scenario: str | None = None,
    assume: Mapping[str, object] | None = None,
    runs: int | None = None,
    stress_runs: int | None = None,
    seed: int = 0,
    problems: int = 50,
    limit_s: float | None = None,
    same_problems: bool = False,
    journal: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Simulate each policy on the same contests. The first is the reference; with none, every preset runs.

    `pool` is an attempt table to resample in place of the fitted model, and `assume` overrides parameters of
    the profile. `stress_runs` is the number of contests in each scenario (0 turns scenarios and draws off).
    `journal` is a folder for the first contest of the best policy.
    """
    if journal is not None:
        check_unused(journal)
    single = isinstance(policies, str | os.PathLike) or not isinstance(policies, Sequence)
    specs = [policies] if single else list(policies) or list(PRESETS)  # type: ignore[arg-type]
    common = load_profile(profile)
    named = with_distinct_names([contender(spec, common) for spec in specs])  # type: ignore[arg-type]
    contenders = [each._replace(profile=assuming(each.profile, assume)) for each in named]
    rules, pooled = contest_rules(problems, limit_s), None if pool is None else pool_of(pool)
    warnings = list(pooled.warnings) if pooled else []
    if pooled and len(pooled.problems) < rules.problems:
        warnings.append(
            f"The pool has {len(pooled.problems)} problems, so some come more than once a contest."
        )
    if pooled and scenario and scenario.lower() not in ("slow-gpu", "hard-first", "hard-last"):
        warnings.append(f"The scenario {scenario} changes the fitted model, which a pool replaces.")
    rules = pooled.widened(rules) if pooled else rules
    runs = whole("runs", min(1000, max(100, 2000 // len(contenders))) if runs is None else runs, 1, MAX_RUNS)
    stress_runs = whole(
        "stress runs", min(125, runs // 8) if stress_runs is None else stress_runs, 0, MAX_RUNS
    )
    base = Worlds(common.values(), rules, whole("seed", seed, 0, 2**53), same_problems, pooled)

    trials: dict[Hashable, _Trial] = {"main": _Trial(runs, scenario)}
    if len(contenders) > 1 and not same_problems:
        trials["rerun"] = _Trial(min(runs, 250, max(20, runs // 4)), scenario, rerun=True)
    if len(contenders) > 1 and stress_runs > 1 and not pooled:
        trials |= _stress_trials(contenders, scenario, stress_runs)
    with mapper_for(workers, scheduler) as mapper:
        groups = _by_profile(contenders)
        jobs = [
            _job(trial, base, [contenders[i] for i in group]) for trial in trials.values() for group in groups
        ]
        measured = iter(run_jobs(jobs, mapper, progress))
    results = {key: [next(measured) for _ in groups] for key in trials}
    places = {index: (group, place) for group, each in enumerate(groups) for place, index in enumerate(each)}
    evidence = [_evidence(results, *places[index]) for index in range(len(contenders))]

    standings = [
        standing(each.name, own, evidence[0], same_problems, caveats(each.policy, each.profile, rules))
        for each, own in zip(contenders, evidence, strict=True)
    ]
    best = contenders[int(np.argmax([each.mean for each in standings]))]
    with redirect_stdout(sys.stderr):
        world = _job(trials["main"], base, [best]).worlds.world(0)
        if journal is None:
            example = simulate(copy(best.policy).decide, best.policy.settings, world)
        else:
            example = recorded(best.policy, world, journal)
    return Comparison(
        policies=standings,
        rules=rules,
        runs=runs,
        seed=seed,
        scenario=scenario,
        same_problems=same_problems,
        pooled=pooled is not None,
        warnings=warnings,
        _scores=np.array([own.scores for own in evidence]),
        _profiles=[each.profile for each in contenders],
        _example=(best.name, example),
    )


def _stress_trials(contenders: list[Contender], scenario: str | None, runs: int) -> dict[Hashable, _Trial]:
    trials: dict[Hashable, _Trial] = {} if scenario else {name: _Trial(runs, name) for name in SCENARIOS}
    # The draws together get half as many contests as the eight scenarios.
    draws = min(_MAX_DRAWS, max(len(each.profile.draws) for each in contenders), max(10, runs))
    if len(_by_profile(contenders)) > 1:  # here the draws are the main uncertainty, so none is left out
        draws = min(_MAX_DRAWS, max(len(each.profile.draws) for each in contenders))
    for draw in range(draws):
        trials[draw] = _Trial(max(_LEAST_RUNS_A_DRAW, 4 * runs // draws), scenario, draw)
    return trials


def _by_profile(contenders: list[Contender]) -> list[list[int]]:
    """Contenders with one profile share the drawing of each world."""
    profiles = [each.profile for each in contenders]
    groups: dict[int, list[int]] = {}
    for index, profile in enumerate(profiles):
        groups.setdefault(profiles.index(profile), []).append(index)
    return list(groups.values())


def _job(trial: _Trial, base: Worlds, group: list[Contender]) -> Simulation:
    parameters = in_scenario(group[0].profile.values(trial.draw), trial.scenario)
    worlds = base._replace(parameters=parameters, rerun=trial.rerun)
    return Simulation(tuple(each.policy for each in group), worlds, trial.runs)


def _evidence(results: dict[Hashable, list[Measured]], group: int, place: int) -> Evidence:
    scores = {key: measured[group].figures[place, :, COLUMN["score"]] for key, measured in results.items()}
    draws = [each for key, each in scores.items() if isinstance(key, int)]
    main = results["main"][group]
    return Evidence(
        main.figures[place],
        main.first_faults[place],
        scores.get("rerun"),
        {name: scores[name] for name in SCENARIOS if name in scores},
        np.array(draws) if draws else None,
    )
