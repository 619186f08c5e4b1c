"""The search itself, and the check of its winner on contests that it never saw."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from olympace.errors import InputError
from olympace.files import PathLike, check_writable, write_text
from olympace.policy.contest_rules import checked_rules
from olympace.policy.loading.definition import Policy
from olympace.simulator.experiments.grids import declared_for
from olympace.simulator.experiments.tuning.policy_file import policy_file
from olympace.simulator.experiments.tuning.space import next_values, space_for
from olympace.simulator.experiments.tuning.study import Objective, Study, Trial, check_same, read_study
from olympace.simulator.experiments.tuning.task import (
    AS_FITTED,
    Ranges,
    Task,
    scenarios_for,
    stored_policy,
    stored_source,
    stored_space,
)
from olympace.simulator.experiments.tuning.tuned import Tuned
from olympace.simulator.montecarlo import wording
from olympace.simulator.montecarlo.batches import Measured, Sample, Worlds, joined
from olympace.simulator.montecarlo.caveats import caveats, source_warnings, why_no_score
from olympace.simulator.montecarlo.contenders import MAX_RUNS, ContenderLike, load_contender, whole
from olympace.simulator.montecarlo.differences import Estimate, estimate, paired
from olympace.simulator.montecarlo.sources import PoolLike, ProfileLike, common_source
from olympace.simulator.montecarlo.workers import Mapper, Progress, Simulation, mapper_for, run_simulations
from olympace.text import printable

_FRESH_RUNS_FACTOR = 4
_SEARCH_SEEDS, _FRESH_SEEDS = 1 << 60, 1 << 61  # beyond any seed that a user can give to `compare`


def tune(
    policy: ContenderLike,
    output: PathLike,
    *,
    ranges: Ranges | None = None,
    worst: bool = False,
    scenarios: Sequence[str] = (),
    trials: int = 30,
    runs: int = 24,
    study: PathLike | None = None,
    profile: ProfileLike = None,
    pool: "PoolLike | None" = None,
    speed: float = 1.0,
    seed: int = 0,
    problems: int = 50,
    limit_s: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Tuned:
    """Search for the best mean score over the scenarios (or the best `worst` one) and write a policy file.

    A trial simulates `runs` contests in each scenario. On a pool, the search sees half the problems, and
    the gain is checked on the rest. The study is saved after every trial, beside `output` unless `study`
    names a file. The same call goes on from there until it has `trials` in all, and takes from the study
    whatever ranges, scenarios and profile it leaves out.
    """
    _, start, source = load_contender(policy, common_source(profile, pool), speed)
    start, rules = start.accepting(ranges or ()), checked_rules(problems, limit_s)
    target = check_writable(output)
    if target.suffix.lower() != ".toml":
        raise InputError(f"{target}: a policy file's name must end in .toml")
    study_file = check_writable(study or target.with_suffix(".study.json"), [target])
    policy_file(start, target.parent, rules, "")  # refuses, before the search, a policy that no file can name
    trials = whole("trials", trials, 1, 100_000)
    runs, seed = whole("runs", runs, 2, MAX_RUNS), whole("seed", seed, 0, 2**32)

    if record := read_study(study_file):
        start, source = stored_policy(study_file, record, start), stored_source(study_file, record, source)
        scenarios = scenarios or record.question.objective.scenarios
    space = stored_space(study_file, record, start) if record and not ranges else space_for(start, ranges)
    objective = Objective(worst=worst, scenarios=scenarios_for(source, scenarios), runs=runs, seed=seed)
    task = Task(start, source, rules, space, objective)
    record = record or Study(question=task.question())
    check_same(study_file, record, task.question())

    given: dict[str, Any] = {name: declared_for(start)[name].default for name in space}
    with mapper_for(workers, scheduler) as mapper:
        _search(task, given, record, study_file, trials, mapper, progress)
        best = max(record.trials, key=lambda trial: -1.0 if trial.score is None else trial.score)
        winner = start.with_values(best.values)
        before, after = _fresh_samples(task, winner, len(record.trials), mapper)
    tuned = _result(task, record, best, given, before, after)
    write_text(
        target, policy_file(winner, target.parent, rules, " ".join(printable(tuned.conclusion).split()))
    )
    return tuned


def _search(
    task: Task,
    given: dict[str, Any],
    record: Study,
    study_file: Path,
    trials: int,
    mapper: Mapper,
    progress: Progress | None,
) -> None:
    seed = task.objective.seed
    worlds = _seeded(task.worlds(held_out=False), _SEARCH_SEEDS + (seed << 24))
    while len(record.trials) < trials:
        if progress:
            progress(len(record.trials), trials + 2 * _FRESH_RUNS_FACTOR)
        values = next_values(task.space, record.trials, seed) if record.trials else given
        record.trials.append(Trial(values=values, score=_score(task, values, worlds, mapper)))
        record.save(study_file)


def _seeded(worlds: list[Worlds], first: int, step: int = 1) -> list[Worlds]:
    return [each._replace(seed=first + step * index) for index, each in enumerate(worlds)]


def _measure(policies: tuple[Policy, ...], worlds: list[Worlds], runs: int, mapper: Mapper) -> list[Measured]:
    return run_simulations([Simulation(policies, each, runs) for each in worlds], mapper)


def _score(task: Task, values: dict[str, Any], worlds: list[Worlds], mapper: Mapper) -> float | None:
    try:
        candidate = task.policy.with_values(values)
    except InputError:
        return None
    samples = [each.samples[0] for each in _measure((candidate,), worlds, task.objective.runs, mapper)]
    if any(each.first_fault for each in samples):
        return None
    means = [float(each.scores.mean()) for each in samples]
    return min(means) if task.objective.worst else sum(means) / len(means)


def _fresh_samples(
    task: Task, winner: Policy, trials: int, mapper: Mapper
) -> tuple[list[Sample], list[Sample]]:
    """The policy as it was given and the winner, in each scenario."""
    # A study that is taken further is checked on other seeds again.
    seed = _FRESH_SEEDS + (task.objective.seed << 24) + (trials << 4)
    # Their worst scenarios may differ, and on a pool those must still pose the same problems.
    step = 0 if task.source.pool and task.objective.worst else 1
    worlds = _seeded(task.worlds(held_out=True), seed, step)
    measured = _measure((task.policy, winner), worlds, _FRESH_RUNS_FACTOR * task.objective.runs, mapper)
    return [each.samples[0] for each in measured], [each.samples[1] for each in measured]


def _gain(task: Task, before: list[Sample], after: list[Sample]) -> Estimate:
    if task.objective.worst:
        return paired(*(min(samples, key=lambda each: each.scores.mean()) for samples in (after, before)))
    if task.source.pool:
        return paired(joined(after), joined(before))
    return estimate(
        np.mean([new.scores - old.scores for old, new in zip(before, after, strict=True)], axis=0)
    )


def _result(
    task: Task, record: Study, best: Trial, given: dict[str, Any], before: list[Sample], after: list[Sample]
) -> Tuned:
    source, names, winner = task.source, task.objective.scenarios, task.policy.with_values(best.values)
    gain, held_out = _gain(task, before, after), task.worlds(held_out=True)[0].pool
    search_gain = (best.score or 0) - (record.trials[0].score or best.score or 0)
    checked_on = (
        f"{len(held_out.problems)} problems that the search did not see" if held_out else "fresh seeds"
    )
    no_score = why_no_score(winner, source, joined([*after, *before]))
    warnings = source_warnings(source, task.rules, [name for name in names if name != AS_FITTED])
    warnings += [
        f"{task.policy.name}: {each}." for each in caveats(winner, source, task.rules, joined(after))
    ]
    if failed := sum(trial.score is None for trial in record.trials):
        warnings.append(f"{failed} trials were set aside, since the policy refused their values or failed.")
    in_each = f", in {len(names)} scenarios" if len(names) > 1 else ""
    return Tuned(
        values=best.values,
        given=given,
        trials=len(record.trials),
        search_gain=search_gain,
        gain=gain.mean,
        gain_ci=gain.interval(),
        real=gain.interval()[0] > 0 and not no_score,
        by_scenario={
            name: paired(new, old).mean for name, old, new in zip(names, before, after, strict=True)
        },
        conclusion=_conclusion(no_score, best.values == given, gain, checked_on),
        method=f"Simulated from {source}: {len(record.trials)} trials, each of "
        f"{wording.contests(task.objective.runs, task.rules)}{in_each}. "
        f"On its own contests the search saw {search_gain:+z.2f}, which flatters it. "
        + wording.what_intervals_cover(bool(source.pool)),
        warnings=warnings,
    )


def _conclusion(no_score: str | None, unchanged: bool, gain: Estimate, checked_on: str) -> str:
    if no_score:
        return f"The policy gets no score, so the gain cannot be judged: {no_score}."
    if unchanged:
        return "No gain: no trial beat the policy as it was given, so the file holds its values."
    measured = f"{wording.points(gain.mean, gain.interval())}, simulated on {checked_on}"
    if gain.interval()[0] > 0:
        return f"The gain is real: {measured}."
    return f"The gain is not real, as far as the check can tell: {measured}. Keep the policy as it was."
