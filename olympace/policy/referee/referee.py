"""The referee: the one state machine behind both the simulator and a live run.

Events come in and commands go out; it has no clock and no I/O. Its state follows from its inputs alone
(each event, and the progress of the running attempts at that moment), which is why a journal of those
inputs replays exactly and why a simulated contest and a live one obey the same rules.

It trusts no policy. It never waits past the hard stop, caps the decisions and attempts of a problem, and
answers with the majority when a policy fails, so each problem gets one valid answer in time.
"""

from olympace.policy.parts.votes import majority
from olympace.policy.records import (
    HARD_LIMIT,
    POLICY_FAULT,
    Attempt,
    Ending,
    GoOn,
    PastProblem,
    Rules,
    Start,
    Submit,
    View,
)
from olympace.policy.referee.orders import Refused, check_parents, keyed
from olympace.policy.referee.protocol import (
    Answer,
    Ask,
    Cancel,
    Command,
    Decided,
    Ended,
    Event,
    Launch,
    Order,
    PolicyFailed,
    Posed,
    ProgressOf,
    Wait,
    Woke,
    WrapUp,
)
from olympace.policy.referee.running import RunningAttempts

MAX_DECISIONS = 2000  # a problem
MAX_ATTEMPTS = 256  # a problem
MAX_RETRIES = 2  # of an attempt that a fault ended
DECISION_S = 5.0
_NUDGE_S = 1e-6  # so that rounding never wakes a policy just short of the time that it asked for
_FAILED, _CANCELLED = Ending.FAILED, Ending.CANCELLED
_new = tuple.__new__  # skips NamedTuple's Python-level constructor: this is the simulator's inner loop


def hard_stop_s(rules: Rules) -> float:
    """When the referee stops all work. The rest of the limit is for handing in the remaining answers."""
    return rules.limit_s - min(60.0, 0.05 * rules.limit_s)


class Referee:
    def __init__(self, rules: Rules, kv_capacity: int, context_limit: int) -> None:
        self.rules = rules
        self.past: tuple[PastProblem, ...] = ()
        self._kv_capacity = kv_capacity
        self._context_limit = context_limit
        self._stop_at = hard_stop_s(rules)
        self._lowest, self._highest = rules.min_answer, rules.max_answer
        self._problems_left = rules.problems  # never below 1, should more be posed than were announced
        self._open = False
        self._opening: tuple[tuple[Start, ...], Launch, dict[str, int], dict[str, Order]] | None = None
        self._begin(0.0)

    def _begin(self, at: float) -> None:
        self._began_at = self._wake_at = at
        self._finished: tuple[Attempt, ...] = ()
        self._replaced: tuple[Attempt, ...] = ()  # ended by a fault and started again: not in the view
        self._running: dict[str, Order] = {}
        self._wrapping: tuple[str, ...] = ()
        self._counts: dict[str, int] = {}
        self._retries: dict[str, int] = {}
        self._decisions = self._endings_wanted = 0

    def handle(self, event: Event, progress_of: ProgressOf) -> list[Command]:
        at = event.at
        if not self._open:
            if type(event) is not Posed:
                return []
            self._open = True
            self._begin(at)
        elif type(event) is Ended:
            # A slice is a plain tuple, which unpacks faster than a named one.
            key, ending, answer, tokens, context, calls, errors, entropy = event[1:]
            order = self._running.pop(key, None)
            if order is not None:
                start, started_s = order.start, order.started_s
                if answer is not None and not self._lowest <= answer <= self._highest:
                    answer = None
                seconds = at - self._began_at - started_s
                fields = (
                    key, start.role, answer, tokens, seconds, calls, errors, entropy, ending, context,
                    started_s, start.parents, start.tag,
                )  # fmt: skip
                attempt = _new(Attempt, fields)
                if ending is _FAILED and answer is None and self._may_retry(key, at):
                    return self._retry([(order, attempt)], at)
                self._finished += (attempt,)
                self._endings_wanted -= 1
            if self._endings_wanted > 0 and at < self._wake_at and self._running:
                return [_new(Wait, (self._wake_at, self._endings_wanted))]
        elif type(event) is Decided:
            try:
                return self._carry_out(event[1], at, progress_of)
            except Refused as refusal:
                return self._step_in(at, POLICY_FAULT, str(refusal), progress_of)
        elif type(event) is PolicyFailed:
            return self._step_in(at, POLICY_FAULT, event.fault, progress_of)
        elif type(event) is Posed:
            raise RuntimeError("a problem was posed before the last one was answered")
        elif type(event) is not Woke:
            return self._resume(at, progress_of)
        return self._ask(at, progress_of)

    def _ask(self, at: float, progress_of: ProgressOf) -> list[Command]:
        if at >= self._stop_at:
            return self._step_in(at, HARD_LIMIT, None, progress_of)
        self._decisions += 1
        if self._decisions > MAX_DECISIONS:
            return self._step_in(at, POLICY_FAULT, f"over {MAX_DECISIONS} decisions", progress_of)
        orders, left_s = self._running, self._stop_at - at
        view = (
            left_s,
            self._problems_left,
            at - self._began_at,
            self._finished,
            RunningAttempts(tuple(orders.values()), self._wrapping, progress_of) if orders else (),
            self.past,
            at,
            self.rules,
            self._kv_capacity,
            self._context_limit,
        )
        return [_new(Ask, (_new(View, view), at + (DECISION_S if left_s > DECISION_S else left_s)))]

    def _carry_out(self, decision: object, at: float, progress_of: ProgressOf) -> list[Command]:
        if type(decision) is Submit:
            answer, reason = decision[:]
            if answer is not None and not self._lowest <= answer <= self._highest:
                raise Refused(f"submitted {answer}, which is outside the range of answers")
            return self._answer(at, answer, reason, None, progress_of)
        if type(decision) is not GoOn:
            raise Refused(f"returned {type(decision).__name__}, not Submit or GoOn")
        if at >= self._stop_at:
            return self._step_in(at, HARD_LIMIT, None, progress_of)
        starts, cancel, wrap_up, ask_by_s, self._endings_wanted = decision[:]
        commands = self._interrupt(cancel, wrap_up, at, progress_of) if cancel or wrap_up else []
        if starts:
            commands.append(self._launch(starts, at - self._began_at))
        if cancel and not self._running:
            wake_at = at
        elif ask_by_s is not None:
            wake_at = self._began_at + ask_by_s + _NUDGE_S
        elif self._running:
            wake_at = self._stop_at
        else:
            raise Refused("went on with nothing running and no time to be asked again")
        self._wake_at = wake_at = (
            self._stop_at if wake_at > self._stop_at else wake_at if wake_at > at else at
        )
        commands.append(_new(Wait, (wake_at, self._endings_wanted)))
        return commands

    def _interrupt(
        self, cancel: tuple[str, ...], wrap_up: tuple[str, ...], at: float, progress_of: ProgressOf
    ) -> list[Command]:
        if unknown := {*cancel, *wrap_up} - self._running.keys():
            raise Refused(f"{min(unknown)!r:.40} is not a running attempt")
        commands: list[Command] = []
        if cancel:
            cancel = tuple(dict.fromkeys(cancel))
            self._finished += self._cut([self._running.pop(k) for k in cancel], _CANCELLED, at, progress_of)
            commands.append(Cancel(cancel))
        if fresh := tuple(k for k in self._running if k in wrap_up and k not in self._wrapping):
            self._wrapping += fresh
            commands.append(WrapUp(fresh))
        return commands

    def _launch(self, starts: tuple[Start, ...], elapsed_s: float) -> Launch:
        opening = elapsed_s == 0 and not self._counts
        if opening and self._opening is not None and self._opening[0] is starts:
            # In the simulator most problems open alike, so the first one's orders serve again.
            _, launch, counts, running = self._opening
            self._counts, self._running = counts.copy(), running.copy()
            return launch
        if sum(self._counts.values()) + len(starts) > MAX_ATTEMPTS:
            raise Refused(f"over {MAX_ATTEMPTS} attempts")
        for start in starts:
            check_parents(start, self._finished)
        launch = Launch(keyed(starts, self._counts, elapsed_s))
        for order in launch.orders:
            self._running[order.id] = order
        if opening:
            self._opening = (starts, launch, self._counts.copy(), self._running.copy())
        return launch

    def _may_retry(self, key: str, at: float) -> bool:
        return (
            at < self._stop_at
            and key not in self._wrapping
            and self._retries.get(key, 0) < MAX_RETRIES
            and sum(self._counts.values()) < MAX_ATTEMPTS
        )

    def _retry(self, broken: list[tuple[Order, Attempt]], at: float) -> list[Command]:
        """Start afresh what a fault ended, so that no policy needs a rule for faults."""
        orders = keyed([order.start for order, _ in broken], self._counts, at - self._began_at)
        for (old, attempt), order in zip(broken, orders, strict=True):
            self._replaced += (attempt,)
            self._running[order.id] = order
            self._retries[order.id] = self._retries.get(old.id, 0) + (attempt.ending is _FAILED)
        return [Launch(orders), Wait(max(at, self._wake_at), max(1, self._endings_wanted))]

    def _resume(self, at: float, progress_of: ProgressOf) -> list[Command]:
        broken = []
        orders = list(self._running.values())
        for order, attempt in zip(orders, self._cut(orders, Ending.LOST, at, progress_of), strict=True):
            if self._may_retry(order.id, at):
                broken.append((order, attempt))
            else:
                self._finished += (attempt,)
        self._running = {}
        self._wake_at = at
        return self._retry(broken, at) if broken else self._ask(at, progress_of)

    def _cut(
        self, orders: list[Order], ending: Ending, at: float, progress_of: ProgressOf
    ) -> tuple[Attempt, ...]:
        elapsed_s = at - self._began_at
        attempts = []
        for order in orders:
            key, start, started_s = order.id, order.start, order.started_s
            tokens, context, calls, errors = progress_of(key)
            fields = (
                key, start.role, None, tokens, elapsed_s - started_s, calls, errors, None, ending, context,
                started_s, start.parents, start.tag,
            )  # fmt: skip
            attempts.append(_new(Attempt, fields))
        return tuple(attempts)

    def _step_in(self, at: float, reason: str, fault: str | None, progress_of: ProgressOf) -> list[Command]:
        return self._answer(at, majority(self._finished), reason, fault, progress_of)

    def _answer(
        self, at: float, answer: int | None, reason: str, fault: str | None, progress_of: ProgressOf
    ) -> list[Command]:
        attempts = self._replaced + self._finished
        if self._running:
            attempts += self._cut(list(self._running.values()), _CANCELLED, at, progress_of)
        if answer is None:
            answer = self.rules.min_answer
        problem = _new(PastProblem, (answer, reason, self._began_at, at - self._began_at, attempts))
        self.past += (problem,)
        self._problems_left -= self._problems_left > 1
        self._open = False
        return [_new(Answer, (problem, fault))]
