"""How good an idea with thin evidence would have to be to pay for its time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from olympace.errors import InputError, unknown_name
from olympace.policy.loading.spec import PolicyLike, load_policy
from olympace.simulator.experiments.sweep import against
from olympace.simulator.model.parameters import Parameters
from olympace.simulator.model.profile import DECLARED, load_profile
from olympace.simulator.model.scenarios import at_speed, in_scenario
from olympace.simulator.montecarlo.batches import Worlds
from olympace.simulator.montecarlo.caveats import fault_warnings
from olympace.simulator.montecarlo.contenders import MAX_RUNS, ProfileLike, contest_rules, whole
from olympace.simulator.montecarlo.workers import Progress, Simulation, mapper_for, run_jobs

if TYPE_CHECKING:
    import pandas as pd

RIVALS = ("baseline", "pace")


class Idea(NamedTuple):
    policy: str
    axis: str
    values: tuple[float, ...]
    change: Callable[[Parameters, float], dict[str, float]]
    now: Callable[[Parameters], float]


def _of_profile(policy: str, name: str, values: tuple[float, ...]) -> Idea:
    return Idea(
        policy, DECLARED[name].about, values, lambda _, value: {name: value}, lambda w: getattr(w, name)
    )


IDEAS = {
    "judge": _of_profile("judged", "judge_accuracy", (0.2, 0.4, 0.55, 0.7, 0.85, 1.0)),
    "continuation": _of_profile("continuation", "continuation_corrects", (0.0, 0.1, 0.2, 0.35, 0.6, 1.0)),
    "retrieval": _of_profile("baseline:corpus=example", "retrieval_effect", (-0.6, -0.2, 0.0, 0.2, 0.6, 1.2)),
    "speed": Idea(
        "baseline", "A faster model: times the speed", (0.5, 0.75, 1, 1.5, 2, 4), at_speed, lambda _: 1
    ),
    "accuracy": Idea(
        "baseline",
        "A more accurate model: change in an attempt's log-odds",
        (-0.6, -0.2, 0.0, 0.2, 0.6, 1.2),
        lambda world, value: {"accuracy": world.accuracy + value},
        lambda _: 0,
    ),
}


def break_even(
    ideas: Sequence[str] = (),
    *,
    policy: PolicyLike | None = None,
    profile: ProfileLike = None,
    scenario: str | None = None,
    runs: int = 300,
    seed: int = 0,
    problems: int = 50,
    limit_s: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> "pd.DataFrame":
    """A row for each idea, value and rival. The rivals, `baseline` and `pace`, keep the profile as it is.

    `policy` replaces the one that tries each idea. The table's `attrs["crossings"]` says where each idea
    overtakes each rival.
    """
    import pandas as pd

    chosen = list(
        dict.fromkeys(name.lower() for name in ([ideas] if isinstance(ideas, str) else ideas or IDEAS))
    )
    for name in chosen:
        if name not in IDEAS:
            raise InputError(unknown_name("idea", name, IDEAS))
    world, runs = in_scenario(load_profile(profile).values(), scenario), whole("runs", runs, 2, MAX_RUNS)
    worlds = Worlds(world, contest_rules(problems, limit_s), whole("seed", seed, 0, 2**53))
    carriers = {name: load_policy(policy or IDEAS[name].policy) for name in chosen}
    points = [(name, value) for name in chosen for value in IDEAS[name].values]
    jobs = [Simulation((load_policy(rival),), worlds, runs) for rival in RIVALS]
    for name, value in points:
        changed = replace(world, **IDEAS[name].change(world, value))
        jobs.append(Simulation((carriers[name],), worlds._replace(parameters=changed), runs))
    with mapper_for(workers, scheduler) as mapper:
        measured = run_jobs(jobs, mapper, progress)

    table = pd.DataFrame(
        {"idea": name, "policy": carriers[name].name, "value": value, "rival": rival} | against(own, theirs)
        for (name, value), own in zip(points, measured[len(RIVALS) :], strict=True)
        for rival, theirs in zip(RIVALS, measured, strict=False)
    )
    crossings = [
        {"idea": name, "policy": carriers[name].name, "axis": IDEAS[name].axis, "now": IDEAS[name].now(world)}
        | {"rival": rival, **_crossing(table[(table["idea"] == name) & (table["rival"] == rival)])}
        for name in chosen
        for rival in RIVALS
    ]
    table.attrs = {"crossings": crossings, "runs": runs, "warnings": fault_warnings(measured)}
    return table


def _crossing(curve: "pd.DataFrame") -> dict[str, Any]:
    values = curve["value"].tolist()
    at, low, high = (
        overtakes_at(values, curve[name].tolist()) for name in ("delta", "delta_high", "delta_low")
    )
    return {"at": at, "at_ci": (low, high), "ahead_throughout": bool((curve["delta"] > 0).all())}


def overtakes_at(values: Sequence[float], deltas: Sequence[float]) -> float | None:
    """Where the line through the points rises above zero for good; None if it ends no higher than zero."""
    if deltas[-1] <= 0:
        return None
    for (left, below), (right, above) in reversed(list(pairwise(zip(values, deltas, strict=True)))):
        if below <= 0:
            return left + (right - left) * -below / (above - below)
    return values[0]
