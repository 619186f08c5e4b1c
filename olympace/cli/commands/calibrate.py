from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from olympace.cli.log_options import ColumnNames, LogFiles, TruthFile, column_names
from olympace.cli.options import AsJson, Limit, Problems, Seed, Workers
from olympace.cli.output import print_json, print_table, say, working
from olympace.errors import InputError
from olympace.files import check_writable

if TYPE_CHECKING:
    from olympace.calibration import Calibration

_ANCHOR = "Set the problems' difficulty so that baseline averages SCORE. Or POLICY=SCORE,SCORE…"
_PRIOR = "The profile to shrink toward, or `none` for bare starting values. Default: the shipped one."
_SETUP = "Record the set-up's model, gpu, effort, temperature or prompt. Repeatable."


def command(
    files: LogFiles,
    output: Annotated[Path, Option("--output", "-o", metavar="PROFILE", help="The profile to write.")],
    anchor: Annotated[str | None, Option("--anchor", metavar="SCORE", help=_ANCHOR)] = None,
    problems: Problems = 50,
    limit: Limit = None,
    prior: Annotated[str | None, Option("--prior", metavar="PROFILE", help=_PRIOR)] = None,
    truth: TruthFile = None,
    column: ColumnNames = None,
    leave_out: Annotated[
        list[str] | None, Option("--leave-out", metavar="ID", help="A problem or a run to skip. Repeatable.")
    ] = None,
    context: Annotated[int, Option("--context", help="The context limit of the logged runs.")] = 65_536,
    setup: Annotated[list[str] | None, Option("--setup", metavar="NAME=VALUE", help=_SETUP)] = None,
    versus: Annotated[
        list[Path] | None,
        Option("--versus", metavar="FILE", help="A log of a second set-up, on shared problems. Repeatable."),
    ] = None,
    versus_output: Annotated[
        Path | None, Option("--versus-output", metavar="PROFILE", help="The second set-up's profile.")
    ] = None,
    versus_setup: Annotated[
        list[str] | None, Option("--versus-setup", metavar="NAME=VALUE", help="--setup for the second one.")
    ] = None,
    draws: Annotated[int, Option("--draws", help="Bootstrap draws to store.")] = 100,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Fit a profile to logs, and say which parameters they moved."""
    from olympace.calibration import calibrate

    if bool(versus) != bool(versus_output) or (versus_setup and not versus):
        raise InputError("a second set-up needs both --versus FILE and --versus-output PROFILE")
    logs = [*files, *(versus or [])]
    inputs = [*logs, *(folder / "journal.jsonl" for folder in logs), *([truth] if truth else [])]
    check_writable(output, inputs)
    if versus_output:
        check_writable(versus_output, inputs)
        if versus_output.resolve() == output.resolve():
            raise InputError(f"{output}: is named for both set-ups; give each a file of its own")
    with working("Calibrating") as progress:
        result = calibrate(
            files,
            anchor=anchor,
            prior=prior,
            truth=truth,
            columns=column_names(column),
            leave_out=leave_out or (),
            context=context,
            setup=_named(setup, "--setup"),
            versus=versus or None,
            versus_setup=_named(versus_setup, "--versus-setup"),
            problems=problems,
            limit_s=limit,
            draws=draws,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    result.profile.save(output)
    summary = _summary(result, output)
    if result.versus and versus_output and result.differences is not None:
        result.versus.profile.save(versus_output)
        summary["versus"] = _summary(result.versus, versus_output)
        summary["differences"] = result.differences.to_dict("records")
    if as_json:
        print_json(summary)
        return
    _show(result, output)
    if result.versus and versus_output and result.differences is not None:
        say("\nThe second set-up, with the first as its prior:")
        _show(result.versus, versus_output)
        print_table(
            ["Second against first", "Value", "90% interval", "Different?"],
            [
                (name, f"{value:.2f}", f"{low:.2f} to {high:.2f}", "yes" if clear else "can't tell")
                for name, value, low, high, clear in result.differences.itertuples(index=False)
            ],
        )
        say(f"In contest points: olympace compare baseline@{output} baseline@{versus_output}")


def _named(pairs: list[str] | None, option: str) -> dict[str, str]:
    if bad := [pair for pair in pairs or [] if "=" not in pair]:
        raise InputError(f"{option}: {bad[0][:100]!r} is not NAME=VALUE")
    return {name.strip().lower(): value for name, value in (pair.split("=", 1) for pair in pairs or [])}


def _summary(result: "Calibration", output: Path) -> dict[str, object]:
    table = result.parameters
    return {
        "output": str(output),
        "parameters": table.astype(object).where(table.notna(), None).to_dict("records"),
        "difficulty": result.profile.parameters["difficulty"].model_dump(),
        "draws": len(result.profile.draws),
        "notes": result.notes,
    }


def _show(result: "Calibration", output: Path) -> None:
    for note in result.notes:
        say(note)
    table = result.parameters
    kept = table["verdict"] == "not fitted"
    print_table(
        ["Parameter", "Verdict", "Prior", "Fitted", "90% interval", "From the data", "Families"],
        [
            (name, verdict, f"{prior:g}", f"{value:g}", f"{low:g} to {high:g}", f"{share:.0%}", families)
            for name, prior, value, low, high, share, families, verdict in table[~kept].itertuples(
                index=False
            )
        ],
        left=2,
    )
    say(f"Not fitted, so kept from the prior: {', '.join(table.loc[kept, 'parameter']) or 'none'}.")
    difficulty = result.profile.parameters["difficulty"]
    say(f"Difficulty {difficulty.value:g}, {difficulty.origin}: {difficulty.source}.")
    say(f"Wrote {output}, with {len(result.profile.draws)} bootstrap draws.")
