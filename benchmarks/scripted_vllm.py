"""vLLM's own server with a script in place of the model, for families.py. Run it with vLLM's Python.

The argument parser, the chat template, the detokeniser and the tool and reasoning parsers are all vLLM's.
The model's folder holds `script.json`, and gets `prompts.jsonl` with every prompt as the model would see it.
"""

import asyncio
import json
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

FOLDER = Path(sys.argv[sys.argv.index("--model") + 1])
SCRIPT = json.loads((FOLDER / "script.json").read_text())


def reply_to(prompt: str) -> str:
    """At the marked problem: two tool calls, and then reasoning that never ends."""
    if prompt.endswith("\\boxed{"):
        return "42}. And so it runs on."
    turn = prompt.count("tool says")
    calls = 0 if not SCRIPT["call"] or "python" not in prompt else 2 if SCRIPT["problem"] in prompt else 1
    opening = "<think>\n" if SCRIPT["thinks"] and not prompt.rstrip().endswith("<think>") else ""
    thought = f"{opening}This is thought {turn + 1} of mine."
    closing = "\n</think>\n\n" if SCRIPT["thinks"] else "\n\n"
    if turn < calls:
        return thought + closing + SCRIPT["call"].replace("CODE", "print('tool', 'says', 6 * 7)")
    if SCRIPT["problem"] in prompt:
        return thought + " I go on" * 5000
    return thought + closing + "It is \\boxed{42}."


class ScriptedCore:
    """Stands for the client of vLLM's engine process. It sends one token a step."""

    def __init__(self) -> None:
        from transformers import AutoTokenizer

        self._tokenizer = AutoTokenizer.from_pretrained(FOLDER)
        self._left: dict[str, list[int]] = {}
        self.engine_ranks_managed = [0]
        self.resources = SimpleNamespace(engine_dead=False)

    async def add_request_async(self, request) -> None:
        prompt = self._tokenizer.decode(request.prompt_token_ids)
        with (FOLDER / "prompts.jsonl").open("a") as file:
            print(json.dumps(prompt), file=file)
        ids = self._tokenizer.encode(reply_to(prompt), add_special_tokens=False)
        self._left[request.request_id] = [*ids, self._tokenizer.eos_token_id][
            : request.sampling_params.max_tokens
        ]

    async def abort_requests_async(self, ids) -> None:
        for id in ids:
            self._left.pop(id, None)

    async def get_output_async(self):
        from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason

        await asyncio.sleep(0.002)
        outputs = []
        for id, left in list(self._left.items()):
            token, reason = left.pop(0), None
            if not left:
                reason = FinishReason.STOP if token == self._tokenizer.eos_token_id else FinishReason.LENGTH
                del self._left[id]
            outputs.append(EngineCoreOutput(request_id=id, new_token_ids=[token], finish_reason=reason))
        return EngineCoreOutputs(outputs=outputs)

    async def get_supported_tasks_async(self):
        return ("generate",)

    async def reset_mm_cache_async(self) -> None:
        pass

    def shutdown(self, *_, **__) -> None:
        pass


if __name__ == "__main__":
    import vllm.platforms
    from vllm.platforms.cpu import CpuPlatform

    vllm.platforms.current_platform = CpuPlatform()  # a build for GPUs finds no platform without one
    from vllm.v1.engine.core_client import EngineCoreClient

    EngineCoreClient.make_async_mp_client = lambda *_, **__: ScriptedCore()
    sys.argv.append("--disable-log-stats")
    runpy.run_module("vllm.entrypoints.openai.api_server", run_name="__main__")
