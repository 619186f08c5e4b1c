"""A past run's solving attempts, handed to a new run in place of new ones."""

from olympace.journal import Journal, ProblemRecord, Transcript
from olympace.policy.records import Ending, Role
from olympace.policy.referee.protocol import Ended, Order

_UNFINISHED = (Ending.CANCELLED, Ending.FAILED, Ending.LOST)


def saved_attempt(source: Journal, problem: ProblemRecord, order: Order) -> tuple[Ended, Transcript | None]:
    """Solver i is the i-th saved one that finished, by starting order, so that speed does not choose them.

    The event's time is when it ended then. Past the last saved attempt, a solver is cancelled.
    """
    wanted = problem.id, problem.repeat, problem.text
    past = next(each for each in source.problems if (each.id, each.repeat, each.text) == wanted)
    saved = [each for each in past.attempts if each.role is Role.SOLVE and each.ending not in _UNFINISHED]
    saved.sort(key=lambda attempt: int(attempt.id[1:]))
    if order.ordinal >= len(saved):
        return Ended(float("inf"), order.id, Ending.CANCELLED, None, 0, 0, 0, 0, None), None
    old = saved[order.ordinal]
    counts = old.tokens, old.context, old.tool_calls, old.tool_errors
    ended = Ended(old.started_s + old.seconds, order.id, old.ending, old.answer, *counts, old.entropy)
    return ended, source.transcript(past.index, old.id)
