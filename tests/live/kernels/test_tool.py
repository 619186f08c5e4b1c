import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from olympace.live.kernels import KernelPool, ToolResult
from olympace.live.kernels.output import CUT
from olympace.live.kernels.pool import GONE
from olympace.policy.settings import Tools
from tests.live.processes import is_running, survivors

TOOLS = Tools(tool_timeout=20, tool_output=1000, tool_memory_mb=512)
SHORT_TIMEOUT = Tools(tool_timeout=0.5, tool_output=1000)


@pytest.fixture(scope="module")
def opened():
    with asyncio.Runner() as runner, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MY_TOKEN", "hunter2")
        patch.setenv("CUDA_VISIBLE_DEVICES", "0")
        pool = runner.run(KernelPool(TOOLS, 2).__aenter__())
        patch.undo()
        yield runner, pool
        runner.run(pool.__aexit__())


@pytest.fixture
def kernel(opened):
    runner, pool = opened
    kernel = runner.run(pool.take())
    yield kernel
    runner.run(kernel.close())


@pytest.fixture
def run(opened, kernel):
    runner, pool = opened

    def run(code, tools=TOOLS):
        pool.tools = tools
        return runner.run(kernel.run(code))

    return run


def test_state_is_kept_and_the_libraries_are_loaded(run):
    assert not run("n = 360").failed
    code = "sympy.factorint(n), math.isqrt(n), int(np.arange(4).sum()), mpmath.mp.dps, itertools.__name__"
    assert run(code) == ToolResult("({2: 3, 3: 2, 5: 1}, 18, 6, 64, 'itertools')", False)


def test_code_is_run_as_written_and_its_last_value_shown(run):
    assert run("x = 5") == ToolResult("[No output. Use print() to see a value.]", False)
    assert run("for i in range(2):\n    print(i)").output == "0\n1"
    assert run("print('a')\nmax(1,\n    x)  # the larger").output == "a\n5"
    assert run("list(range(100))").output == str(list(range(100)))


def test_an_error_shows_the_models_own_lines_only(run):
    result = run("print('before')\nsympy.Matrix([[0]]).inv()")
    assert result.failed
    assert result.output.startswith("before\nTraceback")
    assert "line 2" in result.output
    assert "NonInvertibleMatrixError" in result.output
    assert "site-packages" not in result.output
    assert "SyntaxError" in run("x = )").output


def test_long_integers_can_be_printed(run):
    assert run("len(str(10**5000)), int('7' * 5000) % 10").output == "(5001, 7)"


def test_input_fails_at_once(run):
    result = run("input('n? ')")
    assert result.failed
    assert "StdinNotImplementedError" in result.output


def test_a_loop_is_interrupted_and_variables_are_kept(run):
    run("x = 1")
    result = run("print('begun')\nwhile True: pass", SHORT_TIMEOUT)
    assert result.failed
    assert result.output.startswith("begun")
    assert "Timed out after 0.5 s" in result.output
    assert run("x").output == "1"


def test_one_swallowed_interrupt_does_not_cost_the_variables(run):
    run("import time; x = 1")
    assert "Variables are kept" in run("try: time.sleep(60)\nexcept: time.sleep(60)", SHORT_TIMEOUT).output
    assert run("x").output == "1"


@pytest.mark.parametrize(
    "code", ["sum(range(10**11))", "import time\nwhile True:\n    try: time.sleep(9)\n    except: pass"]
)
def test_a_kernel_that_ignores_the_interrupt_is_replaced(run, code):
    stuck = psutil.Process(int(run("import os; x = 1; os.getpid()").output))
    result = run(code, SHORT_TIMEOUT)
    assert result.failed
    assert GONE in result.output
    assert run("'x' in globals(), math.pi > 3").output == "(False, True)"
    assert not survivors([stuck])


@pytest.mark.parametrize("code", ["import os; os._exit(0)", "import os; os.kill(os.getpid(), 9)"])
def test_a_death_is_not_taken_for_a_hang(run, code):
    result = run(code)
    assert result.failed
    assert "died" in result.output
    assert run("1 + 1") == ToolResult("2", False)


def test_a_death_between_calls_is_told_at_the_next(run):
    process = psutil.Process(int(run("import os; os.getpid()").output))
    supervisor = process.parent()
    process.kill()
    assert not survivors([supervisor])
    assert run("1 + 1") == ToolResult(f"[{GONE}]\n2", False)


def test_exit_ends_the_cell_and_not_the_kernel(run):
    assert "SystemExit" in run("x = 1; exit(); x = 2").output
    assert run("x").output == "1"


def test_memory_is_limited(run):
    assert not run("len(bytearray(100 * 2**20))").failed
    assert run("x = 1; bytearray(2**30)").output.endswith("MemoryError")
    assert run("x").output == "1"


@pytest.mark.parametrize(
    "code",
    [
        "print('head', 'x' * 10**7, 'tail')",
        "print('head')\nfor i in range(50_000): print(i, flush=not i % 500)\nprint('tail')",
        "'head' + 'x' * 10**7 + 'tail'",
        "print('head'); raise ValueError('x' * 10**6 + 'tail')",
    ],
)
def test_huge_output_keeps_its_head_and_tail(run, code):
    output = run(code).output.strip("'")
    assert (output[:4], output[-4:], output.count(CUT)) == ("head", "tail", 1)
    assert len(output) <= TOOLS.tool_output


def test_an_endless_flood_costs_the_driver_no_memory(run):
    before = psutil.Process().memory_info().rss
    result = run("while True: print('x' * 10**6)", SHORT_TIMEOUT)
    assert "Timed out" in result.output
    assert len(result.output) <= TOOLS.tool_output
    assert psutil.Process().memory_info().rss - before < 20 * 2**20


def test_output_is_plain_text(run):
    assert run(r"print('é \ud800 \x1b[2J')  # " + "\udc00").output == r"é ? \x1b[2J"


def test_a_child_process_shows_its_output_to_the_end_and_in_its_own_call(run):
    for _ in range(8):
        output = run("import subprocess; _ = subprocess.run(['seq', '30000'])").output
        assert (output[:4], output[-11:]) == ("1\n2\n", "29999\n30000")
        assert run("print('next')").output == "next"


def test_every_way_of_printing_is_shown_in_order(run):
    code = """import ctypes, multiprocessing, os, sys
print(1); os.system('echo 2 >&2'); print(3, file=sys.stderr); os.write(1, b'4\\n')
child = multiprocessing.get_context('fork').Process(target=print, args=[5]); child.start(); child.join()
sys.stdout.buffer.write(b'6\\n'); _ = ctypes.CDLL(None).printf(b'7')"""
    assert run(code).output.split() == list("1234567")


@pytest.mark.parametrize(
    "code",
    [
        "sys.stdout = sys.__stdout__; print(0)",
        "print(0); sys.stdout = io.StringIO()",
        "print(0); sys.stdout.close()",
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(0)",
        "sys.stdout = os.fdopen(1, 'w'); print(0)",
        "print(0); _ = os.dup2(os.open(os.devnull, os.O_WRONLY), 1)",
    ],
)
def test_a_call_that_replaces_its_streams_silences_no_later_one(run, code):
    assert [run(each).output for each in (f"import io, os, sys; {code}", "print(1)")] == ["0", "1"]


def test_a_child_that_never_stops_printing_does_not_hold_up_the_call(run):
    assert not run("import subprocess, time; child = subprocess.Popen('yes'); time.sleep(0.05)").failed
    run("child.kill(); child.wait()")
    assert run("print('own')").output == "own"


def test_our_own_exception_is_not_called_a_lack_of_memory(opened, run, monkeypatch):
    run("1")
    opened[0].run(opened[1].filled())
    with monkeypatch.context() as patch:
        patch.setattr("olympace.live.kernels.connection.Cell.add", lambda *_: {}["our bug"])
        with pytest.raises(KeyError, match="our bug"):
            run("1")
    assert run("2").output == f"[{GONE}]\n2"


def test_a_folder_is_removed_however_deep_or_locked(opened, kernel, run):
    folder = Path(run("import os; print(os.getcwd())").output)
    assert not run("for _ in range(1500): os.mkdir('deep'); os.chdir('deep')\nos.chmod('..', 0)").failed
    opened[0].run(kernel.close())
    assert not folder.parent.exists()


def test_late_output_is_not_given_to_the_next_call(run):
    run("import threading, time; t = threading.Timer(0.05, print, ['late']); t.start()")
    run("t.join(); time.sleep(0.3)")
    assert run("print('own')").output == "own"


def test_a_new_kernel_inherits_nothing(opened, kernel, run):
    probe = "import os, sys; (mpmath.mp.dps, sys.getrecursionlimit(), math.pi, os.listdir())"
    clean, drawn = run(probe).output, run("np.random.rand()").output
    run("mpmath.mp.dps = 99; sys.setrecursionlimit(777); math.pi = 3; open('f', 'w').close()")
    assert run(probe).output == "(99, 777, 3, ['f'])"
    opened[0].run(kernel.close())
    assert run(probe).output == clean
    assert run("np.random.rand()").output != drawn


def test_closing_ends_a_child_with_a_session_of_its_own_and_removes_the_folder(opened, kernel, run):
    orphan = "subprocess.run('sleep 600 >/dev/null & echo $!', shell=True, stdout=-1, start_new_session=True)"
    child = psutil.Process(int(run(f"import os, subprocess; int({orphan}.stdout)").output))
    folder = Path(run("print(os.getcwd())").output)
    assert is_running(child)
    assert folder.is_dir()
    opened[0].run(kernel.close())
    assert not is_running(child)
    assert not folder.exists()


def test_a_cancelled_call_stops_using_a_core(opened, kernel, run):
    process = psutil.Process(int(run("import os; os.getpid()").output))
    with pytest.raises(TimeoutError):
        opened[0].run(asyncio.wait_for(kernel.run("while True: pass"), 0.1))
    assert not survivors([process])
    assert run("2").output == f"[{GONE}]\n2"


def test_no_secrets_and_no_gpu(run):
    assert "MY_TOKEN" not in run("import os; print(*os.environ)").output
    assert run("b'hunter2' in open('/proc/self/environ', 'rb').read()").output == "False"
    assert run("os.environ['CUDA_VISIBLE_DEVICES'], os.environ['OMP_NUM_THREADS']").output == "('', '1')"


def test_no_network_where_the_system_allows_it(run):
    if sys.platform != "linux" or subprocess.run(["unshare", "-rn", "true"], check=False).returncode:
        pytest.skip("this system lets no process leave its network")
    with socket.create_server(("127.0.0.1", 0)) as ours:
        result = run(f"import socket; socket.create_connection({ours.getsockname()}, 2)")
    assert "ConnectionRefusedError" in result.output


def test_many_start_at_once_without_sharing_a_port(opened):
    runner, pool = opened
    pool.tools = TOOLS

    async def use(number):
        kernel = await pool.take()
        await kernel.run(f"import ipykernel, os; n = {number}")
        result = await kernel.run("print(n, ipykernel.get_connection_info(unpack=True)['transport'])")
        await kernel.close()
        return result.output

    async def use_all():
        return await asyncio.gather(*map(use, range(12)))

    assert runner.run(use_all()) == [f"{number} ipc" for number in range(12)]


def test_a_kernel_starts_on_a_machine_too_busy_to_answer_promptly(opened, kernel, run, monkeypatch):
    monkeypatch.setattr("olympace.live.kernels.connection._POLL_S", 0.0001)
    for _ in range(3):
        opened[0].run(kernel.close())
        assert run("6 * 7") == ToolResult("42", False)


def test_the_pool_outlives_the_parent_of_its_kernels(opened, kernel, run):
    fork_server = psutil.Process(int(run("import os; os.getppid()").output)).parent()
    assert fork_server.ppid() == os.getpid()
    fork_server.kill()
    for _ in range(4):
        opened[0].run(kernel.close())
        assert run("6 * 7") == ToolResult("42", False)
