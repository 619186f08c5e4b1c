"""From the notebook's inputs to a solver's job: its environment installed, and its files found."""

import copy
import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import olympace
from olympace.errors import InputError
from olympace.live.kaggle.inputs import Inputs

SOLVER_PACKAGES = (
    *("aiohttp", "bm25s", "filelock", "httpx", "ipykernel", "jupyter-client"),
    *("numpy", "psutil", "pydantic", "rich", "sympy"),
)
VOCABULARY = "o200k_base.tiktoken"
CARRIED = "carried"  # the folder beside the package for a corpus that came in the notebook
INSTALL_S = 1800.0

_COMPANION = "the companion notebook, once it has finished running"
_PTXAS = Path("/usr/local/cuda/bin/ptxas")


class SolverLaunch(NamedTuple):
    python: str
    environment: dict[str, str]
    recipe: dict[str, Any]
    url: str | None
    model: str | None


def prepare(recipe: dict[str, Any], model: str, scratch: Path) -> SolverLaunch:
    """OLYMPACE_URL and OLYMPACE_PYTHON, for trials off Kaggle, stand in for vLLM and for the installation."""
    inputs, url, python = Inputs(), os.environ.get("OLYMPACE_URL"), os.environ.get("OLYMPACE_PYTHON")
    home = Path(olympace.__file__).parents[1]
    recipe = copy.deepcopy(recipe)
    serving, retrieval = recipe["settings"]["serving"], recipe["settings"]["retrieval"]
    # Whatever can be missing is looked for first, since the installation takes minutes.
    model_folder = None if url else str(inputs.model(model, "the model"))
    if serving["eagle3"] and not url:
        serving["draft_model"] = str(inputs.model(serving["draft_model"], f"it, or {_COMPANION}"))
    if retrieval["embedder"]:
        retrieval["embedder"] = str(inputs.model(retrieval["embedder"], f"its dataset, or {_COMPANION}"))
    if retrieval["corpus"] not in ("", "example"):
        carried = home / CARRIED / retrieval["corpus"]
        retrieval["corpus"] = str(carried if carried.exists() else inputs.file(carried.name, "its dataset"))

    environment = {**os.environ, "PYTHONPATH": str(home), "HF_HUB_OFFLINE": "1"}
    if _PTXAS.exists():
        environment.setdefault("TRITON_PTXAS_PATH", str(_PTXAS))
    folders = [] if python else _wheel_folders(inputs, scratch)
    for vocabulary in [*inputs.matching(VOCABULARY), *scratch.glob(f"wheels-*/**/{VOCABULARY}")][:1]:
        environment["TIKTOKEN_ENCODINGS_BASE"] = str(vocabulary.parent)
    if not python:
        # Current vLLM wants Harmony's fork, and the two must never share an environment.
        forked = any(any(folder.glob("oss_harmony-*.whl")) for folder in folders)
        packages = [*SOLVER_PACKAGES, "oss-harmony" if forked else "openai-harmony"]
        packages += ["vllm"] * (not url) + ["sentence-transformers"] * bool(retrieval["embedder"])
        python = install(packages, folders, scratch / "environment")
    return SolverLaunch(python, environment, recipe, url, model_folder)


def _wheel_folders(inputs: Inputs, scratch: Path) -> list[Path]:
    wheels = inputs.matching("*.whl")
    for number, archive in enumerate(inputs.matching("wheels.tar.gz")):  # as the public notebooks pack them
        shutil.unpack_archive(archive, scratch / f"wheels-{number}", filter="data")
        wheels += (scratch / f"wheels-{number}").rglob("*.whl")
    if not wheels:
        raise InputError(f"there are no wheels under {inputs.root}; attach {_COMPANION}")
    return list(dict.fromkeys(wheel.parent for wheel in wheels))


def install(packages: Sequence[str], wheel_folders: Sequence[Path], folder: Path) -> str:
    """A new environment that sees none of Kaggle's packages and changes none. Returns its Python."""
    venv.create(folder, symlinks=True)  # without pip, which Debian's Python cannot add offline
    python = str(folder / "bin" / "python")
    command = [sys.executable, "-m", "pip", "--isolated", "--python", python, "install", "--quiet"]
    command += ["--no-index", "--no-compile", "--no-cache-dir", "--only-binary", ":all:"]
    command += [f"--find-links={each}" for each in wheel_folders]
    # With Kaggle's PYTHONPATH, pip would count packages there as installed.
    environment = {**os.environ, "PYTHONPATH": "", "PIP_CONFIG_FILE": os.devnull}
    done = subprocess.run(
        [*command, *packages], env=environment, capture_output=True, text=True, timeout=INSTALL_S
    )
    if done.returncode:
        raise InputError(f"the wheels cannot be installed:\n{done.stderr.strip()[-2000:]}")
    return python
