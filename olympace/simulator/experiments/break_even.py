"""How good an idea with thin evidence would have to be to pay for its time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from olympace.errors import InputError, unknown_name
from olympace.policy.contest_rules import checked_rules
from olympace.policy.loading.definition import Policy
from olympace.policy.loading.spec import PolicyLike, load_policy
from olympace.policy.records import Rules
from olympace.simulator.experiments.ideas import IDEAS, Idea
from olympace.simulator.experiments.points import against
from olympace.simulator.montecarlo import wording
from olympace.simulator.montecarlo.batches import Sample, joined
from olympace.simulator.montecarlo.caveats import caveats
from olympace.simulator.montecarlo.contenders import MAX_RUNS, whole
from olympace.simulator.montecarlo.mismatches import why_no_score
from olympace.simulator.montecarlo.sources import ProfileLike, Source, common_source
from olympace.simulator.montecarlo.workers import Progress, Simulation, mapper_for, run_simulations

if TYPE_CHECKING:
    import pandas as pd

RIVALS = ("baseline", "pace")


def break_even(
    ideas: Sequence[str] = (),
    *,
    policy: PolicyLike | None = None,
    profile: ProfileLike = None,
    speed: float = 1.0,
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

    `policy` replaces the one that tries each idea. The table's `attrs` hold the `conclusion`, and in
    `crossings`, where each idea overtakes each rival.
    """
    from olympace.simulator.experiments.frames import BreakEven

    chosen = list(
        dict.fromkeys(name.lower() for name in ([ideas] if isinstance(ideas, str) else ideas or IDEAS))
    )
    for name in chosen:
        if name not in IDEAS:
            raise InputError(unknown_name("idea", name, IDEAS))
    source, rules = common_source(profile, None).at_speed(speed), checked_rules(problems, limit_s)
    runs, worlds = (
        whole("runs", runs, 2, MAX_RUNS),
        source.worlds(rules, whole("seed", seed, 0, 2**53), scenario),
    )
    rivals = tuple(load_policy(rival) for rival in RIVALS)
    trying = {name: load_policy(policy or IDEAS[name].policy) for name in chosen}
    points = [(name, value) for name in chosen for value in IDEAS[name].values]
    simulations = [Simulation(rivals, worlds, runs)]
    for name, value in points:
        changed = replace(worlds.parameters, **IDEAS[name].change(worlds.parameters, value))
        simulations.append(Simulation((trying[name],), worlds._replace(parameters=changed), runs))
    with mapper_for(workers, scheduler) as mapper:
        of_rivals, *measured = run_simulations(simulations, mapper, progress)

    samples = {point: each.samples[0] for point, each in zip(points, measured, strict=True)}
    table = BreakEven(
        {"idea": name, "policy": trying[name].name, "value": value, "rival": rival} | against(own, theirs)
        for (name, value), own in samples.items()
        for rival, theirs in zip(RIVALS, of_rivals.samples, strict=True)
    )
    crossings, said = [], {}
    for name in chosen:
        idea, overall = IDEAS[name], joined([samples[name, value] for value in IDEAS[name].values])
        said[name] = _caveats(idea, trying[name], source, rules, overall)
        about: dict[str, Any] = {
            "idea": name,
            "policy": trying[name].name,
            "axis": idea.axis,
            "brief_axis": idea.brief_axis,
        }
        about |= {"now": idea.now(worlds.parameters), "unranked": why_no_score(trying[name], source, overall)}
        for rival in RIVALS:
            curve = table[(table["idea"] == name) & (table["rival"] == rival)]
            crossings.append({**about, "rival": rival, **_crossing(curve)})
    for unchanged, sample in zip(rivals, of_rivals.samples, strict=True):
        said[unchanged.name] = caveats(unchanged, source, rules, sample)
    tried_by = wording.listed(list(dict.fromkeys(each.name for each in trying.values())))
    table.attrs = {
        "crossings": crossings,
        "runs": runs,
        "conclusion": _conclusion(crossings),
        "method": f"{wording.simulated_from([source], scenario)}: at each point, "
        f"{wording.contests(runs, rules)}, seed {seed}. "
        f"The ideas were tried with {tried_by}. Brackets hold 95% intervals. "
        + wording.what_intervals_cover(pooled=False),
        "warnings": wording.each_once(said),
    }
    return table


def _caveats(idea: Idea, policy: Policy, source: Source, rules: Rules, sample: Sample) -> list[str]:
    # What is being varied is no assumption here.
    said = caveats(policy, source, rules, sample._replace(features=sample.features - {idea.feature}))
    if idea.feature and idea.feature not in sample.features:
        said.append(
            f"{policy.name} made no use of {idea.feature}, so its score does not show the idea's worth"
        )
    return said


def _crossing(curve: "pd.DataFrame") -> dict[str, Any]:
    values = curve["value"].tolist()
    at, low, high = (
        overtakes_at(values, curve[name].tolist()) for name in ("delta", "delta_high", "delta_low")
    )
    ahead = bool((curve["delta"] > 0).all())
    return {"at": at, "at_ci": (low, high), "ahead_throughout": ahead, "highest": values[-1]}


def overtakes_at(values: Sequence[float], deltas: Sequence[float]) -> float | None:
    """Where the line through the points rises above zero for good; None if it ends no higher than zero."""
    if deltas[-1] <= 0:
        return None
    for (left, below), (right, above) in reversed(list(pairwise(zip(values, deltas, strict=True)))):
        if below <= 0:
            return left + (right - left) * -below / (above - below)
    return values[0]


def _conclusion(crossings: list[dict[str, Any]]) -> str:
    said = list(
        dict.fromkeys(f"{c['policy']} is not ranked: {c['unranked']}." for c in crossings if c["unranked"])
    )
    ranked = [each for each in crossings if not each["unranked"]]
    findings = []
    for rival in RIVALS:
        surely_at = {c["idea"]: (c["at_ci"][1], c["now"]) for c in ranked if c["rival"] == rival}
        ahead = [idea for idea, (at, now) in surely_at.items() if at is not None and at < now]
        ideas = wording.listed(ahead) if ahead else "no idea"
        findings.append(f"{ideas} clearly {'beat' if len(ahead) > 1 else 'beats'} {rival}")
    finding = (
        f"In simulation, as the profile stands, {', and '.join(findings)}. The table says what it would take."
    )
    return " ".join([*said, finding] if ranked else said)
