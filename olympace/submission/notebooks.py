"""The text of the two notebooks. Users' text enters them only as Python literals."""

import pprint
import textwrap
from collections.abc import Sequence

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from olympace import __version__
from olympace.live.backends.vocabulary import FILE_NAME, FILE_SHA256
from olympace.live.kaggle.launch import NotebookSetup
from olympace.policy import Rules
from olympace.submission.task import Task

VOCABULARY_URL = f"https://openaipublic.blob.core.windows.net/encodings/{FILE_NAME}"
_FOLDED_FROM = 20_000  # characters; a longer cell is data, and nobody wants to scroll past it

_ABOUT_SUBMISSION = """\
# An Olympace submission

The solver installs and loads in the background, in an environment and a process of its own.
In a scoring run `predict` always answers in time. A save run fails unless the model really answers,
so **submit only a version that ends with "The save run passed"**."""

_ABOUT_PRACTICE = """\
# Olympace practice

This notebook answers its own problems, and cannot be submitted. It leaves its journal in `run/` and
prints a line for each attempt; `olympace calibrate` reads either."""

_ABOUT_COLLECTION = """\
# An Olympace collection

This notebook runs every attempt at its own problems to the end, and cannot be submitted. It leaves them in
`collection/`, which `olympace compare`, `votes` and `calibrate` read."""

_CLOCK = """\
import time

STARTED = time.monotonic()  # the contest's clock"""

_UNPACK = """\
# Olympace {version}, as a zip file.
import base64, io, sys, tempfile, zipfile

PACKED = "{packed}"
home = tempfile.TemporaryDirectory(prefix="olympace-")
zipfile.ZipFile(io.BytesIO(base64.b64decode(PACKED))).extractall(home.name)
sys.path.insert(0, home.name)"""

_SETUP = """\
from olympace.live.kaggle.launch import NotebookSetup
from olympace.policy import Rules

SETUP = NotebookSetup(POLICY, model={setup.model!r}, machine={setup.machine!r})
RULES = {rules!r}"""

# One cell both starts and serves: what a thread prints is shown only while its own cell runs.
_SERVE = """\
from olympace.live.kaggle.modes import answer_frame, serve
from olympace.live.kaggle.watchdog import Watchdog

watchdog = Watchdog(SETUP, RULES, started=STARTED)


def predict(id_, problem, *extras):
    return answer_frame(watchdog, id_, problem)


serve(predict, watchdog)"""

_PRACTISE = """\
from olympace.live.kaggle.modes import practise
from olympace.live.kaggle.watchdog import Watchdog

practise(Watchdog(SETUP, RULES, started=STARTED), PROBLEMS, repeat={repeat})"""

_COLLECT = """\
from olympace.live.kaggle.collecting import collect

collect(SETUP, RULES, PROBLEMS, attempts={attempts}, concurrency={concurrency}, started=STARTED)"""

_ABOUT_COMPANION = """\
# Wheels for an Olympace submission

This notebook runs with the internet on. Its output is the input of the submission, which has none."""

_WHEELS = """\
import subprocess, sys

PINS = \"\"\"
{pins}
\"\"\".split()
download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-cache-dir", "--only-binary=:all:"]
subprocess.run([*download, "--dest=wheels", *PINS], check=True)"""

_VOCABULARY = f"""\
import hashlib, pathlib, urllib.request

vocabulary = urllib.request.urlopen("{VOCABULARY_URL}", timeout=120).read()
assert hashlib.sha256(vocabulary).hexdigest() == "{FILE_SHA256}"
pathlib.Path("{FILE_NAME}").write_bytes(vocabulary)"""

_MODELS = """\
from huggingface_hub import snapshot_download

other_formats = ["onnx/*", "openvino/*", "*.h5", "*.ot"]
for name in {names!r}:
    snapshot_download(name, local_dir="models/" + name.split("/")[1], ignore_patterns=other_formats)"""


_TEXTS = {
    "submission": (_ABOUT_SUBMISSION, _SERVE),
    "practice": (_ABOUT_PRACTICE, _PRACTISE),
    "collection": (_ABOUT_COLLECTION, _COLLECT),
}


def main_notebook(setup: NotebookSetup, rules: Rules, task: Task, packed: str) -> str:
    about, last_cell = _TEXTS[task.kind]
    cells = [_CLOCK, _UNPACK.format(version=__version__, packed=packed), _assigning("POLICY", setup.recipe)]
    if task.problems:
        cells.append(_assigning("PROBLEMS", [(each.id, each.text, each.truth) for each in task.problems]))
    cells += [_SETUP.format(setup=setup, rules=rules), last_cell.format(**task._asdict())]
    return _notebook(about, cells)


def companion_notebook(pins: Sequence[str], downloads: Sequence[str]) -> str:
    wrapped = textwrap.fill(" ".join(pins), 110, break_on_hyphens=False, break_long_words=False)
    cells = [_WHEELS.format(pins=wrapped), _VOCABULARY] if pins else []
    return _notebook(_ABOUT_COMPANION, cells + [_MODELS.format(names=list(downloads))] * bool(downloads))


def _assigning(name: str, value: object) -> str:
    return f"{name} = (\n{pprint.pformat(value, width=110, sort_dicts=False, compact=True)}\n)"


def _notebook(about: str, sources: Sequence[str]) -> str:
    cells = [new_markdown_cell(about), *map(new_code_cell, sources)]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
        if len(cell.source) > _FOLDED_FROM:
            cell.metadata.update({"_kg_hide-input": True, "jupyter": {"source_hidden": True}})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel, "language_info": {"name": "python"}})
    # In ASCII, its size here is the size that the `kaggle` command uploads, or more.
    return str(nbformat.writes(notebook, ensure_ascii=True)) + "\n"
