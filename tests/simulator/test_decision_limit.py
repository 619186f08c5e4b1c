import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from olympace import InputError
from olympace.policy import Submit
from olympace.simulator import compare
from olympace.simulator.montecarlo import decision_limit

LIMIT_S = 0.1
ONCE = {"runs": 1, "problems": 2, "workers": 1}


@pytest.fixture(autouse=True)
def _a_short_limit(monkeypatch):
    monkeypatch.setattr(decision_limit, "DECISION_S", LIMIT_S)


def slow_once(wait):
    waits = [wait]

    def slow(view):
        if view.past and waits:
            waits.pop()()
        return Submit(1)

    return slow


def test_a_decision_that_never_ends_is_stopped_and_its_line_is_named(tmp_path):
    (tmp_path / "own.py").write_text("def stuck(view):\n    while True: pass\n")
    with pytest.raises(InputError, match=r"stuck: one decision took over 0.1 s \(own.py, line 2\)"):
        compare(f"{tmp_path}/own.py:stuck", **ONCE)


def test_a_late_one_is_refused_on_a_thread_that_gets_no_signals(monkeypatch):
    monkeypatch.setattr(decision_limit, "_waited_for_a_core_s", lambda: 0.0)
    with ThreadPoolExecutor(1) as threads, pytest.raises(InputError, match="one decision took over"):
        threads.submit(compare, slow_once(lambda: time.sleep(2 * LIMIT_S)), **ONCE).result()


def test_waiting_for_a_core_is_not_the_policys_time(monkeypatch):
    monkeypatch.setattr(decision_limit, "_waited_for_a_core_s", time.perf_counter)  # it never got one
    assert not compare(slow_once(lambda: time.sleep(2 * LIMIT_S)), **ONCE).policies[0].crash


def test_nor_is_being_suspended():
    script = f"""
import os, signal
from olympace.policy import Submit
from olympace.simulator import compare
from olympace.simulator.montecarlo import decision_limit
decision_limit.DECISION_S = {LIMIT_S}
stops = [signal.SIGSTOP]
def stopping(view):
    if stops:
        os.kill(os.getpid(), stops.pop())
    return Submit(1)
compare(stopping, **{ONCE})
"""
    with subprocess.Popen([sys.executable, "-c", script]) as child:
        assert os.WIFSTOPPED(os.waitpid(child.pid, os.WUNTRACED)[1])
        time.sleep(3 * LIMIT_S)
        child.send_signal(signal.SIGCONT)
    assert child.returncode == 0
