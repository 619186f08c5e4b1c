"""What a comparison returns."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from olympace.policy.records import Rules
from olympace.simulator.model.contest import Contest
from olympace.simulator.model.profile import Profile
from olympace.simulator.model.world import Floats
from olympace.text import clock

if TYPE_CHECKING:
    import pandas as pd

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One policy's simulated figures. Differences are from the reference, in points."""

    name: str
    mean: float
    mean_ci: Interval
    sd: float  # over the runs, which have fresh problems unless they were asked to be the same
    min: float
    max: float
    quantiles: dict[str, float]
    delta: float
    delta_ci: Interval  # Monte Carlo error alone
    delta_draws_sd: float | None  # over the profile's bootstrap draws
    delta_overall_ci: Interval  # both together
    scenarios: dict[str, dict[str, Any]]  # each scenario's delta and delta_ci
    verdict: str
    rerun_sd: float | None  # between identical submissions on one problem set
    beats_in_one: float | None
    beats_in_two: float | None
    real_runs: int | None
    mean_seconds: float
    max_seconds: float
    out_of_time: float  # problems a contest
    hard_limit: float  # of those, the ones that the referee had to end
    preemptions: float
    faults: float
    pool_used_up: float | None  # the share of attempts that found no row left
    lost: dict[str, dict[str, float]]  # points a contest, by cause and regime
    perfect_chooser: float  # unreachable: a right attempt is picked whenever there was one
    voting_limit: float  # unreachable: the likeliest answer wins, as it would with endless time
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    policies: list[Standing]  # the first is the reference
    rules: Rules
    runs: int
    seed: int
    scenario: str | None
    same_problems: bool
    pooled: bool
    warnings: list[str]
    _scores: Floats = field(repr=False, compare=False)
    _profiles: list[Profile] = field(repr=False)
    _example: tuple[str, Contest] = field(repr=False)

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each policy."""
        import pandas as pd

        return pd.DataFrame([asdict(standing) for standing in self.policies]).set_index("name")

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each run and a column for each policy."""
        import pandas as pd

        return pd.DataFrame(self._scores.T.astype(int), columns=[each.name for each in self.policies])

    @property
    def method(self) -> str:
        source = "logged attempts" if self.pooled else "the profile"
        source += f" in the scenario {self.scenario}" if self.scenario else ""
        problems = "one problem set" if self.same_problems else "fresh problem sets"
        return (
            f"Simulated from {source}: {self.runs:,} contests of {self.rules.problems} problems in "
            f"{clock(self.rules.limit_s)}, on {problems}, seed {self.seed}."
        )

    @property
    def conclusion(self) -> str:
        reference, *rivals = self.policies
        own = f"{reference.mean:.1f} of {self.rules.problems}"
        if not rivals:
            return f"In simulation, {reference.name} scores {own} in {clock(reference.mean_seconds)}."
        best = max(rivals, key=lambda each: each.mean)
        low, high = best.delta_overall_ci
        gap = f"{best.delta:+z.2f} points (95% interval {low:+z.2f} to {high:+z.2f})"
        if low > 0:
            return f"In simulation, {best.name} scores best: {gap} over the {own} of {reference.name}."
        lead = (
            f"{reference.name} scores best, {own}"
            if high < 0
            else f"nothing clearly beats {reference.name}, {own}"
        )
        return f"In simulation, {lead}; its closest rival, {best.name}, differs by {gap}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "simulated": True,
            "conclusion": self.conclusion,
            "problems": self.rules.problems,
            "limit_s": self.rules.limit_s,
            **{name: getattr(self, name) for name in ("runs", "seed", "scenario", "same_problems", "pooled")},
            "policies": [asdict(standing) for standing in self.policies],
            "warnings": self.warnings,
        }
