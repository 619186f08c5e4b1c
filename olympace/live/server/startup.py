"""Start-up: what the server is, what it takes, and whether it can answer at all."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from olympace.errors import InputError, unknown_name
from olympace.journal.entries import SIMULATED_MODEL
from olympace.live.attempts.context import AttemptContext, NoteFault
from olympace.live.attempts.roles import begin
from olympace.live.attempts.runner import Runner, request_body
from olympace.live.backends.chat import ChatBackend
from olympace.live.backends.dialogue import Backend
from olympace.live.backends.harmony import HarmonyBackend
from olympace.live.backends.vocabulary import START
from olympace.live.run.clock import Clock
from olympace.live.server.client import EMPTY, KEY_VARIABLES, REFUSED, STREAM_ERROR, Client, ServerFault
from olympace.policy.records import Rules, Start, View
from olympace.policy.referee.protocol import Order
from olympace.policy.settings import Settings

SELF_TEST = "What is 6 * 7?"
SELF_TEST_ANSWER = 42
SELF_TEST_KEY = "selftest"
SELF_TEST_TOKENS = 256
TRIES = 3
NOTICE = "start-up"

_GPT_OSS = re.compile(r"gpt[-_ ]?oss", re.IGNORECASE)
_WITHOUT = {
    "logprobs": "attempts have no entropy, and the entropy vote counts plain votes",
    "min_p": "sampling goes without it",
    "tools": "attempts go without the Python tool",
}


def assumed_kv_capacity(settings: Settings, told: int | None = None) -> int:
    """In vLLM 0.11.2, EAGLE-3's extra layer takes half of the blocks."""
    return (told or View(0, 0).kv_capacity) // (2 if settings.serving.eagle3 else 1)


def looks_like_gpt_oss(name: object) -> bool:
    return bool(_GPT_OSS.search(str(name)))


async def survey(
    client: Client, clock: Clock, wanted: str | None, settings: Settings, rules: Rules
) -> AttemptContext:
    """The server's model, limits and back end, with every wanted feature taken on trust so far."""
    model = await served_model(client, wanted)
    context_limit = min(settings.serving.context, context_of(model) or settings.serving.context)
    name = settings.serving.backend
    if name == "auto":
        name = "harmony" if await _speaks_harmony(client, model) else "chat"
    backend: Backend = await clock.in_thread(HarmonyBackend) if name == "harmony" else ChatBackend()
    wishes = {"min_p": settings.sampling.min_p, "logprobs": settings.sampling.logprobs}
    wishes["tools"] = settings.tools.python
    features = frozenset(feature for feature in backend.optional if wishes.get(feature, True))
    kv_capacity = assumed_kv_capacity(settings, await served_kv_tokens(client))
    return AttemptContext(
        clock, client, backend, model["id"], features, context_limit, kv_capacity, rules, settings
    )


def context_of(model: dict[str, Any]) -> int | None:
    told = model.get("max_model_len") or (model.get("meta") or {}).get("n_ctx")
    return told if isinstance(told, int) else None


async def served_model(client: Client, wanted: str | None) -> dict[str, Any]:
    try:
        status, text = await client.fetch("/v1/models")
    except ServerFault as fault:
        raise InputError(f"cannot reach the server ({fault.detail}). Is it running there?") from fault
    if status in (401, 403):
        raise InputError(f"the server refuses us (HTTP {status}); put its key in {KEY_VARIABLES[0]}")
    try:
        models = {str(model["id"]): model for model in json.loads(text)["data"]}
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"is not an OpenAI-compatible server, or is still loading: /v1/models gave HTTP {status}"
        ) from error
    if wanted is None and len(models) != 1:
        raise InputError(f"name one of the server's models with --model: {', '.join(models)[:500] or 'none'}")
    if wanted is not None and wanted not in models:
        raise InputError(unknown_name("model", wanted, models)[:1000])
    return dict(models[wanted or next(iter(models))])


async def _speaks_harmony(client: Client, model: dict[str, Any]) -> bool:
    if model.get("owned_by") in ("llamacpp", "library"):  # llama.cpp and Ollama return no token ids
        return False
    if looks_like_gpt_oss((model["id"], model.get("root"))):
        return True
    with suppress(ServerFault, ValueError, TypeError, KeyError):
        _, text = await client.fetch("/tokenize", {"model": model["id"], "prompt": "<|start|>"})
        return START in json.loads(text)["tokens"]
    return False


async def served_kv_tokens(client: Client) -> int | None:
    with suppress(ServerFault, ValueError, KeyError, IndexError):
        _, text = await client.fetch("/metrics")
        labels = dict(re.findall(r'(\w+)="([^"]*)"', re.findall(r"vllm:cache_config_info\{.*", text)[0]))
        return int(labels["num_gpu_blocks"]) * int(labels["block_size"])
    return None


async def with_working_features(context: AttemptContext, note: NoteFault) -> AttemptContext:
    """Under speculative decoding a server may refuse min_p, or return wrong log-probabilities."""
    if await _objection(context) is not None:
        if (objection := await _objection(replace(context, features=frozenset()))) is not None:
            raise InputError(f"the self-test failed: {objection}")
        working: frozenset[str] = frozenset()
        for feature in filter(context.features.__contains__, context.backend.optional):
            objection = await _objection(replace(context, features=working | {feature}))
            if objection is None:
                working |= {feature}
            elif feature in _WITHOUT:
                note(NOTICE, f"{feature} does not work here, so {_WITHOUT[feature]} ({objection})")
        context = replace(context, features=working)
    if context.settings.serving.eagle3 and "min_p" in context.features and context.model != SIMULATED_MODEL:
        note(NOTICE, "vLLM 0.11.2 accepts min_p under EAGLE-3 but ignores it")
    return (
        replace(context, pool=None)
        if "tools" in set(context.backend.optional) - context.features
        else context
    )


async def _objection(context: AttemptContext) -> str | None:
    """Why a short request with these features does not work, or None if it does."""
    fault = None
    for _ in range(TRIES):
        try:
            for forcing in (False, True) if "prefill" in context.features else (False,):
                dialogue, _limits = begin(context, Order("s0", 0, Start(), 0.0), SELF_TEST, ())
                if forcing:
                    dialogue.open_box()
                body = request_body(context, dialogue, 4, 0)
                await context.client.stream(dialogue.path, body, dialogue.feed, 1e6)
                if not dialogue.generated:
                    harmony = context.backend.name == "harmony"
                    raise ServerFault(EMPTY, "no token ids; unless it is vLLM, try --backend chat" * harmony)
                if "logprobs" in context.features and dialogue.entropy.mean() is None:
                    return "they are missing, or are not probabilities"
            return None
        except ServerFault as caught:
            fault = caught
            if fault.kind == REFUSED:
                break
            await context.clock.sleep(0 if fault.kind in (EMPTY, STREAM_ERROR) else 1)
    return str(fault)


async def self_test(context: AttemptContext, note: NoteFault) -> None:
    """A wrong answer passes, with a notice: a weak model is the user's choice. Zero or none does not."""
    sampling = replace(context.settings.sampling, first_box=True, force_box=True)
    context = replace(context, settings=replace(context.settings, sampling=sampling), rules=Rules())
    for seed in range(TRIES):
        order = Order("s0", 0, Start(max_tokens=SELF_TEST_TOKENS), 0.0)
        dialogue, limits = begin(context, order, SELF_TEST, ())
        runner = Runner(
            context, dialogue, limits._replace(insists=True), f"{SELF_TEST_KEY}-{seed}", seed, lambda *_: None
        )
        try:
            _, answer = await runner.run()
        except ServerFault as fault:
            raise InputError(f"the self-test failed: {fault}") from fault
        finally:
            if runner.kernel is not None:
                with context.clock.held():
                    await runner.kernel.close()
        if answer:
            if answer != SELF_TEST_ANSWER:
                note(NOTICE, f"asked {SELF_TEST!r}, the model answered {answer}")
            return
    dialogue.close()
    last = dialogue.messages[-1]
    raise InputError(
        f"the self-test failed: asked {SELF_TEST!r} {TRIES} times, the model gave no usable answer. "
        f"It last said {(last.content or last.reasoning)[-200:]!r}"
    )
