"""The published rules and thresholds, one by one."""

import pytest

from olympace.policy import Attempt, Ending, GoOn, Role, Running, Submit, load_policy
from olympace.policy.parts.stops import leader_confidence
from olympace.policy.parts.votes import VOTES
from olympace.policy.presets import PRESETS
from olympace.policy.presets.dynamic import Dynamic, Mode
from tests.policy.views import decide, ended, past, view


def goes_on(decision):
    return isinstance(decision, GoOn)


@pytest.mark.parametrize(
    ("spent", "problems", "budget"),
    [(0, 50, 900), (2100, 50, 600), (2400, 50, 300), (17_000, 10, 300), (16_900, 1, 500)],
)
def test_baseline_budget_counts_down_from_17400_and_its_floor_never_yields(spent, problems, budget):
    opening = decide("baseline", past=past(spent), problems=problems)
    assert (len(opening.start), opening.ask_by_s) == (8, pytest.approx(budget))


def test_baseline_stops_at_four_raw_votes_but_chooses_by_entropy():
    assert decide("baseline", 1, 1, 1, 2, running=4) == GoOn(ask_by_s=900)
    assert decide("baseline", 1, 1, 1, 1, running=4) == Submit(1, "agreed")
    certain = ended(1, 1, 1, 1, entropy=0.9) + ended(2, first=4, entropy=0.1)
    assert decide("baseline", finished=certain, running=3) == Submit(2, "agreed")
    assert decide("baseline", 1, 2, 2, running=5, elapsed=900) == Submit(2, "out of time")
    assert decide("baseline", *[None] * 8) == Submit(None, "all ended")


def test_verified():
    assert goes_on(decide("verified", 1, 1, 1, 1, running=4))
    assert decide("verified", 1, 1, 1, 1, 1, running=3) == Submit(1, "agreed")
    timeouts = [load_policy(name).settings.tools.tool_timeout for name in ("baseline", "verified")]
    assert timeouts == [6, 10]


@pytest.mark.parametrize(
    ("left", "problems", "mode", "budget", "attempts"),
    [
        (18_000, 50, Mode.NORMAL, 1300, 8),
        (17_000, 50, Mode.NORMAL, 17_000 * 0.95 - 49 * 318, 8),  # 318 = 0.28 × 750 + 0.72 × 150
        (16_000, 50, Mode.NORMAL, 200, 8),
        (15_000, 50, Mode.SURVIVAL, 300, 8),
        (6000, 50, Mode.SURVIVAL, 120, 8),
        (5950, 50, Mode.PANIC, 119, 4),
        (3000, 50, Mode.PANIC, 60, 3),
        (1000, 50, Mode.PANIC, 20, 2),
    ],
)
def test_dynamic_modes(left, problems, mode, budget, attempts):
    outlook = Dynamic().plan(view(left=left, problems=problems))
    assert (outlook.mode, outlook.budget_s, outlook.attempts) == (mode, pytest.approx(budget), attempts)


def test_dynamic_learns_after_five_problems():
    assert Dynamic().need(view(problems=11, past=past(50, 50, 50, 50))) == pytest.approx(10 * 318)
    assert Dynamic().need(view(problems=11, past=past(50, 50, 50, 50, 50))) == pytest.approx(10 * 100)


@pytest.mark.parametrize(
    ("seconds", "answers", "reason", "hard"),
    [
        (100, (1, 1, 2), "all ended", True),
        (401, (1, 1, 1), "all ended", True),
        (400, (1, 1, 1), "all ended", False),
        (900, (1, 1, 1), "agreed", False),
    ],
)
def test_dynamic_calls_a_problem_hard(seconds, answers, reason, hard):
    assert Dynamic().was_hard(past(seconds, answers=answers, reason=reason)[0]) is hard


def test_dynamic_tie_break_rounds():
    split = (1, 1, 2, 2, 3, 4, 5, 6)
    plenty = {"left": 18_000, "problems": 10}
    assert decide("dynamic", 1, 1, 1, running=5) == Submit(1, "agreed")
    assert len(decide("dynamic", *split, elapsed=999, **plenty).start) == 8
    assert not goes_on(decide("dynamic", *split, elapsed=1000, **plenty))
    assert not goes_on(decide("dynamic:rounds=1", *split, **plenty))
    assert not goes_on(decide("dynamic:surplus_s=16000", *split, **plenty))
    assert not goes_on(decide("dynamic:round_s=1", 1, 2, 3, 4, left=119, problems=1))
    assert goes_on(decide("dynamic", *split, 1, running=7, **plenty))  # the bar has risen to 4
    assert decide("dynamic", *split, 1, 1, running=6, **plenty) == Submit(1, "agreed")
    assert not goes_on(decide("dynamic", *split, *range(10, 18), **plenty))


def test_staged_deadlines():
    assert decide("staged").ask_by_s == 400
    assert goes_on(decide("staged", 1, 1, 1, 2, running=4, elapsed=399))
    assert decide("staged", 1, 1, 1, 2, running=4, elapsed=400) == Submit(1, "first deadline")
    assert decide("staged", 1, 1, 1, running=5, elapsed=400).ask_by_s == 600  # only 3 valid answers
    assert goes_on(decide("staged", finished=ended(1, 1, 1, 2, seconds=450), running=4, elapsed=450))
    assert decide("staged", 1, 1, running=6, elapsed=600) == Submit(1, "second deadline")
    assert decide("staged", 1, 2, running=6, elapsed=600).ask_by_s == 900
    assert decide("staged", past=past(3000)).ask_by_s == pytest.approx(300)


def test_staged_choice():
    sure = ended(9, first=7, entropy=0.01)
    assert (
        decide("staged", finished=ended(1, 1, 1, 1, entropy=0.9) + ended(2, 2, first=4, entropy=0.1)).answer
        == 1
    )
    assert (
        decide("staged", finished=ended(1, 1, entropy=0.9) + ended(2, 2, first=2, entropy=0.8) + sure).answer
        == 2
    )
    assert decide("staged", finished=ended(1, 2, entropy=0.9) + sure).answer == 9


def test_an_attempt_with_no_box_gets_one_follow_up():
    (start,) = decide("staged", 1, None).start
    assert (start.role, start.parents) == (Role.FOLLOW_UP, ("s1",))
    asking = (Running("s1.f0", Role.FOLLOW_UP, parents=("s1",)),)
    assert decide("staged", 1, None, running=asking).start == ()
    asked = Attempt("s1.f0", Role.FOLLOW_UP, ending=Ending.NO_ANSWER, parents=("s1",))
    assert decide("staged", finished=(*ended(1, None), asked)) == Submit(1, "all ended")


def test_banked_keeps_its_reserve_for_hard_problems():
    saved = past(40, 40, 40)  # 900 s in the bank
    assert decide("banked").ask_by_s == 340
    assert decide("banked", 1, 1, running=6, past=saved).ask_by_s == 340 + 300
    assert decide("banked", 1, 2, running=6, past=saved).ask_by_s == 340 + 560


def test_aimo2():
    assert (len(decide("aimo2").start), decide("aimo2").ask_by_s) == (12, 350)
    assert [decide("aimo2", past=past(*s)).ask_by_s for s in ((300,), (10, 10), (500,))] == [400, 560, 350]
    assert decide("aimo2", 1, 2, 1, 1, 1, running=7) == Submit(1, "agreed")
    assert goes_on(decide("aimo2", 1, 2, 2, 1, 1, 1, 1, 1, 1, running=3))
    assert decide("aimo2", 1, 2, 2, 1, 1, 1, 1, 1, 1, 1, running=2).answer == 1


@pytest.mark.parametrize(("leader", "runner_up"), [(4, 0), (6, 1), (8, 2), (9, 3), (11, 4), (12, 5)])
def test_beta_first_fires_at(leader, runner_up):
    assert leader_confidence(leader - 1, runner_up) < 0.95 <= leader_confidence(leader, runner_up)
    assert decide("beta", *[1] * leader, *[2] * runner_up, running=3) == Submit(1, "agreed")
    assert len(decide("beta", *[1] * (leader - 1), *[2] * runner_up, running=3).start) == 5


def test_lead():
    assert goes_on(decide("lead", 1, 1, 1, 2, 3, running=1))
    assert decide("lead", 1, 1, 1, 1, 2, 3, running=1) == Submit(1, "agreed")
    assert decide("lead", *range(40)).reason == "all ended"


def test_window():
    assert len(decide("window").start) == len(decide("window", 1, 1, 1, 1, 2).start) == 5
    assert decide("window", 1, 1, 1, 1, 2, 1, running=4).start == ()
    assert decide("window", 1, 1, 1, 1, 2, *[3] * 5) == Submit(3, "agreed")
    assert goes_on(decide("window", 1, 1, 1, 1, None))


def test_vote_has_an_equal_share_and_no_early_stop():
    assert decide("vote", left=1000, problems=4).ask_by_s == 250
    assert goes_on(decide("vote", *[1] * 7, running=1))
    assert decide("vote:settled=true", 1, 1, 1, 1, 1, running=3) == Submit(1, "agreed")
    assert goes_on(decide("vote:settled=true", 1, 1, 1, 1, running=4))


def test_continuation_forks_once_and_forces_boxes_at_the_deadline():
    split = ended(1, 1, 2, 2, 3, 4, 5, None)
    forks = decide("continuation", finished=split).start
    assert [(s.role, s.parents) for s in forks] == [(Role.CONTINUE, (f"s{i}",)) for i in range(8)]
    done = split + tuple(Attempt(f"s{i}.c0", Role.CONTINUE, 2, parents=(f"s{i}",)) for i in range(3))
    assert decide("continuation", finished=done) == Submit(2, "all ended")
    assert decide("continuation", 1, running=2, elapsed=900).wrap_up == ("s1", "s2")
    told = (Running("s1", wrapping_up=True),)
    assert decide("continuation", 1, running=told, elapsed=910) == Submit(1, "out of time")


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("vote", VOTES)
def test_every_vote_works_with_every_preset(name, vote):
    usual = {"entropy": 0.9, "tokens": 9}
    pairs = {50: {}, 10: {"entropy": 0.1}, 30: {}, 20: {"tool_calls": 3}, 40: {"tokens": 1}}
    finished = [
        a for answer, own in pairs.items() for a in ended(answer, answer, first=answer, **usual | own)
    ]
    expected = {"majority": 50, "entropy": 10, "centric": 30, "verified": 20, "shortest": 40}
    assert decide(f"{name}:vote={vote}", finished=finished, elapsed=16_990).answer == expected[vote]


def test_notes_are_given_always_or_once_attempts_disagree():
    assert not any(start.notes for start in decide("baseline").start)
    assert all(start.notes for start in decide("baseline:corpus=example").start)
    gated = "baseline:corpus=example,gate=disagree"
    assert not any(start.notes for start in decide(gated).start)
    assert [start.notes for start in decide(gated, 1, 2).start] == [True] * 4
    assert not goes_on(decide(gated, 1, 1, None))
    assert not goes_on(decide(gated, finished=ended(1, 2) + ended(3, first=2, tag="notes")))
