"""Presets whose rules have changed since users first stored them. The old rules live on under a new name."""

from collections.abc import Iterable

from olympace.policy.parameters import declarations
from olympace.policy.presets import PRESETS

RENAMED_IN_VERSION_2 = {"pace": "pace1"}  # the name in a version-1 recipe or file, and its rules' name now


def only_in(preset: str, other: str, names: Iterable[str]) -> list[str]:
    """Those of `names`, with a section or without, that are parameters of `preset` and not of `other`."""
    own = declarations(PRESETS[preset]).keys() - declarations(PRESETS[other]).keys()
    return [bare for name in names if (bare := name.lower().removeprefix("parameters.")) in own]
