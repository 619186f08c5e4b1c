"""A comparison's plots. Policies run down the side, in the order given."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from olympace.report.comparison_tables import ranked_rivals
from olympace.report.page import BLUE, COLOURS, GREY, ORANGE, RED, SKY, label, new_figure
from olympace.simulator.montecarlo.figures import CAUSES
from olympace.simulator.montecarlo.regimes import REGIMES
from olympace.simulator.montecarlo.results import Comparison, Standing

_MARKERS = "os^Dv"


def _rows(standings: list[Standing], columns: int = 1, sharex: bool = False) -> tuple[Figure, list[Axes]]:
    figure, axes = new_figure(1.4 + 0.32 * len(standings), columns, sharey=True, sharex=sharex)
    axes[0].set_yticks(range(len(standings)), [label(each.name, 32) for each in standings])
    axes[0].set_ylim(len(standings) - 0.5, -0.5)
    for each in axes:
        each.grid(axis="x", color="#e6e9ee")
    return figure, axes


def distributions(comparison: Comparison) -> Figure:
    figure, (boxes, means) = _rows(comparison.policies, 2)
    for row, each in enumerate(comparison.policies):
        low, first, median, third, high = each.quantiles.values()
        boxes.plot([low, high], [row, row], color=BLUE, linewidth=1, zorder=1)
        boxes.barh(row, third - first, 0.55, first, color=SKY, edgecolor=BLUE, zorder=2)
        boxes.plot([median, median], [row - 0.27, row + 0.27], color="black", zorder=3)
        boxes.plot([each.min, each.max], [row, row], ".", color=GREY)
        means.plot(each.mean_overall_ci or each.mean_ci, [row, row], color=BLUE, linewidth=2)
        means.plot(each.mean, row, "o", color=BLUE)
    boxes.set_xlabel("Score of one contest")
    means.set_xlabel("Mean score, with its 95% interval")
    return figure


def differences(comparison: Comparison) -> Figure:
    reference, rivals = comparison.policies[0], ranked_rivals(comparison)
    figure, (axes,) = _rows(rivals)
    axes.axvline(0, color="black", linewidth=1)
    for row, each in enumerate(rivals):
        deltas = [scenario["delta"] for scenario in each.scenarios.values()]
        if deltas:
            axes.plot(deltas, [row + 0.27] * len(deltas), "|", color=ORANGE, label="each scenario")
        axes.plot(each.delta_overall_ci, [row, row], color=BLUE, linewidth=3, label="95% interval")
        axes.plot(each.delta, row, "o", color="white", markeredgecolor=BLUE)
    axes.set_xlabel(f"Simulated points against {label(reference.name)}")
    keys = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    figure.legend(list(keys.values()), list(keys), loc="outside upper center", ncols=3, frameon=False)
    return figure


def score_against_time(comparison: Comparison) -> Figure:
    figure, (axes,) = new_figure(4)
    points = [
        axes.plot(
            each.mean_seconds / 3600,
            each.mean,
            _MARKERS[index // len(COLOURS) % len(_MARKERS)],
            color=COLOURS[index % len(COLOURS)],
            markersize=8,
        )[0]
        for index, each in enumerate(comparison.policies)
    ]
    names = [label(each.name, 28) for each in comparison.policies]
    if comparison.rules.limit_s < 3 * max(each.mean_seconds for each in comparison.policies):
        points.append(
            axes.axvline(comparison.rules.limit_s / 3600, color="black", linestyle="--", linewidth=1)
        )
        names.append("the limit")
    axes.set(xlabel="Mean time used, hours", ylabel="Mean score")
    axes.grid(color="#e6e9ee")
    figure.legend(points, names, loc="outside right center", frameon=False)
    return figure


def losses(comparison: Comparison) -> Figure:
    figure, panels = _rows(comparison.policies, len(REGIMES), sharex=True)
    rows = range(len(comparison.policies))
    for axes, kind in zip(panels, REGIMES, strict=True):
        left = np.zeros(len(rows))
        for cause, colour in zip(CAUSES, (GREY, RED, ORANGE), strict=True):
            points = np.array([each.lost[cause][kind] for each in comparison.policies])
            axes.barh(rows, points, 0.65, left, color=colour, label=cause)
            left = left + points
        axes.set(title=kind.capitalize(), xlabel="Points lost a contest")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure
