"""The running attempts of a view. Their progress is looked up only if the policy reads them."""

from collections.abc import Iterator, Sequence
from typing import Any

from olympace.policy.records import Running
from olympace.policy.referee.protocol import Order, ProgressOf


class RunningAttempts(Sequence[Running]):
    __slots__ = ("_orders", "_progress_of", "_read", "_wrapping")

    def __init__(self, orders: tuple[Order, ...], wrapping: tuple[str, ...], progress_of: ProgressOf) -> None:
        self._orders = orders
        self._wrapping = wrapping
        self._progress_of = progress_of
        self._read: tuple[Running, ...] | None = None

    def _all(self) -> tuple[Running, ...]:
        if self._read is None:
            self._read = tuple([self._so_far(order) for order in self._orders])
        return self._read

    def _so_far(self, order: Order) -> Running:
        start, progress = order.start, self._progress_of(order.id)
        return Running(
            order.id,
            start.role,
            progress.tokens,
            progress.context,
            progress.tool_calls,
            progress.tool_errors,
            order.started_s,
            start.parents,
            start.tag,
            order.id in self._wrapping,
            progress.confidence_figures,
        )

    def __len__(self) -> int:
        return len(self._orders)

    def __iter__(self) -> Iterator[Running]:
        return iter(self._all())

    def __getitem__(self, index: Any) -> Any:
        return self._all()[index]

    # It behaves as the tuple that it becomes when the view is sent to another process.
    def __eq__(self, other: object) -> bool:
        return self._all() == other

    def __hash__(self) -> int:
        return hash(self._all())

    def __add__(self, other: tuple[Any, ...]) -> tuple[Any, ...]:
        return self._all() + other

    def __radd__(self, other: tuple[Any, ...]) -> tuple[Any, ...]:
        return other + self._all()

    def __repr__(self) -> str:
        return repr(self._all())

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._all(),)
