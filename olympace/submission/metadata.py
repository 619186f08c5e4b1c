"""Kaggle's names for things, and the metadata that attaches them to a notebook."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from olympace.errors import InputError

COMPETITION = "ai-mathematical-olympiad-progress-prize-3"
MODEL = "danielhanchen/gpt-oss-120b/Transformers/default/1"
PLACEHOLDER = "YOUR-KAGGLE-NAME"
NOTEBOOK_FILE, METADATA_FILE = "olympace.ipynb", "kernel-metadata.json"

_PART = r"\w[\w.-]*"
_FORMS = {
    "user": (r"\w[\w-]*", "a Kaggle user name, as in the address of your profile"),
    "name": (r"(?=.{5,50}$)[a-z0-9]+(-[a-z0-9]+)*", "5 to 50 lower-case letters, digits and hyphens"),
    "competition": (_PART, "the last part of the competition's address"),
    "model": (rf"({_PART}/){{4}}[0-9]+", "owner/model/framework/variation/version"),
    "notebook": (rf"{_PART}/{_PART}[\w.-]{{4}}(/[0-9]+)?", "owner/notebook"),
    "dataset": (rf"{_PART}/{_PART}(/[0-9]+)?", "owner/dataset"),
    "Hugging Face model": (rf"{_PART}/{_PART}", "owner/model"),
}


def checked(kind: str, value: str) -> str:
    pattern, form = _FORMS[kind]
    if not re.fullmatch(pattern, value.strip(), re.ASCII):
        raise InputError(f"the {kind} {value[:200]!r} is not of the form that Kaggle takes: {form}")
    return value.strip()


def known_user() -> str | None:
    """The user name that the `kaggle` command would use. Nothing else is taken from its settings."""
    if name := os.environ.get("KAGGLE_USERNAME"):
        return name
    chosen = os.environ.get("KAGGLE_CONFIG_DIR")
    for folder in [chosen] if chosen else ["~/.kaggle", "~/.config/kaggle"]:
        with suppress(OSError, ValueError, KeyError, TypeError, RuntimeError):
            return str(json.loads(Path(folder, "kaggle.json").expanduser().read_bytes())["username"])
    return None


class Attached(NamedTuple):
    competitions: Sequence[str] = ()
    models: Sequence[str] = ()
    notebooks: Sequence[str] = ()
    datasets: Sequence[str] = ()


def kernel_metadata(user: str, name: str, attached: Attached, machine: str | None) -> str:
    """`kernel-metadata.json`. A notebook has either a machine with a GPU or the internet."""
    on_gpu = machine is not None
    fields = {
        "id": f"{user}/{name}",
        "title": name,
        "code_file": NOTEBOOK_FILE,
        "language": "python",
        "kernel_type": "notebook",
        "is_private": True,
        "enable_gpu": on_gpu,
        "enable_tpu": False,
        "enable_internet": not on_gpu,
        **({"machine_shape": machine} if on_gpu else {}),
        "competition_sources": attached.competitions,
        "model_sources": attached.models,
        "kernel_sources": attached.notebooks,
        "dataset_sources": attached.datasets,
    }
    return json.dumps(fields, indent=2) + "\n"
