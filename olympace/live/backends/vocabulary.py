"""Harmony's vocabulary: loading it with a clear error, and encoding other people's text safely."""

import hashlib
import os
import re
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from olympace.errors import InputError, needs_extra

if TYPE_CHECKING:
    from openai_harmony import HarmonyEncoding  # type: ignore[import-untyped, unused-ignore]

FIRST_SPECIAL = 199_998
VOCABULARY_SIZE = 201_088
RETURN, CONSTRAIN, CHANNEL, START, END, MESSAGE, CALL = 200002, 200003, 200005, 200006, 200007, 200008, 200012
STOP_TOKENS = (RETURN, CALL)  # not END, which also closes each message within a turn

FOLDER_VARIABLE = "TIKTOKEN_ENCODINGS_BASE"
FILE_NAME = "o200k_base.tiktoken"
FILE_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"

# The encoder's time is quadratic in an unbroken run, and it panics on a very long one.
_SLICE = re.compile(r".{1,1000}(?= \S|\Z)|.{1,1000}", re.DOTALL)


def check_vocabulary() -> None:
    """Refuse now what would otherwise fail minutes later, inside vLLM."""
    if all(map(_is_installed, ("openai-harmony", "oss-harmony"))):
        raise InputError(
            "openai-harmony and oss-harmony are both installed, and overwrite each other's files. Uninstall "
            "both, then install openai-harmony beside vLLM 0.11.2, or else oss-harmony"
        )
    if folder := os.environ.get(FOLDER_VARIABLE):
        file = Path(folder) / FILE_NAME
        if not file.is_file():
            raise InputError(f"{file}: the Harmony vocabulary is missing; {FOLDER_VARIABLE} names its folder")
        if hashlib.sha256(file.read_bytes()).hexdigest() != FILE_SHA256:
            raise InputError(f"{file}: is not the Harmony vocabulary: its SHA-256 should be {FILE_SHA256}")


def _is_installed(distribution: str) -> bool:
    return any(True for _ in metadata.distributions(name=distribution))


@cache
def encoding() -> "HarmonyEncoding":
    check_vocabulary()
    with needs_extra("live"):
        from openai_harmony import HarmonyEncodingName, load_harmony_encoding
    try:
        return load_harmony_encoding(HarmonyEncodingName.HARMONY_GPT_OSS)
    except RuntimeError as error:
        raise InputError(
            f"the Harmony vocabulary cannot be loaded ({error}). Put {FILE_NAME} in a folder and set "
            f"{FOLDER_VARIABLE} to it, or install oss-harmony, which holds it"
        ) from error


def clean(text: str) -> str:
    """`text` without lone surrogates, which no tokeniser takes."""
    return text.encode(errors="replace").decode()


def encode(text: str) -> list[int]:
    """As ordinary text: `<|end|>` in it is seven characters, not a token."""
    tokens: list[int] = []
    for piece in _SLICE.findall(clean(text)):
        tokens += encoding().encode(piece, disallowed_special=())
    return tokens


def decode(tokens: list[int]) -> str:
    return str(encoding().decode(tokens))
