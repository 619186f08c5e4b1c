"""HTTP to an OpenAI-compatible server: streams that can be cut from outside, and faults with names."""

import json
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from pydantic_core import from_json, to_json

from olympace.errors import InputError
from olympace.files import MEGABYTE
from olympace.live.run.clock import Clock

KEY_VARIABLES = ("OLYMPACE_API_KEY", "OPENAI_API_KEY")
MAX_EVENT_BYTES = 64 * MEGABYTE
REPLY_S = 15.0
HEALTH_POLL_S = 2.0

DROPPED = "dropped stream"
STALLED = "stalled stream"
UNREACHABLE = "server unreachable"
SERVER_ERROR = "server error"
STREAM_ERROR = "error in stream"
REFUSED = "request refused"
EMPTY = "empty completion"

_JSON = {"Content-Type": "application/json"}


class ServerFault(Exception):
    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(f"{kind}: {detail}" if detail else kind)
        self.kind, self.detail = kind, detail


def base_url(url: str) -> str:
    """The server's root, from any of the ways in which people write it."""
    try:
        parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if "@" in url or "?" in url:
        raise InputError(f"the server's URL must hold no credentials or query; set {KEY_VARIABLES[0]}")
    if not usable:
        raise InputError(f"{url[:200]!r} is not a URL such as http://127.0.0.1:8000")
    path = parts.path.rstrip("/").removesuffix("/completions").removesuffix("/chat").removesuffix("/v1")
    return f"{parts.scheme}://{parts.netloc}{path}"


class Client:
    def __init__(self, url: Callable[[], str], clock: Clock) -> None:
        self.url, self._clock = url, clock
        self._key = next((key for name in KEY_VARIABLES if (key := os.environ.get(name, "").strip())), "")
        self._session = aiohttp.ClientSession(
            # One connection a request: none can go stale during a tool call, and closing one aborts it.
            connector=aiohttp.TCPConnector(limit=0, force_close=True),
            timeout=aiohttp.ClientTimeout(total=None),
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
        )

    async def close(self) -> None:
        await self._session.close()

    async def fetch(self, path: str, body: dict[str, Any] | None = None) -> tuple[int, str]:
        request = self._session.request("POST" if body else "GET", self.url() + path, json=body)
        try:
            async with self._clock.timeout(REPLY_S), request as reply:
                return reply.status, await reply.text(errors="replace")
        except TimeoutError as error:
            raise ServerFault(UNREACHABLE, f"no reply in {REPLY_S:g} s") from error
        except (aiohttp.ClientError, OSError) as error:
            raise ServerFault(UNREACHABLE, self.quote(error)) from error

    async def healthy(self) -> bool:
        """A server with no /health is well if it replies at all."""
        try:
            return (await self.fetch("/health"))[0] < 500
        except ServerFault:
            return False

    async def until_healthy(self) -> None:
        while not await self.healthy():
            await self._clock.sleep(HEALTH_POLL_S)

    async def stream(
        self,
        path: str,
        body: dict[str, Any],
        take: Callable[[dict[str, Any]], bool],
        silence_s: float,
        queued: Callable[[], bool] = bool,
    ) -> None:
        """Give each event to `take`, until it returns True or the stream ends.

        Silence is a fault, unless the request is likely to be `queued`.
        """
        try:
            async with self._clock.timeout(silence_s, queued) as heard:
                with self._clock.held():
                    reply = await self._session.post(self.url() + path, data=to_json(body), headers=_JSON)
                try:
                    if reply.status != 200:
                        passing = reply.status >= 500 or reply.status in (408, 429)
                        text = _error_text(await reply.text(errors="replace"))
                        raise ServerFault(
                            SERVER_ERROR if passing else REFUSED, f"HTTP {reply.status}: {self.quote(text)}"
                        )
                    await self._read(reply, take, heard)
                finally:
                    reply.close()
        except TimeoutError as error:
            raise ServerFault(STALLED, f"nothing for {silence_s:g} s") from error
        except aiohttp.ClientConnectorError as error:
            raise ServerFault(UNREACHABLE, self.quote(error)) from error
        except (aiohttp.ClientError, OSError) as error:
            raise ServerFault(DROPPED, self.quote(error)) from error

    async def _read(
        self, reply: aiohttp.ClientResponse, take: Callable[[dict[str, Any]], bool], heard: Callable[[], None]
    ) -> None:
        # Not aiohttp's line reader: the first event echoes the whole prompt, far past its limit.
        rest = b""
        while received := await reply.content.readany():
            *lines, rest = (rest + received).split(b"\n")
            if len(rest) > MAX_EVENT_BYTES:
                raise ServerFault(STREAM_ERROR, "an event that never ends")
            for line in lines:
                if not line.startswith(b"data:"):
                    continue
                if (data := line[5:].strip()) == b"[DONE]":
                    return
                heard()
                try:
                    event = from_json(_without_echo(data))
                    if "choices" not in event and "usage" not in event:
                        raise ServerFault(STREAM_ERROR, self.quote(_error_text(data.decode())))
                    if take(event):
                        return
                except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
                    raise ServerFault(STREAM_ERROR, f"a malformed event: {self.quote(error)}") from error

    def quote(self, said: object) -> str:
        """What a server said, short and without the key, which some servers echo."""
        text = str(said) or type(said).__name__
        return (text.replace(self._key, "[key]") if self._key else text)[:400]


def _without_echo(data: bytes) -> bytes:
    """vLLM's first event repeats the whole prompt, which would be most of a turn's parsing."""
    before, echo, after = data.partition(b'"prompt_token_ids":[')
    return before + echo + after[after.find(b"]") :] if echo else data


def _error_text(body: str) -> str:
    try:
        parsed = json.loads(body)
        return str(parsed.get("error", parsed)["message"])
    except (ValueError, TypeError, LookupError, AttributeError):
        return body
