"""The Python tool: a warm pool of real Jupyter kernels, a fresh one for each attempt."""

from olympace.live.kernels.pool import Kernel, KernelPool, ToolResult

__all__ = ["Kernel", "KernelPool", "ToolResult"]
