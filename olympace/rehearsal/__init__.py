"""A stand-in for vLLM that serves the simulator's attempts, and the live driver run against it."""

from olympace.errors import needs_extra

with needs_extra("live"):
    from olympace.rehearsal.rehearsing import rehearse, stand_in

__all__ = ["rehearse", "stand_in"]
