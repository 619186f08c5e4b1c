"""For tests of what outlives a run."""

import time

import psutil


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def survivors(processes, patience_s=15):
    deadline = time.monotonic() + patience_s
    while (left := list(filter(is_running, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left
