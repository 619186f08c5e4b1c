import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import nbformat
import polars as pl
import pytest

from olympace.rehearsal import stand_in
from olympace.submission import write_submission

SMOKE_TEST = "id,problem\na,What is 1-1?\nb,What is 0*10?\nc,Solve 4+x=4.\n"
EPILOGUE = """
print("started", STARTED)
assert sys.modules["olympace"].__file__.startswith(home.name)
assert not {"pydantic", "aiohttp", "psutil", "zmq"} & set(sys.modules)
"""


class Ran(NamedTuple):
    code: int
    log: str
    folder: Path

    @property
    def answers(self):
        assert self.code == 0, self.log
        return pl.read_parquet(self.folder / "submission.parquet").rows()

    @property
    def last_answer_at(self):
        return float((self.folder / "answered").read_text()) - float(self.log.rpartition("started ")[2])


@pytest.fixture
def server():
    with stand_in(speed=1000) as running:
        yield running


@pytest.fixture
def notebook(tmp_path):
    """Write a submission, and run its cells as they are in a new Python, with a caller of our own."""

    def run(policy, url, *, scoring=False, test=SMOKE_TEST, installed=True, lose=(), **options):
        written = write_submission(policy, folder=tmp_path / "push", user="someone", runs=1, **options)
        for file in lose:
            file.unlink()
        competition, working = tmp_path / "input/competitions/moved", tmp_path / f"working-{time.time_ns()}"
        (competition / "kaggle_evaluation").mkdir(parents=True, exist_ok=True)
        working.mkdir()
        (competition / "test.csv").write_text(test)
        caller = competition / "kaggle_evaluation/small_inference_server.py"
        shutil.copy(Path(__file__).with_name("caller.py"), caller)
        cells = nbformat.read(written.notebook, 4).cells
        code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
        environment = {
            **os.environ,
            "OLYMPACE_INPUT": str(tmp_path / "input"),
            **({"OLYMPACE_URL": url} if url else {}),
            **({"OLYMPACE_PYTHON": sys.executable} if installed else {}),
            **({"KAGGLE_IS_COMPETITION_RERUN": ""} if scoring else {}),
        }
        done = subprocess.run(
            [sys.executable, "-"],
            input=code + EPILOGUE,
            cwd=working,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=240,
        )
        return Ran(done.returncode, done.stdout, working)

    return run
