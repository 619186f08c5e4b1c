"""What to say beside a policy's score: where it leaves the ground that the profile covers."""

from collections.abc import Iterable

from olympace.policy.loading.definition import SECTION_OF, Policy
from olympace.policy.parameters import Value
from olympace.policy.records import Rules
from olympace.policy.referee.referee import hard_stop_s
from olympace.policy.settings import Settings
from olympace.simulator.model.profile import Profile
from olympace.simulator.montecarlo.batches import Measured
from olympace.text import clock

# The simulator models these settings, or they make no difference to it.
_COVERED = {
    "context",
    "eagle3",
    "turns",
    "logprobs",
    "force_box",
    "seed",
    "corpus",
    "gate",
    "tool_memory_mb",
    "backend",
    "stall_timeout",
}


def _settings(settings: Settings) -> dict[str, Value]:
    return {name: getattr(getattr(settings, section), name) for name, section in SECTION_OF.items()}


def caveats(policy: Policy, profile: Profile, rules: Rules) -> list[str]:
    described = _settings(Settings()) | {
        "effort": profile.setup.effort,
        "temperature": profile.setup.temperature,
    }
    differing = [
        name if SECTION_OF[name] == "prompts" else f"{name}={value}"
        for name, value in _settings(policy.settings).items()
        if name not in _COVERED and value != described[name]
    ]
    said = []
    if differing:
        said.append(f"the profile does not describe {', '.join(differing)}, so the score ignores it")
    resting_on = {
        "judge_accuracy": policy.parameters.get("judges"),
        "continuation_corrects": policy.code == "continuation",
        "retrieval_effect": policy.settings.retrieval.corpus,
    }
    for name, used in resting_on.items():
        if used and (entry := profile.parameters[name]).origin == "assumed":
            said.append(f"the score rests on an assumption, {name}={entry.value:g}")
    if (tuned := policy.tuned_for) and tuned[:2] != rules[:2]:
        said.append(
            f"it was tuned for {tuned.problems} problems in {clock(tuned.limit_s)}, "
            f"not {rules.problems} in {clock(rules.limit_s)}"
        )
    if (startup_s := profile.parameters["startup_s"].value) > hard_stop_s(rules) / 4:
        said.append(f"start-up takes {clock(startup_s)} of the limit of {clock(rules.limit_s)}")
    return said


def fault_warnings(measured: Iterable[Measured]) -> list[str]:
    first = next((fault for each in measured for fault in each.first_faults if fault), None)
    return (
        [f"the policy failed at times, and the referee stepped in. The first fault: {first}"] if first else []
    )
