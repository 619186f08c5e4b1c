"""The ways of talking to a model: Harmony's token ids, and OpenAI's chat messages. `table` chooses one."""

__all__: list[str] = []
