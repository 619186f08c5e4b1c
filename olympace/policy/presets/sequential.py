"""Stop rules from the literature. The papers have no clock: the budget and the batch are our assumptions."""

from dataclasses import dataclass

from olympace.policy.attempt_id import root_of
from olympace.policy.parameters import parameter
from olympace.policy.parts.plans import refill, sample, solved, solvers
from olympace.policy.parts.stops import leader_confidence
from olympace.policy.parts.votes import top_two
from olympace.policy.presets.base import NotebookBudget, attempts_parameter
from olympace.policy.records import AGREED, Decision, Submit, View


@dataclass(frozen=True)
class _Sequential(NotebookBudget):
    attempts: int = attempts_parameter(8, assumed=True)
    max_attempts: int = parameter(40, "Attempts in all", 1, 128, search=(8, 64), assumed=True)

    def _go_on_unless(self, view: View, sure: bool) -> Decision:
        start = refill(view, self.attempts, self.max_attempts)
        return sample(view, start, self.budget(view), 0 if sure else 1, self.choose)


@dataclass(frozen=True)
class Beta(_Sequential):
    """Sample until a Beta posterior is 95% sure that the leader beats the runner-up."""

    source = "Adaptive-Consistency, arXiv 2305.11860"
    confidence: float = parameter(0.95, "The posterior that ends the problem", 0.51, 1, search=(0.75, 0.99))

    def decide(self, view: View) -> Decision:
        return self._go_on_unless(view, leader_confidence(*top_two(view.finished)) >= self.confidence)


@dataclass(frozen=True)
class Lead(_Sequential):
    """Sample until the leader is 3 votes ahead."""

    source = "ConSol, arXiv 2503.17587"
    lead: int = parameter(3, "The lead that ends the problem", 1, 128, search=(1, 6))

    def decide(self, view: View) -> Decision:
        leader, runner_up = top_two(view.finished)
        return self._go_on_unless(view, leader - runner_up >= self.lead)


@dataclass(frozen=True)
class Window(_Sequential):
    """Draw windows of 5 attempts and stop at a unanimous one."""

    source = "Early-Stopping Self-Consistency, arXiv 2401.10480"
    attempts: int = parameter(5, "Attempts in a window", 1, 128, search=(2, 8))

    def decide(self, view: View) -> Decision:
        vote, ended = self.choose, solved(view.finished)
        more = 0
        if not view.running:
            last = {attempt.id for attempt in ended[-self.attempts :]}
            window = [attempt for attempt in view.finished if root_of(attempt.id) in last]
            if top_two(window)[0] >= self.attempts:
                return Submit(vote(window), AGREED)
            more = max(0, min(self.attempts, self.max_attempts - len(ended)))
        return sample(view, solvers(more), self.budget(view), self.attempts, vote)
