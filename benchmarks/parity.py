"""Do a rehearsal and the simulator agree, given the same attempts?

    python benchmarks/parity.py [POLICY…] [--problems N] [--profile F] [--workers N]

By default it runs every preset, on at least 200 problems in all. It exits with 1 if fewer than 95% of the
answers agree, if a contest's time differs by over 10%, or if a replay finds a mismatch.
"""

import argparse
import math
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import count, repeat
from typing import NamedTuple

from olympace.live import replay
from olympace.policy import load_policy
from olympace.policy.presets import PRESETS
from olympace.rehearsal import rehearse
from olympace.simulator.model.contest import simulate
from olympace.simulator.model.profile import Profile, load_profile
from olympace.simulator.model.world import World


class Parity(NamedTuple):
    policy: str
    problems: int
    agreeing: int
    time_ratio: float  # rehearsed over simulated
    decisions: int
    mismatches: int
    faults: int
    roles: frozenset[str]


def parity(spec: str, problems: int, seed: int, profile: Profile | str | None = None) -> Parity:
    policy, profile = load_policy(spec), load_profile(profile)
    with tempfile.TemporaryDirectory() as folder:
        live = rehearse(policy, folder=folder, problems=problems, seed=seed, profile=profile, show=False)
        replayed = replay(folder)
    simulated = simulate(policy.decide, policy.settings, World(profile.values(), live.header.rules, seed, 0))
    return Parity(
        spec,
        problems,
        sum(one.answer == other.answer for one, other in zip(live.problems, simulated.problems, strict=True)),
        live.clock_s / simulated.seconds,
        replayed.decisions,
        len(replayed.mismatches),
        sum(len(problem.faults) for problem in live.problems),
        frozenset(attempt.role for problem in live.problems for attempt in problem.attempts),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*", default=list(PRESETS))
    parser.add_argument("--problems", type=int, help="for each policy")
    parser.add_argument("--profile")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    problems = arguments.problems or math.ceil(200 / len(arguments.policies))
    rows = []
    with ProcessPoolExecutor(arguments.workers) as pool:
        for row in pool.map(
            parity,
            arguments.policies,
            repeat(problems),
            count(arguments.first_seed),
            repeat(arguments.profile),
        ):
            rows.append(row)
            print(
                f"{row.policy:14} {row.agreeing}/{row.problems} agree, time {row.time_ratio - 1:+.1%}, "
                f"{row.mismatches} mismatches in {row.decisions} decisions, {row.faults} faults; "
                f"{', '.join(sorted(row.roles))}",
                flush=True,
            )
    agreeing, total = sum(row.agreeing for row in rows), sum(row.problems for row in rows)
    worst = max(abs(row.time_ratio - 1) for row in rows)
    print(f"{agreeing} of {total} answers agree ({agreeing / total:.1%}); times are within {worst:.1%}")
    return int(agreeing < 0.95 * total or worst > 0.1 or any(row.mismatches for row in rows))


if __name__ == "__main__":
    sys.exit(main())
