"""Self-contained HTML pages for what the other packages return."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that a command that prints a table does not wait for matplotlib.
_MODULE_OF = {
    "break_even_report": "sweeps",
    "comparison_report": "comparison",
    "run_report": "run",
    "sweep_report": "sweeps",
    "validation_report": "validation",
    "votes_report": "votes",
}
__all__ = [
    "break_even_report",
    "comparison_report",
    "run_report",
    "sweep_report",
    "validation_report",
    "votes_report",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
