"""A real ipykernel, set up for a model to use. Importing this module does all that forks can share."""

import importlib
import logging
import os
import traceback
import warnings
from contextlib import nullcontext, suppress
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np
import sympy.core.random  # type: ignore[import-untyped, unused-ignore]
from ipykernel.kernelapp import IPKernelApp
from traitlets.config import Config

from olympace.live.kernels.capture import Capture
from olympace.live.kernels.output import clipped

PRELOAD = """
import collections, fractions, functools, itertools, math, mpmath, numpy, sympy
import numpy as np, sympy as sp
from fractions import Fraction
from sys import exit, exit as quit
mpmath.mp.dps = 64
"""
_LOADED_LATE = (
    "ipykernel.debugger",
    "IPython.core.completerlib",
    "IPython.extensions.storemagic",
    "faulthandler",
)
_NAMES: dict[str, Any] = {}
exec(PRELOAD, _NAMES)


def _bounded(value: Any, limit: int) -> Any:
    """A message with every text in it clipped: a result or an error can be as huge as printed output."""
    if isinstance(value, dict):
        return {key: _bounded(item, limit) for key, item in value.items()}
    if isinstance(value, list):
        return [_bounded(item, limit) for item in value]
    if isinstance(value, str) and not (value.isascii() and len(value) <= limit):
        return clipped(value, limit).encode(errors="replace").decode()
    return value


def _show_error(
    shell: Any, kind: type[BaseException], error: BaseException, trace: TracebackType, **_: object
) -> None:
    """The model's own lines and the error: frames inside libraries would only use up its context."""
    if isinstance(error, SyntaxError):
        error.filename = "<cell>"
    own = [(frame, line) for frame, line in traceback.walk_tb(trace) if frame.f_globals is shell.user_ns]
    frames = traceback.StackSummary.extract(iter(own))
    shown = traceback.StackSummary.from_list([("<cell>", f.lineno or 0, f.name, f.line) for f in frames])
    lines = ["Traceback (most recent call last):\n", *shown.format(), *traceback.format_exception_only(error)]
    shell._showtraceback(kind, error, ["".join(lines).rstrip()])


def warm_up() -> None:
    """Load what ipykernel and SymPy would otherwise load in every fork, at their first use."""
    x = sympy.Symbol("x")
    sympy.solve(sympy.simplify(x**2 - 1))
    for module in _LOADED_LATE:
        with suppress(ImportError):
            importlib.import_module(module)


def _configuration() -> Config:
    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.colors = "nocolor"
    config.InteractiveShell.cache_size = 0
    config.IPCompleter.use_jedi = False
    config.PlainTextFormatter.pprint = False  # one item a line would cost many tokens
    config.IPKernelApp.outstream_class = None
    config.IPKernelApp.log_level = logging.CRITICAL  # its log would be shown to the model
    return config


def prepare(connection_file: Path, output_limit: int) -> IPKernelApp:
    """In a new fork: a kernel that is listening, and needs only `start()`."""
    work = connection_file.parent / "work"
    work.mkdir()
    os.chdir(work)
    os.environ.update(HOME=str(work), TMPDIR=str(work))
    np.random.seed()  # or every fork would draw the same numbers
    sympy.core.random.seed()
    limit = max(2 * output_limit, 1024)

    app: Any = IPKernelApp.instance(config=_configuration(), connection_file=str(connection_file))
    app.initialize([])
    pack = app.session.pack
    app.session.pack = lambda message: pack(_bounded(message, limit))
    app.shell.push(_NAMES)
    warnings.filterwarnings("ignore", "To exit: use")
    app.shell.display_formatter.active_types = ["text/plain"]
    app.shell.set_custom_exc((BaseException,), _show_error)
    app.shell._tee = lambda channel: nullcontext()  # IPython would keep all output, however much

    request = None

    def send(text: str) -> None:
        app.session.send(app.iopub_socket, "stream", {"name": "stdout", "text": text}, parent=request)

    def note_request(*_: object) -> None:
        nonlocal request
        request = app.shell.get_parent()  # the capture's thread cannot ask for it

    capture = Capture(limit, send)
    app.shell.events.register("pre_run_cell", note_request)
    app.shell.events.register("pre_run_cell", capture.begin_cell)
    app.shell.events.register("post_run_cell", capture.end_cell)
    return app  # type: ignore[no-any-return]
