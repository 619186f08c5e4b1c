"""The simulated contest, and the comparisons built on it."""

from olympace.simulator.comparing import compare
from olympace.simulator.profile import Profile, load_profile
from olympace.simulator.results import Comparison, Standing

__all__ = ["Comparison", "Profile", "Standing", "compare", "load_profile"]
