import pytest

from olympace.simulator.model.profile import load_profile


@pytest.fixture(scope="session")
def brief_profile():
    """Short attempts that often disagree, so that every role comes up within a few problems."""
    values = {"tokens": 1500, "tokens_sd_between": 0.2, "difficulty": 0, "accuracy": 0, "accuracy_sd": 0.3}
    values |= {"calls_per_1k": 1, "calls_sd_between": 0, "calls_sd_within": 0.2, "no_box": 0.15}
    return load_profile().updated(values | {"startup_s": 5, "summary_tokens": 200}, "assumed", "a test")
