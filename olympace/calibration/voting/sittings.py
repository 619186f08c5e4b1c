"""The attempt table as the records that the policies' own votes take."""

from collections import defaultdict
from collections.abc import Iterator
from math import isnan
from typing import Any, NamedTuple

import pandas as pd

from olympace.logs.columns import SITTING
from olympace.policy.parts.votes import ballots
from olympace.policy.records import Attempt, Ending, Role

_VOTING_ROLES = [Role.SOLVE.value, Role.CONTINUE.value, Role.FOLLOW_UP.value]
_UNFINISHED = (Ending.CANCELLED, Ending.FAILED, Ending.LOST)


class Sitting(NamedTuple):
    """One problem in one run."""

    family: int
    truth: int
    attempts: list[Attempt]  # in finishing order
    censored: bool  # some that were launched never finished

    def solvers(self) -> list[Attempt]:
        """The finished attempts that began from nothing, each with its follow-up's answer if it had one."""
        cast = {ballot.id: ballot for ballot in ballots(self.attempts)}
        return [
            cast.get(attempt.id, attempt)
            for attempt in self.attempts
            if attempt.role is Role.SOLVE and attempt.ending not in _UNFINISHED
        ]


def voting_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that can be scored, in finishing order where the log times them and otherwise in its own."""
    rows = table[table["truth"].notna() & table["role"].isin(_VOTING_ROLES)]
    sitting = rows.groupby(SITTING, sort=False).ngroup()
    ends = rows["started"].fillna(0) + rows["seconds"]
    timed = ends.notna().groupby(sitting).transform("all")
    rows = rows.assign(sitting=sitting, end=ends.where(timed, 0), family=pd.factorize(rows["family"])[0])
    return rows.sort_values(["sitting", "end"], kind="stable", ignore_index=True)


def sittings(rows: pd.DataFrame) -> list[Sitting]:
    attempts = defaultdict(list)
    for sitting, attempt in zip(rows["sitting"].tolist(), _attempts(rows), strict=True):
        attempts[sitting].append(attempt)
    firsts = rows.groupby("sitting")[["family", "truth", "launched"]].first().fillna({"launched": 0})
    found = []
    for sitting, family, truth, launched in firsts.itertuples():
        solving = [attempt for attempt in attempts[sitting] if attempt.role is Role.SOLVE]
        censored = launched > len(solving) or any(attempt.ending is Ending.CANCELLED for attempt in solving)
        found.append(Sitting(int(family), int(truth), attempts[sitting], bool(censored)))
    return found


def _attempts(rows: pd.DataFrame) -> Iterator[Attempt]:
    # A parent is named by its number, so only a number that is unique in its sitting can be an id.
    unique = rows["attempt"].notna() & ~rows.duplicated(["sitting", "attempt"])
    ids = rows["attempt"].where(unique, -1 - rows.index.to_series()).astype("int64")
    counts = rows[["tokens", "python_calls", "python_errors"]].fillna(0).astype("int64")
    columns: list[Any] = [ids, rows["answer"], *(counts[name] for name in counts)]
    columns += [rows[name] for name in ("entropy", "role", "finish", "parents")]
    roles, endings = {role.value: role for role in Role}, {ending.value: ending for ending in Ending}
    for number, answer, tokens, calls, errors, entropy, role, finish, parents in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        yield Attempt(
            str(number),
            roles[role],
            None if answer is pd.NA else answer,
            tokens,
            tool_calls=calls,
            tool_errors=errors,
            entropy=None if isnan(entropy) else entropy,
            ending=endings[finish],
            parents=tuple(parents.split()),
        )
