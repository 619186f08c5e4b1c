"""A small caller that holds `predict` to Kaggle's contract. Tests install it as the competition's."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import FunctionType

import polars as pl


class SmallInferenceServer:
    def __init__(self, predict):
        assert isinstance(predict, FunctionType)
        assert predict.__name__ == "predict"
        self._predict = predict

    def serve(self):
        assert "KAGGLE_IS_COMPETITION_RERUN" in os.environ
        self._call(Path(__file__).parents[1] / "test.csv")

    def run_local_gateway(self, paths):
        assert "KAGGLE_IS_COMPETITION_RERUN" not in os.environ
        assert isinstance(paths, tuple)
        self._call(paths[0])

    def _call(self, path):
        with ThreadPoolExecutor(1) as pool:
            answers = list(pool.map(self._ask, pl.read_csv(path).iter_slices(1)))
        Path("answered").write_text(str(time.monotonic()))
        pl.concat(answers).write_parquet("submission.parquet")

    def _ask(self, row):
        assert threading.current_thread() is not threading.main_thread()
        frame = self._predict(*row.get_columns())
        assert isinstance(frame, pl.DataFrame)
        assert (frame.height, frame.columns, frame["answer"].dtype) == (1, ["id", "answer"], pl.Int64)
        assert frame["id"].item() == row["id"].item()
        return frame
