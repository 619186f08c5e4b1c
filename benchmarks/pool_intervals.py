"""Is the interval on a pool honest? python benchmarks/pool_intervals.py POOLS_FOLDER [SPLITS]

1. Two policies are simulated on a whole pool, and sets of 50 problems are drawn from it. The interval from
   each set should hold the whole pool's difference 19 times in 20.
2. Two halves of one pool, split by attempt, are the same model. They may be called different 1 time in 10.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from olympace.policy import Rules, load_policy
from olympace.simulator import compare
from olympace.simulator.montecarlo.batches import Batch, measure
from olympace.simulator.montecarlo.differences import difference_over_problems
from olympace.simulator.montecarlo.sources import common_source

NO_TOOLS = {"tool_output_share": 0}
USED_AT_USUAL = 0.7  # the share of its five hours that `baseline` uses in the real contest
PRESSURES = {"usual": 1.0, "tight": 0.5}  # times the speed
RIVALS = {"usual": "lead", "tight": "baseline:attempts=4,stop=2"}
RUNS_A_POOL, SETS, SET_SIZE, RUNS_A_HALF = 100, 1000, 50, 20


def samples(table, policies, speed, runs):
    worlds = common_source(None, table).assuming(NO_TOOLS).at_speed(speed).worlds(Rules(), seed=0)
    return measure(Batch(tuple(map(load_policy, policies)), worlds, range(runs))).samples


def usual_speed(table):
    speed = 1.0
    for _ in range(2):
        (baseline,) = samples(table, ["baseline"], speed, 3)
        speed *= baseline.column("seconds").mean() / (USED_AT_USUAL * Rules().limit_s)
    return speed


def coverage(table, rival, speed, random):
    reference, own = samples(table, ["baseline", rival], speed, RUNS_A_POOL)
    gains = (own.solved - reference.solved) / own.posed
    drawn = (random.choice(gains, SET_SIZE) for _ in range(SETS))
    intervals = [difference_over_problems(each, np.ones(SET_SIZE), runs=1).interval() for each in drawn]
    return np.mean([low <= SET_SIZE * gains.mean() <= high for low, high in intervals])


def halves_differ(table, attempts, speed, seed):
    """Whether the printed interval leaves out zero, and whether that of Monte Carlo error alone does."""
    shuffled = table.sample(frac=1, random_state=seed)
    place = shuffled.groupby("problem").cumcount()
    sides = [("baseline", shuffled[(place % 2 == side) & (place < 2 * attempts)]) for side in (0, 1)]
    asked = {"runs": RUNS_A_HALF, "same_problems": True, "assume": NO_TOOLS, "seed": seed, "workers": 1}
    second = compare(sides, speed=speed, **asked).policies[1]
    return [not low <= 0 <= high for low, high in (second.delta_overall_ci, second.delta_ci)]


def main(folder, splits):
    columns, random = ["problem", "truth", "answer", "tokens"], np.random.default_rng(0)
    tables = {file.stem: pd.read_csv(file, usecols=columns) for file in sorted(folder.glob("*.csv"))}
    speeds = {name: usual_speed(table) for name, table in tables.items()}
    for pressure, factor in PRESSURES.items():
        held = [
            coverage(table, RIVALS[pressure], speeds[name] * factor, random) for name, table in tables.items()
        ]
        print(
            f"{RIVALS[pressure]} against baseline, {pressure} pressure: the interval holds the difference "
            f"{np.mean(held):.1%} of the time ({min(held):.1%} to {max(held):.1%} by pool)",
            flush=True,
        )
    everything = []
    for pressure, factor in PRESSURES.items():
        for size, attempts in (("whole halves", 10**6), ("8 attempts a problem", 8)):
            found = [
                halves_differ(table, attempts, speeds[name] * factor, int(random.integers(2**31)))
                for name, table in tables.items()
                for _ in range(splits)
            ]
            printed, alone = np.sum(found, axis=0)
            print(
                f"{size}, {pressure} pressure: called different {printed} times in {len(found)} "
                f"(by Monte Carlo error alone, {alone})",
                flush=True,
            )
            everything += found
    return np.mean(everything, axis=0)[0] <= 0.1


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 3))
