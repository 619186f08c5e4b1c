"""The drawn attempts have the statistics that the parameters name."""

from dataclasses import replace

import numpy as np
import pytest

from olympace.policy import Rules
from olympace.simulator.model.draws import Parent
from olympace.simulator.model.parameters import Parameters
from olympace.simulator.model.scenarios import in_scenario
from olympace.simulator.model.world import World
from olympace.simulator.montecarlo.regimes import regime

EVEN = Parameters(accuracy=0, accuracy_sd=0, no_box=0, answer_spread=0)


def drawn(parameters, notes=False):
    world = World(parameters, Rules(3000), 0, 0)
    block = world.block(0, notes)
    answers, tokens, entropies = (
        np.array(c).reshape(-1, 8) for c in (block.held, block.tokens, block.entropies)
    )
    return answers, answers == np.array(world.truths)[:, None], np.log(tokens), entropies


def gap(values, right):
    first = right[:, 0] & ~right[:, 1]
    return (values[first, 0] - values[first, 1]).mean()


def test_lengths_signals_and_agreement():
    answers, right, lengths, entropies = drawn(EVEN)
    both_wrong = ~right[:, 0] & ~right[:, 1]
    assert (answers[both_wrong, 0] == answers[both_wrong, 1]).mean() == pytest.approx(0.28, abs=0.04)
    assert np.exp(np.median(lengths)) == pytest.approx(16_000, rel=0.05)
    assert gap(lengths, right) == pytest.approx(0.35 * 0.45, abs=0.06)
    assert gap(entropies, right) == pytest.approx(-0.6 * 0.05, abs=0.007)


def test_no_signal_has_none_within_or_between_problems():
    _, right, lengths, entropies = drawn(in_scenario(Parameters(accuracy=0), "no-signal"))
    assert abs(np.corrcoef(right.ravel(), lengths.ravel())[0, 1]) < 0.04
    assert gap(entropies, right) == pytest.approx(0, abs=0.01)


def test_harder_problems_are_longer_and_can_come_first_or_last():
    _, right, lengths, _ = drawn(in_scenario(Parameters(), "hard-first"))
    assert right[:1000].mean() < 0.5 < right[-1000:].mean()
    assert lengths[:1000].mean() > lengths[-1000:].mean() + 0.5
    first, last = (World(Parameters(order=order), Rules(), 0, 0).truths for order in (1, -1))
    assert first == last[::-1]


def test_notes_move_accuracy_by_their_effect():
    assert drawn(replace(EVEN, retrieval_effect=1), notes=True)[1].mean() == pytest.approx(0.731, abs=0.01)


def test_same_problems_come_in_another_order_with_other_attempts():
    one, two = (World(Parameters(), Rules(), 0, run, same_problems=True) for run in (0, 1))
    assert sorted(one.truths) == sorted(two.truths) and one.truths != two.truths
    again = World(Parameters(), Rules(), 0, 0, same_problems=True, rerun=True)
    assert again.truths == one.truths and again.block(0).tokens != one.block(0).tokens


def test_forks_and_judges_are_as_accurate_as_assumed():
    world = World(replace(EVEN, continuation_corrects=0.2, continuation_spoils=0.1), Rules(3000), 0, 0)
    forks, judges = {True: [], False: []}, {True: [], False: []}
    for problem, truth in enumerate(world.truths):
        draw = world.draw(problem, "s0")
        parents = [Parent(draw, draw.answer, draw.tokens)]
        forks[draw.answer == truth].append(world.draw(problem, "s0.c0", parents).answer == truth)
        judges[draw.answer == truth].append(world.draw(problem, "j0", parents).answer == truth)
    rates = [np.mean(each[was_right]) for each in (forks, judges) for was_right in (True, False)]
    assert rates == pytest.approx([0.9, 0.2, 0.71, 0.25], abs=0.035)


def test_regimes():
    kinds = [
        regime(each)
        for each in ([1] * 4 + [2, 3, 4, 5], [1] * 3 + [None] * 5, [1, 1, 2, 2, 3, 3, 4, 4], [1, 2])
    ]
    assert kinds == ["consensus", "weak consensus", "chaos", "chaos"]
