"""vLLM's wire format for /v1/completions, /v1/models and /metrics."""

import json
import math
import time
import uuid
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from aiohttp import web
from pydantic_core import to_json
from scipy.optimize import brentq

from olympace.live.backends.vocabulary import CALL, FIRST_SPECIAL, decode

DONE = b"data: [DONE]\n\n"
BLOCK_TOKENS = 16
ENGINE_DEAD = "EngineCore encountered an issue. See stack trace (above) for the root cause."
_TYPES = {400: "BadRequestError", 404: "NotFoundError", 500: "InternalServerError"}
_SLOT = "@top@"


def error_body(status: int, message: str, param: str | None = None) -> dict[str, Any]:
    return {"error": {"message": message, "type": _TYPES[status], "param": param, "code": status}}


def refusal(status: int, message: str, param: str | None = None) -> web.Response:
    return web.json_response(error_body(status, message, param), status=status)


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


@lru_cache(maxsize=1024)
def top_logprobs(entropy: float, count: int) -> tuple[float, ...]:
    """A leader and equal rivals whose −Σ p·log₂p is `entropy`, or as near as `count` of them can come."""

    def chances(lead: float) -> list[float]:
        return [lead] + [(1 - lead) / max(count - 1, 1)] * (count - 1)

    def excess(lead: float) -> float:
        return -sum(chance * math.log2(chance) for chance in chances(lead)) - entropy

    low, high = 1 / count if count > 1 else 1 / math.e, 1 - 1e-9
    lead = low if excess(low) <= 0 else high if excess(high) >= 0 else brentq(excess, low, high)
    return tuple(round(math.log(chance), 7) for chance in chances(lead))


class Completion:
    """Writes the chunks of one reply."""

    def __init__(self, body: Mapping[str, Any], model: str, prompt: list[int], entropy: float) -> None:
        self._body, self._prompt, self._sent = body, prompt, 0
        name = f"cmpl-{body.get('request_id') or uuid.uuid4().hex[:16]}"
        self._head = {"id": name, "object": "text_completion", "created": int(time.time()), "model": model}
        self._top = top_logprobs(entropy, body["logprobs"]) if body.get("logprobs") else ()

    def chunk(self, tokens: list[int], finish_reason: str | None, **more: Any) -> str:
        with_ids, count = self._body.get("return_token_ids"), len(tokens)
        logprobs = self._top and {
            "text_offset": [0] * count,
            "token_logprobs": [self._top[0]] * count,
            "tokens": [f"token_id:{token}" for token in tokens],
            "top_logprobs": _SLOT,
        }
        choice = {
            "index": 0,
            "text": decode([token for token in tokens if token < FIRST_SPECIAL]),
            "logprobs": logprobs or None,
            "finish_reason": finish_reason,
            "stop_reason": CALL if finish_reason == "stop" and tokens[-1:] == [CALL] else None,
            "prompt_token_ids": self._prompt if with_ids and not self._sent else None,
            "token_ids": tokens if with_ids else None,
        }
        self._sent += count
        if (self._body.get("stream_options") or {}).get("continuous_usage_stats") or not self._body.get(
            "stream"
        ):
            more["usage"] = self._usage()
        # Every token has the same top entry, so it is written out once.
        top = json.dumps({f"token_id:{rank}": logprob for rank, logprob in enumerate(self._top)})
        text = to_json({**self._head, "choices": [choice], **more}).decode()
        return text.replace(f'"{_SLOT}"', f"[{','.join([top] * count)}]") if logprobs else text

    def ending(self) -> bytes:
        if not (self._body.get("stream_options") or {}).get("include_usage"):
            return DONE
        return event(json.dumps({**self._head, "choices": [], "usage": self._usage()})) + DONE

    def _usage(self) -> dict[str, int]:
        read = len(self._prompt)
        return {"prompt_tokens": read, "total_tokens": read + self._sent, "completion_tokens": self._sent}
