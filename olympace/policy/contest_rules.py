"""The one check of a contest's rules, for a simulation and a live run alike."""

import math

from olympace.errors import InputError
from olympace.policy.parameters import Declared, checked_value
from olympace.policy.records import SECONDS_PER_PROBLEM, Rules

MAX_PROBLEMS = 100_000
_USUAL = Rules()


def checked_rules(
    problems: int,
    limit_s: float | None,
    min_answer: int = _USUAL.min_answer,
    max_answer: int = _USUAL.max_answer,
) -> Rules:
    """With no limit given, a contest has AIMO3's six minutes for each problem."""
    count = checked_value("the number of problems", problems, Declared(1, low=1, high=MAX_PROBLEMS))
    assert isinstance(count, int)
    limit_s = SECONDS_PER_PROBLEM * count if limit_s is None else float(limit_s)
    if not (math.isfinite(limit_s) and 0 < limit_s <= 1e9):
        raise InputError(f"the time limit must be a positive number of seconds, up to 1e9, not {limit_s:g}")
    if min_answer > max_answer:
        raise InputError(f"the lowest answer, {min_answer}, is above the highest, {max_answer}")
    return Rules(count, limit_s, min_answer, max_answer)
