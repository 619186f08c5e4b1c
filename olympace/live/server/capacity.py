"""How much a server holds at once, where it tells: tokens in its KV cache, and requests."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from olympace.live.server.client import Client

_LLAMA_CPP_SHARED_SLOTS = 4  # without -np it starts this many slots, which share one context


class Capacity(NamedTuple):
    kv_tokens: int | None = None
    slots: int | None = None


def _vllm(metrics: str) -> Capacity:
    """With data parallelism, each replica's line already holds the blocks of all."""
    labels = dict(re.findall(r'(\w+)="([^"]*)"', re.findall(r"vllm:cache_config_info\{.*", metrics)[0]))
    return Capacity(int(labels["num_gpu_blocks"]) * int(labels["block_size"]))


def _sglang(server_info: str) -> Capacity:
    told = json.loads(server_info)
    tokens = int(told["max_total_num_tokens"]) * int(told.get("dp_size") or 1)
    return Capacity(tokens, int(told.get("max_running_requests") or 0) or None)


def _llama_cpp(props: str) -> Capacity:
    told = json.loads(props)
    slots, each = int(told["total_slots"]), int(told["default_generation_settings"]["n_ctx"])
    return Capacity(each if slots == _LLAMA_CPP_SHARED_SLOTS else each * slots, slots)


_PAGES: list[tuple[str, str, Callable[[str], Capacity]]] = [
    ("vllm", "/metrics", _vllm),
    ("llamacpp", "/props", _llama_cpp),
    ("sglang", "/server_info", _sglang),
    ("sglang", "/get_server_info", _sglang),  # its older name
]


async def served_capacity(client: Client, owned_by: object = None) -> Capacity:
    """`owned_by` is from the model's listing. If it names the server, only that server's pages are tried."""
    for _, path, read in [page for page in _PAGES if page[0] == owned_by] or _PAGES:
        text = await client.fetch_optional(path)
        with suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError):
            if text is not None and ((capacity := read(text)).kv_tokens or 0) > 0:
                return capacity
    return Capacity()


async def served_kv_tokens(client: Client) -> int | None:
    return (await served_capacity(client)).kv_tokens
