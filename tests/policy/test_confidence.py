"""DeepConf's definitions, on cases small enough to work out on paper."""

import math
from random import Random
from statistics import fmean

import pytest

from olympace.policy import Attempt, Confidence, Running
from olympace.policy.confidence import ConfidenceMeter, Trace, token_confidence


def meter_of(confidences, window):
    meter = ConfidenceMeter(window)
    meter.extend(confidences)
    return meter


def by_definition(confidences, window):
    windows = sorted(fmean(confidences[at : at + window]) for at in range(len(confidences) - window + 1))
    tenth = windows[: max(1, len(windows) // 10)]
    return fmean(confidences), windows[0], fmean(tenth), fmean(confidences[-window:]), False


def test_a_token_is_as_sure_as_its_rivals_are_unlikely():
    assert token_confidence([math.log(0.5), math.log(0.125)]) == pytest.approx(math.log(4))


def test_a_worked_case():
    # The 20 windows of two tokens are 8 (16 times), then 5, 3, 7 and 8.
    confidences = [8] * 17 + [2, 4, 10, 6]
    worked = Confidence(mean=round(158 / 21, 4), lowest=3, bottom=4, tail=8)
    meter = meter_of(confidences, 2)
    assert meter.confidence() == meter.trace().confidence(2) == worked
    attempt = Attempt("s0", confidence_figures=worked)
    assert (attempt.lowest_confidence, attempt.bottom_confidence, attempt.tail_confidence) == (3, 4, 8)
    running = Running("s0", confidence_figures=worked)
    assert (running.confidence, running.lowest_confidence) == (8, 3)


def test_before_a_window_is_full_a_finished_attempt_shows_its_mean_and_a_running_one_nothing():
    figures = meter_of([1, 2, 6], 4).confidence()
    assert Attempt("s0", confidence_figures=figures).lowest_confidence == 3
    assert Running("s0", confidence_figures=figures).confidence is None
    assert ConfidenceMeter().confidence() == Confidence() and ConfidenceMeter().trace() is None


def test_looking_on_the_way_and_taking_tokens_back_change_nothing():
    random, meter = Random(0), ConfidenceMeter(7)
    confidences = [random.uniform(1, 15) for _ in range(300)]
    for count, confidence in enumerate(confidences, 1):
        meter.add(confidence)
        if count == 100:
            meter.extend([0] * 20)
            assert meter.confidence().lowest == 0
            meter.truncate(100)
        if count >= 7 and count % 13 == 0:
            assert meter.confidence() == pytest.approx(by_definition(confidences[:count], 7), abs=1e-4)


def test_the_trace_of_a_long_attempt_is_small_and_keeps_its_figures():
    random = Random(1)
    meter = meter_of([9 + 2 * math.sin(at / 2500) + random.gauss(0, 3) for at in range(30_000)], 2048)
    text = meter.trace().text()
    assert len(text) < 400
    assert Trace.from_text(text).confidence(2048) == pytest.approx(meter.confidence(), abs=0.03)
    meter.truncate(12_345)
    assert Trace.from_text(text).cut(12_345).confidence() == pytest.approx(meter.confidence(), rel=0.005)


@pytest.mark.parametrize(
    "text", ["", "c1:3:1:0:1:AA==", "c2:1:1:0:1:AA==", "c1:1:0:0:1:AA==", "c1:1:1:nan:1:AA=="]
)
def test_a_damaged_trace_is_refused(text):
    with pytest.raises(ValueError, match="not a whole confidence trace"):
        Trace.from_text(text)
