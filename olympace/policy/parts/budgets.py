"""Budgets: how many seconds this problem may take. Each is the same at every decision on one problem."""

from olympace.policy.records import View

_YIELD = 0.98  # a budget that yields ends short of the hard stop, so that the policy's own vote decides


def left_at_start(view: View) -> float:
    return view.time_left_s + view.elapsed_s


def within_time(view: View, budget_s: float) -> float:
    return min(budget_s, _YIELD * left_at_start(view))


def equal_share(view: View) -> float:
    return within_time(view, left_at_start(view) / view.problems_left)


def spent_on_past_problems(view: View) -> float:
    past = view.past
    return view.clock_s - view.elapsed_s - past[0].started_s if past else 0.0


def floor_and_cap(view: View, floor_s: float, cap_s: float, held_back: float) -> float:
    """All that is left once each later problem has its floor, up to the cap. The floor never yields.

    As in the public notebook, the time left counts down from after start-up, from the limit less the
    share `held_back`.
    """
    left_s = view.rules.limit_s * (1 - held_back) - spent_on_past_problems(view)
    budget_s = left_s - floor_s * (view.problems_left - 1)
    if budget_s > cap_s:
        budget_s = cap_s
    return budget_s if budget_s > floor_s else floor_s


def banked(view: View, allowance_s: float, draw_s: float, reserve_s: float = 0.0) -> float:
    """An allowance, plus up to `draw_s` of what earlier problems left unused beyond the reserve."""
    bank_s = allowance_s * len(view.past) - spent_on_past_problems(view)
    return within_time(view, allowance_s + max(0.0, min(draw_s, bank_s - reserve_s)))
