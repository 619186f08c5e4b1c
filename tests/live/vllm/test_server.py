import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from olympace import InputError
from olympace.live.server.vllm import VllmServer, flags
from olympace.live.server.vllm.model import preload
from olympace.live.server.vllm.server import Timeouts
from olympace.policy.settings import Serving
from tests.live.processes import is_running, survivors

FAKE = Path(__file__).with_name("fake_vllm.py")
QUICK = Timeouts(poll_s=0.02, failed_restarts=2)


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A model's folder, and a `vllm` package that only the server's environment has."""
    for module in ("cli/main.py", "openai/api_server.py"):
        file = tmp_path / "packages/vllm/entrypoints" / module
        file.parent.mkdir(parents=True)
        shutil.copy(FAKE, file)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "packages"))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # containers often set it, and users seldom do
    (tmp_path / "1").mkdir()
    return tmp_path / "1"


def serve(model, lives, work=None, *, serving=None, patience=QUICK):
    async def main():
        log = model.parent / "vllm.log"
        async with VllmServer(
            model, serving or Serving(), log, command=[sys.prefix], patience=patience
        ) as server:
            await server.ready()
            if work:
                await work(server)
            assert httpx.get(f"{server.url}/health", trust_env=False).status_code == 200
            return server, processes(model)

    (model / "lives").write_text(lives)
    return asyncio.run(asyncio.wait_for(main(), 60))


def starts(model):
    return [json.loads(line) for line in (model / "starts").read_text().splitlines()]


def last(arguments, flag):
    return arguments[len(arguments) - arguments[::-1].index(flag)]


def processes(model):
    return [psutil.Process(int(pid)) for pid in (model / "pids").read_text().split()]


def test_it_starts_with_the_published_flags_and_ends_with_its_engine(model):
    server, family = serve(model, "serve")
    assert " ".join(starts(model)[0]) == (
        f"serve {model} --served-model-name 1 --host 127.0.0.1 --port {server.url.rpartition(':')[2]} "
        "--kv-cache-dtype fp8_e4m3 --max-model-len 65536 --gpu-memory-utilization 0.96 --max-num-seqs 256 "
        "--stream-interval 200 --async-scheduling --enable-prefix-caching"
    )
    assert server.restarts == 0
    assert not any(map(is_running, family))


def test_every_flag_is_a_setting_and_eagle3_is_one_of_them():
    serving = Serving(eagle3=True, kv_cache_dtype="auto", prefix_caching=False, vllm_flags=("--seed", "1"))
    given = flags.serving_flags(serving)
    assert json.loads(last(given, "--speculative-config")) == {
        "method": "eagle3",
        "model": "wenliang1990/gpt-oss-120b-eagle3-aimo3",
        "num_speculative_tokens": 3,
    }
    assert (last(given, "--kv-cache-dtype"), last(given, "--seed")) == ("auto", "1")
    assert "--no-enable-prefix-caching" in given


@pytest.mark.parametrize("fault", ["server killed", "engine killed", "keeper killed", "server frozen"])
def test_it_is_restarted_at_the_same_address(model, fault):
    async def break_it(server):
        api, engine = processes(model)
        victim = {"server": api, "engine": engine, "keeper": api.parent()}[fault.split()[0]]
        victim.suspend() if "frozen" in fault else victim.kill()
        while not server.restarts:
            await asyncio.sleep(0.02)
        await server.ready()
        if fault == "keeper killed":
            engine.kill()  # it left the group, which a real engine does not, and nobody was left to adopt it
        assert not survivors([api, engine])

    patience = QUICK._replace(silence_s=1) if "frozen" in fault else QUICK
    server, _ = serve(model, "serve", break_it, patience=patience)
    assert server.restarts == 1
    assert starts(model)[0] == starts(model)[1]


def test_restarts_that_keep_failing_end_in_an_error(model):
    async def kill_it(server):
        processes(model)[0].kill()
        await server.ready()

    with pytest.raises(InputError, match="cannot start with serve"):
        serve(model, "serve crash", kill_it)
    assert len(starts(model)) == 1 + QUICK.failed_restarts


def test_out_of_memory_is_met_with_safer_flags(model):
    serve(model, "oom oom serve")
    tried = [(last(each, "--max-num-seqs"), last(each, "--gpu-memory-utilization")) for each in starts(model)]
    assert tried == [("256", "0.96"), ("32", "0.96"), ("32", "0.922")]


def test_when_nothing_fits_the_cause_and_the_end_of_the_log_are_reported(model):
    with pytest.raises(
        InputError, match=r"(?s)even with safer flags.*vllm\.log.*OutOfMemoryError.*Engine core"
    ):
        serve(model, "oom")
    assert len(starts(model)) == 3


def test_the_module_form_is_tried_when_vllm_serve_crashes(model):
    serve(model, "crash serve")
    assert [each[0] for each in starts(model)] == ["serve", "--model"]


def test_when_both_forms_crash_the_first_error_is_shown(model):
    with pytest.raises(InputError, match=r"(?s)did not start.*cannot start with serve"):
        serve(model, "crash")


def test_a_start_that_hangs_is_given_up(model):
    with pytest.raises(InputError, match="/health gives no answer"):
        serve(model, "hang", patience=QUICK._replace(start_s=0.3))


def test_a_missing_vocabulary_is_found_before_vllm_starts(model):
    (model / "config.json").write_text('{"model_type": "gpt_oss"}')
    harmony = model.parent / "packages" / "openai_harmony.py"
    harmony.write_text("raise RuntimeError('failed to download or load vocab file')")
    with pytest.raises(InputError, match=r"vocab file.*TIKTOKEN_ENCODINGS_BASE"):
        serve(model, "serve")
    assert not (model / "starts").exists()
    harmony.unlink()
    assert serve(model, "serve")[0].model_name == "gpt-oss"


def test_it_does_not_outlive_a_run_killed_with_9(model):
    (model / "lives").write_text("serve")
    script = """
import asyncio, sys
from olympace.live.server.vllm import VllmServer
from olympace.policy.settings import Serving

async def main():
    async with VllmServer(sys.argv[1], Serving(), sys.argv[2], command=[sys.executable]) as server:
        await server.ready()
        print(flush=True)
        await asyncio.sleep(600)

asyncio.run(main())
"""
    with subprocess.Popen(
        [sys.executable, "-c", script, model, model / "log"], stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    assert len(family) == 3
    assert not survivors(family)


def test_only_the_weights_that_vllm_loads_are_preloaded(tmp_path):
    (tmp_path / "original").mkdir()
    for name in ("a.safetensors", "b.safetensors", "original/model.safetensors", "README.md"):
        (tmp_path / name).write_bytes(bytes(1000))
    assert asyncio.run(preload(tmp_path)) == 2000


def test_another_environment_may_be_named_by_its_vllm(tmp_path):
    for name in ("vllm", "python"):
        (tmp_path / name).touch(0o755)
    serve_form, module_form = flags.launchers([str(tmp_path / "vllm")])
    assert serve_form == [str(tmp_path / "vllm"), "serve"]
    assert module_form == [str(tmp_path / "python"), "-m", "vllm.entrypoints.openai.api_server"]


@pytest.mark.parametrize(
    ("folder", "serving", "command", "message"),
    [
        ("absent", Serving(), [sys.executable], "is not a folder"),
        ("", Serving(), ["/no/such/python"], "neither a program nor a Python environment"),
        ("", Serving(vllm_flags=("--port=1",)), [sys.executable], "is set by Olympace"),
    ],
)
def test_mistakes_are_refused_before_anything_starts(tmp_path, folder, serving, command, message):
    with pytest.raises(InputError, match=message):
        VllmServer(tmp_path / folder, serving, tmp_path / "log", command=command)
