"""Turning a policy's starts into orders: each is checked and given its id."""

from collections.abc import Sequence
from itertools import groupby

from olympace.policy import attempt_id
from olympace.policy.records import Attempt, Start
from olympace.policy.referee.protocol import Order
from olympace.policy.roles import ROLES

MAX_DEPTH = 8  # forks of forks: it keeps an id short enough for a file name


class Refused(Exception):
    """A decision that cannot be carried out."""


def check_start(start: Start, finished: Sequence[Attempt]) -> None:
    role, parents = start.role, start.parents
    if role not in ROLES:
        raise Refused(f"{role!r:.40} is not a role")
    wanted = ROLES[role].parents
    if wanted == "none":
        if parents:
            raise Refused(f"a {role} attempt has no parents")
        return
    if unknown := set(parents) - {attempt.id for attempt in finished}:
        raise Refused(f"parent {min(unknown)!r:.40} is not a finished attempt")
    if wanted == "one" and len(parents) != 1:
        raise Refused(f"a {role} attempt needs exactly one parent")
    if wanted == "one" and attempt_id.depth_of(parents[0]) >= MAX_DEPTH:
        raise Refused(f"attempts are nested more than {MAX_DEPTH} deep")


def numbered(starts: Sequence[Start], counts: dict[str, int], started_s: float) -> tuple[Order, ...]:
    """Number each start within its series. `counts` holds the numbers used, and is updated."""
    orders = []
    for start, alike in groupby(starts):
        series = attempt_id.series_of(start)
        first = counts.get(series, 0)
        counts[series] = first + len(list(alike))
        for ordinal in range(first, counts[series]):
            orders.append(Order(attempt_id.in_series(series, ordinal), ordinal, start, started_s))
    return tuple(orders)
