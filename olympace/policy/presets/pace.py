"""Spend time where it buys the most, at a price that uses up the contest."""

from dataclasses import dataclass
from functools import cached_property

from olympace.policy.belief import Prior, Weights, believe
from olympace.policy.budgets import left_at_start, spent_on_past_problems, within_time
from olympace.policy.parameters import parameter
from olympace.policy.plans import solvers
from olympace.policy.presets.base import Preset
from olympace.policy.records import AGREED, ALL_ENDED, OUT_OF_TIME, Decision, Ending, GoOn, Submit, View
from olympace.policy.votes import VOTES, ballots


@dataclass(frozen=True)
class Pace(Preset):
    """Sample while the chance of changing the answer, per second, beats the price of time."""

    source = "Olympace"
    vote: str = parameter("belief", "How the answer is chosen", choices=("belief", *VOTES))
    price: float = parameter(0.25, "", 1e-6, 10)
    feedback: float = parameter(2.0, "", 0, 10)
    trust: float = parameter(10.0, "", 0.01, 1000)
    opening: int = parameter(6, "", 1, 128)
    batch: int = parameter(20, "", 1, 128)
    widen: float = parameter(3.0, "", 0, 128)
    kv_fill: float = parameter(1.0, "", 0.01, 1000)
    patience: float = parameter(3.0, "", 0.1, 100)
    thin: float = parameter(4.0, "", 0, 100)
    lag: float = parameter(0.4, "", 0, 1)
    wait: int = parameter(1, "", 0, 1)
    reserve: float = parameter(0.5, "", 0, 1)
    max_attempts: int = parameter(80, "", 1, 200)
    prior_right: float = parameter(1.2, "", 0.01, 100)
    prior_wrong: float = parameter(0.5, "", 0.01, 100)
    wrong_agreement: float = parameter(0.28, "", 0.01, 0.99)
    entropy_weight: float = parameter(3.0, "", -100, 100)
    calls_weight: float = parameter(0.3, "", -100, 100)
    tokens_weight: float = parameter(0.3, "", -100, 100)

    @cached_property
    def _model(self) -> tuple[Prior, Weights]:
        return (
            Prior(self.prior_right, self.prior_wrong, self.wrong_agreement),
            Weights(self.entropy_weight, self.calls_weight, self.tokens_weight),
        )

    def price_of_time(self, view: View) -> float:
        share_s = left_at_start(view) / view.problems_left
        seen = len(view.past)
        habit_s = (spent_on_past_problems(view) + self.trust * share_s) / (seen + self.trust)
        return (
            self.price
            / share_s
            * (habit_s / share_s) ** self.feedback
            * max(1e-3, 1 - 1 / view.problems_left)
        )

    def decide(self, view: View) -> Decision:
        finished, running, elapsed_s = view.finished, len(view.running), view.elapsed_s
        left_s = left_at_start(view)
        deadline_s = within_time(view, left_s * (1 - self.reserve * (1 - 1 / view.problems_left)))
        cast = ballots(finished)
        own = [b for b in cast if b.ending is not Ending.FORCED]
        leader, votes, doubt = believe(own, *self._model)
        ended = len(finished)
        worth_s = doubt / (ended + 2) / self.price_of_time(view)
        if not ended:
            return (
                GoOn(() if running else solvers(self.opening), (), (), deadline_s)
                if elapsed_s < deadline_s
                else Submit(None, OUT_OF_TIME)
            )
        tokens = sum([a.tokens for a in finished])
        under_way = sum([a.tokens for a in view.running])
        done = ended + under_way / max(1, tokens / ended) * self.lag
        start = 0
        if (votes < ended or not running or not self.wait) and elapsed_s + finished[-1].seconds < deadline_s:
            wanted = worth_s * done / (elapsed_s + 1e-9) * (ended + 2) - 2 - ended
            context = sum([a.context for a in finished]) / ended
            room = min(
                self.batch,
                self.opening + self.widen * (ended - votes),
                self.kv_fill * view.kv_capacity / max(1, context),
                self.max_attempts - ended,
            )
            start = max(0, int(min(wanted, room)) - running)
        busy = running + start
        until_s = min(
            deadline_s,
            max(
                elapsed_s * 1.2 if start else 0,
                self.patience * busy / (busy + self.thin + 1e-9) * worth_s * done,
            ),
        )
        if elapsed_s < until_s and (start or running):
            return GoOn(solvers(start), (), (), until_s, 1 + ended // 12)
        reason = AGREED if doubt < 0.2 else OUT_OF_TIME if running else ALL_ENDED
        if self.vote != "belief":
            return Submit(VOTES[self.vote](finished), reason)
        return Submit(leader if own else believe(cast, *self._model).leader, reason)
