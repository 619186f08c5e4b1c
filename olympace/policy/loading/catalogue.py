"""The presets and the settings, described as plain data."""

from typing import Any

from olympace.policy.loading.definition import SECTIONS, Policy
from olympace.policy.parameters import Declared, declarations
from olympace.policy.presets import PRESETS


def _described(declared: dict[str, Declared]) -> list[dict[str, Any]]:
    return [{"name": name, **each._asdict()} for name, each in declared.items()]


def list_policies(name: str | None = None) -> list[dict[str, Any]]:
    """Each preset, or the one named: what it does, its source and its parameters."""
    return [
        {
            "name": each,
            "parameters": _described(Policy.of(each, each).declared),
            "about": (PRESETS[each].__doc__ or "").splitlines()[0],
            "source": PRESETS[each].source,
        }
        for each in (PRESETS if name is None else [name.lower()])
    ]


def list_settings(preset: str = "baseline") -> list[dict[str, Any]]:
    settings = Policy.of(preset, preset.lower()).settings
    return [
        {"section": section, **setting}
        for section in SECTIONS
        for setting in _described(declarations(getattr(settings, section)))
    ]
