"""Turning a policy's starts into orders: each is checked and given its key."""

from collections.abc import Sequence

from olympace.policy.records import Attempt, Role, Start
from olympace.policy.referee.protocol import Order

MAX_DEPTH = 8  # forks of forks: it keeps a key short enough for a file name
_LETTERS = {Role.SOLVE: "s", Role.JUDGE: "j", Role.FOLLOW_UP: "f", Role.CONTINUE: "c", Role.SUMMARISE: "m"}


class Refused(Exception):
    """A decision that cannot be carried out."""


def check_parents(start: Start, finished: Sequence[Attempt]) -> None:
    role, parents = start.role, start.parents
    if role is Role.SOLVE:
        if parents:
            raise Refused("a solve attempt has no parents")
        return
    if unknown := set(parents) - {attempt.id for attempt in finished}:
        raise Refused(f"parent {min(unknown)!r:.40} is not a finished attempt")
    if role is not Role.JUDGE and len(parents) != 1:
        raise Refused(f"a {role} attempt needs exactly one parent")
    if role is not Role.JUDGE and parents[0].count(".") >= MAX_DEPTH:
        raise Refused(f"attempts are nested more than {MAX_DEPTH} deep")


def keyed(starts: Sequence[Start], counts: dict[str, int], started_s: float) -> tuple[Order, ...]:
    """Number each start within its role or parent. `counts` holds the numbers used, and is updated."""
    orders = []
    for start in starts:
        stem = _LETTERS[start.role]
        if stem not in "sj":
            stem = f"{start.parents[0]}.{stem}"
        ordinal = counts.get(stem, 0)
        counts[stem] = ordinal + 1
        orders.append(Order(f"{stem}{ordinal}", ordinal, start, started_s))
    return tuple(orders)
