"""Running a policy on a real model. All but `extract_answer` and `replay` needs the `live` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from olympace.answers.reading import extract_answer
from olympace.errors import needs_extra

if TYPE_CHECKING:
    from olympace.journal.replaying import replay
    from olympace.live.batch import solve
    from olympace.live.collecting.call import collect
    from olympace.live.collecting.summary import Collection
    from olympace.live.solver import Solver

__all__ = ["Collection", "Solver", "collect", "extract_answer", "replay", "solve"]

# Loaded on first use: kernels and the policy's process import this package too, and must start fast.
_HOMES = {
    "Collection": "live.collecting.summary",
    "collect": "live.collecting.call",
    "Solver": "live.solver",
    "solve": "live.batch",
    "replay": "journal.replaying",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("live"):
        return getattr(import_module(f"olympace.{_HOMES[name]}"), name)
