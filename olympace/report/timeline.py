"""One contest as a picture: a bar for each attempt along the clock, and a mark for each answer."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from olympace.policy.records import Attempt, Ending, PastProblem, Role
from olympace.report.page import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, new_figure

_COLOURS = {
    "right": GREEN,
    "wrong": RED,
    "answered": BLUE,
    "no answer": ORANGE,
    "summary": PURPLE,
    "cancelled": GREY,
}


def _outcome(attempt: Attempt, truth: int | None) -> str:
    if attempt.answer is not None:
        return "answered" if truth is None else "right" if attempt.answer == truth else "wrong"
    if attempt.ending is Ending.CANCELLED:
        return "cancelled"
    return "summary" if attempt.role is Role.SUMMARISE else "no answer"


def timeline(problems: Sequence[PastProblem], truths: Sequence[int | None], limit_s: float) -> Figure:
    figure, (axes,) = new_figure(3.6)
    end_s = max((problem.started_s + problem.seconds for problem in problems), default=1.0)
    unit_s, unit = (60, "minutes") if end_s > 300 else (1, "seconds")
    bars: dict[str, list[tuple[int, float, float]]] = {name: [] for name in _COLOURS}
    lanes = 1
    for problem, truth in zip(problems, truths, strict=True):
        free_at: list[float] = []
        for attempt in sorted(problem.attempts, key=lambda each: (each.started_s, -each.seconds)):
            # An attempt takes over a lane that has come free, so the height is the batch size.
            lane = next((i for i, at in enumerate(free_at) if at <= attempt.started_s + 1e-3), len(free_at))
            free_at[lane : lane + 1] = [attempt.started_s + attempt.seconds]
            began = (problem.started_s + attempt.started_s) / unit_s
            bars[_outcome(attempt, truth)].append((lane + 1, attempt.seconds / unit_s, began))
        lanes = max(lanes, len(free_at))
        colour, marker = (
            (BLUE, "o") if truth is None else (GREEN, "o") if problem.answer == truth else (RED, "X")
        )
        axes.plot((problem.started_s + problem.seconds) / unit_s, 0, marker, color=colour, markersize=5)
    for name, drawn in bars.items():
        if drawn:
            lane_of, widths, lefts = zip(*drawn, strict=True)
            axes.barh(lane_of, widths, 0.7, lefts, color=_COLOURS[name], edgecolor="white", linewidth=0.3)
    if limit_s < 3 * end_s:
        axes.axvline(limit_s / unit_s, color="black", linestyle="--", linewidth=1)
    ticks = range(1, lanes + 1, 1 + lanes // 12)
    axes.set_yticks([0, *ticks], ["answer", *map(str, ticks)])
    axes.set(xlabel=f"Contest time, {unit}", ylabel="Attempts running", xlim=(0, None))
    keys = [Line2D([], [], color=_COLOURS[name], linewidth=6, label=name) for name in bars if bars[name]]
    if keys:
        figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    return figure
