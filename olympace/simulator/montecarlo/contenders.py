"""Checking what a simulation is asked for: the policies, their profiles and the contest."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from olympace.errors import InputError
from olympace.files import PathLike
from olympace.policy.loading.definition import Policy
from olympace.policy.loading.spec import PolicyLike, load_policy
from olympace.policy.parameters import Declared, checked_value, checked_values
from olympace.policy.records import SECONDS_PER_PROBLEM, Rules
from olympace.simulator.model.profile import DECLARED, Profile, load_profile

MAX_RUNS = 1_000_000
MAX_PROBLEMS = 10_000
ProfileLike = Profile | PathLike | None


class Contender(NamedTuple):
    name: str
    policy: Policy
    profile: Profile


def contender(spec: PolicyLike | tuple[PolicyLike, ProfileLike], profile: Profile) -> Contender:
    """`POLICY@PROFILE`, or a pair of the two, has a profile of its own."""
    if isinstance(spec, tuple):
        policy = load_policy(spec[0])
        where = "its own profile" if isinstance(spec[1], Profile) else spec[1] or "the shipped profile"
        return Contender(f"{policy.name}@{where}", policy, load_profile(spec[1]))
    # An @ may also be part of the path of a policy's own file.
    match = re.fullmatch(r"(.+)@([^@]+)", spec) if isinstance(spec, str) else None
    if match and not re.search(r"\.(toml|py:\w+)(:|$)", match[2], re.IGNORECASE):
        return Contender(match[0], load_policy(match[1]), load_profile(match[2]))
    policy = load_policy(spec)
    return Contender(policy.name, policy, profile)


def with_distinct_names(contenders: Sequence[Contender]) -> list[Contender]:
    names = [each.name for each in contenders]
    return [
        each._replace(name=f"{each.name} ({names[:place].count(each.name) + 1})")
        if each.name in names[:place]
        else each
        for place, each in enumerate(contenders)
    ]


def assuming(profile: Profile, values: Mapping[str, object] | None) -> Profile:
    if not values:
        return profile
    checked: dict[str, float] = checked_values(values, DECLARED, "profile parameter")  # type: ignore[assignment]
    return profile.updated(checked, "assumed", "set for this comparison")


def whole(name: str, value: int, low: int, high: int) -> int:
    return int(checked_value(name, value, Declared(low, low=low, high=high)))  # type: ignore[arg-type]


def contest_rules(problems: int, limit_s: float | None) -> Rules:
    problems = whole("problems", problems, 1, MAX_PROBLEMS)
    if limit_s is not None and not (math.isfinite(limit_s) and 0 < limit_s <= 1e9):
        raise InputError(f"the limit must be above 0 and at most 1e9 seconds, not {limit_s}")
    return Rules(problems, float(SECONDS_PER_PROBLEM * problems if limit_s is None else limit_s))
