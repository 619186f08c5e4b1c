"""The search itself, and the check of its winner on contests that it never saw."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from olympace.errors import InputError
from olympace.files import PathLike, check_writable, write_text
from olympace.policy.loading.definition import Policy
from olympace.policy.loading.spec import PolicyLike, load_policy
from olympace.simulator.experiments.grids import declared_for
from olympace.simulator.experiments.tuning.policy_file import policy_file, reference_to
from olympace.simulator.experiments.tuning.space import next_values, space_for
from olympace.simulator.experiments.tuning.study import Trial, open_study
from olympace.simulator.model.profile import load_profile
from olympace.simulator.model.scenarios import SCENARIOS, in_scenario
from olympace.simulator.montecarlo.batches import COLUMN, Measured, Worlds
from olympace.simulator.montecarlo.caveats import caveats, fault_warnings
from olympace.simulator.montecarlo.contenders import MAX_RUNS, ProfileLike, contest_rules, whole
from olympace.simulator.montecarlo.differences import estimate
from olympace.simulator.montecarlo.workers import Mapper, Progress, Simulation, mapper_for, run_jobs

AS_FITTED = "profile"
_FRESH_RUNS_FACTOR = 4
_SEARCH_SEEDS, _FRESH_SEEDS = 1 << 60, 1 << 61  # beyond any seed that a user can give to `compare`


@dataclass(frozen=True, kw_only=True)
class Tuned:
    """Gains are simulated points over the policy as it was given."""

    values: dict[str, Any]
    trials: int
    search_gain: float  # on the search's own contests, so biased upwards
    gain: float  # on fresh seeds
    gain_ci: tuple[float, float]
    real: bool
    by_scenario: dict[str, float]
    conclusion: str
    warnings: list[str]


def tune(
    policy: PolicyLike,
    output: PathLike,
    *,
    ranges: Mapping[str, str | Iterable[object]] | None = None,
    worst: bool = False,
    scenarios: Sequence[str] = (),
    trials: int = 30,
    runs: int = 24,
    study: PathLike | None = None,
    profile: ProfileLike = None,
    seed: int = 0,
    problems: int = 50,
    limit_s: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Tuned:
    """Search for the best mean score over the scenarios (or the best `worst` one) and write a policy file.

    A trial simulates `runs` contests in each scenario. The study is saved after every trial, beside `output`
    unless `study` names a file, and the same call goes on from there until it has `trials` in all.
    """
    start, loaded, rules = load_policy(policy), load_profile(profile), contest_rules(problems, limit_s)
    target = check_writable(output)
    if target.suffix.lower() != ".toml":
        raise InputError(f"{target}: a policy file's name must end in .toml")
    study_file = check_writable(study or target.with_suffix(".study.json"), [target])
    reference_to(start, target.parent)  # refuses, before the search, a policy that no file can name
    space = space_for(start, ranges)
    trials, runs = whole("trials", trials, 1, 100_000), whole("runs", runs, 2, MAX_RUNS)
    seed = whole("seed", seed, 0, 2**32)
    names = list(dict.fromkeys(name.lower() for name in scenarios)) or [AS_FITTED, *SCENARIOS]
    worlds = [Worlds(in_scenario(loaded.values(), None if n == AS_FITTED else n), rules, 0) for n in names]
    question = {
        "policy": {key: start.recipe()[key] for key in ("code", "parameters", "settings")},
        "profile": asdict(loaded.values()),
        "objective": {"worst": worst, "scenarios": names, "runs": runs, "seed": seed},
        "contest": rules._asdict(),
        "space": {name: each if isinstance(each, list) else each._asdict() for name, each in space.items()},
    }
    record = open_study(study_file, question)
    given: dict[str, Any] = {name: declared_for(start)[name].default for name in space}

    with mapper_for(workers, scheduler) as mapper:
        while len(record.trials) < trials:
            if progress:
                progress(len(record.trials), trials + 2 * _FRESH_RUNS_FACTOR)
            values = next_values(space, record.trials, seed) if record.trials else given
            score = _score(start, values, worlds, _SEARCH_SEEDS + (seed << 24), runs, worst, mapper)
            record.trials.append(Trial(values=values, score=score))
            record.save(study_file)
        best = max(record.trials, key=lambda trial: -1.0 if trial.score is None else trial.score)
        winner = start.with_values(best.values)
        # A study that is taken further is checked on other seeds again.
        fresh_seed = _FRESH_SEEDS + (seed << 24) + (len(record.trials) << 4)
        fresh = _measure((start, winner), worlds, fresh_seed, _FRESH_RUNS_FACTOR * runs, mapper)

    scores = np.array([each.figures[:, :, COLUMN["score"]] for each in fresh])  # [scenario, policy, run]
    gains = scores[:, 1] - scores[:, 0]
    lowest = scores.mean(axis=2).argmin(axis=0)
    gain = estimate(scores[lowest[1], 1] - scores[lowest[0], 0] if worst else gains.mean(axis=0))
    low, high = gain.interval()
    conclusion = _conclusion(best.values == given, gain.mean, low, high)
    write_text(target, policy_file(winner, target.parent, rules, conclusion))
    failed = sum(trial.score is None for trial in record.trials)
    return Tuned(
        values=best.values,
        trials=len(record.trials),
        search_gain=(best.score or 0) - (record.trials[0].score or best.score or 0),
        gain=gain.mean,
        gain_ci=(low, high),
        real=low > 0,
        by_scenario=dict(zip(names, gains.mean(axis=1).tolist(), strict=True)),
        conclusion=conclusion,
        warnings=caveats(winner, loaded, rules)
        + fault_warnings(fresh)
        + [f"{failed} trials were set aside, since the policy refused their values or failed"] * bool(failed),
    )


def _measure(
    policies: tuple[Policy, ...], worlds: list[Worlds], seed: int, runs: int, mapper: Mapper
) -> list[Measured]:
    return run_jobs(
        [Simulation(policies, each._replace(seed=seed + i), runs) for i, each in enumerate(worlds)], mapper
    )


def _score(
    start: Policy,
    values: dict[str, Any],
    worlds: list[Worlds],
    seed: int,
    runs: int,
    worst: bool,
    mapper: Mapper,
) -> float | None:
    try:
        candidate = start.with_values(values)
    except InputError:
        return None
    measured = _measure((candidate,), worlds, seed, runs, mapper)
    means = [float(each.figures[0, :, COLUMN["score"]].mean()) for each in measured]
    return None if fault_warnings(measured) else min(means) if worst else sum(means) / len(means)


def _conclusion(unchanged: bool, gain: float, low: float, high: float) -> str:
    if unchanged:
        return "No gain: no trial beat the policy as it was given, so the file holds its values."
    measured = f"{gain:+z.2f} simulated points on fresh seeds (95% interval {low:+z.2f} to {high:+z.2f})"
    if low > 0:
        return f"The gain is real: {measured}."
    return f"The gain is not real: {measured}. The search picked noise; keep the policy as it was."
