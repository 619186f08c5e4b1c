"""Policies: pure functions from a view to a decision, and the parts to write one from."""

from olympace.policy.confidence import Confidence
from olympace.policy.loading.catalogue import list_policies
from olympace.policy.loading.definition import Policy
from olympace.policy.loading.spec import load_policy
from olympace.policy.parts.budgets import equal_share
from olympace.policy.parts.plans import solvers
from olympace.policy.parts.votes import centric, entropy, majority, shortest, tally, top_two, verified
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

__all__ = [
    "AGREED",
    "ALL_ENDED",
    "OUT_OF_TIME",
    "Attempt",
    "Confidence",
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
