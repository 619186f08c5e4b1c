"""What a fresh kernel costs, from its start through one call to its end: python benchmarks/kernels.py"""

import asyncio
import os
import time

import psutil

from olympace.live.kernels import KernelPool
from olympace.policy.settings import Tools

KERNELS = 200


async def use(count):
    """Returns the megabytes that a kernel shares with no other process."""
    async with KernelPool(Tools(), 1) as pool:
        for _ in range(count):
            kernel = await pool.take()
            pid = int((await kernel.run("import os; os.getpid()")).output)
            private = psutil.Process(pid).memory_full_info().uss / 2**20
            await kernel.close()
    return private


def measured(count):
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    private = asyncio.run(use(count))
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu, private


first_wall, first_cpu, _ = measured(1)
wall, cpu, private = measured(1 + KERNELS)
print(f"The pool and its first kernel: {first_wall:.1f} s, {first_cpu:.1f} s of CPU")
print(
    f"Each further kernel: {(wall - first_wall) / KERNELS:.2f} s, {(cpu - first_cpu) / KERNELS:.2f} s of CPU"
)
print(f"A kernel's own memory: {private:.0f} MB")
