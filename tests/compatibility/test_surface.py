"""A program written against a release keeps working, and the guard notices when one would not."""

from ast import literal_eval
from typing import NamedTuple

import pytest

import olympace.policy
from olympace.live import Solver
from olympace.policy import load_policy
from olympace.policy.presets import PRESETS
from tests.compatibility.record import FROZEN_AS, recorded, releases, surface_breaks
from tests.compatibility.surface import breaks, describe, surface


@pytest.mark.parametrize("release", releases())
def test_nothing_on_record_is_broken(release):
    assert surface_breaks(release, surface()) == []


@pytest.mark.parametrize(("release", "preset"), [(n, name) for n in FROZEN_AS for name in FROZEN_AS[n]])
def test_a_preset_with_new_rules_still_takes_each_released_parameter(release, preset):
    for name, fact in recorded(release, "surface")[f"preset {preset}"].items():
        value = literal_eval(fact["default"])
        assert load_policy(f"{preset}:{name}={value}").parameters[name] == value


def test_a_renamed_method_is_caught(monkeypatch):
    monkeypatch.setattr(Solver, "is_ready", Solver.ready, raising=False)
    monkeypatch.delattr(Solver, "ready")
    assert surface_breaks(1, surface()) == ["olympace.live.Solver.ready is gone"]


def test_swapped_fields_are_caught(monkeypatch):
    class Submit(NamedTuple):
        reason: str = "submitted"
        answer: int | None = None

    monkeypatch.setattr(olympace.policy, "Submit", Submit)
    assert "olympace.policy.Submit moved answer" in surface_breaks(1, surface())


def test_a_deleted_preset_is_caught(monkeypatch):
    monkeypatch.delitem(PRESETS, "staged")
    assert "preset staged is gone" in surface_breaks(1, surface())


def test_a_change_to_a_presets_own_setting_is_caught(monkeypatch):
    monkeypatch.setattr(type(PRESETS["vote"]), "settings", {"turns": 7})
    assert surface_breaks(1, surface()) == ["preset vote sampling changed the default of turns"]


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
