"""The policy in a process of its own, since a thread that never returns cannot be stopped."""

import asyncio
import json
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from olympace.errors import InputError
from olympace.live.processes.policy_worker import SIZE, framed
from olympace.policy.records import Decision, View

LOAD_S = 60.0


class PolicyProcess:
    def __init__(self, recipe: dict[str, Any]) -> None:
        self._recipe = json.dumps(recipe)
        self._process: asyncio.subprocess.Process | None = None
        self._past_sent = 0
        self._starting = asyncio.Lock()

    async def start(self) -> None:
        try:
            async with asyncio.timeout(LOAD_S):
                await self._load()
        except (OSError, EOFError) as error:
            raise InputError(f"the policy cannot be loaded in a process of its own: {error!r}") from error

    async def ask(self, view: View, seconds: float) -> Decision | str:
        """The decision, or why there is none. A policy that overruns is killed, and later loaded anew."""
        try:
            async with asyncio.timeout(seconds):
                await self._load()
                news = view._replace(running=tuple(view.running), past=view.past[self._past_sent :])
                self._past_sent = len(view.past)
                reply: Decision | str = await self._exchange((news, seconds))
                return reply
        except TimeoutError:
            return f"the policy did not return within {seconds:.3g} s"
        except (OSError, EOFError, InputError) as error:
            return f"the policy's process died: {error!r:.300}"

    async def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _load(self) -> None:
        async with self._starting:
            if self._process is not None:
                return
            # Olympace may be importable only through sys.path, as it is in a Kaggle notebook.
            search_path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "olympace.live.processes.policy_worker"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": search_path},
                start_new_session=True,  # Ctrl-C is the driver's to handle
            )
            self._past_sent = 0
            if refusal := await self._exchange(self._recipe):
                await self.close()
                raise InputError(f"the policy cannot be loaded in a process of its own: {refusal}")

    async def _exchange(self, message: object) -> Any:
        assert self._process and self._process.stdin and self._process.stdout
        replies = self._process.stdout
        try:
            self._process.stdin.write(framed(message))
            (size,) = SIZE.unpack(await replies.readexactly(SIZE.size))
            return pickle.loads(await replies.readexactly(size))
        except BaseException:
            await self.close()
            raise
