from typing import Annotated

from typer import Argument, Option

from olympace.cli import options
from olympace.cli.output import print_json, print_table, say, warn, working
from olympace.files import check_writable


def command(
    ideas: Annotated[
        list[str] | None,
        Argument(
            metavar="[IDEA]...", help="judge, continuation, retrieval, speed or accuracy. Default: all."
        ),
    ] = None,
    policy: Annotated[
        str | None, Option(help="The policy that tries the ideas, in place of each one's own.")
    ] = None,
    profile: options.ProfileFile = None,
    scenario: options.Scenario = None,
    runs: options.Runs = 300,
    seed: options.Seed = 0,
    problems: options.Problems = 50,
    limit: options.Limit = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    report: options.ReportFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Say how good a judge, a continuation, retrieval or a model must be to overtake baseline and pace."""
    from olympace.report import sweeps
    from olympace.simulator import break_even

    if report:
        check_writable(report, options.files_named([policy, profile]))
    with working("Simulating") as progress:
        table = break_even(
            ideas or (),
            policy=policy,
            **options.simulation(profile, seed, problems, limit, workers, scheduler),
            scenario=scenario,
            runs=runs,
            progress=progress,
        )
    if as_json:
        print_json({"simulated": True, **table.attrs, "points": table.to_dict("records")})  # type: ignore[dict-item]
    else:
        say(f"Simulated, with {runs:,} contests a point. Brackets hold 95% intervals of Monte Carlo error.")
        headings, rows, left = sweeps.break_even_table(table)
        print_table(headings, rows, left=left)
    warn(table.attrs["warnings"])
    if report:
        sweeps.break_even_report(table, report)
