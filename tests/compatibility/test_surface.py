"""A program written against a release keeps working, and the guard notices when one would not."""

from typing import NamedTuple

import pytest

import olympace.policy
from olympace.live import Solver
from olympace.policy.presets import PRESETS
from tests.compatibility.surface import breaks, describe, recorded, surface


def test_nothing_on_record_is_broken():
    assert breaks(recorded(), surface()) == []


def test_a_renamed_method_is_caught(monkeypatch):
    monkeypatch.setattr(Solver, "is_ready", Solver.ready, raising=False)
    monkeypatch.delattr(Solver, "ready")
    assert breaks(recorded(), surface()) == ["olympace.live.Solver.ready is gone"]


def test_swapped_fields_are_caught(monkeypatch):
    class Submit(NamedTuple):
        reason: str = "submitted"
        answer: int | None = None

    monkeypatch.setattr(olympace.policy, "Submit", Submit)
    assert "olympace.policy.Submit moved answer" in breaks(recorded(), surface())


def test_a_deleted_preset_is_caught(monkeypatch):
    monkeypatch.delitem(PRESETS, "staged")
    assert breaks(recorded(), surface()) == ["preset staged is gone"]


@pytest.mark.parametrize(
    ("changed", "found"),
    [
        (lambda a, b=1, d=3, *, c=2, e=4: None, []),
        (lambda a=0, b=1, c=2: None, []),
        (lambda a, b=5, *, c=2: None, ["f changed the default of b"]),
        (lambda a, *, b=1, c=2: None, ["f moved b"]),
        (lambda a, b=1: None, ["f lost c"]),
        (lambda a, b=1, *, c=2, d: None, ["f now needs d"]),
    ],
)
def test_a_signature_may_only_grow(changed, found):
    assert breaks(describe("f", lambda a, b=1, *, c=2: None), describe("f", changed)) == found
