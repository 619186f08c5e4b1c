"""The policy that runs when none is named."""

from olympace.policy.presets import PRESETS

DEFAULT_POLICY = "pace" if "pace" in PRESETS else "baseline"
