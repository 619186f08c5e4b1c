"""Sweeps and break-even curves, as tables and as pages."""

from typing import TYPE_CHECKING, Any

from olympace.files import PathLike
from olympace.report.comparison_tables import Table, interval
from olympace.report.page import BLUE, GREY, ORANGE, RED, Page, label, new_figure
from olympace.text import clock

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def sweep_conclusion(table: "pd.DataFrame") -> str:
    best = table.to_dict("records")[int(table["mean"].argmax())]
    point = ", ".join(f"{name}={_shown(best[name])}" for name in table.attrs["varied"])
    return (
        f"In {table.attrs['runs']:,} simulated contests a point, {table.attrs['policy']} scores "
        f"{table.attrs['reference']:.2f} as it is, and best at {point}: {best['delta']:+z.2f} "
        f"(95% interval {interval((best['delta_low'], best['delta_high']))})."
    )


def sweep_table(table: "pd.DataFrame") -> Table:
    varied = table.attrs["varied"]
    return Table(
        [*varied, "Mean", "Points", "95% (Monte Carlo)", "Time used", "Out of time"],
        [
            [
                *(_shown(row[name]) for name in varied),
                f"{row['mean']:.2f}",
                f"{row['delta']:+z.2f}",
                interval((row["delta_low"], row["delta_high"])),
                clock(row["mean_seconds"]),
                f"{row['out_of_time']:.1f}",
            ]
            for row in table.to_dict("records")
        ],
        left=len(varied),
    )


def sweep_figure(table: "pd.DataFrame") -> "Figure":
    across, *apart = table.attrs["varied"]
    figure, (points, hours) = new_figure(3.6, 2)
    points.axhline(0, color="black", linewidth=1)
    numeric = table[across].dtype.kind in "if"
    for value, rows in table.groupby(apart[0], sort=False) if apart else [(None, table)]:
        rows = rows.sort_values(across) if numeric else rows
        places = rows[across].tolist() if numeric else [label(each, 16) for each in rows[across]]
        (line,) = points.plot(places, rows["delta"], "o-", label=label(_shown(value)))
        points.fill_between(places, rows["delta_low"], rows["delta_high"], color=line.get_color(), alpha=0.15)
        hours.plot(places, rows["mean_seconds"] / 3600, "o-", color=line.get_color())
    points.set(xlabel=label(across), ylabel="Simulated points against the policy as it is")
    hours.set(xlabel=label(across), ylabel="Mean time used, hours")
    if apart:
        figure.legend(title=label(apart[0]), loc="outside right center", frameon=False)
    return figure


def sweep_report(table: "pd.DataFrame", path: PathLike) -> None:
    """Write the page for what `sweep` returned."""
    page = Page("Olympace: a sweep").conclusion(sweep_conclusion(table)).warnings(table.attrs["warnings"])
    page.figure(
        sweep_figure(table), "Bands are paired 95% intervals. The best of many points flatters itself."
    )
    headings, rows, left = sweep_table(table)
    page.table(headings, rows, left=left).save(path)


def _overtakes(crossing: dict[str, Any]) -> str:
    if crossing["at"] is None:
        return "not in the range"
    if crossing["ahead_throughout"]:
        return "over the whole range"
    low, high = ("beyond" if end is None else f"{end:z.2f}" for end in crossing["at_ci"])
    return f"{crossing['at']:z.2f} ({low} to {high})"


def break_even_table(table: "pd.DataFrame") -> Table:
    by_idea: dict[str, list[dict[str, Any]]] = {}
    for crossing in table.attrs["crossings"]:
        by_idea.setdefault(crossing["idea"], []).append(crossing)
    return Table(
        ["Policy", "What varies", "Now", *(f"Overtakes {rival} at" for rival in table["rival"].unique())],
        [
            [own[0]["policy"], own[0]["axis"], f"{own[0]['now']:z.2f}", *map(_overtakes, own)]
            for own in by_idea.values()
        ],
        left=2,
    )


def break_even_figure(table: "pd.DataFrame", idea: str) -> "Figure":
    figure, (axes,) = new_figure(3.2)
    crossings = [each for each in table.attrs["crossings"] if each["idea"] == idea]
    for crossing, colour in zip(crossings, (ORANGE, RED), strict=True):
        rows = table[(table["idea"] == idea) & (table["rival"] == crossing["rival"])]
        level = float((rows["mean"] - rows["delta"]).iloc[0])
        axes.axhline(level, color=colour, label=f"{crossing['rival']}, unchanged")
        if crossing["at"] is not None and not crossing["ahead_throughout"]:
            axes.plot(crossing["at"], level, "D", color=colour, markeredgecolor="black", zorder=3)
            axes.annotate(
                f"{crossing['at']:z.2f}", (crossing["at"], level), (7, -13), textcoords="offset points"
            )
    axes.plot(rows["value"], rows["mean"], "o-", color=BLUE, label=label(crossings[0]["policy"], 28))
    axes.fill_between(
        rows["value"], level + rows["delta_low"], level + rows["delta_high"], color=BLUE, alpha=0.15
    )
    axes.axvline(crossings[0]["now"], color=GREY, linestyle="--", label="the profile's value")
    axes.set(xlabel=crossings[0]["axis"], ylabel="Simulated score")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def break_even_report(table: "pd.DataFrame", path: PathLike) -> None:
    """Write the page for what `break_even` returned."""
    page = Page("Olympace: how good would it have to be?").warnings(table.attrs["warnings"])
    page.paragraph(
        f"Simulated, with {table.attrs['runs']:,} contests a point. Each idea's other parameters stay at the "
        "profile's values, most of which are assumptions. Brackets hold 95% intervals of Monte Carlo error."
    )
    headings, rows, left = break_even_table(table)
    page.table(headings, rows, left=left)
    for idea in table["idea"].unique():
        page.heading(idea.capitalize()).figure(
            break_even_figure(table, idea), "A diamond marks a break-even point."
        )
    page.save(path)
