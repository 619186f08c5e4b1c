"""Time and memory of `olympace import` on 100,000 and 1,000,000 made-up attempts.

python benchmarks/import_speed.py [csv | jsonl | parquet]
"""

import os
import subprocess
import sys
import tempfile
from multiprocessing import Process
from pathlib import Path


def write_attempts(rows: int, file: Path) -> None:
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    problem = np.arange(rows) // 8
    truth = problem * 7919 % 100_000
    table = pd.DataFrame(
        {
            "run": [f"run-{number}" for number in problem // 50],
            "problem": [f"p{number}" for number in problem],
            "truth": truth,
            "attempt": np.arange(rows) % 8 + 1,
            "answer": np.where(random.random(rows) < 0.7, truth, random.integers(0, 100_000, rows)),
            "tokens": random.lognormal(9.5, 0.8, rows).astype(int),
            "seconds": random.lognormal(5, 0.8, rows),
            "python_calls": random.poisson(12, rows),
            "python_errors": random.poisson(1, rows),
            "entropy": random.uniform(0.4, 1, rows),
            "launched": 8,
        }
    )
    if file.suffix == ".jsonl":
        table.to_json(file, orient="records", lines=True)
    else:
        getattr(table, f"to_{file.suffix[1:]}")(file, index=False)


def measure(rows: int, folder: Path, suffix: str) -> float:
    file = folder / f"attempts.{suffix}"
    # In a process of its own, or the import would inherit its peak memory.
    maker = Process(target=write_attempts, args=(rows, file))
    maker.start()
    maker.join()
    command = [sys.executable, "-m", "olympace", "import", file, "-o", folder / "table.csv"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("the import failed")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{rows:>9,} rows of {suffix}: {seconds:5.1f} s of CPU, {usage.ru_maxrss / 1024:4.0f} MB")
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (measure(rows, Path(scratch), [*sys.argv, "csv"][1]) for rows in (100_000, 1_000_000))
    print(f"Ten times the rows took {large / small:.1f} times as long.")
