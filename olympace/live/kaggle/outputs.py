"""What a notebook leaves behind: a printed line for each attempt, and few enough files."""

import json
import threading
import zipfile
from contextlib import suppress
from pathlib import Path

from olympace.journal import Journal, ProblemRecord
from olympace.journal.rows import attempt_rows
from olympace.journal.transcripts import ARCHIVE_NAME

LINE_MARK = "OLYMPACE-ATTEMPT 1"
MAX_LOOSE_TRANSCRIPTS = 200  # Kaggle refuses a notebook that leaves over 500 files

_packing = threading.Lock()


def attempt_lines(journal: Journal, problem: ProblemRecord) -> list[str]:
    marked = (row | {"smoke_test": problem.smoke_test} for row in attempt_rows(journal, problem))
    return [f"{LINE_MARK} {json.dumps(row, separators=(',', ':'))}" for row in marked]


def pack_transcripts(folder: Path, keeping: int | None = None) -> None:
    """In a long run, move transcripts into one archive, but for those from problem `keeping` on."""
    archive = folder / ARCHIVE_NAME
    with _packing, suppress(OSError, zipfile.BadZipFile):
        loose = sorted(folder.glob("transcripts/[0-9]*-*.json"))
        if len(loose) <= MAX_LOOSE_TRANSCRIPTS and not archive.exists():
            return
        done = [file for file in loose if keeping is None or int(file.name.partition("-")[0]) < keeping]
        with zipfile.ZipFile(archive, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
            for file in done:
                packed.write(file, file.relative_to(folder))
        for file in done:
            file.unlink()
