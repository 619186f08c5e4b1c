"""From the attempt table to what the likelihoods read: who ended, who was cut off, and who is missing.

A sitting is one problem in one run. An attempt that was launched but is not in the rows is put back as
`hidden`: all attempts of a sitting decode in step, so it had run at least as long as the longest one shown.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from olympace.calibration.families import codes, find_families
from olympace.errors import InputError
from olympace.policy.records import Ending, Role
from olympace.policy.settings import Sampling

UNIT_ATTEMPTS = 32  # a problem with more is dealt into parts, which share its weight
NEAR_CONTEXT = 0.8  # logs leave out the prompt and the tool output, which fill the rest
MAX_HIDDEN = 1024  # for one sitting
_AT_DEADLINE = 0.98
_TURNS = Sampling().turns

TOGETHER, IN_TURN, STAGGERED = "together", "one at a time", "staggered"
_NUMBERS = ["truth", "answer", "tokens", "seconds", "entropy", "launched", "early_stop", "budget", "elapsed"]
BY_ITSELF = [Ending.ANSWERED.value, Ending.NO_ANSWER.value, ""]
_BROKEN = [Ending.FAILED.value, Ending.LOST.value]


class Prepared(NamedTuple):
    attempts: pd.DataFrame  # solving attempts, hidden ones included
    sittings: pd.DataFrame  # indexed by the attempts' `sitting`
    rows: pd.DataFrame  # every logged attempt, of any role
    families: int
    recognised: int  # problems found again under another id


def prepare(table: pd.DataFrame, context: int) -> Prepared:
    """`table` may have an `arm` column, 0 or 1, that tells two set-ups apart."""
    if not _is_solving(table).any():
        raise InputError("the logs hold no solving attempt with a token count above 0")
    rows = _numbered(table)
    rows["family"], recognised = find_families(rows, rows["problem"].to_numpy())
    solving = rows[_is_solving(rows)]
    sittings = _sittings(solving, rows)
    solving = solving.assign(ended=_ended(solving, sittings, context), hidden=False)
    kept = ["sitting", "problem", "family", "arm", "labelled", "retrieval", "tokens", "ended", "hidden"]
    longest = solving.drop_duplicates("sitting", keep="last")[kept]
    hidden = longest.iloc[np.repeat(np.arange(len(longest)), sittings["hidden"])]
    outcome = ["answer", "right", "calls", "errors", "entropy", "has_tool", "cancelled"]
    attempts = pd.concat(
        [solving[kept + outcome], hidden.assign(ended=False, hidden=True, has_tool=False, cancelled=True)]
    )
    attempts = attempts.sort_values("sitting", kind="stable", ignore_index=True)
    attempts.loc[~attempts["ended"], ["answer", "right"]] = np.nan
    attempts["unit"] = _units(attempts)
    traits = attempts.groupby("unit")[["labelled", "arm", "retrieval"]].transform("max").astype(int)
    attempts["kind"] = traits @ np.array([1, 2, 4])
    return Prepared(attempts, sittings, rows, int(rows["family"].max()) + 1, recognised)


def _is_solving(rows: pd.DataFrame) -> pd.Series:
    return (rows["role"] == Role.SOLVE.value) & (rows["tokens"] > 0)


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    """Plain floats and integer codes, in an order that does not depend on the files'."""
    table = table.reset_index(drop=True)
    rows = table[_NUMBERS].astype(float)
    rows[["calls", "errors"]] = table[["python_calls", "python_errors"]].astype(float).to_numpy()
    for name in ("attempt", "parents", "finish", "role", "started", "speculative", "retrieval"):
        rows[name] = table[name]
    rows["arm"] = table.get("arm", 0)
    rows["run_name"], rows["id"] = table["run"], table["problem"]
    rows["run"] = codes(rows, ["arm", "run_name"])
    rows["family"] = pd.factorize(table["family"], sort=True)[0]
    # Two runs may number different problems alike; their truths then tell them apart.
    rows["problem"] = codes(rows, ["id", "truth"])
    renumbered = rows["id"].eq(table["family"]) & rows.groupby("id")["truth"].transform("nunique").gt(1)
    rows["family"] = codes(rows.assign(own=rows["problem"].where(renumbered)), ["family", "own"])
    rows["sitting"] = codes(rows, ["problem", "run"])
    rows["cancelled"] = rows["finish"] == Ending.CANCELLED.value
    rows["labelled"] = rows["truth"].notna()
    rows["right"] = (rows["answer"] == rows["truth"]).astype(float)
    rows["right"] = rows["right"].where(rows["labelled"] & rows["answer"].notna())
    rows["has_tool"] = rows.groupby("run")["calls"].transform("max") > 0
    return rows.sort_values(["sitting", "tokens", "answer", "calls"], kind="stable", ignore_index=True)


def _sittings(solving: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    groups = solving.groupby("sitting")
    settings = ["launched", "early_stop", "budget", "elapsed", "speculative"]
    sittings = groups[["run", "run_name", "id", "problem", "family", "arm", "labelled", *settings]].first()
    shown, slowest = groups.size(), groups["seconds"].max()
    logged = (rows["role"] == Role.SOLVE.value).groupby(rows["sitting"]).sum().reindex(sittings.index)
    sittings["hidden"] = (sittings["launched"] - logged).fillna(0).clip(lower=0).astype(int)
    if len(crowded := sittings[sittings["hidden"] > MAX_HIDDEN]):
        run, problem, launched = crowded.iloc[0][["run_name", "id", "launched"]]
        raise InputError(
            f"run {run!r}, problem {problem!r}: launched is {launched:,.0f}, which leaves more than "
            f"{MAX_HIDDEN:,} attempts out of the rows"
        )
    votes = solving.groupby(["sitting", "answer"]).size().groupby("sitting").max()
    sittings["votes"] = votes.reindex(sittings.index, fill_value=0)
    cancelled = solving["cancelled"]
    sittings["shown"], sittings["cancelled"] = shown, cancelled.groupby(solving["sitting"]).sum()
    last_end = (solving["started"].fillna(0) + solving["seconds"]).where(~cancelled, 0)
    sittings["timed_out"] = _timed_out(sittings, last_end.groupby(solving["sitting"]).max())

    timed = (groups["seconds"].count() == shown) & (shown > 1)
    in_turn = timed & (groups["seconds"].sum() <= 1.05 * sittings["elapsed"])
    in_turn &= slowest < 0.9 * sittings["elapsed"]
    waves = groups["started"].max() - groups["started"].min() > 0.05 * sittings["elapsed"]
    waves |= timed & (slowest < 0.8 * sittings["elapsed"] - 10) & ~sittings["timed_out"]
    odd = (rows["role"] != Role.SOLVE.value) | rows["finish"].isin(_BROKEN)
    mixed = odd.groupby(rows["sitting"]).any().reindex(sittings.index)
    sittings["manner"] = np.select([mixed, in_turn, waves], [STAGGERED, IN_TURN, STAGGERED], TOGETHER)
    # One at a time, a missing attempt was never begun, which says nothing of its length.
    sittings.loc[in_turn, "hidden"] = 0
    return sittings.assign(longest=groups["tokens"].max())


def _timed_out(sittings: pd.DataFrame, last_end: pd.Series) -> pd.Series:
    """Whether the clock ended a sitting, and not the end of one of its attempts."""
    elapsed, budget = sittings["elapsed"], sittings["budget"]
    short_of_votes = (sittings["votes"] < sittings["early_stop"]) & (sittings["hidden"] > 0)
    waited = (sittings["cancelled"] > 0) & (last_end > 0) & (last_end < _AT_DEADLINE * elapsed - 1)
    waited |= sittings["cancelled"] == sittings["shown"]
    late = (elapsed >= _AT_DEADLINE * budget) | (short_of_votes & elapsed.fillna(budget).notna()) | waited
    return late & ~(sittings["votes"] >= sittings["early_stop"])


def _ended(solving: pd.DataFrame, sittings: pd.DataFrame, context: int) -> pd.Series:
    """Whether each attempt ended by itself. Most logs write a cut-off attempt as one with no answer."""
    fits = solving.groupby("run")["tokens"].transform("max") <= context
    full = fits & (solving["tokens"] >= NEAR_CONTEXT * context)
    most_calls = solving.groupby("run")["calls"].transform("max")
    full |= (most_calls <= _TURNS) & (solving["calls"] >= _TURNS - 2)
    # A harness that drops or marks its unfinished attempts does not also write them as blanks.
    unmarked = sittings["timed_out"] & (sittings["hidden"] + sittings["cancelled"] == 0)
    late = solving["sitting"].map(unmarked) & ~(solving["seconds"] < 0.9 * solving["elapsed"])
    return solving["finish"].isin(BY_ITSELF) & ~(solving["answer"].isna() & (full | late))


def _units(attempts: pd.DataFrame) -> np.ndarray:
    shuffled = attempts[["problem", "arm"]].sample(frac=1, random_state=0)
    place = shuffled.groupby(["problem", "arm"]).cumcount().sort_index()
    parts = place.groupby(attempts["problem"]).transform("max") // UNIT_ATTEMPTS + 1
    return codes(attempts[["problem"]].assign(part=place % parts), ["problem", "part"])
