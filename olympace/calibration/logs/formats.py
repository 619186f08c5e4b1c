"""Which reader a file needs."""

from pathlib import Path

from olympace.calibration.logs import sheets
from olympace.calibration.logs.tables import Part
from olympace.delimited import Columns
from olympace.files import MEGABYTE, check_readable

MAX_LOG_BYTES = 2048 * MEGABYTE


def read_file(path: Path, names: Columns) -> list[Part]:
    file = check_readable(path, MAX_LOG_BYTES)
    suffix = file.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return sheets.read_excel(file, names)
    if suffix in (".parquet", ".pq"):
        return [sheets.read_parquet(file, names)]
    if suffix in (".jsonl", ".ndjson"):
        return [sheets.read_objects(file, lambda: sheets.json_lines(file), names)]
    return [sheets.read_delimited(file, names)]
