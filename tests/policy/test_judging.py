from olympace.policy import Attempt, Ending, Role, Running, Submit, load_policy
from olympace.policy.parts.judging import judged_vote
from tests.policy.views import decide, ended

SPLIT = ended(1, 2, 2, tokens=100)
SUMMARIES = tuple(
    Attempt(f"s{i}.m0", Role.SUMMARISE, ending=Ending.NO_ANSWER, parents=(f"s{i}",)) for i in range(3)
)
JUDGING = (Running("j4", Role.JUDGE),)


def judges(*answers, **fields):
    return tuple(Attempt(f"j{i}", Role.JUDGE, answer, **fields) for i, answer in enumerate(answers))


def test_three_attempts_under_eagle3_that_agree_need_no_judge():
    assert load_policy("judged").settings.serving.eagle3
    assert len(decide("judged").start) == 3
    assert decide("judged", 1, 1, 1) == Submit(1, "agreed")


def test_split_attempts_are_summarised_and_five_judges_read_the_summaries():
    assert sorted(start.parents for start in decide("judged", finished=SPLIT).start) == [
        ("s0",),
        ("s1",),
        ("s2",),
    ]
    calling = decide("judged", finished=SPLIT + SUMMARIES)
    assert [(s.role, s.parents) for s in calling.start] == [(Role.JUDGE, ("s0.m0", "s1.m0", "s2.m0"))] * 5
    assert calling.ask_by_s == 900


def test_three_judges_end_it_even_on_a_new_answer():
    assert decide("judged", finished=SPLIT + SUMMARIES + judges(7, 7, 1), running=JUDGING).start == ()
    assert decide("judged", finished=SPLIT + SUMMARIES + judges(7, 7, 1, 7), running=JUDGING) == Submit(
        7, "judges agreed"
    )


def test_the_three_steps_of_the_vote():
    assert judged_vote(SPLIT + judges(1, 1, 2)) == 1
    assert judged_vote(SPLIT + judges(1, 2)) == 2
    assert judged_vote((Attempt("j0", Role.JUDGE, 8, 900), Attempt("j1", Role.JUDGE, 9, 800))) == 9


def test_a_failed_summary_or_judge_falls_back_to_the_attempts():
    broken = (*SUMMARIES[:2], SUMMARIES[2]._replace(ending=Ending.FAILED))
    assert decide("judged", finished=SPLIT + broken) == Submit(2, "a summary failed")
    failed = judges(*[None] * 5, ending=Ending.FAILED)
    assert decide("judged", finished=SPLIT + SUMMARIES + failed) == Submit(2, "no judge answered")
    assert decide("judged", finished=SPLIT + SUMMARIES, running=JUDGING, elapsed=900) == Submit(
        2, "out of time"
    )


def test_any_preset_can_call_judges_and_each_answer_gets_a_summary_first():
    starts = decide("baseline:judges=3,judge_summaries=3", 1, 1, 1, 2, 2, 2, 3, None).start
    assert [start.parents for start in starts] == [("s0",), ("s3",), ("s6",)]
    assert decide("baseline:judges=3", 1, 1, 1, 1, 2, running=3) == Submit(1, "agreed")
    assert decide("vote:judges=3", 1, 1, 1).reason == "all ended"
    assert decide("baseline:judges=3", 1, 2, left=5000).reason == "all ended"  # no time to spare
