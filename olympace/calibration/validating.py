"""`validate`: what a profile predicts, beside what the logs show."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from olympace.calibration.calibrating import CONTEXT, FROM_SHIPPED, LogSource, as_logs, checked_context
from olympace.calibration.censoring import prepare
from olympace.calibration.checks import FITS, MAX_PROBLEM_RUNS, run_checks
from olympace.calibration.models.speed import workloads
from olympace.calibration.notes import listed
from olympace.files import PathLike
from olympace.simulator.model.profile import Profile, load_profile

GOOD_ERROR = 0.08  # the median error of elapsed times, past which the speed is called wrong


@dataclass(frozen=True)
class Validation:
    problems: int  # in all runs together
    elapsed_median_error: float | None  # a fraction; None if no elapsed time could be predicted
    elapsed: pd.DataFrame  # run, problem, elapsed, predicted, error
    runs: pd.DataFrame  # run, problems, timed, median_error, bias, fitted_to
    checks: pd.DataFrame  # name, figure, logs, profile, low, high, verdict
    sittings: pd.DataFrame  # the same figures for each problem of each run; `replica` 0 is the logs
    findings: list[str]  # where the profile is wrong, and whether these logs are a fair test
    notes: list[str]  # what was read


def validate(
    logs: LogSource,
    *,
    profile: Profile | PathLike | None = None,
    truth: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    context: int = CONTEXT,
    seed: int = 0,
) -> Validation:
    """Check a profile (default: the shipped one) against logs."""
    loaded, read = load_profile(profile), as_logs(logs, truth, columns)
    prepared = prepare(read.table, checked_context(context))
    parameters = loaded.values()
    timed = workloads(prepared, parameters)
    elapsed = timed[["run_name", "id", "elapsed", "predicted"]].set_axis(
        ["run", "problem", "elapsed", "predicted"], axis=1
    )
    elapsed = elapsed.assign(error=elapsed["predicted"] / elapsed["elapsed"] - 1)
    elapsed = elapsed.sort_values(["run", "problem"], ignore_index=True)
    runs = _by_run(prepared.problem_runs["run_name"], elapsed)
    seen = set(loaded.logs)
    runs["fitted_to"] = [read.fingerprints[run] in seen for run in runs["run"]]

    leans = any(note.startswith(FROM_SHIPPED) for note in loaded.notes)
    through_prior = leans and not set(load_profile().logs).isdisjoint(read.fingerprints.values())
    findings = [_independence(runs["fitted_to"], through_prior), _speed(elapsed["error"])]
    missed = runs.loc[(runs["timed"] >= 3) & (runs["median_error"] > GOOD_ERROR), "run"]
    if len(missed) and len(runs) > 1:
        findings.append(f"The speed is wrong by more than {GOOD_ERROR:.0%} for {listed(missed)}.")
    if parameters.difficulty and runs["fitted_to"].all():
        parameters = replace(parameters, difficulty=0.0)
        findings.append("The anchor is set aside here: it describes the contest's problems, not these.")
    checks = run_checks(prepared, parameters, context, seed)
    wrong = checks.table[checks.table["verdict"] != FITS]
    findings += [
        f"{row['figure']}: the profile is {row['verdict']}, with {shown(row['profile'])} against the logs' "
        f"{shown(row['logs'])}."
        for row in wrong.to_dict("records")
    ] or ["Every other figure lies within the range that the profile gives logs of this size."]
    if len(wrong) and not runs["fitted_to"].all():
        findings.append("Length, agreement and accuracy also depend on which problems a log holds.")

    notes = list(read.notes)
    if untimed := len(prepared.problem_runs) - len(elapsed):
        notes.append(
            f"No time is predicted for {untimed:,} of {len(prepared.problem_runs):,} problems: their elapsed "
            "time is not logged, they ran to their deadline, or their attempts started in waves."
        )
    if len(prepared.problem_runs) > MAX_PROBLEM_RUNS:
        notes.append(f"The figures other than time come from a sample of {MAX_PROBLEM_RUNS} problems.")
    if not prepared.problem_runs["labelled"].any():
        notes.append("The logs have no true answers, so accuracy is not checked.")
    error = float(elapsed["error"].abs().median()) if len(elapsed) else None
    return Validation(
        len(prepared.problem_runs), error, elapsed, runs, checks.table, checks.problem_runs, findings, notes
    )


def shown(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3f}"


def _by_run(runs: pd.Series, elapsed: pd.DataFrame) -> pd.DataFrame:
    errors = elapsed.assign(size=elapsed["error"].abs()).groupby("run")
    table = pd.DataFrame({"problems": runs.value_counts().sort_index()})
    table["timed"] = errors.size().reindex(table.index, fill_value=0)
    table["median_error"], table["bias"] = errors["size"].median(), errors["error"].median()
    return table.rename_axis("run").reset_index()


def _independence(fitted_to: pd.Series, through_prior: bool) -> str:
    if through_prior and not fitted_to.any():
        return "The profile was not fitted to these logs, but it leans on the shipped one, which was."
    if not fitted_to.any():
        return "The profile was not fitted to these logs, so this is a held-out test."
    which = "these logs" if fitted_to.all() else f"{fitted_to.sum():,} of these {len(fitted_to):,} runs"
    return f"The profile was fitted to {which}, so agreement with them is not an independent test."


def _speed(errors: pd.Series) -> str:
    if errors.empty:
        return "Speed is not checked: no problem has an elapsed time that its attempts explain."
    size, bias = errors.abs().median(), errors.median()
    sentence = f"Elapsed times are predicted with a median error of {size:.1%}"
    if size <= GOOD_ERROR:
        return f"{sentence}."
    if abs(bias) < size / 2:
        return f"{sentence}: they vary in a way that the speed law does not explain."
    return f"{sentence}: the profile is too {'slow' if bias > 0 else 'fast'} for this set-up."
