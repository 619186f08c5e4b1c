"""A run's timeline as a figure, for a notebook."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from olympace.journal import Journal
from olympace.report.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, label, new_figure
from olympace.report.run import timed_problems
from olympace.report.timeline import OUTCOMES, outcome

_COLOURS = dict(zip(OUTCOMES, (GREEN, RED, BLUE, ORANGE, PURPLE, GREY, "black"), strict=True))
_MAX_PROBLEMS = 100


def run_figure(journal: Journal) -> Figure:
    """A row for each problem, with a thin bar for each of its attempts."""
    problems = timed_problems(journal)[:_MAX_PROBLEMS]
    figure, (axes,) = new_figure(1.2 + 0.25 * len(problems))
    seen = set()
    for row, problem in enumerate(problems):
        attempts = sorted(problem.attempts, key=lambda each: each.started_s)
        outcomes = [outcome(attempt, problem.truth) for attempt in attempts]
        axes.hlines(
            [row - 0.4 + 0.8 * (place + 0.5) / len(attempts) for place in range(len(attempts))],
            [attempt.started_s for attempt in attempts],
            [attempt.started_s + attempt.seconds for attempt in attempts],
            colors=[_COLOURS[name] for name in outcomes],
        )
        seen |= set(outcomes)
    axes.set_yticks(range(len(problems)), [label(problem.name, 18) for problem in problems])
    axes.set(xlabel="Seconds", ylim=(max(1, len(problems)) - 0.5, -0.5))
    keys = [Patch(color=colour, label=name) for name, colour in _COLOURS.items() if name in seen]
    figure.legend(handles=keys, loc="outside upper center", ncols=4, frameon=False)
    return figure
