"""The process that loads ipykernel and SymPy once, and then forks a fresh kernel on request.

    pool ──lifeline── nursery ─┬─ warden ── kernel ── whatever the model's code starts
                               └─ warden ── kernel

A request is a kernel's own lifeline. Its warden interrupts the kernel when a byte comes, and when the
lifeline closes or the kernel dies it ends all that the kernel started and removes its folder. The nursery
does the same for them all. No model's code ever runs in either, so every fork is clean.
"""

import gc
import os
import select
import shutil
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from jupyter_client.connect import write_connection_file

from olympace.live.kernels import limits
from olympace.live.processes import supervisor


def _fork(work: Callable[[], None]) -> int:
    pid = os.fork()
    if pid == 0:
        try:
            work()
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    return pid


def _be_kernel(lifeline: socket.socket, folder: Path, output_limit: int, memory_mb: int) -> None:
    from olympace.live.kernels import kernel_app

    os.setpgid(0, 0)
    supervisor.die_with_supervisor()
    file = folder / "connection.json"
    write_connection_file(str(file), ip=str(folder / "s"), transport="ipc", key=os.urandom(16).hex().encode())
    # ipykernel copies whatever is written to these two, and the nursery's log must not grow with it.
    log = os.dup(2)
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    try:
        app = kernel_app.prepare(file, output_limit)
    except Exception:
        os.write(log, traceback.format_exc().encode())
        raise
    os.close(log)
    limits.limit_resources(memory_mb)
    with lifeline:
        lifeline.sendall(os.fsencode(file) + b"\n")
    app.start()  # type: ignore[no-untyped-call]


def _be_warden(owner: supervisor.Owner, lifeline: socket.socket, root: Path, *allowances: int) -> None:
    owner.control.close()
    supervisor.become_supervisor()
    folder = Path(tempfile.mkdtemp(prefix="", dir=root))
    try:
        kernel = _fork(partial(_be_kernel, lifeline, folder, *allowances))
        while not os.waitpid(kernel, os.WNOHANG)[0]:
            if select.select([lifeline], [], [], supervisor.POLL_S)[0]:
                if not lifeline.recv(1):
                    os.kill(kernel, signal.SIGKILL)
                    os.waitpid(kernel, 0)
                    break
                os.killpg(kernel, signal.SIGINT)
    except (ConnectionError, ProcessLookupError):
        pass
    finally:
        supervisor.end_descendants()
        shutil.rmtree(folder, ignore_errors=True)


def _serve(owner: supervisor.Owner, root: Path, allowances: list[int]) -> None:
    os.chdir(root)
    os.environ.update(HOME=str(root), IPYTHONDIR=str(root / "ipython"))
    from olympace.live.kernels import kernel_app

    kernel_app.warm_up()
    gc.freeze()  # or each fork's first collection would copy every page
    while owner.is_alive():
        supervisor.reap()
        if owner.has_spoken():
            _, descriptors, _, _ = socket.recv_fds(owner.control, 1, 1)
            if not descriptors:
                return
            with socket.socket(fileno=descriptors[0]) as lifeline:
                _fork(partial(_be_warden, owner, lifeline, root, *allowances))


def main(root: Path, allowances: list[int]) -> None:
    owner = supervisor.Owner()
    supervisor.become_supervisor()
    limits.leave_network()
    root.mkdir(mode=0o700)
    try:
        _serve(owner, root, allowances)
    finally:
        supervisor.end_descendants()
        shutil.rmtree(root, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(limit) for limit in sys.argv[2:]])
    os._exit(0)  # unloading SymPy would keep the owner waiting
