from pathlib import Path

import numpy as np
import pytest

from olympace.policy import Attempt, GoOn, Running, Submit, load_policy, solvers
from olympace.policy.confidence import Confidence
from olympace.policy.loading.spec import load_vote
from olympace.policy.parts.confidence_votes import CONFIDENCE_VOTES, percentile
from tests.policy.views import decide, ended

EXAMPLE = Path(__file__).parents[2] / "examples" / "least_sure.py"


def sure(*pairs):
    """Attempts from (answer, confidence)."""
    return tuple(
        Attempt(f"s{i}", answer=answer, confidence_figures=Confidence(*[level] * 4))
        for i, (answer, level) in enumerate(pairs)
    )


def running(*levels, short=False):
    return tuple(
        Running(f"s{20 + i}", confidence_figures=Confidence(*[level] * 4, short))
        for i, level in enumerate(levels)
    )


# The tenth percentile of these is 10 + 0.7 · (12 − 10) = 11.4.
SPLIT = sure((1, 10), (1, 12), (1, 13), (1, 13), (2, 14), (2, 15), (2, 16), (None, 17))


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9, 1])
def test_the_percentile_is_numpys(share):
    assert percentile([3, 9, 1, 4], share) == pytest.approx(np.percentile([3, 9, 1, 4], 100 * share))


def test_each_vote_weighs_by_its_own_figure():
    attempts = [
        Attempt(f"s{i}", answer=i, confidence_figures=Confidence(*(5 + (j == i) for j in range(4))))
        for i in range(4)
    ]
    names = ("mean_confidence", "lowest_confidence", "bottom_confidence", "tail_confidence")
    assert [load_vote(name)(attempts) for name in names] == [0, 1, 2, 3]
    many = sure(*[(1, 10 + i / 10) for i in range(9)], (2, 11))
    assert (load_vote("tail_confidence")(many), load_vote("top_tail_confidence")(many)) == (1, 2)


@pytest.mark.parametrize("name", CONFIDENCE_VOTES)
def test_without_confidence_a_vote_is_the_majority(name):
    assert (load_vote(name)(ended(1, 2, None, 2)), load_vote(name)(ended(None))) == (2, None)


def test_a_confidence_vote_works_with_another_preset():
    finished = sure((1, 5), (1, 5), (2, 11))
    assert decide("baseline:vote=lowest_confidence", finished=finished).answer == 2


def test_the_warm_up_runs_to_its_end_unpruned():
    assert decide("deepconf").start == solvers(8)
    waiting = decide("deepconf", finished=sure(*[(1, 15)] * 7), running=running(1))
    assert waiting == GoOn(ask_by_s=900)


def test_attempts_below_the_threshold_are_cancelled_and_replaced():
    decision = decide("deepconf:attempts=3", finished=SPLIT, running=running(11.3, 11.5, None), elapsed=100)
    assert decision == GoOn(solvers(1), ("s20",), ask_by_s=115)
    assert decide("deepconf", finished=SPLIT, running=running(1, short=True)).cancel == ()
    assert decide("deepconf:keep=0.1", finished=SPLIT[:7] + sure((None, 1)), running=running(15)).answer == 2
    assert decide("deepconf:max_attempts=9", finished=SPLIT, running=running(1)).start == ()


def test_the_consensus_and_the_vote_leave_out_attempts_below_the_threshold():
    assert decide("deepconf", finished=sure((2, 10), *[(1, 12)] * 7)) == Submit(1, "agreed")
    assert isinstance(decide("deepconf", finished=sure((2, 13), *[(1, 12)] * 7)), GoOn)
    assert decide("deepconf", finished=SPLIT, elapsed=900) == Submit(2, "out of time")  # 45 against 38
    assert decide("deepconf", finished=sure((7, 1), (None, 9)), elapsed=900).answer == 7


def test_without_confidence_it_samples_to_a_plain_consensus():
    assert decide("deepconf", *[1] * 8) == Submit(1, "agreed")
    assert decide("deepconf", 2, *[1] * 7, running=3) == GoOn(solvers(5), ask_by_s=900)
    assert decide("deepconf", 2, *[1] * 19) == Submit(1, "agreed")


def test_the_example_swaps_the_least_sure_attempt_in_15_lines():
    spec = f"{EXAMPLE}:swap"
    assert len(EXAMPLE.read_text().splitlines()) <= 15
    assert decide(spec, running=running(9, 7, None, 8), elapsed=60) == GoOn(
        solvers(1), ("s21",), ask_by_s=120
    )
    assert decide(spec, running=running(9, 7), elapsed=30).cancel == ()
    assert decide(spec, running=3, elapsed=60) == GoOn(ask_by_s=120)
    assert load_policy(spec).parameters["every_s"] == 60
