"""Short forms of benchmarks/outages.py, and proof that its checks can fail."""

import pytest

from benchmarks.outages import Case, case_of, check, longest_well_s
from olympace.live.server import client
from olympace.live.server.faults import REFUSED
from olympace.live.server.gate import Gate
from olympace.rehearsal.faults import OUTAGES
from olympace.rehearsal.outages import Outage

ONCE_FAILED = []  # seeds of the benchmark


@pytest.mark.parametrize("seed", ONCE_FAILED)
def test_a_seed_that_once_failed(seed):
    assert check(case_of(seed), seed).complaints == []


@pytest.mark.parametrize("backend", ["harmony", "chat"])
def test_outages_of_every_kind_cost_no_vote(backend):
    found = check(Case("vote:attempts=6", backend, 9000, dict.fromkeys(OUTAGES, 1 / len(OUTAGES))), 1)
    assert (found.complaints, found.without_vote, found.injected.keys()) == ([], 0, OUTAGES.keys())


def test_the_check_fails_if_a_404_is_taken_for_a_refusal(monkeypatch):
    async def never_waits(*_):
        return False

    case = Case("vote:attempts=2", "harmony", 1800, {"404": 0.5})
    assert check(case, 0).complaints == []
    monkeypatch.setattr(client, "kind_of_status", lambda _: REFUSED)
    monkeypatch.setattr(Gate, "wait_out", never_waits)
    assert any("has no vote, though the server was well" in each for each in check(case, 0).complaints)


def test_the_longest_well_stretch_lies_between_outages():
    outages = [
        Outage("404", 404, start, end, False) for start, end in ((50, 60), (0, 20), (10, 15), (95, 200))
    ]
    assert [longest_well_s(outages, *span) for span in ((0, 100), (0, 55), (96, 150), (96, 300))] == [
        35,
        30,
        0,
        100,
    ]
