"""A policy of your own. Try it: olympace compare baseline examples/my_policy.py:second_round"""

from olympace.policy import GoOn, Submit, equal_share, majority, solvers, top_two


def second_round(view, attempts=6, lead=4):
    """Stop at a clear lead; without one, run the attempts once more."""
    budget_s = min(3 * equal_share(view), view.time_left_s - 200 * (view.problems_left - 1))
    budget_s = max(budget_s, equal_share(view))
    first, second = top_two(view.finished)
    if first - second >= lead:
        return Submit(majority(view.finished), "agreed")
    if view.elapsed_s >= budget_s:
        return Submit(majority(view.finished), "out of time")
    if view.running:
        return GoOn(ask_by_s=budget_s)
    if len(view.finished) < 2 * attempts:
        return GoOn(start=solvers(attempts), ask_by_s=budget_s)
    return Submit(majority(view.finished), "all ended")
