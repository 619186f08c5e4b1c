"""Is the interval on a pool honest? python benchmarks/pool_intervals.py POOLS_FOLDER [REPEATS]

1. Two halves of one pool, split by attempt, are the same model. They may be called different 1 time in 10.
2. A small pool is drawn from a large one. Its interval should miss the large one's difference 1 time in 20.

Beside each count stands what the interval of Monte Carlo error alone would have given.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from olympace.simulator import compare

RUNS, RUNS_FOR_TRUTH = 20, 100
USED_AT_USUAL = 0.7  # the share of its five hours that `baseline` uses in the real contest
PRESSURES = {"usual": 1.0, "tight": 0.5}  # times the speed
RIVALS = {"usual": "lead", "tight": "baseline:attempts=4,stop=2"}
SMALL_POOL = {"problems": 50, "attempts": 24}


def simulated(policies, speed, **more):
    more = {"runs": RUNS, "same_problems": True, "assume": {"tool_output_share": 0}, "workers": 1} | more
    return compare(policies, speed=speed, **more).policies


def usual_speed(table):
    speed = 1.0
    for _ in range(3):
        speed *= simulated("baseline", speed, pool=table, runs=3)[0].mean_seconds / (USED_AT_USUAL * 18_000)
    return speed


def halves(table, each, random):
    """Two pools with no attempt in common. `each` caps their attempts a problem."""
    shuffled = table.sample(frac=1, random_state=random)
    place = shuffled.groupby("problem").cumcount()
    return [shuffled[(place % 2 == side) & (place < 2 * each)] for side in (0, 1)]


def small_pool(table, random):
    groups = [rows for _, rows in table.groupby("problem")]
    picked = random.integers(len(groups), size=SMALL_POOL["problems"])
    return pd.concat(
        groups[at].sample(SMALL_POOL["attempts"], random_state=random).assign(problem=str(number))
        for number, at in enumerate(picked)
    )


def count(counts, case, standing, truth):
    counts[case, "tries"] += 1
    for name in ("delta_overall_ci", "delta_ci"):
        low, high = getattr(standing, name)
        counts[case, name] += not low <= truth <= high


def report(counts):
    for case in dict.fromkeys(case for case, _ in counts):
        missed, alone, tries = (counts[case, key] for key in ("delta_overall_ci", "delta_ci", "tries"))
        print(f"  {case}: wrong {missed} times in {tries} (Monte Carlo error alone: {alone})", flush=True)


def main(folder, repeats):
    random, split, drawn = np.random.default_rng(0), Counter(), Counter()
    for file in sorted(folder.glob("*.csv")):
        table = pd.read_csv(file, usecols=["problem", "truth", "answer", "tokens"])
        usual = usual_speed(table)
        for pressure, factor in PRESSURES.items():
            speed, pair = usual * factor, ["baseline", RIVALS[pressure]]
            truth = simulated(pair, speed, pool=table, runs=RUNS_FOR_TRUTH, same_problems=False)[1].delta
            for repeat in range(repeats):
                for size, each in (("whole halves", len(table)), ("8 attempts a problem each", 8)):
                    sides = [("baseline", half) for half in halves(table, each, random)]
                    count(split, f"{size}, {pressure}", simulated(sides, speed, seed=repeat)[1], 0)
                rival = simulated(pair, speed, pool=small_pool(table, random), seed=repeat)[1]
                count(drawn, f"{pair[1]} against baseline, {pressure}", rival, truth)
        print(f"Up to {file.name}:")
        report(split + drawn)
    wrong, tries = (
        sum(n for (_, key), n in split.items() if key == k) for k in ("delta_overall_ci", "tries")
    )
    print(f"Two halves were called different {wrong} times in {tries}; the target is at most 1 in 10.")
    return wrong <= tries / 10


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 4))
