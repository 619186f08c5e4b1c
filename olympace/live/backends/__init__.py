"""The ways of talking to a model: Harmony's token ids, and OpenAI's chat messages. `table` chooses one."""

from olympace.live.families import Family

__all__: list[str] = []


def will_speak_harmony(setting: str, family: Family | None) -> bool:
    """What `table` will choose for a vLLM of our own, which must be known before that starts."""
    return bool(family and family.harmony) if setting == "auto" else setting == "harmony"
