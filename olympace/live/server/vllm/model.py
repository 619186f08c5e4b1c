"""The model's folder: what it holds, whether vLLM has its vocabulary, and reading it into the page cache."""

import asyncio
import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from olympace.errors import InputError
from olympace.files import MEGABYTE

_READERS = 16
_WEIGHTS = (".safetensors", ".bin", ".pt")
_LOAD_VOCABULARY = """
import importlib.util
if importlib.util.find_spec("openai_harmony"):
    import openai_harmony
    openai_harmony.load_harmony_encoding(openai_harmony.HarmonyEncodingName.HARMONY_GPT_OSS)
"""


def is_gpt_oss(folder: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return bool(json.loads((folder / "config.json").read_bytes()).get("model_type") == "gpt_oss")
    return False


def served_name(folder: Path) -> str:
    """The folder's name. The back end is chosen by it, and Kaggle calls every model's folder `1`."""
    name = folder.resolve().name
    return "gpt-oss" if is_gpt_oss(folder) and "gpt-oss" not in name.lower() else name


async def check_vocabulary(python: str) -> None:
    """vLLM loads Harmony's vocabulary last, after minutes of other loading. Have its Python do so now."""
    try:
        tried = await asyncio.to_thread(
            subprocess.run, [python, "-P", "-c", _LOAD_VOCABULARY], capture_output=True, timeout=60
        )
    except subprocess.TimeoutExpired:
        cause = "its download timed out"
    else:
        if tried.returncode == 0:
            return
        cause = tried.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
    now = os.environ.get("TIKTOKEN_ENCODINGS_BASE")
    raise InputError(
        f"vLLM's environment cannot load Harmony's vocabulary ({cause}). Set TIKTOKEN_ENCODINGS_BASE "
        f"to a folder that holds o200k_base.tiktoken; it is {f'now {now}' if now else 'not set'}"
    )


async def preload(folder: Path) -> int:
    """Read the weights with many threads, which vLLM's one reader then finds cached. Returns bytes read."""
    # Not subfolders: gpt-oss keeps two more copies of its weights in them.
    files = [file for file in sorted(folder.iterdir()) if file.suffix in _WEIGHTS and file.is_file()]
    if sum(file.stat().st_size for file in files) > psutil.virtual_memory().available:
        return 0  # the last files would push the first out again
    stopped = threading.Event()

    def read(file: Path) -> int:
        total, buffer = 0, bytearray(8 * MEGABYTE)
        with suppress(OSError), file.open("rb", buffering=0) as weights:
            while not stopped.is_set() and (count := weights.readinto(buffer)):
                total += count
        return total

    with ThreadPoolExecutor(_READERS) as readers:
        try:
            return sum(await asyncio.gather(*(asyncio.wrap_future(readers.submit(read, f)) for f in files)))
        finally:
            stopped.set()
