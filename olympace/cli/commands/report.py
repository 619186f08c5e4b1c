from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from olympace.cli.options import AsJson
from olympace.cli.output import print_json, say


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder, finished or not.")],
    output: Annotated[Path, Option("--output", "-o", help="The HTML page to write.")],
    as_json: AsJson = False,
) -> None:
    """Write a run's timeline, votes and transcripts as one HTML page."""
    from olympace.report.run import run_report

    answers = run_report(folder, output)
    if as_json:
        print_json({"answers": answers.to_dict("records"), "output": str(output)})
    else:
        say(f"Wrote {output}. Problems answered: {len(answers)}.")
