"""vLLM's process: started with the flags that suit the model, watched, restarted and ended."""

from olympace.live.server.vllm.server import VllmServer

__all__ = ["VllmServer"]
