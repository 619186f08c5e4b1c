"""Appends to a journal as things happen."""

import json
import os
import uuid
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from olympace import __version__
from olympace.files import PathLike, write_text
from olympace.journal.entries import JOURNAL_NAME, Answered, Entry, Header, Kind, encode
from olympace.journal.reader import is_whole
from olympace.policy.records import Rules


def new_header(
    kind: Kind, policy_name: str, policy_hash: str, policy_recipe: dict[str, Any], rules: Rules, **more: str
) -> Header:
    created = datetime.now(UTC).isoformat(timespec="seconds")
    more |= {"created": created, "olympace": __version__}
    return Header(uuid.uuid4().hex, kind, policy_name, policy_hash, policy_recipe, rules, **more)


class JournalWriter:
    """With a header it begins a journal in `folder`; with None it goes on with the one there.

    Each line reaches the system at once, so it survives the process. An answer also reaches the disk.
    """

    def __init__(self, folder: PathLike, header: Header | None) -> None:
        path = Path(folder) / JOURNAL_NAME
        if header is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_text(path, _line(header))
        self._file = path.open("rb+")
        last = deque(self._file, maxlen=1).pop()
        if not last.endswith(b"\n"):
            if is_whole(last):
                self._file.write(b"\n")
            else:
                self._file.truncate(self._file.seek(-len(last), os.SEEK_END))

    def write(self, entry: Entry) -> None:
        self._file.write(_line(entry).encode())
        self._file.flush()
        if isinstance(entry, Answered):
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self.close()


def _line(entry: Header | Entry) -> str:
    return json.dumps(encode(entry), separators=(",", ":")) + "\n"
