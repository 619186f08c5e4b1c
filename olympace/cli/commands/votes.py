from olympace.cli.log_options import ColumnNames, LogFiles, TruthFile, column_names, input_files
from olympace.cli.options import AsJson, ReportFile, Seed
from olympace.cli.output import print_json, print_table, say, warn
from olympace.files import check_writable


def command(
    files: LogFiles,
    truth: TruthFile = None,
    column: ColumnNames = None,
    seed: Seed = 0,
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Score every vote on logged attempts, and show what tells right attempts from wrong ones."""
    from olympace.calibration.voting import score_votes
    from olympace.report.votes import NO_SIGNALS, tables, votes_report

    if report:
        check_writable(report, input_files(files, truth))
    scores = score_votes(files, truth=truth, columns=column_names(column), seed=seed)
    if report:
        votes_report(scores, report)
    warn(scores.warnings)
    if as_json:
        facts = ("conclusion", "problems", "families", "warnings", "notes")
        frames = ("votes", "signals", "by_attempts", "regimes")
        print_json(
            {name: getattr(scores, name) for name in facts}
            | {name: getattr(scores, name).to_dict("records") for name in frames}
        )
        return
    for note in scores.notes:
        say(note)
    say(f"\n{scores.conclusion}\n")
    for title, headings, rows in tables(scores):
        if rows:
            say(title)
            print_table(headings, rows)
    if scores.signals.empty:
        say(NO_SIGNALS)
    say(f"Wrote {report}." if report else "For the plots, add --report FILE.html.")
