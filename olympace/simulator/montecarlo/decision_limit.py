"""The time limit on one decision, for a policy that runs a user's code.

A live run gives up on a decision after DECISION_S. A simulation asks for millions, so it stops at the first
that is late. Time spent waiting for a core or suspended is not the policy's, so a loaded machine fails none.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from olympace.errors import InputError
from olympace.policy.loading.definition import Policy
from olympace.policy.records import Decide, Decision, View
from olympace.policy.referee.consult import describe
from olympace.policy.referee.deadlines import DECISION_S

_SCHEDULER_FIGURES = Path("/proc/thread-self/schedstat")
_ALARMS_A_LIMIT = 20


class _Late(KeyboardInterrupt):
    """Of this kind so that it passes a policy's `except Exception` and the referee's net alike."""


class _TimedPolicy:
    def __init__(self, decide: Decide) -> None:
        self._decide = decide
        self._asked_at: float | None = None
        self._late_at_last_alarm = False
        self._waited_s = _waited_for_a_core_s()  # too dear to read at every decision

    def __call__(self, view: View, /) -> Decision:
        self._asked_at = perf_counter()
        try:
            decision = self._decide(view)
            if self._is_late():
                raise _Late
        except _Late as late:  # SimPy passes on an exception's arguments, but not its traceback
            raise _Late(describe(late).partition(" ")[2]) from None
        finally:
            self._asked_at = None
        return decision

    def _is_late(self) -> bool:
        taken_s = 0.0 if self._asked_at is None else perf_counter() - self._asked_at
        return taken_s > DECISION_S and taken_s - (_waited_for_a_core_s() - self._waited_s) > DECISION_S

    def on_alarm(self, *_: object) -> None:
        # It takes two alarms, since after Ctrl-Z and `fg` the first is handled before `on_continue`.
        was_late, self._late_at_last_alarm = self._late_at_last_alarm, self._is_late()
        if was_late and self._late_at_last_alarm:
            raise _Late

    def on_continue(self, *_: object) -> None:
        if self._asked_at is not None:
            self._asked_at = perf_counter()


@contextmanager
def time_limited(policy: Policy) -> Iterator[Decide]:
    """The policy's function, for one contest. A late decision raises an InputError that says where it was."""
    if not policy.runs_user_code:
        yield policy.decide
        return
    timed = _TimedPolicy(policy.decide)
    try:
        with _alarms(timed):
            yield timed
    except _Late as late:
        raise InputError(
            f"{policy.name}: one decision took over {DECISION_S:g} s {late}".strip()
            + "; a live run would give up on it and submit the majority"
        ) from None


@contextmanager
def _alarms(timed: _TimedPolicy) -> Iterator[None]:
    """Look in every so often, where signals allow it, so that a decision that never ends is caught too."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {
        signal.SIGALRM: timed.on_alarm,
        signal.SIGCONT: timed.on_continue,
    }
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    signal.setitimer(signal.ITIMER_REAL, DECISION_S / _ALARMS_A_LIMIT, DECISION_S / _ALARMS_A_LIMIT)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in previous.items():
            signal.signal(number, handler)


def _waited_for_a_core_s() -> float:
    """How long this thread has been ready to run but not running. Only Linux tells."""
    try:
        return int(_SCHEDULER_FIGURES.read_bytes().split()[1]) / 1e9
    except OSError:
        return 0.0
