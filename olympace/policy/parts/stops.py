"""Stop rules on the votes of the leader and the runner-up."""

from functools import cache
from math import comb


@cache
def leader_confidence(leader: int, runner_up: int) -> float:
    """P(Beta(leader + 1, runner_up + 1) > ½), exactly, through the binomial that it equals."""
    trials = leader + runner_up + 1
    return sum(comb(trials, heads) for heads in range(leader + 1)) / (1 << trials)


def is_settled(leader: int, runner_up: int, running: int) -> bool:
    """No outcome of the running attempts can change who has the most votes."""
    return leader - runner_up > running
