"""CPU time and memory of `olympace calibrate` on CSV files of 100,000 and 1,000,000 censored attempts.

Run from the checkout: python -m benchmarks.calibration_scale
"""

import os
import subprocess
import sys
import tempfile
from multiprocessing import Process
from pathlib import Path


def write_attempts(rows, file):
    from tests.calibration.known_worlds import table_from

    table = table_from(problems=rows // 5).head(rows)
    assert len(table) == rows
    table.assign(run=table["truth"] // 5000).to_csv(file, index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "attempts.csv"
        for rows in (100_000, 1_000_000):
            # Written in another process, whose memory the measured one does not inherit.
            writer = Process(target=write_attempts, args=(rows, file))
            writer.start()
            writer.join()
            command = [sys.executable, "-m", "olympace", "calibrate", file, "-o", Path(folder) / "p.json"]
            _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            seconds, megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
            print(f"{rows:,} attempts: {seconds:.1f} s of CPU, {megabytes:,.0f} MB", flush=True)
