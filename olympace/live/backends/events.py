"""The shapes that a stream's events may have. Checking is slow, so it is done only when reading fails."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from olympace.live.server.faults import STREAM_ERROR, ServerFault


class _Function(TypedDict, total=False):
    name: str | None
    arguments: str | dict[str, Any] | None


class _CallPiece(TypedDict, total=False):
    index: int | None
    id: str | None
    function: _Function | None


class _Part(TypedDict, total=False):
    text: str | None
    thinking: "str | list[str | _Part] | None"


class _Delta(TypedDict, total=False):
    content: str | list[str | _Part] | None
    reasoning: str | list[str | _Part] | None
    reasoning_content: str | list[str | _Part] | None
    tool_calls: list[_CallPiece] | None


class _Alternative(TypedDict):
    logprob: Any


class _Token(TypedDict, total=False):
    top_logprobs: list[_Alternative] | None


class _Logprobs(TypedDict, total=False):
    content: list[_Token] | None
    top_logprobs: list[dict[str, Any] | None] | None


class _Choice(TypedDict, total=False):
    delta: _Delta | None
    token_ids: list[int] | None
    logprobs: _Logprobs | None
    finish_reason: str | None


class _Usage(TypedDict, total=False):
    prompt_tokens: int | None
    completion_tokens: int | None


class _Event(TypedDict, total=False):
    choices: list[_Choice] | None
    usage: _Usage | None


@cache
def _shape() -> TypeAdapter[_Event]:
    return TypeAdapter(_Event)


def check_event(event: object) -> None:
    """Raises ServerFault if no server should have sent this."""
    try:
        _shape().validate_python(event, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))[:200]
        raise ServerFault(STREAM_ERROR, f"a malformed event: {where}: {first['msg']}") from error
