from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from olympace.cli import options
from olympace.cli.output import print_json, print_table, say, warn, working
from olympace.errors import located
from olympace.files import check_writable


def command(
    policies: Annotated[
        list[str] | None,
        Argument(
            metavar="[POLICY]...", help=f"{options.POLICY_HELP} POLICY@PROFILE has a profile of its own."
        ),
    ] = None,
    profile: options.ProfileFile = None,
    pool: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Resample these logged attempts in place of the fitted model."),
    ] = None,
    scenario: options.Scenario = None,
    assume: options.Assume = None,
    runs: Annotated[
        int | None,
        Option(help="Contests for each policy. Default: 2,000 shared out, from 100 to 1,000 each."),
    ] = None,
    stress_runs: Annotated[
        int | None,
        Option(help="Contests in each scenario; 0 skips scenarios and draws. Default: runs / 8, up to 125."),
    ] = None,
    seed: options.Seed = 0,
    problems: options.Problems = 50,
    limit: options.Limit = None,
    same_problems: Annotated[
        bool, Option("--same-problems", help="Rerun one problem set, as the leaderboard does.")
    ] = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    report: options.ReportFile = None,
    journal: Annotated[
        Path | None, Option(metavar="DIR", help="Write the best policy's first contest as a journal.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare policies in simulated contests. The first is the reference; with none, every preset runs."""
    from olympace.report import comparison_tables as tables
    from olympace.simulator import compare

    if report:
        check_writable(report, options.files_named([*(policies or ()), profile, pool]))
    table = None
    if pool:
        from olympace.logs import read_logs
        from olympace.simulator.model.logged_world import pool_of

        table = read_logs([pool]).table
        with located(pool):
            pool_of(table)
    with working("Simulating") as progress:
        comparison = compare(
            policies or (),
            pool=table,
            scenario=scenario,
            assume=options.pairs(assume, "--assume"),
            runs=runs,
            stress_runs=stress_runs,
            same_problems=same_problems,
            journal=journal,
            **options.simulation(profile, seed, problems, limit, workers, scheduler),
            progress=progress,
        )
    if as_json:
        print_json(comparison.to_dict())
    else:
        say(f"{comparison.conclusion}\n{comparison.method}")
        rivalry = (tables.differences_table, tables.verdicts_table) if len(comparison.policies) > 1 else ()
        for build in (tables.scores_table, *rivalry):
            headings, rows, left = build(comparison)
            print_table(headings, rows, left=left)
    warn(tables.all_warnings(comparison))
    if report:
        from olympace.report.comparison import comparison_report

        comparison_report(comparison, report)
        if not as_json:
            say(f"Wrote {report}")
