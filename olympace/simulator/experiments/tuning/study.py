"""A tuning study on disk. It is our own small format, so that it outlives changes in Optuna's storage."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from olympace.errors import InputError
from olympace.files import MEGABYTE, read_text, write_text


class Trial(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    values: dict[str, bool | int | float | str]
    score: float | None  # None: the policy refused these values, or failed with them


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid")
    format: Literal["olympace-study"] = "olympace-study"
    version: Literal[1] = 1
    question: dict[str, Any]  # all that a trial's score depends on, but its values
    trials: list[Trial] = []

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1) + "\n")


def open_study(path: Path, question: dict[str, Any]) -> Study:
    """The study in `path`, which must be of the same question, or a new one."""
    fresh = Study.model_validate_json(Study(question=question).model_dump_json())
    if not path.exists():
        return fresh
    try:
        stored = Study.model_validate_json(read_text(path, 64 * MEGABYTE))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"{path}: is not a version 1 study: {place}: {first['msg']}") from error
    if differing := [
        key for key in stored.question if not _agrees(stored.question[key], fresh.question.get(key))
    ]:
        raise InputError(
            f"{path}: holds a study with another {differing[0]}; name another with --study, or remove it"
        )
    searched = fresh.question["space"].keys()
    if stored.question.get("space") != fresh.question["space"] or any(
        t.values.keys() != searched for t in stored.trials
    ):
        raise InputError(f"{path}: holds a study with another space; name another with --study, or remove it")
    return stored


def _agrees(stored: object, asked: object) -> bool:
    """A later release may know more parameters than the study does; that is no difference."""
    if isinstance(stored, dict) and isinstance(asked, dict):
        return all(_agrees(value, asked.get(key)) for key, value in stored.items())
    return stored == asked
