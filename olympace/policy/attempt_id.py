"""The only code that writes or reads an attempt's id.

`s3` is a problem's fourth solver and `j0` its first judge. A role with one parent is numbered under that
parent: `s3.f0`, `s3.c0` and `s3.m0` are the first follow-up, continuation and summary of `s3`.
"""

import re
from functools import lru_cache

from olympace.policy.records import Role, Start
from olympace.policy.roles import ROLES

_ROLE_OF_LETTER = {spec.letter: role for role, spec in ROLES.items()}
_PART = f"[{''.join(_ROLE_OF_LETTER)}][0-9]+"
_WHOLE = re.compile(rf"{_PART}(\.{_PART})*")


def series_of(start: Start) -> str:
    """The id without its ordinal. The attempts of one series are numbered from 0, in starting order."""
    spec = ROLES[start.role]
    return f"{start.parents[0]}.{spec.letter}" if spec.parents == "one" else spec.letter


def in_series(series: str, ordinal: int) -> str:
    return f"{series}{ordinal}"


@lru_cache(maxsize=1024)
def consecutive(series: str, ordinals: range) -> tuple[str, ...]:
    return tuple(in_series(series, ordinal) for ordinal in ordinals)


def make(role: Role, ordinal: int, parent: str = "") -> str:
    return in_series(series_of(Start(role, (parent,))), ordinal)


def is_valid(id: str) -> bool:
    return _WHOLE.fullmatch(id) is not None


def role_of(id: str) -> Role:
    """Raises ValueError if the id names no role."""
    role = _ROLE_OF_LETTER.get(id.rpartition(".")[2][:1])
    if role is None:
        raise ValueError(f"the attempt {id!r:.40} has an unknown role")
    return role


def ordinal_of(id: str) -> int:
    return int(id.rpartition(".")[2][1:])


def parent_of(id: str) -> str | None:
    """None for a solver, and for a judge, whose id does not hold its parents."""
    return id.rpartition(".")[0] or None


def root_of(id: str) -> str:
    """The solver or judge that it descends from, or itself."""
    return id.partition(".")[0]


def depth_of(id: str) -> int:
    """How many ancestors its id holds."""
    return id.count(".")
