"""vLLM's process: started with the published flags, watched, restarted and ended."""

from olympace.live.server.vllm.server import VllmServer

__all__ = ["VllmServer"]
