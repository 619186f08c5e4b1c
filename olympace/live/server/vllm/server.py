"""Starting vLLM, watching it, and starting it again."""

import asyncio
import logging
import os
import re
import shlex
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import httpx

from olympace.errors import InputError
from olympace.files import PathLike
from olympace.live.processes.supervisor import Supervised
from olympace.live.server.vllm import flags, model
from olympace.policy.settings import Serving

_DEFAULT_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "PYTHONUNBUFFERED": "1",  # or its log is out of order, and loses its end when the process is killed
}
_OUT_OF_MEMORY = re.compile(
    r"OutOfMemoryError|CUDA (?:error: )?out of memory|No available memory for the cache blocks"
    r"|less than desired GPU memory utilization|larger than the available KV cache memory"
)
_LOG_READ_BYTES = 200_000
_LOG_LINES_SHOWN = 20

logger = logging.getLogger(__name__)


class Timeouts(NamedTuple):
    start_s: float = 1500.0  # a start with no preload has taken 400
    silence_s: float = 90.0  # how long a server that was up may leave /health unanswered
    poll_s: float = 0.25
    failed_restarts: int = 5  # in a row, once it has been up


class VllmServer:
    """vLLM for the length of an `async with`. Entering checks what it can and returns; `ready` waits."""

    def __init__(
        self,
        model_path: PathLike,
        serving: Serving,
        log_path: PathLike,
        *,
        command: Sequence[str] | None = None,
        patience: Timeouts = Timeouts(),  # noqa: B008 (it is frozen)
    ) -> None:
        self._model = Path(model_path).expanduser().absolute()
        if not self._model.is_dir():
            raise InputError(f"{model_path}: is not a folder; name the one that holds the model's weights")
        flags.check_extra_flags(serving)
        self._serving, self._log_path, self._patience = serving, Path(log_path), patience
        self._launchers = flags.launchers(command)
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self._port: int = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self.model_name = model.served_name(self._model)
        self.restarts = 0
        self._caution = 0
        self._up = False

    async def __aenter__(self) -> Self:
        python = flags.python_of(self._launchers[0])
        if python and model.is_gpt_oss(self._model):
            await model.check_vocabulary(python)
        try:
            self._log = self._log_path.open("ab+", buffering=0)
        except OSError as error:
            raise InputError(f"{self._log_path}: cannot be written: {error.strerror}") from error
        self._http = httpx.AsyncClient(trust_env=False, timeout=min(5.0, self._patience.silence_s))
        self._supervisor = asyncio.create_task(self._supervise())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._supervisor.cancel()
        await asyncio.gather(self._supervisor, return_exceptions=True)
        await self._http.aclose()
        self._log.close()

    async def ready(self) -> None:
        """Wait until it is healthy. Raises InputError, with the end of its log, if it never will be."""
        while not (self._up and await self._health() == httpx.codes.OK):
            await asyncio.wait([self._supervisor], timeout=self._patience.poll_s)
            if self._supervisor.done():
                self._supervisor.result()

    async def _health(self) -> int | None:
        with suppress(httpx.HTTPError):
            return (await self._http.get(f"{self.url}/health")).status_code
        return None

    async def _supervise(self) -> None:
        await model.preload(self._model)
        failed_starts, first_failure = 0, ""
        while True:
            was_up, said = await self._run_once()
            short_of_memory = _OUT_OF_MEMORY.search(said) is not None
            failed_starts = 0 if was_up else failed_starts + 1
            if was_up:
                self.restarts += 1
                logger.warning("vLLM stopped; starting it again. Its log is %s", self._log_path)
            if short_of_memory and self._caution < flags.SAFEST:
                self._caution += 1
                logger.warning("vLLM ran out of GPU memory; trying safer flags, which may be slower")
            elif not self.restarts and not short_of_memory and len(self._launchers) > 1:
                del self._launchers[0]
                first_failure = said  # if the older form fails too, the usual one's error says more
            elif not self.restarts or failed_starts >= self._patience.failed_restarts:
                raise self._failure(said if self.restarts or short_of_memory else first_failure or said)

    def _failure(self, said: str) -> InputError:
        lines = said.strip().splitlines()
        # vLLM's last lines are the API server's account of it; the engine's own error is further up.
        causes = [line for line in lines[:-_LOG_LINES_SHOWN] if re.search(r"\w(?:Error|Exception): ", line)]
        shown = "\n".join(line[:300] for line in causes[:3] + lines[-_LOG_LINES_SHOWN:])
        why = (
            "ran out of GPU memory, even with safer flags" if _OUT_OF_MEMORY.search(said) else "did not start"
        )
        return InputError(f"vLLM {why}. From its log, {self._log_path}:\n{shown}")

    async def _run_once(self) -> tuple[bool, str]:
        """One life of the server. Returns whether it came up, and the end of what it logged."""
        launcher = self._launchers[0]
        command = flags.command_line(launcher, self._model, self.model_name, self._port)
        command += flags.serving_flags(self._serving, self._caution)
        self._note(f"$ {shlex.join(command)}")
        start = self._log_path.stat().st_size if self._log_path.exists() else 0
        # vLLM runs its environment's build tools, as if that environment were active.
        path = os.pathsep.join([str(Path(launcher[0]).parent), os.environ.get("PATH", os.defpath)])
        environment = {**_DEFAULT_ENVIRONMENT, **os.environ, "PATH": path}
        process = Supervised("olympace.live.processes.supervisor", command, environment, self._log)
        try:
            await self._watch(process)
        finally:
            was_up, self._up = self._up, False
            await process.end()
        self._log.seek(max(start, self._log.seek(0, os.SEEK_END) - _LOG_READ_BYTES))
        return was_up, self._log.read().decode(errors="replace")

    async def _watch(self, process: Supervised) -> None:
        """Return when the process has ended, its engine has died, or it has been silent for too long."""
        now = asyncio.get_running_loop().time
        deadline = now() + self._patience.start_s
        while process.exit_code is None:
            status = await self._health()
            if status == httpx.codes.OK:
                self._up, deadline = True, now() + self._patience.silence_s
            elif now() > deadline or (self._up and status == httpx.codes.SERVICE_UNAVAILABLE):
                self._note(f"Olympace: ending vLLM, whose /health gives {status or 'no answer'}")
                return
            await asyncio.sleep(self._patience.poll_s * (8 if self._up else 1))
        process.kill_group()
        self._note(f"Olympace: vLLM ended with exit status {process.exit_code}")

    def _note(self, line: str) -> None:
        with suppress(OSError):  # a full disk must not stop a restart
            self._log.write(f"{line}\n".encode(errors="replace"))
