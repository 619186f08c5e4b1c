"""Does the simulator predict a live run? Collect, write predictions down, then run live on fresh problems.

python benchmarks/closed_loop.py URL FOLDER

URL serves a small chat model, such as SmolLM2-135M-Instruct on llama.cpp with 8 slots. Nothing else may
use its processor. Finished steps are kept in FOLDER, so a second call goes on. To predict the same runs
again, delete predictions.json.
"""

import json
import random
import sys
from pathlib import Path
from statistics import fmean

from olympace.live import collect, solve
from olympace.policy import Ending, Role, load_policy
from olympace.simulator import compare

COLLECTED_PROBLEMS, ATTEMPTS = 96, 8
CONTEST_PROBLEMS, REPEATS = 24, 3
SETTINGS = {
    "follow_up": True,
    "python": False,
    "context": 288,
    "family": "none",
    "temperature": 0.7,
    "confidence_window": 16,
    "solve_prompts": [r"Give the result of the sum in one short sentence, inside \boxed{}."],
}
# As shares of the time that `baseline` takes when nothing hurries it.
LIMITS = {"binding": 0.75, "loose": 4.0}


def sums(name, count):
    """Problems of one kind. Those of different names are drawn apart."""
    draw = random.Random(name)
    for number in range(count):
        a, b, sign = draw.randint(5, 40), draw.randint(2, 12), draw.choice("+-*")
        a = a % 11 + 2 if sign == "*" else max(a, b)
        answer = {"+": a + b, "-": a - b, "*": a * b}[sign]
        yield {"id": f"{name}-{number}", "problem": f"What is {a} {sign} {b}?", "answer": answer}


def problem_file(folder, name, count):
    file = folder / f"{name}.jsonl"
    file.write_text("".join(json.dumps(problem) + "\n" for problem in sums(name, count)))
    return file


def policies(limit_s):
    """The published budgets are for 5 hours, so they shrink with the contest."""
    share_s = limit_s / CONTEST_PROBLEMS
    budget = {"floor_s": 0.8 * share_s, "cap_s": 2.5 * share_s}
    chosen = {
        "baseline": {"attempts": 4, "stop": 2, **budget},
        "lead": {"attempts": 3, "lead": 2, "max_attempts": ATTEMPTS, **budget},
        "pace": {"max_attempts": ATTEMPTS},
    }
    return {name: load_policy(name).with_values(SETTINGS | values) for name, values in chosen.items()}


def simulated(contenders, collection, limit_s):
    options = {"problems": CONTEST_PROBLEMS, "limit_s": limit_s, "runs": 200, "stress_runs": 0, "workers": 1}
    return compare(contenders, pool=collection, **options).policies


def predictions(collection, limits):
    for limit, limit_s in limits.items():
        for each in simulated(policies(limit_s), collection, limit_s):
            yield {
                "policy": each.name,
                "limit": limit,
                "limit_s": limit_s,
                "score": each.mean,
                "score_range": list(each.score_range),
                "seconds": each.mean_seconds,
                "seconds_range": list(each.seconds_range),
                "finished": each.finished_attempts,
            }


def live(prediction, repeat, url, folder):
    name = f"{prediction['policy']}-{prediction['limit']}-{repeat}"
    journal = solve(
        problem_file(folder, name, CONTEST_PROBLEMS),
        folder=folder / name,
        policy=policies(prediction["limit_s"])[prediction["policy"]],
        url=url,
        limit_s=prediction["limit_s"],
        show=False,
    )
    problems = journal.problems
    solvers = [attempt for problem in problems for attempt in problem.attempts if attempt.role is Role.SOLVE]
    return {
        "score": sum(problem.answer == problem.truth for problem in problems),
        "seconds": problems[-1].started_s + problems[-1].seconds,
        "finished": sum(attempt.ending is not Ending.CANCELLED for attempt in solvers) / len(problems),
    }


def row(prediction, runs):
    def beside(figure, digits):
        each = ", ".join(f"{run[figure]:.{digits}f}" for run in runs)
        miss = prediction[figure] / fmean(run[figure] for run in runs) - 1
        return f"{prediction[figure]:.{digits}f} | {each} | {miss:+.0%}"

    low, high = prediction["score_range"]
    scores = ", ".join(str(run["score"]) for run in runs)
    return (
        f"| `{prediction['policy']}` | {prediction['limit_s']:g} s "
        f"| {prediction['score']:.1f} ({low:g} to {high:g}) | {scores} "
        f"| {beside('seconds', 0)} | {beside('finished', 1)} |"
    )


def main(url, folder):
    folder.mkdir(exist_ok=True)
    collection, written, limits_file = (
        folder / "collection",
        folder / "predictions.json",
        folder / "limits.json",
    )
    collect(
        problem_file(folder, "collected", COLLECTED_PROBLEMS),
        folder=collection,
        attempts=ATTEMPTS,
        policy=load_policy("baseline").with_values(SETTINGS),
        url=url,
        concurrency=8,
    )
    if not limits_file.exists():
        unhurried_s = simulated([policies(10_000)["baseline"]], collection, 10_000)[0].mean_seconds
        limits_file.write_text(
            json.dumps({name: round(share * unhurried_s) for name, share in LIMITS.items()})
        )
    if not written.exists():
        written.write_text(json.dumps(list(predictions(collection, json.loads(limits_file.read_text())))))
    print("| Policy | Limit | Score | Live | Seconds | Live | Miss | Finished attempts | Live | Miss |")
    for prediction in json.loads(written.read_text()):
        print(
            row(prediction, [live(prediction, repeat, url, folder) for repeat in range(REPEATS)]), flush=True
        )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
