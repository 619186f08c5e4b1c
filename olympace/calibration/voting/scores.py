"""`score_votes`: how each vote would have done on the logged attempts, and how sure that is."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from olympace.calibration.calibrating import as_logs
from olympace.calibration.voting.curve import PASS_AT_K, by_attempts
from olympace.calibration.voting.intervals import mean_interval, share_interval
from olympace.calibration.voting.signals import signal_tables
from olympace.calibration.voting.sittings import Sitting, sittings, voting_rows
from olympace.errors import InputError
from olympace.files import PathLike
from olympace.logs import Logs
from olympace.logs.columns import SITTING
from olympace.logs.tables import counted
from olympace.policy.parts.votes import VOTES, tally
from olympace.simulator.montecarlo.regimes import REGIMES, regime

REFERENCE = "majority"
_FEW_FAMILIES = 20


@dataclass(frozen=True)
class VoteScores:
    """A problem counts once for each run of it. `low` and `high` bound a 95% interval."""

    conclusion: str
    problems: int
    families: int
    votes: pd.DataFrame  # name, right, accuracy, low, high; against majority: won, lost, delta and its bounds
    signals: pd.DataFrame  # signal, auc, low, high, problems, families
    by_attempts: pd.DataFrame  # attempts, vote, accuracy, low, high, problems
    regimes: pd.DataFrame  # regime, problems, and the number that each vote got right
    warnings: list[str]
    notes: list[str]  # on reading the logs
    offsets: pd.DataFrame = field(repr=False)  # signal, right, offset from its problem's mean, weight


def score_votes(
    files: Logs | PathLike | Iterable[PathLike],
    *,
    truth: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
) -> VoteScores:
    """Score every vote on the logged attempts whose true answer is known."""
    logs = as_logs(files, truth, columns)
    rows = voting_rows(logs.table)
    if rows.empty:
        raise InputError(
            f"{', '.join(logs.table['source'].unique()[:5])}: no solving attempt has a true answer, "
            "so no vote can be scored. Add a truth column, or give --truth CSV"
        )
    found = sittings(rows)
    right = pd.DataFrame({name: [vote(s.attempts) == s.truth for s in found] for name, vote in VOTES.items()})
    right[PASS_AT_K] = [sitting.truth in tally(sitting.attempts) for sitting in found]
    families = [sitting.family for sitting in found]
    votes = pd.DataFrame([_scored(name, right, families) for name in right.columns])
    signals, offsets = signal_tables(rows)
    return VoteScores(
        conclusion=_conclusion(votes, len(found)),
        problems=len(found),
        families=len(set(families)),
        votes=votes,
        signals=signals,
        by_attempts=by_attempts(found, seed),
        regimes=_regimes(found, right),
        warnings=list(_warnings(logs.table, rows, found)),
        notes=logs.notes,
        offsets=offsets,
    )


def _scored(name: str, right: pd.DataFrame, families: list[int]) -> dict[str, object]:
    gain = right[name].astype(int) - right[REFERENCE].astype(int)
    accuracy, low, high = share_interval(right[name], families)
    delta, delta_low, delta_high = (
        (0.0, 0.0, 0.0) if name == REFERENCE else mean_interval(gain, families, -1, 1)
    )
    return {
        "name": name,
        "right": int(right[name].sum()),
        "accuracy": accuracy,
        "low": low,
        "high": high,
        "won": int((gain > 0).sum()),
        "lost": int((gain < 0).sum()),
        "delta": delta,
        "delta_low": max(delta_low, 0.0) if name == PASS_AT_K else delta_low,
        "delta_high": delta_high,
    }


def _regimes(found: list[Sitting], right: pd.DataFrame) -> pd.DataFrame:
    answers = [[attempt.answer for attempt in sitting.solvers()] for sitting in found]
    names = pd.Series(list(map(regime, answers)), name="regime")
    counts = right.assign(problems=1).groupby(names).sum().reindex(list(REGIMES), fill_value=0)
    return counts[["problems", *right.columns]].reset_index()


def _conclusion(votes: pd.DataFrame, problems: int) -> str:
    right = votes.set_index("name")["right"]
    rivals = votes[votes["name"] != PASS_AT_K]
    sides = {"better": rivals["delta_low"] > 0, "worse": rivals["delta_high"] < 0}
    clear = [
        f"{side}: {', '.join(rivals.loc[which, 'name'])}" for side, which in sides.items() if which.any()
    ]
    verdict = (
        f"Clearly {'; '.join(clear)}." if clear else "No other vote differs from it by more than chance."
    )
    return (
        f"The {REFERENCE} vote is right on {right[REFERENCE]:,} of {counted(problems, 'problem')}, and some "
        f"attempt is right on {right[PASS_AT_K]:,}. {verdict}"
    )


def _warnings(table: pd.DataFrame, rows: pd.DataFrame, found: list[Sitting]) -> Iterator[str]:
    if rows["simulated"].any():
        yield f"{rows['simulated'].sum():,} of {len(rows):,} attempts are simulated: no model made them"
    if censored := sum(sitting.censored for sitting in found):
        yield (
            f"an early stop or a deadline cut off attempts at {censored:,} of {len(found):,} problems. What "
            "is left is shorter and agrees more than the whole would, so the votes look alike, and the AUCs "
            "and the accuracy by number of attempts are biased. For a fair test, log a run with no early stop"
        )
    if unscored := len(table[table["truth"].isna()].drop_duplicates(SITTING)):
        yield f"left out {counted(unscored, 'problem')} with no true answer"
    for column, vote in (("entropy", "entropy"), ("python_calls", "verified")):
        if missing := int((rows.groupby("sitting")[column].count() == 0).sum()):
            yield f"{column} is missing at {counted(missing, 'problem')}, where the {vote} vote only counts"
    if (families := rows["family"].nunique()) < _FEW_FAMILIES:
        yield f"distinct problems or families: only {families}, so only a large difference could show"
