"""The Monte Carlo comparison: which contests to run, and what they add up to."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from contextlib import redirect_stdout
from copy import copy
from typing import NamedTuple

import numpy as np

from olympace.files import PathLike
from olympace.policy.contest_rules import checked_rules
from olympace.policy.loading.spec import PolicyLike
from olympace.policy.records import Rules
from olympace.simulator.model.contest import Contest, simulate
from olympace.simulator.model.recording import check_unused, recorded
from olympace.simulator.model.scenarios import SCENARIOS
from olympace.simulator.montecarlo.batches import Sample, Worlds
from olympace.simulator.montecarlo.caveats import source_warnings
from olympace.simulator.montecarlo.contenders import (
    MAX_RUNS,
    Contender,
    ContenderLike,
    Speeds,
    at_speeds,
    load_contenders,
    on_the_same_problems,
    sources_of,
    whole,
    why_incomparable,
    with_sources,
)
from olympace.simulator.montecarlo.results import Comparison, Standing
from olympace.simulator.montecarlo.sources import PoolLike, ProfileLike, Source, common_source
from olympace.simulator.montecarlo.standings import Evidence, overall_interval, standing
from olympace.simulator.montecarlo.wording import best_rival
from olympace.simulator.montecarlo.workers import Mapper, Progress, Simulation, mapper_for, run_simulations

_MAX_DRAWS = 40
_LEAST_RUNS_A_DRAW = 4
_MAIN, _RERUN = "main", "rerun"


class _Trial(NamedTuple):
    """Runs that the contenders make under one set of conditions."""

    runs: int
    scenario: str | None
    draw: int | None = None
    rerun: bool = False


class _Contests(NamedTuple):
    """What all trials share."""

    rules: Rules
    seed: int
    same_problems: bool

    def worlds(self, source: Source, trial: _Trial) -> Worlds:
        worlds = source.worlds(self.rules, self.seed, trial.scenario, trial.draw)
        return worlds._replace(same_problems=self.same_problems, rerun=trial.rerun)


def compare(
    policies: "Sequence[ContenderLike] | Mapping[str, ContenderLike] | PolicyLike" = (),
    *,
    profile: ProfileLike = None,
    pool: "PoolLike | None" = None,
    speed: Speeds = 1.0,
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
    """Simulate each policy on the same contests. The first is the reference; with none, the presets run.

    `policies` is a list, or a dict by name. `"POLICY@X"` or `(policy, X)` runs on a profile or pool of its
    own. A pool is logged attempts to replay in place of the fitted model: a collection's or a run's folder,
    an attempt table or a DataFrame. `speed` makes the GPU that many times as fast, for all or by name.
    `assume` overrides parameters of the profile. `stress_runs` is the number of contests in each scenario
    (0 turns scenarios and draws off). `journal` is a folder for the first contest of the best policy.
    """
    if journal is not None:
        check_unused(journal)
    rules = checked_rules(problems, limit_s)
    contenders, warnings = on_the_same_problems(load_contenders(policies, common_source(profile, pool)))
    contenders = with_sources(contenders, {each: each.assuming(assume) for each in sources_of(contenders)})
    contenders = at_speeds(contenders, speed)
    sources = sources_of(contenders)
    for source in sources:
        rules = source.widened(rules)
    warnings += _warnings(sources, rules, scenario, assume or {})
    runs = whole("runs", min(1000, max(100, 2000 // len(contenders))) if runs is None else runs, 1, MAX_RUNS)
    stress_runs = whole(
        "stress runs", min(125, runs // 8) if stress_runs is None else stress_runs, 0, MAX_RUNS
    )
    contests = _Contests(rules, whole("seed", seed, 0, 2**53), same_problems)

    trials = _trials(contenders, scenario, runs, stress_runs, same_problems)
    with mapper_for(workers, scheduler) as mapper:
        evidence = _simulated(contenders, trials, contests, mapper, progress)
    standings = [standing(own, evidence[0], rules, same_problems) for own in evidence]
    ranked = [at for at, each in enumerate(standings) if not each.unranked]
    best = contenders[max(ranked, key=lambda at: standings[at].mean, default=0)]
    return Comparison(
        policies=standings,
        rules=rules,
        runs=runs,
        seed=seed,
        scenario=scenario,
        same_problems=same_problems,
        pooled=any(source.pool for source in sources),
        warnings=warnings,
        sources=list(dict.fromkeys(map(str, sources))),
        close_to_best=_close_to_best(standings, evidence),
        _scores=np.array([own.main.scores for own in evidence]),
        _profiles=[each.source.profile for each in contenders],
        _example=(best.name, _first_contest(best, contests.worlds(best.source, trials[_MAIN]), journal)),
    )


def _warnings(
    sources: list[Source], rules: Rules, scenario: str | None, assume: Mapping[str, object]
) -> list[str]:
    """Each once. One that is not true of every set-up names those that it is true of."""
    about: dict[str, dict[str, None]] = {}
    for source in sources:
        for warning in source_warnings(source, rules, [scenario], assume):
            about.setdefault(warning, {})[source.name] = None
    everyone = {source.name for source in sources}
    return [
        text if names.keys() == everyone else f"{', '.join(names)}: {text}" for text, names in about.items()
    ]


def _trials(
    contenders: list[Contender], scenario: str | None, runs: int, stress_runs: int, same_problems: bool
) -> dict[Hashable, _Trial]:
    """By name: the main runs, the reruns, each scenario, and each bootstrap draw's number."""
    trials: dict[Hashable, _Trial] = {_MAIN: _Trial(runs, scenario)}
    reference = contenders[0].source
    compared = [each for each in contenders if not why_incomparable(each.source, reference)]
    if len(compared) > 1 and not same_problems:
        trials[_RERUN] = _Trial(min(runs, 250, max(20, runs // 4)), scenario, rerun=True)
    if len(compared) < 2 or stress_runs < 2 or reference.pool:
        return trials
    if not scenario:
        trials |= {name: _Trial(stress_runs, name) for name in SCENARIOS}
    draws = min(_MAX_DRAWS, max(len(each.source.profile.draws) for each in compared))
    if all(each.source.profile == reference.profile for each in compared):
        draws = min(
            draws, max(10, stress_runs)
        )  # between profiles they are the main uncertainty, so all stay
    for draw in range(draws):  # together they get as many contests as four scenarios
        trials[draw] = _Trial(max(_LEAST_RUNS_A_DRAW, 4 * stress_runs // draws), scenario, draw)
    return trials


def _simulated(
    contenders: list[Contender],
    trials: dict[Hashable, _Trial],
    contests: _Contests,
    mapper: Mapper,
    progress: Progress | None,
) -> list[Evidence]:
    # Contenders on one source share the drawing of each world.
    groups = {
        source: [each for each in contenders if each.source is source] for source in sources_of(contenders)
    }
    simulations = {
        (key, source): Simulation(
            tuple(each.policy for each in group), contests.worlds(source, trial), trial.runs
        )
        for key, trial in trials.items()
        for source, group in groups.items()
        if key == _MAIN or not why_incomparable(source, contenders[0].source)
    }
    samples: dict[int, dict[Hashable, Sample]] = {id(each): {} for each in contenders}
    measured = run_simulations(list(simulations.values()), mapper, progress)
    for (key, source), result in zip(simulations, measured, strict=True):
        for each, sample in zip(groups[source], result.samples, strict=True):
            samples[id(each)][key] = sample
    return [
        Evidence(
            each,
            main=own[_MAIN],
            reruns=own.get(_RERUN),
            scenarios={name: own[name] for name in SCENARIOS if name in own},
            draws=[sample for key, sample in own.items() if isinstance(key, int)],
        )
        for each, own in zip(contenders, samples.values(), strict=True)
    ]


def _close_to_best(standings: list[Standing], evidence: list[Evidence]) -> list[str]:
    if not (best := best_rival(standings)):
        return []
    winner = evidence[standings.index(best)]
    return [
        each.name
        for each, own in zip(standings[1:], evidence[1:], strict=True)
        if each is not best and not each.unranked and overall_interval(winner, own)[0] <= 0
    ]


def _first_contest(contender: Contender, worlds: Worlds, journal: PathLike | None) -> Contest:
    with redirect_stdout(sys.stderr):
        if journal is None:
            return simulate(copy(contender.policy).decide, contender.policy.settings, worlds.world(0))
        return recorded(contender.policy, worlds.world(0), journal)
