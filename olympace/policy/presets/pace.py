"""Spend time where it buys the most, at a price that uses up the contest."""

from dataclasses import dataclass

from olympace.policy.presets.pace1 import Pace1


@dataclass(frozen=True)
class Pace(Pace1):
    """Sample while the doubt that an attempt would remove, per second, beats the price of time."""
