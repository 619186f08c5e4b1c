"""Inside a kernel: everything that a cell prints, in order and to its end.

Python's streams, C libraries, forks and child processes all write to one pipe, which is emptied before a
cell counts as finished. ipykernel's own capture is not waited for, so its output can land in the next cell.
"""

import array
import codecs
import ctypes
import fcntl
import os
import select
import sys
import termios
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from olympace.live.kernels.output import HeadAndTail

_FULL_PIPE_BYTES = 32_768
_GATHER_S = 0.002  # or each printed line would cost a switch of threads
_C_LIBRARY = ctypes.CDLL(None)


class Capture:
    """Sends the head of a cell's output at once and its tail at the end: a flood never leaves the kernel."""

    def __init__(self, limit: int, send: Callable[[str], None]) -> None:
        self._limit, self._send = limit, send
        self._reading, self._writing = os.pipe()
        self._lock = threading.Lock()
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._kept: HeadAndTail | None = None  # None between cells, when output is dropped
        self._open_streams()
        threading.Thread(target=self._follow, daemon=True).start()

    def begin_cell(self, *_: object) -> None:
        self._read()
        self._open_streams()
        self._kept = HeadAndTail(self._limit)

    def end_cell(self, *_: object) -> None:
        for stream in (self._stream, sys.stdout, sys.stderr):
            with suppress(Exception):  # the cell may have closed it, or put anything in its place
                stream.flush()
        sys.stdout = sys.stderr = self._stream  # a file of the cell's own may close descriptor 1 as it goes
        _C_LIBRARY.fflush(None)
        self._open_streams()
        self._read()
        with self._lock:
            kept, self._kept = self._kept, None
            if kept is not None and (tail := kept.tail()):
                self._send(tail)

    def _open_streams(self) -> None:
        """Anew around each cell, so that one that redirects them does not silence the rest."""
        for descriptor in (1, 2):
            os.dup2(self._writing, descriptor)
        self._stream = os.fdopen(1, "w", buffering=1, encoding="utf-8", errors="replace", closefd=False)
        for name in ("stdout", "stderr", "__stdout__", "__stderr__"):
            setattr(sys, name, self._stream)

    def _follow(self) -> None:
        while select.select([self._reading], [], []):
            if self._read() < _FULL_PIPE_BYTES:
                time.sleep(_GATHER_S)

    def _read(self) -> int:
        """Take only what the pipe holds now, since a child may write without end. Returns its size."""
        with self._lock:
            size = array.array("i", [0])
            fcntl.ioctl(self._reading, termios.FIONREAD, size)
            text = self._decoder.decode(os.read(self._reading, size[0])) if size[0] else ""
            if self._kept is not None and (head := self._kept.add(text)):
                self._send(head)
        return size[0]
