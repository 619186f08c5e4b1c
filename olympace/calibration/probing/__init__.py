"""Measures a running server into a profile."""

from olympace.calibration.probing.fitting import Probe, probe

__all__ = ["Probe", "probe"]
