"""A policy's memory: a small JSON value that one decision hands to all later ones.

The referee keeps a frozen copy. So a policy cannot change it but by a decision, which the journal records,
and it reads the same whether or not it has been through a file.
"""

import json
import numbers
from collections.abc import Mapping
from typing import Any, NoReturn

MAX_BYTES = 8192  # as JSON without spaces
MAX_DEPTH = 16

_as_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode
_PLAIN = frozenset({str, int, float, bool, type(None)})
_TOO_LARGE = f"it is over {MAX_BYTES:,} bytes as JSON"


class FrozenDict(dict[str, Any]):
    """A dict that cannot be changed. `memory | {"key": value}` gives a changed copy."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("view.memory cannot be changed; give a decision the new value as memory=")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def frozen_memory(value: object) -> Any:
    """A copy with tuples for lists and read-only dicts. Raises ValueError if it cannot be a memory."""
    items_left = MAX_BYTES  # each takes a byte at least, so a vast value is refused without being copied

    def frozen(value: Any, depth: int) -> Any:
        nonlocal items_left
        if type(value) in _PLAIN:
            return value
        if isinstance(value, list | tuple | Mapping):
            items_left -= len(value)
            if items_left < 0:
                raise ValueError(_TOO_LARGE)
            if depth >= MAX_DEPTH:
                raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
            if isinstance(value, list | tuple):
                return tuple([frozen(item, depth + 1) for item in value])
            return FrozenDict({_key(key): frozen(item, depth + 1) for key, item in value.items()})
        return _scalar(value)

    try:
        memory = frozen(value, 0)
        if len(_as_json(memory)) > MAX_BYTES:
            raise ValueError(_TOO_LARGE)
    except ValueError as error:
        raise ValueError(f"the memory cannot be kept: {error}") from None
    return memory


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise ValueError(f"its keys must be text, not {type(key).__name__}")
    return str(key)


def _scalar(value: Any) -> Any:
    """NumPy's numbers and members of enumerations become the plain values that JSON would give back."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    raise ValueError(f"JSON has no {type(value).__name__}")
