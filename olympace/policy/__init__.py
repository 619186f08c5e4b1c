"""Policies: pure functions from a view to a decision, and the parts to write one from."""

from olympace.policy.budgets import equal_share
from olympace.policy.catalogue import list_policies
from olympace.policy.loading import load_policy
from olympace.policy.plans import solvers
from olympace.policy.records import (
    AGREED,
    ALL_ENDED,
    OUT_OF_TIME,
    Attempt,
    Decision,
    Ending,
    GoOn,
    PastProblem,
    Role,
    Rules,
    Running,
    Start,
    Submit,
    View,
)
from olympace.policy.resolved import Policy
from olympace.policy.votes import centric, entropy, majority, shortest, tally, top_two, verified

__all__ = [
    "AGREED",
    "ALL_ENDED",
    "OUT_OF_TIME",
    "Attempt",
    "Decision",
    "Ending",
    "GoOn",
    "PastProblem",
    "Policy",
    "Role",
    "Rules",
    "Running",
    "Start",
    "Submit",
    "View",
    "centric",
    "entropy",
    "equal_share",
    "list_policies",
    "load_policy",
    "majority",
    "shortest",
    "solvers",
    "tally",
    "top_two",
    "verified",
]
