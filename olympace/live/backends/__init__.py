"""The two ways of talking to a model: Harmony token ids, and OpenAI's chat messages."""

__all__: list[str] = []
