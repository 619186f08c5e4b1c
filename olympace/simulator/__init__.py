"""The simulated contest, and the comparisons, sweeps and searches built on it."""

from olympace.simulator.breaking_even import break_even
from olympace.simulator.comparing import compare
from olympace.simulator.profile import Profile, load_profile
from olympace.simulator.results import Comparison, Standing
from olympace.simulator.sweeping import sweep
from olympace.simulator.tuning.search import Tuned, tune

__all__ = [
    "Comparison",
    "Profile",
    "Standing",
    "Tuned",
    "break_even",
    "compare",
    "load_profile",
    "sweep",
    "tune",
]
