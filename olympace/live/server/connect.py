"""Where the model is: a server that is already running, or a vLLM of our own."""

import json
import shlex
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from olympace.errors import InputError
from olympace.files import PathLike
from olympace.live.backends.vocabulary import encoding
from olympace.live.server.client import base_url
from olympace.live.server.startup import looks_like_gpt_oss
from olympace.policy.settings import Serving


class Server(Protocol):
    @property
    def url(self) -> str: ...

    @property
    def model_name(self) -> str | None: ...

    async def ready(self) -> None: ...


# Given the run's folder. It is called on a worker thread, so it may check things that take a moment.
ServerMaker = Callable[[Path], AbstractAsyncContextManager[Server]]


class RunningServer(NamedTuple):
    url: str
    model_name: str | None

    async def ready(self) -> None:
        """It is not ours to wait for."""


def server_for(
    url: str | None, model: PathLike | None, command: str | Sequence[str] | None, serving: Serving
) -> ServerMaker:
    if url is not None:
        if command is not None:
            raise InputError("a command for vLLM is of no use with the URL of a running server")
        running = RunningServer(base_url(url), None if model is None else str(model))
        return lambda _: nullcontext(running)
    if model is None:
        raise InputError("name a running server with --url, or a model to start vLLM on with --model")
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise InputError(f"the command for vLLM cannot be read: {error}") from error

    def start_vllm(folder: Path) -> AbstractAsyncContextManager[Server]:
        from olympace.live.server.vllm import VllmServer

        if serving.backend == "harmony" or _is_gpt_oss(Path(model)):
            encoding()  # vLLM would miss the vocabulary only after loading the weights
        return VllmServer(model, serving, folder / "vllm.log", command=words)

    return start_vllm


def _is_gpt_oss(model: Path) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return looks_like_gpt_oss(json.loads((model / "config.json").read_bytes())["model_type"])
    return looks_like_gpt_oss(model)
