"""vLLM's wire format for errors, /v1/models and /metrics."""

import json
import time
from collections.abc import Mapping
from typing import Any

from aiohttp import web

DONE = b"data: [DONE]\n\n"
STREAM = {"Content-Type": "text/event-stream; charset=utf-8"}
JSON = {"Content-Type": "application/json"}
BLOCK_TOKENS = 16
ENGINE_DEAD = "EngineCore encountered an issue. See stack trace (above) for the root cause."
_TYPES = {400: "BadRequestError", 404: "NotFoundError", 429: "RateLimitError", 500: "InternalServerError"}


def error_body(status: int, message: str, param: str | None = None) -> dict[str, Any]:
    return {"error": {"message": message, "type": _TYPES[status], "param": param, "code": status}}


def refusal(status: int, message: str, param: str | None = None) -> web.Response:
    return web.json_response(error_body(status, message, param), status=status)


def too_long(context: int, read: int, max_tokens: int) -> web.Response:
    limit = f"This model's maximum context length is {context} tokens"
    if read >= context:
        return refusal(400, f"{limit}. However, your request has {read} input tokens.", "input_tokens")
    asked = f"'max_tokens' or 'max_completion_tokens' is too large: {max_tokens}"
    sums = f"({max_tokens} > {context} - {read})"
    return refusal(400, f"{asked}. {limit} and your request has {read} input tokens {sums}.", "max_tokens")


def event(data: str) -> bytes:
    return f"data: {data}\n\n".encode()


def error_event(message: str) -> bytes:
    """Once a stream has begun, vLLM 0.11.2 calls every error a bad request."""
    return event(json.dumps(error_body(400, message)))


def models(name: str, context: int) -> dict[str, Any]:
    card = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "vllm", "root": name}
    return {"object": "list", "data": [card | {"parent": None, "max_model_len": context, "permission": []}]}


def metrics(name: str, values: Mapping[str, float], kv_tokens: int) -> str:
    lines = []
    for metric, value in values.items():
        lines.append(f"# TYPE vllm:{metric} {'counter' if metric.endswith('_total') else 'gauge'}")
        lines.append(f'vllm:{metric}{{engine="0",model_name="{name}"}} {float(value)}')
    blocks = f'block_size="{BLOCK_TOKENS}",engine="0",num_gpu_blocks="{kv_tokens // BLOCK_TOKENS}"'
    lines += ["# TYPE vllm:cache_config_info gauge", f"vllm:cache_config_info{{{blocks}}} 1.0"]
    return "\n".join(lines) + "\n"
