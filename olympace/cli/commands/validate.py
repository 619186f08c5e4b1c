from typing import Annotated

from typer import Option

from olympace.cli.log_options import ColumnNames, LogFiles, TruthFile, column_names, input_files
from olympace.cli.options import AsJson, ProfileFile, ReportFile, Seed
from olympace.cli.output import print_json, print_table, say
from olympace.files import check_writable


def command(
    files: LogFiles,
    profile: ProfileFile = None,
    truth: TruthFile = None,
    column: ColumnNames = None,
    context: Annotated[int, Option("--context", help="The context limit of the logged runs.")] = 65_536,
    seed: Seed = 0,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Set what a profile predicts beside what logs show, and say where it is wrong."""
    from olympace.calibration import validate
    from olympace.report.validation import checks_table, runs_table, validation_report

    if report:
        check_writable(report, [*input_files(files, truth), *filter(None, [profile])])
    result = validate(
        files, profile=profile, truth=truth, columns=column_names(column), context=context, seed=seed
    )
    if report:
        validation_report(result, report)
    if as_json:
        print_json(
            {
                "problems": result.problems,
                "timed_problems": len(result.elapsed),
                "elapsed_median_error": result.elapsed_median_error,
                "fitted_to": bool(result.runs["fitted_to"].any()),
                "findings": result.findings,
                "checks": result.checks.to_dict("records"),
                "runs": result.runs.to_dict("records"),
                "notes": result.notes,
            }
        )
        return
    for note in result.notes:
        say(note)
    if len(result.elapsed):
        print_table(*runs_table(result), left=2)
    print_table(*checks_table(result), left=2)
    for finding in result.findings:
        say(finding)
    say(f"Wrote {report}." if report else "For the plots, add --report FILE.html.")
