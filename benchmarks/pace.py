"""The tables of docs/pace.md: python benchmarks/pace.py [scenarios] [ablation].

`pace` was developed on seeds 900 and 901. These runs use another.
"""

import sys

from olympace.simulator import compare
from olympace.simulator.scenarios import SCENARIOS
from olympace.text import clock

SEED = 5000
WITHOUT = {
    "Signals": "trust=0",
    "Entropy alone": "entropy_weight=0",
    "Tool calls alone": "calls_weight=0",
    "Length alone": "tokens_weight=0",
    "Learning whether to trust signals": "trust=1",
    "More attempts than the opening ones": "max_attempts=8",
    "A wider batch": "batch=8",
    "The KV bound": "kv_fill=1000",
    "The price's feedback": "feedback=0",
    "Giving up on running attempts": "patience=100",
    "Waiting for running attempts": "patience=1",
}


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
    specs = ["pace", *(f"pace:{change}" for change in WITHOUT.values())]
    columns = [
        compare(specs, scenario=scenario, runs=500, stress_runs=0, seed=SEED).policies[1:]
        for scenario in (None, "no-signal")
    ]
    for (part, change), *standings in zip(WITHOUT.items(), *columns, strict=True):
        print(f"| {part} | `{change}` |", " | ".join(map(gap, standings)), "|")


if __name__ == "__main__":
    parts = {"scenarios": scenarios, "ablation": ablation}
    for name in sys.argv[1:] or parts:
        parts[name]()
