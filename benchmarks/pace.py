"""The tables of docs/pace.md: python benchmarks/pace.py [scenarios] [ablation].

`pace` was developed on seeds 0, 900, 901, 5000, 6000 and 6001. These runs use another.
"""

import sys

from olympace.simulator import compare
from olympace.simulator.model.scenarios import SCENARIOS
from olympace.text import clock

SEED = 6002
CHEAP_BATCH = {"step_ms": 8, "step_ms_per_attempt": 0.1, "step_ms_per_100k": 0.5}
ABLATIONS = [
    (
        {},
        {
            "Signals": "trust=0",
            "Entropy": "entropy_weight=0",
            "Tool calls": "calls_weight=0",
            "Length": "tokens_weight=0",
            "Attempts beyond the opening ones": "max_attempts=8",
            "A wider batch": "batch=8",
            "The price's feedback": "feedback=0",
        },
    ),
    ({"scenario": "easy"}, {"The price's feedback": "feedback=0"}),
    ({"scenario": "hard-last"}, {"The price's feedback": "feedback=0"}),
    ({"assume": CHEAP_BATCH}, {"A wider batch": "batch=8"}),
    ({"scenario": "no-signal"}, {"Learning whether to trust signals": "trust=1"}),
    (
        {"limit_s": 8000},
        {"Learning that time is scarce": "plenty=0", "Giving up on running attempts": "patience=100"},
    ),
    ({"assume": {"kv_capacity": 120_000}}, {"The KV bound on the batch": "kv_fill=1000"}),
]


def gap(standing):
    return f"{standing.delta:+.2f} ± {standing.delta_ci[1] - standing.delta:.2f}"


def scenarios():
    for scenario in (None, *SCENARIOS):
        baseline, pace = compare(
            ["baseline", "pace"], scenario=scenario, runs=2000, stress_runs=0, seed=SEED
        ).policies
        cells = (
            scenario or "none",
            f"{baseline.mean:.2f}",
            f"{pace.mean:.2f}",
            gap(pace),
            clock(pace.mean_seconds),
        )
        print("|", " | ".join(cells), "|", flush=True)


def ablation():
    for world, parts in ABLATIONS:
        specs = ["pace", *(f"pace:{change}" for change in parts.values())]
        standings = compare(specs, runs=600, stress_runs=0, seed=SEED, **world).policies[1:]
        for (part, change), standing in zip(parts.items(), standings, strict=True):
            print(f"| {part} | `{change}` | {world or 'shipped'} | {gap(standing)} |", flush=True)


if __name__ == "__main__":
    parts = {"scenarios": scenarios, "ablation": ablation}
    for name in sys.argv[1:] or parts:
        parts[name]()
