"""Published scores and facts beside their simulated counterparts, as the tables of docs/evidence.md."""

from statistics import fmean, median

from olympace.policy import Rules
from olympace.policy.presets import PRESETS
from olympace.simulator import compare, load_profile
from olympace.simulator.model.world import BLOCK, World
from olympace.text import clock

SEED, RUNS = 7000, 1000
JUDGED_VARIANTS = [
    "judged:attempts=4,judges=3,judge_stop=2",
    "judged:judges=3,judge_stop=2",
    "baseline:judges=3,judge_stop=2,eagle3=true",
    "judged:context=75000",
    "judged:attempts=5,context=45000",
    "judged:attempts=5,context=72000",
    "judged:judges=8,judge_stop=5",
]
OTHERS = ["baseline:corpus=example", "baseline:eagle3=true", "baseline:attempts=16", "baseline:attempts=24"]


def scores():
    presets = [name for name in PRESETS if name != "pace"]  # it has a page of its own
    comparison = compare([*presets, *OTHERS, *JUDGED_VARIANTS], runs=RUNS // 2, stress_runs=0, seed=SEED)
    for each in comparison.policies:
        half = each.delta_ci[1] - each.delta
        gap = f"{each.delta:+.2f} ± {half:.2f}"
        print(f"| `{each.name}` | {each.mean:.1f} | {gap} | {clock(each.mean_seconds)} |")


def rerun_spread():
    sets = [compare("baseline", runs=200, same_problems=True, seed=seed).policies[0].sd for seed in range(20)]
    print(f"SD on one problem set: median {median(sets):.2f}, from {min(sets):.2f} to {max(sets):.2f}")


def pass_at_k():
    world = World(load_profile().values(), Rules(problems=20 * RUNS), SEED, 0)
    blocks = [world.block(index).answers for index in range(13)]
    for k in (3, 20, 100):
        found = (
            any(blocks[i // BLOCK][problem * BLOCK + i % BLOCK] == truth for i in range(k))
            for problem, truth in enumerate(world.truths)
        )
        print(f"pass@{k}, with no context limit: {50 * fmean(found):.1f}")


if __name__ == "__main__":
    scores()
    rerun_spread()
    pass_at_k()
