"""The check of a search's winner, on contests and problems that the search never saw."""

from typing import Any

import numpy as np

from olympace.policy.loading.definition import Policy
from olympace.simulator.experiments.tuning.study import Study
from olympace.simulator.experiments.tuning.task import (
    AS_FITTED,
    Task,
)
from olympace.simulator.experiments.tuning.tuned import Tuned
from olympace.simulator.montecarlo import wording
from olympace.simulator.montecarlo.batches import Sample, joined
from olympace.simulator.montecarlo.caveats import caveats, source_warnings
from olympace.simulator.montecarlo.differences import Estimate, estimate, paired
from olympace.simulator.montecarlo.mismatches import why_no_score
from olympace.simulator.montecarlo.workers import Mapper, Simulation, run_simulations

FRESH_RUNS_FACTOR = 4
_FRESH_SEEDS = 1 << 61  # beyond those of the search


def checked(task: Task, record: Study, given: dict[str, Any], mapper: Mapper) -> Tuned:
    """The study's best trial, against the policy with the values `given`."""
    best = max(record.trials, key=lambda trial: -1.0 if trial.score is None else trial.score)
    source, names, winner = task.source, task.objective.scenarios, task.policy.with_values(best.values)
    before, after = _fresh_samples(task, winner, len(record.trials), mapper)
    gain, held_out = _gain(task, before, after), task.pool(held_out=True)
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


def _fresh_samples(
    task: Task, winner: Policy, trials: int, mapper: Mapper
) -> tuple[list[Sample], list[Sample]]:
    """The policy as it was given and the winner, in each scenario."""
    # A study that is taken further is checked on other seeds again.
    seed = _FRESH_SEEDS + (task.objective.seed << 24) + (trials << 4)
    worlds = task.worlds(seed, held_out=True)
    # The two policies' worst scenarios may differ, and on a pool those must still pose the same problems.
    if task.source.pool and task.objective.worst:
        worlds = [each._replace(seed=seed) for each in worlds]
    runs = FRESH_RUNS_FACTOR * task.objective.runs
    measured = run_simulations([Simulation((task.policy, winner), each, runs) for each in worlds], mapper)
    return [each.samples[0] for each in measured], [each.samples[1] for each in measured]


def _gain(task: Task, before: list[Sample], after: list[Sample]) -> Estimate:
    if task.objective.worst:
        return paired(*(min(samples, key=lambda each: each.scores.mean()) for samples in (after, before)))
    if task.source.pool:
        return paired(joined(after), joined(before))
    return estimate(
        np.mean([new.scores - old.scores for old, new in zip(before, after, strict=True)], axis=0)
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
