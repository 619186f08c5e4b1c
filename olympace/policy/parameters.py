"""Typed, bounded parameters: how they are declared, and how users' values are checked against them."""

import math
from collections.abc import Mapping
from dataclasses import field, fields, replace
from typing import Any, NamedTuple, TypeVar

from olympace.errors import InputError, unknown_name

Value = bool | int | float | str | tuple[str, ...]
T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


class Declared(NamedTuple):
    default: Value
    about: str = ""
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    search: tuple[float, float] | None = None  # the range that `tune` tries
    assumed: bool = False  # the source does not give it: the value is our choice


def parameter(default: T, about: str, low: float = 0, high: float = 1e9, **more: Any) -> T:
    """A dataclass field with its meaning and its bounds."""
    declared = Declared(default, about, low, high, **more)  # type: ignore[arg-type]
    return field(default=default, metadata={"declared": declared})


def declarations(record: Any) -> dict[str, Declared]:
    """What a dataclass instance declares, with its present values as the defaults."""
    return {
        each.name: each.metadata["declared"]._replace(default=getattr(record, each.name))
        for each in fields(record)
    }


def overridden(record: Any, values: Mapping[str, object], kind: str) -> Any:
    """A copy of the dataclass `record` with users' `values`, checked."""
    return replace(record, **checked_values(values, declarations(record), kind))


def checked_values(
    values: Mapping[str, object], declared: Mapping[str, Declared], kind: str
) -> dict[str, Value]:
    checked = {}
    for name, value in values.items():
        if name not in declared:
            raise InputError(unknown_name(kind, name, declared))
        checked[name] = checked_value(name, value, declared[name])
    return checked


def checked_value(name: str, value: object, declared: Declared) -> Value:
    """`value`, from a file or typed as text, as the type of the declared default."""
    default = declared.default
    if isinstance(default, bool):
        if str(value).lower() not in _BOOLEANS:
            raise InputError(f"{name} must be true or false, not {value!r:.60}")
        return _BOOLEANS[str(value).lower()]
    if isinstance(default, int | float):
        return _number(name, value, declared)
    if isinstance(default, tuple):
        items: Any = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(item, str) for item in items):
            raise InputError(f"{name} must be text or a list of texts, not {value!r:.60}")
        return tuple(items)
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {value!r:.60}")
    if declared.choices and value.lower() not in declared.choices:
        raise InputError(unknown_name(name, value, declared.choices))
    return value.lower() if declared.choices else value


def _number(name: str, value: Any, declared: Declared) -> int | float:
    whole = isinstance(declared.default, int)
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise InputError(f"{name} must be a {'whole ' if whole else ''}number, not {value!r:.60}")
    if not declared.low <= number <= declared.high:
        raise InputError(f"{name} must be from {declared.low:,.10g} to {declared.high:,.10g}, not {value}")
    return int(number) if whole else number
