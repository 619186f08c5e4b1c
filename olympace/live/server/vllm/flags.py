"""vLLM's command line: where it is installed, and what the serving settings mean to it."""

import importlib.util
import json
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from olympace.errors import InputError
from olympace.policy.settings import Serving

SAFEST = 2  # the last step of `serving_flags`'s caution

_SERVE = ("-m", "vllm.entrypoints.cli.main", "serve")  # what the `vllm serve` script runs
_MODULE = ("-m", "vllm.entrypoints.openai.api_server")  # deprecated, but some builds run nothing else
_OURS = ("--host", "--port", "--model", "--served-model-name")


def launchers(command: Sequence[str] | None) -> list[list[str]]:
    """The ways to start vLLM, the best first.

    `command` is another environment's folder, its `python` or its `vllm`, or else a whole command to which
    the model and the flags are added. With none, vLLM is looked for beside Olympace and then on the PATH.
    """
    if not command:
        if importlib.util.find_spec("vllm") is None and shutil.which("vllm") is None:
            raise InputError(
                "vLLM is not installed here and is not on the PATH. Install the 'vllm' extra, "
                "name the environment that has it, or use a running server"
            )
        command = [sys.executable if importlib.util.find_spec("vllm") else "vllm"]
    first, *rest = command
    named = Path(first).expanduser()
    program = shutil.which(named / "bin" / "python" if named.is_dir() else named if "/" in first else first)
    if program is None:
        raise InputError(f"{first}: is neither a program nor a Python environment, so vLLM cannot be started")
    program = str(Path(program).absolute())  # not resolved: an environment's python is a link out of it
    if rest:
        return [[program, *rest]]
    if _is_python(program):
        return [[program, *_SERVE], [program, *_MODULE]]
    if Path(program).name != "vllm":
        return [[program]]
    python = python_of([program])
    return [[program, "serve"], *([[python, *_MODULE]] if python else [])]


def _is_python(program: str) -> bool:
    return re.fullmatch(r"python[0-9.]*", Path(program).name) is not None


def python_of(launcher: Sequence[str]) -> str | None:
    """The interpreter of the launcher's environment, where that can be told."""
    program = Path(launcher[0])
    if program.name == "vllm":
        return shutil.which(str(program.with_name("python")))
    return launcher[0] if _is_python(launcher[0]) else None


def check_extra_flags(serving: Serving) -> None:
    for flag in serving.vllm_flags:
        if flag.partition("=")[0].replace("_", "-") in _OURS:
            raise InputError(f"vllm_flags: {flag} is set by Olympace; to choose it, start vLLM yourself")


def command_line(launcher: Sequence[str], model: Path, name: str, port: int) -> list[str]:
    naming_model = [str(model)] if launcher[-1] == "serve" else ["--model", str(model)]
    return [*launcher, *naming_model, "--served-model-name", name, "--host", "127.0.0.1", "--port", str(port)]


def serving_flags(serving: Serving, caution: int = 0) -> list[str]:
    """The flags for `serving`. Each step of `caution` gives up some speed to need less GPU memory.

    The first step shrinks the warm-up buffers, which costs nothing at a contest's batch sizes. Only the
    second takes from the KV cache, since little of the GPU is left for that beside the weights.
    """
    flags = [
        *("--kv-cache-dtype", serving.kv_cache_dtype),
        *("--max-model-len", str(serving.context)),
        *("--gpu-memory-utilization", f"{serving.gpu_memory:g}"),
        *("--max-num-seqs", str(serving.max_sequences)),
        *("--stream-interval", str(serving.stream_interval)),
        "--async-scheduling" if serving.async_scheduling else "--no-async-scheduling",
        "--enable-prefix-caching" if serving.prefix_caching else "--no-enable-prefix-caching",
    ]
    if serving.eagle3:
        draft = {"model": serving.draft_model, "num_speculative_tokens": serving.draft_tokens}
        flags += ["--speculative-config", json.dumps({"method": "eagle3", **draft})]
    flags += serving.vllm_flags
    # Of a flag given twice, the later one counts.
    if caution >= 1:
        flags += ["--max-num-seqs", str(min(serving.max_sequences, 32)), "--max-num-batched-tokens", "2048"]
    if caution >= 2:
        flags += ["--gpu-memory-utilization", f"{serving.gpu_memory * 0.96:.3g}", "--enforce-eager"]
    return flags
