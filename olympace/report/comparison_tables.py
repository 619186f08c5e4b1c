"""A comparison's tables, the same in the terminal and on the page."""

from math import isfinite
from typing import NamedTuple

from olympace.simulator.montecarlo.results import Comparison, Interval, Standing
from olympace.text import clock


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    left: int = 1


def interval(bounds: Interval) -> str:
    return f"{bounds[0]:+z.2f} to {bounds[1]:+z.2f}" if isfinite(bounds[0]) else "unknown"


def scores_table(comparison: Comparison) -> Table:
    return Table(
        ["Policy", "Mean", "SD", "Range", "5/25/50/75/95%", "Time used", "Out of time"],
        [
            [
                each.name,
                f"{each.mean:.2f}",
                f"{each.sd:.2f}",
                f"{each.min:g}–{each.max:g}",
                " ".join(f"{value:.0f}" for value in each.quantiles.values()),
                clock(each.mean_seconds),
                f"{each.out_of_time:.1f}",
            ]
            for each in comparison.policies
        ],
    )


def differences_table(comparison: Comparison) -> Table:
    return Table(
        [
            f"Against {comparison.policies[0].name}",
            "Points",
            "95% (Monte Carlo)",
            "Beats it in 1 run",
            "in 2",
            "Real runs to see",
        ],
        [
            [
                each.name,
                f"{each.delta:+z.2f}",
                interval(each.delta_ci),
                f"{each.beats_in_one:.0%}",
                f"{each.beats_in_two:.0%}",
                _real_runs(each),
            ]
            for each in comparison.policies[1:]
        ],
    )


def _real_runs(standing: Standing) -> str:
    # Where the difference may be nil, the estimate has no upper end.
    return f"{standing.real_runs:,}" if standing.delta_ci[0] > 0 or standing.delta_ci[1] < 0 else "–"


def verdicts_table(comparison: Comparison) -> Table:
    rows = []
    for each in comparison.policies[1:]:
        deltas = [scenario["delta"] for scenario in each.scenarios.values()]
        drawn = each.delta_draws_sd is not None
        rows.append(
            [
                each.name,
                each.verdict,
                f"{each.delta_draws_sd:.2f}" if each.delta_draws_sd else "below noise" if drawn else "–",
                interval(each.delta_overall_ci) if drawn else "–",
                interval((min(deltas), max(deltas))) if deltas else "–",
            ]
        )
    return Table(["Policy", "Verdict", "SD over draws", "95% with draws", "Over scenarios"], rows, left=2)


def scenarios_table(comparison: Comparison) -> Table:
    rivals = comparison.policies[1:]
    return Table(
        ["Policy", *rivals[0].scenarios],
        [
            [
                each.name,
                *(
                    f"{s['delta']:+z.1f} ± {s['delta_ci'][1] - s['delta']:.1f}"
                    for s in each.scenarios.values()
                ),
            ]
            for each in rivals
        ],
    )


def ceilings_table(comparison: Comparison) -> Table:
    return Table(
        ["Policy", "Score", "Perfect chooser (unreachable)", "Endless voting (unreachable)"],
        [
            [each.name, f"{each.mean:.1f}"]
            + [f"{top:.1f} ({top - each.mean:+z.1f})" for top in (each.perfect_chooser, each.voting_limit)]
            for each in comparison.policies
        ],
    )


def all_warnings(comparison: Comparison) -> list[str]:
    own = [f"{each.name}: {warning}." for each in comparison.policies for warning in each.warnings]
    return comparison.warnings + own
