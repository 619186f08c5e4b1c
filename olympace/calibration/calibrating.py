"""`calibrate`: from logs to a profile."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Literal

import pandas as pd
from pydantic import ValidationError

from olympace.calibration import two_setups
from olympace.calibration.anchor import anchored, parse_anchor
from olympace.calibration.assemble import MOVED, assemble
from olympace.calibration.censoring import Prepared, prepare
from olympace.calibration.estimate import Resampling
from olympace.calibration.fit import Estimates, fit_apart_from_length, fit_length, values_of, without_notes
from olympace.calibration.inheriting import prior_for
from olympace.calibration.models.length import SHIFTS
from olympace.calibration.models.roles import fit_roles
from olympace.calibration.notes import fit_notes, listed
from olympace.calibration.prior import CREDIT, credit_for, starting_profile
from olympace.calibration.screening import screened
from olympace.errors import InputError, unknown_name
from olympace.files import PathLike
from olympace.logs import Logs, read_logs
from olympace.policy.parameters import Declared, checked_value
from olympace.simulator.model.problem_set import ProblemSet
from olympace.simulator.model.profile import Profile, Setup, load_profile

LogSource = Logs | PathLike | Iterable[PathLike]
CONTEXT = 65_536
DRAWS = 100
MAX_DRAWS = 2000
FROM_SHIPPED = "Shrunk toward the shipped profile"


@dataclass(frozen=True)
class Calibration:
    profile: Profile
    parameters: pd.DataFrame  # each one's prior, value, 90% interval, and whether the data moved it
    notes: list[str]  # what was read, and what the fit did with it
    versus: "Calibration | None" = None  # the second set-up's
    differences: pd.DataFrame | None = None  # the second set-up against this one


def calibrate(
    logs: LogSource,
    *,
    anchor: float | str | None = None,
    prior: Profile | PathLike | Literal["none"] | None = None,
    truth: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    leave_out: Iterable[str] = (),
    context: int = CONTEXT,
    setup: Mapping[str, object] | None = None,
    versus: LogSource | None = None,
    versus_setup: Mapping[str, object] | None = None,
    problems: int = 50,
    limit_s: float | None = None,
    draws: int = DRAWS,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Calibration:
    """Fit a profile to logs, shrunk toward `prior` (default: the shipped profile).

    `anchor` is a score of `baseline`, or `POLICY=SCORE,SCORE…`, in a contest of `problems` and `limit_s`.
    `versus` is the logs of a second set-up on shared problems, which gets a profile of its own.
    """
    checked_value("draws", draws, Declared(DRAWS, low=0, high=MAX_DRAWS))
    checked_value("seed", seed, Declared(0, low=0))
    target = None if anchor is None else parse_anchor(anchor, problems, limit_s)
    both = [as_logs(source, truth, columns) for source in (logs, versus) if source is not None]
    base, lineage = _prior(prior, both[0])
    setups = [_setup(base.setup, setup, "--setup")]
    setups.append(_setup(setups[0], versus_setup, "--versus-setup"))
    table, remarks = (
        (both[0].table, []) if versus is None else two_setups.paired_table(both[0].table, both[1].table)
    )
    table, skipped = screened(table, [leave_out] if isinstance(leave_out, str) else list(leave_out))
    prepared = prepare(table, checked_context(context))
    resampling = Resampling(prepared.families, draws, seed)
    arms = [two_setups.one_arm(prepared, arm) for arm in range(len(both))]
    base = prior_for(base, prepared, same_model=setups[0].model == base.setup.model)
    estimates, lengths = _fit(arms, asdict(base.values()), resampling, context)

    def finish(arm: int, found: Estimates, start: Profile, always: Iterable[str] = ()) -> Calibration:
        sources = listed(both[arm].table["source"].unique())
        start = prior_for(start, arms[arm], same_model=True)
        profile, moved = assemble(found, start, logs=sources, draws=draws, always=tuple(always))
        if arms[arm].rows["calls"].max() == 0:
            profile = profile.updated({"calls_per_1k": 0}, "fitted", f"no attempt in {sources} made a call")
            row = moved["parameter"] == "calls_per_1k"
            moved.loc[row, ["value", "low", "high"]], moved.loc[row, "verdict"] = 0.0, MOVED
            moved.loc[row, "from_data"], moved.loc[row, "families"] = 1.0, arms[arm].rows["family"].nunique()
        notes = [*fit_notes(arms[arm]), *remarks, *skipped, lineage]
        if both[arm].table["simulated"].any():
            notes.append("Some of these logs are simulated: they show the simulator, and no model.")
        credits = [note for note in base.notes if note.startswith(CREDIT)] + credit_for(
            both[arm].fingerprints
        )
        fingerprints = tuple(sorted({mark for each in both for mark in each.fingerprints.values()}))
        stored = {"setup": setups[arm], "logs": fingerprints, "notes": (*notes, *dict.fromkeys(credits))}
        profile = profile.model_copy(update=stored | {"problems": ProblemSet.of(table)})
        if target is not None and arm == 0:
            profile = anchored(profile, target, resampling, workers, progress)
        return Calibration(profile, moved, [*both[arm].notes, *notes])

    first = finish(0, estimates[0], base)
    if versus is None:
        return first
    second = finish(1, estimates[1], two_setups.as_prior(first.profile), two_setups.SHIFTED)
    return Calibration(first.profile, first.parameters, first.notes, second, two_setups.differences(lengths))


def as_logs(source: LogSource, truth: PathLike | None, columns: Mapping[str, str] | None) -> Logs:
    if not isinstance(source, Logs):
        return read_logs(source, truth=truth, columns=columns)
    if truth or columns:
        raise InputError("these logs are already read; give `truth` and `columns` to read_logs")
    return source


def checked_context(context: int) -> int:
    return int(str(checked_value("context", context, Declared(CONTEXT, low=256, high=2**21))))


def _fit(
    arms: list[Prepared], prior: dict[str, float], resampling: Resampling, context: int
) -> tuple[list[Estimates], Estimates]:
    """Each set-up's estimates, the second shrunk toward the first, and their joint fit of length."""
    if any(arm.attempts.empty for arm in arms):
        raise InputError("--versus: one set-up has no solving attempt left to fit")
    estimates, attempts, known = [], [], prior
    for arm in arms:
        found, cut = fit_apart_from_length(arm, known, resampling, context)
        known = values_of(found, known)
        estimates.append(found)
        attempts.append(cut)
    plain = pd.concat([without_notes(each) for each in attempts])
    lengths = fit_length(
        plain, prior, resampling, values_of(estimates[0], prior), SHIFTS if len(arms) > 1 else ()
    )
    estimates[0] |= lengths
    if len(arms) > 1:
        estimates[1] |= lengths | two_setups.shifted(lengths)
    known = prior
    for arm, found, cut in zip(arms, estimates, attempts, strict=True):
        found |= fit_roles(arm.rows, cut, values_of(found, known), resampling)
        known = values_of(found, known)
    return estimates, lengths


def _prior(source: Profile | PathLike | None, logs: Logs) -> tuple[Profile, str]:
    """The profile to shrink toward, with no anchor of its own, and a sentence that names it."""
    starting = starting_profile()
    profile = starting if source == "none" else load_profile(source)
    seen = len(set(profile.logs) & set(logs.fingerprints.values()))
    # Shrinking toward a fit of these very logs would count them twice.
    if source == "none" or (source is None and 2 * seen > len(profile.logs)):
        return starting, "Shrunk toward starting values that come from no attempt table."
    lineage = FROM_SHIPPED if source is None else "Shrunk toward the given profile"
    overlap = f", which was itself fitted to {seen:,} of these runs" if seen else ""
    unanchored = starting.parameters["difficulty"]
    profile = profile.updated({"difficulty": unanchored.value}, unanchored.origin, unanchored.source)
    return profile, f"{lineage}{overlap}."


def _setup(base: Setup, changes: Mapping[str, object] | None, option: str) -> Setup:
    for name in changes or {}:
        if name not in Setup.model_fields:
            raise InputError(f"{option}: {unknown_name('part of a set-up', name, Setup.model_fields)}")
    try:
        return Setup.model_validate(base.model_dump() | dict(changes or {}))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{option}: {first['loc'][0]}: {first['msg']}") from error
