"""The faults that a rehearsal can inject, and which attempt meets which."""

from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from olympace.errors import InputError, unknown_name

# The chance that an attempt meets each. They are far above life's, so that a short rehearsal meets most.
RATES = {
    "drop": 0.04,
    "stall": 0.04,
    "error": 0.04,
    "death": 0.012,
    "header": 0.04,
    "empty": 0.04,
    "hang": 0.02,
    "flood": 0.03,
    "kill": 0.03,
}
CODE = {
    "hang": "import signal, time\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\ntime.sleep(3600)",
    "flood": "print('flood ' * 2_000_000)",
    "kill": "import os\nos._exit(1)",
}
RESTART_S = 130.0
_STUBBORN = 0.15  # the share of broken headers and empty completions that outlast every retry

Faults = bool | Mapping[str, float]


class InjectedFault(NamedTuple):
    kind: str
    turn: int
    times: int


def checked_rates(faults: Faults) -> dict[str, float]:
    rates = dict(faults) if isinstance(faults, Mapping) else dict(RATES) if faults else {}
    for kind in rates.keys() - RATES.keys():
        raise InputError(unknown_name("fault", kind, RATES))
    if not (all(rate >= 0 for rate in rates.values()) and sum(rates.values()) <= 1 + 1e-9):
        raise InputError("the faults' chances must not be negative, nor add up to more than 1")
    return rates


def draw(rates: Mapping[str, float], key: str, turns: int) -> InjectedFault | None:
    random = Random(f"fault {key}")
    luck = random.random()
    for kind, rate in rates.items():
        if (luck := luck - rate) < 0:
            stubborn = kind in ("header", "empty") and random.random() < _STUBBORN
            return InjectedFault(kind, random.randrange(min(turns, 8)), 9 if stubborn else 1)
    return None
