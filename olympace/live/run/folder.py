"""A run's folder: claimed by one process, begun or resumed, and written as things happen."""

import logging
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from olympace.errors import InputError
from olympace.files import PathLike
from olympace.journal import Header, Journal, Transcript, read_journal
from olympace.journal.entries import JOURNAL_NAME, Entry
from olympace.journal.transcripts import write_transcript
from olympace.journal.writer import JournalWriter

logger = logging.getLogger("olympace")


class RunFolder:
    """Nothing is written until the first entry, so a start-up that fails leaves no run behind.

    A full disk costs the record from there on, never the run.
    """

    def __init__(self, folder: PathLike, header: Header) -> None:
        self.folder = Path(folder)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(self.folder / ".lock", thread_local=False)
            self._lock.acquire(blocking=False)
        except Timeout as error:
            raise InputError(f"{self.folder}: is in use by another run") from error
        except OSError as error:
            raise InputError(f"{self.folder}: cannot be a run's folder: {error.strerror}") from error
        self._writer: JournalWriter | None = None
        self._broken = False
        try:
            self.resumed = (self.folder / JOURNAL_NAME).exists()
            self.journal = read_journal(self.folder) if self.resumed else Journal(self.folder, header)
            self._check_same(self.journal.header, header)
        except InputError:
            self._lock.release()
            raise

    def _check_same(self, held: Header, wanted: Header) -> None:
        differences = {
            f"a {held.kind} run": held.kind != wanted.kind and held.inputs != wanted.inputs,
            f"another policy or other settings ({held.policy_name})": held.policy_hash != wanted.policy_hash,
            f"{held.rules.problems} problems in {held.rules.limit_s:g} s": held.rules != wanted.rules,
            "other problems or inputs": (held.inputs, held.reused_from)
            != (wanted.inputs, wanted.reused_from),
        }
        for what, differs in differences.items():
            if differs:
                raise InputError(
                    f"{self.folder}: holds a different run: {what}. Repeat its command to resume it, or "
                    "name another folder"
                )

    def write(self, entry: Entry) -> None:
        self.journal.add(entry)
        if self._broken:
            return
        try:
            if self._writer is None:
                self._writer = JournalWriter(self.folder, None if self.resumed else self.journal.header)
            self._writer.write(entry)
        except (OSError, InputError) as error:
            self._broken = True
            logger.warning("The journal cannot be written (%s). The run goes on without it.", error)

    def keep(self, problem: int, attempt: str, transcript: Transcript) -> None:
        try:
            write_transcript(self.folder, problem, attempt, transcript)
        except (OSError, InputError) as error:
            logger.warning("A transcript cannot be written (%s).", error)

    def close(self) -> None:
        if self._writer is not None:
            with suppress(OSError):
                self._writer.close()
        self._lock.release()
