"""One kernel process, spoken to through jupyter_client from one event loop."""

import asyncio
import os
import socket
from contextlib import suppress
from enum import Enum, auto
from queue import Empty
from typing import Any, Self

import zmq.asyncio
from jupyter_client.asynchronous.client import AsyncKernelClient

from olympace.live.kernels.output import HeadAndTail

START_S = 60.0
INTERRUPTS = 2  # one can be swallowed by a bare `except`, or come before the code has begun
INTERRUPT_GRACE_S = 1.0
_POLL_S = 0.1


class Outcome(Enum):
    DONE = auto()
    RAISED = auto()
    INTERRUPTED = auto()  # ran out of time, and the kernel lives
    STUCK = auto()  # ran out of time, and took no notice of the interrupt
    DIED = auto()
    NO_KERNEL = auto()  # none could be started


class Cell:
    """What one piece of code has shown so far."""

    def __init__(self, limit: int) -> None:
        self.printed = HeadAndTail(limit)
        self.ending = ""  # its value or its error, which comes last however the messages were ordered
        self.raised = False

    def add(self, kind: str, content: dict[str, Any]) -> None:
        if kind == "stream":
            self.printed.add(content["text"])
        elif kind == "display_data":
            self.printed.add(str(content["data"].get("text/plain", "")) + "\n")
        elif kind == "execute_result":
            self.ending = str(content["data"].get("text/plain", ""))
        elif kind == "error":
            self.ending, self.raised = "\n".join(content["traceback"]), True


class Connection:
    def __init__(self, control: socket.socket, context: zmq.asyncio.Context) -> None:
        control.setblocking(False)
        self._control = control
        self._client: Any = AsyncKernelClient(context=context)
        self._channels: list[Any] = []

    async def open(self) -> Self:
        """Wait until the kernel answers. Raises OSError if it dies first or takes too long."""
        try:
            async with asyncio.timeout(START_S):
                line = await asyncio.get_running_loop().sock_recv(self._control, 4096)
                if not line:
                    raise ConnectionError("the kernel ended as it started")
                self._client.load_connection_file(os.fsdecode(line.rstrip(b"\n")))
                self._channels = [self._client.iopub_channel, self._client.shell_channel]
                # What is published before our subscription arrives is lost, so ask until we hear.
                wait_s = 2 * _POLL_S
                while not await self._follow(self._client.kernel_info(), Cell(64), wait_s):
                    wait_s *= 2  # or a busy machine's replies would all come too late
                    if not self.is_alive():
                        raise ConnectionError("the kernel ended as it started")
        except BaseException:
            self.abandon()
            raise
        return self

    def is_alive(self) -> bool:
        try:
            return bool(self._control.recv(1, socket.MSG_PEEK))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    async def execute(self, code: str, cell: Cell, timeout_s: float) -> Outcome:
        request = self._client.execute(code, store_history=False, allow_stdin=False, stop_on_error=False)
        if await self._follow(request, cell, timeout_s):
            return Outcome.RAISED if cell.raised else Outcome.DONE
        if not self.is_alive():
            return Outcome.DIED
        for _ in range(INTERRUPTS):
            with suppress(OSError):  # it has died just now
                self._control.send(b"!")
            if await self._follow(request, cell, INTERRUPT_GRACE_S):
                return Outcome.INTERRUPTED
        return Outcome.STUCK

    async def _follow(self, request: str, cell: Cell, timeout_s: float) -> bool:
        """Collect the request's output. True once the kernel has finished with it."""
        now = asyncio.get_running_loop().time
        deadline = now() + timeout_s
        while (left := deadline - now()) > 0:
            try:
                message = await self._client.iopub_channel.get_msg(timeout=min(left, _POLL_S))
            except Empty:
                if self.is_alive():
                    continue
                return False
            if message["parent_header"].get("msg_id") == request:
                if message["content"].get("execution_state") == "idle":
                    while await self._client.shell_channel.msg_ready():
                        await self._client.get_shell_msg()  # replies say nothing new, but pile up
                    return True
                cell.add(message["msg_type"], message["content"])
            await asyncio.sleep(0)  # a talkative kernel must not hold up the other attempts
        return False

    def abandon(self) -> None:
        """Have the kernel's supervisor end the kernel, and do not wait for it."""
        for channel in self._channels:
            channel.close()
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
        self._control.close()

    async def close(self) -> None:
        """Return once the kernel, its descendants and its folder are gone."""
        try:
            with suppress(OSError):
                self._control.shutdown(socket.SHUT_WR)
                async with asyncio.timeout(5):
                    await asyncio.get_running_loop().sock_recv(self._control, 1)
        finally:
            self.abandon()
