"""One or two parameters of a policy or of the profile, over a grid."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

from olympace.errors import InputError
from olympace.policy.loading.spec import PolicyLike
from olympace.simulator.experiments.grids import declared_for, listed, looked_up
from olympace.simulator.model.profile import DECLARED, load_profile
from olympace.simulator.model.scenarios import in_scenario
from olympace.simulator.montecarlo.batches import COLUMN, Measured, Worlds
from olympace.simulator.montecarlo.caveats import caveats, fault_warnings
from olympace.simulator.montecarlo.contenders import MAX_RUNS, ProfileLike, contender, contest_rules, whole
from olympace.simulator.montecarlo.differences import estimate
from olympace.simulator.montecarlo.workers import Progress, Simulation, mapper_for, run_jobs

if TYPE_CHECKING:
    import pandas as pd

MAX_POINTS = 400
_PROFILE = "profile."


def sweep(
    policy: PolicyLike,
    vary: Mapping[str, str | Iterable[object]],
    *,
    profile: ProfileLike = None,
    scenario: str | None = None,
    runs: int = 400,
    seed: int = 0,
    problems: int = 50,
    limit_s: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> "pd.DataFrame":
    """A row for each point of the grid, with its paired difference from the policy as it is.

    A name in `vary` is a parameter or setting of the policy, or `profile.NAME`. The table's `attrs` hold
    the `policy`, the names `varied`, the `reference` score and any `warnings`.
    """
    import pandas as pd

    if not 1 <= len(vary) <= 2:
        raise InputError(f"a sweep varies one or two parameters, not {len(vary)}")
    name, resolved, loaded = contender(policy, load_profile(profile))
    declared = declared_for(resolved) | {_PROFILE + key: each for key, each in DECLARED.items()}
    grid = {}
    for given, values in vary.items():
        key = looked_up(_PROFILE + given if given in DECLARED and given not in declared else given, declared)
        grid[key] = listed(key, values, declared[key])
    if prod(map(len, grid.values())) > MAX_POINTS:
        raise InputError(f"the grid has more than {MAX_POINTS} points")

    rules, runs = contest_rules(problems, limit_s), whole("runs", runs, 2, MAX_RUNS)
    worlds = Worlds(in_scenario(loaded.values(), scenario), rules, whole("seed", seed, 0, 2**53))
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    jobs = [Simulation((resolved,), worlds, runs)]
    for point in points:
        of_world: dict[str, Any] = {
            k.removeprefix(_PROFILE): v for k, v in point.items() if k.startswith(_PROFILE)
        }
        varied = resolved.with_values({k: v for k, v in point.items() if not k.startswith(_PROFILE)})
        jobs.append(
            Simulation((varied,), worlds._replace(parameters=replace(worlds.parameters, **of_world)), runs)
        )
    with mapper_for(workers, scheduler) as mapper:
        reference, *measured = run_jobs(jobs, mapper, progress)

    table = pd.DataFrame(
        [point | against(each, reference) for point, each in zip(points, measured, strict=True)]
    )
    said = [warning for job in jobs for warning in caveats(job.policies[0], loaded, rules)]
    table.attrs = {
        "policy": name,
        "varied": list(grid),
        "reference": against(reference, reference)["mean"],
        "runs": runs,
        "warnings": list(dict.fromkeys(said + fault_warnings(measured))),
    }
    return table


def against(measured: Measured, reference: Measured) -> dict[str, float]:
    figures = measured.figures[0]
    delta = estimate(figures[:, COLUMN["score"]] - reference.figures[0, :, COLUMN["score"]])
    low, high = delta.interval()
    means = figures.mean(axis=0).tolist()
    return {
        "mean": means[COLUMN["score"]],
        "delta": delta.mean,
        "delta_low": low,
        "delta_high": high,
        "mean_seconds": means[COLUMN["seconds"]],
        "out_of_time": means[COLUMN["out_of_time"]],
    }
