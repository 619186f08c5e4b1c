from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from olympace.cli.options import POLICY_HELP, AsJson, Limit, ProfileFile, Runs
from olympace.cli.output import print_json, say, warn, working
from olympace.text import clock


def command(
    policy: Annotated[str, Argument(help=POLICY_HELP)],
    folder: Annotated[Path, Option("-o", "--output", help="The folder to write, ready to push.")],
    user: Annotated[
        str | None, Option("--user", help="Your Kaggle name. Default: the one that `kaggle` uses.")
    ] = None,
    name: Annotated[str | None, Option("--name", help="The notebook's name on Kaggle.")] = None,
    competition: Annotated[str | None, Option("--competition", help="Default: AIMO3.")] = None,
    model: Annotated[
        str | None, Option("--model", help="owner/model/framework/variation/version. Default: gpt-oss-120b.")
    ] = None,
    draft_model: Annotated[
        str | None, Option("--draft-model", help="EAGLE-3's, as named on Hugging Face or on Kaggle.")
    ] = None,
    wheels: Annotated[
        list[str] | None, Option("--wheels", help="A notebook with the wheels, in place of the companion.")
    ] = None,
    datasets: Annotated[list[str] | None, Option("--dataset", help="Also attach this dataset.")] = None,
    pins: Annotated[
        Path | None, Option("--pins", help="A file of name==version lines for the companion to download.")
    ] = None,
    problems: Annotated[
        Path | None, Option("--problems", metavar="CSV", help="Practise on these instead of submitting.")
    ] = None,
    repeat: Annotated[int, Option("--repeat", help="With --problems: run the set this many times.")] = 1,
    count: Annotated[int | None, Option("--count", help="Problems in the contest. Default: 50.")] = None,
    limit: Limit = None,
    min_answer: Annotated[int, Option("--min-answer", help="The lowest valid answer.")] = 0,
    max_answer: Annotated[int, Option("--max-answer", help="The highest valid answer.")] = 99_999,
    profile: ProfileFile = None,
    runs: Runs = 200,
    as_json: AsJson = False,
) -> None:
    """Write a Kaggle submission that runs a policy, or a notebook that practises with it."""
    from olympace.submission import metadata, write_submission

    with working("Simulating"):
        written = write_submission(
            policy,
            folder=folder,
            user=user,
            name=name,
            competition=competition or metadata.COMPETITION,
            model=model or metadata.MODEL,
            draft_model=draft_model,
            wheels=wheels or (),
            datasets=datasets or (),
            pins=pins,
            problems=problems,
            repeat=repeat,
            count=count,
            limit_s=limit,
            min_answer=min_answer,
            max_answer=max_answer,
            profile=profile,
            runs=runs,
        )
    expected, rules = written.expected.policies[0], written.expected.rules
    if as_json:
        figures = {
            key: getattr(expected, key) for key in ("name", "mean", "sd", "mean_seconds", "max_seconds")
        }
        print_json(vars(written) | {"expected": figures | {"simulated": True}})
        return
    say(
        f"Simulated: {expected.name} scores {expected.mean:.1f} ± {expected.sd:.1f} of {rules.problems}, in "
        f"{clock(expected.mean_seconds)} on average and {clock(expected.max_seconds)} at most."
    )
    say(written.expected.method)
    warn(written.warnings)
    say(f"\nWrote {written.folder}. Run these in order, each once the last one's notebook has finished:\n")
    for line in written.commands:
        say(f"  {line}")
    if problems is None:
        say("\nAfter -v goes the version that the push printed: 1 the first time.")
