"""The times by which things must happen, whatever a policy says.

Three last resorts lie in turn just inside the limit, each for the case that the one before it is stuck:
the referee's hard stop, the solver's deadline and the Kaggle watchdog's. All are on the contest's clock.
"""

from olympace.policy.records import Rules

DECISION_S = 5.0  # for one call of a policy, simulated or live


def hard_stop_s(rules: Rules) -> float:
    """When the referee stops all work. The rest of the limit is for handing in the remaining answers."""
    return rules.limit_s - min(60.0, 0.05 * rules.limit_s)


def solver_deadline_s(rules: Rules) -> float:
    """When `Solver.answer` stops waiting for the run's own thread."""
    return (hard_stop_s(rules) + rules.limit_s) / 2


def watchdog_deadline_s(rules: Rules) -> float:
    """When a Kaggle notebook stops waiting for the solver's process."""
    return (hard_stop_s(rules) + 2 * rules.limit_s) / 3
