"""A comparison as one HTML page, with the conclusion first."""

from olympace.files import PathLike
from olympace.report import comparison_plots as plots
from olympace.report import comparison_tables as tables
from olympace.report.page import Page
from olympace.report.timeline import timeline
from olympace.simulator.model.profile import DECLARED, Profile
from olympace.simulator.model.scenarios import SCENARIOS
from olympace.simulator.montecarlo.results import Comparison
from olympace.simulator.montecarlo.wording import all_warnings


def comparison_report(comparison: Comparison, path: PathLike) -> None:
    """Write the page for what `compare` returned."""
    page = Page("Olympace: policies compared").conclusion(comparison.conclusion)
    page.paragraph(comparison.method).warnings(all_warnings(comparison))

    page.heading("Scores")
    page.figure(
        plots.distributions(comparison), "Boxes hold half the contests, whiskers 90%; dots are the extremes."
    )
    _table(page, tables.scores_table(comparison))
    page.paragraph("Out of time counts the problems in a contest that ended because their time was up.")
    if tables.ranked_rivals(comparison):
        _differences(page, comparison)

    page.heading("Score against time used")
    page.figure(plots.score_against_time(comparison), "Time that is left over earns nothing.")

    name, contest = comparison._example
    page.heading("One contest")
    page.figure(
        timeline(contest.problems[:200], contest.truths[:200], comparison.rules.limit_s),
        f"The first simulated contest of {name}, which scored {contest.score}. Each bar is an attempt.",
    )

    page.heading("Where points are lost")
    page.figure(
        plots.losses(comparison),
        "Outvoted: a right answer was there and another was chosen. Out of time: none was there when time "
        "ran out. A problem's regime comes from its first 8 attempts: consensus if 4 agree, weak consensus "
        "with 3, else chaos.",
    )
    page.heading("What is left to win", 3)
    page.paragraph(
        "No policy can count on either ceiling. The perfect chooser picks a right attempt whenever the "
        "policy made one, so its lead is the most that a better vote could add. Endless voting finds each "
        "problem's likeliest answer, so it is the most that a plain count could reach with any time. A "
        "policy can pass it only with evidence other than the count, such as signals or judges."
    )
    _table(page, tables.ceilings_table(comparison))

    page.heading("What the profile assumes")
    if comparison.pooled:
        page.paragraph("Answers, lengths, tool use and entropy came from the log; the rest is the profile's.")
    profiles = comparison._profiles
    for index, profile in enumerate(profiles):
        if profiles.index(profile) == index:
            users = [
                each.name for each, own in zip(comparison.policies, profiles, strict=True) if own == profile
            ]
            if len(users) < len(profiles):
                page.heading(f"For {', '.join(users)}", 3)
            _profile(page, profile)
    page.save(path)


def _table(page: Page, table: tables.Table) -> None:
    page.table(table.headings, table.rows, left=table.left)


def _differences(page: Page, comparison: Comparison) -> None:
    page.heading("Paired differences")
    page.figure(plots.differences(comparison), "Every policy met the same problems and the same attempts.")
    _table(page, tables.differences_table(comparison))
    page.paragraph(
        "Real runs share their problems but not their attempts, and the last three columns allow for that. "
        "A tie is no win. Real runs to see: the runs of each rival for a test at 5% to find the difference "
        "4 times in 5."
    )
    page.heading("How far to trust them", 3)
    _table(page, tables.verdicts_table(comparison))
    if scenarios := tables.ranked_rivals(comparison)[0].scenarios:
        _table(page, tables.scenarios_table(comparison))
        page.paragraph("; ".join(f"{name}: {SCENARIOS[name].about}" for name in scenarios) + ".")


def _profile(page: Page, profile: Profile) -> None:
    setup = profile.setup
    page.paragraph(
        f"{setup.model} on {setup.gpu}; effort {setup.effort}; temperature {setup.temperature:g}; "
        f"prompt: {setup.prompt}."
    )
    for note in profile.notes:
        page.paragraph(note)
    order = ("anchored", "assumed", "fitted")
    entries = sorted(profile.parameters.items(), key=lambda item: order.index(item[1].origin))
    page.table(
        ["Parameter", "Meaning", "Origin", "Source", "Value"],
        [
            (name, DECLARED[name].about, e.origin, e.source, f"{float(f'{e.value:.3g}'):,g}")
            for name, e in entries
        ],
        left=4,
    )
