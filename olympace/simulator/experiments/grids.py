"""Values to try, as users write them: `4,8,12`, `4:12`, or `100:400:4` for four even steps."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from olympace.errors import InputError, unknown_name
from olympace.policy.loading.definition import SECTION_OF, Policy
from olympace.policy.parameters import Declared, Value, checked_value, declarations

MAX_VALUES = 100
_DEFAULT_STEPS = 5


class Span(NamedTuple):
    low: float
    high: float
    whole: bool


def declared_for(policy: Policy) -> dict[str, Declared]:
    """The policy's parameters and its settings, with its own values as the defaults."""
    settings: dict[str, Declared] = {}
    for section in dict.fromkeys(SECTION_OF.values()):
        settings |= declarations(getattr(policy.settings, section))
    own = {name: each._replace(default=policy.parameters[name]) for name, each in policy.declared.items()}
    return own | {name: each for name, each in settings.items() if name not in own}


def looked_up(name: str, declared: dict[str, Declared]) -> str:
    spelling = {key.lower(): key for key in declared}
    if name.lower() not in spelling:
        raise InputError(unknown_name("parameter", name, declared))
    return spelling[name.lower()]


def span(name: str, ends: Sequence[object], declared: Declared) -> Span:
    if isinstance(declared.default, bool) or not isinstance(declared.default, int | float):
        raise InputError(f"{name} is not a number; list its values with commas")
    if len(ends) != 2:
        raise InputError(f"write the range of {name} as LOW:HIGH")
    low, high = (float(checked_value(name, end, declared)) for end in ends)  # type: ignore[arg-type]
    if low >= high:
        raise InputError(f"the range of {name} must run from low to high, not from {low:g} to {high:g}")
    return Span(low, high, isinstance(declared.default, int))


def is_range(values: object, declared: Declared) -> bool:
    """A user's vote, `file.py:function`, holds a colon too."""
    return isinstance(values, str) and ":" in values and not (declared.takes_function and ".py:" in values)


def listed(name: str, values: str | Iterable[object], declared: Declared) -> list[Value]:
    if isinstance(values, str) and is_range(values, declared):
        *ends, steps = parts if len(parts := values.split(":")) > 2 else [*parts, str(_DEFAULT_STEPS)]
        low, high, whole = span(name, ends, declared)
        count = int(checked_value("the number of steps", steps, Declared(2, low=2, high=MAX_VALUES)))  # type: ignore[arg-type]
        even = [low + (high - low) * step / (count - 1) for step in range(count)]
        values = [round(value) if whole else float(f"{value:.6g}") for value in even]
    items = (
        [item.strip() for item in values.split(",") if item.strip()]
        if isinstance(values, str)
        else list(values)
    )
    if not 1 <= len(items) <= MAX_VALUES:
        raise InputError(f"{name} needs from 1 to {MAX_VALUES} values")
    return list(dict.fromkeys(checked_value(name, item, declared) for item in items))
