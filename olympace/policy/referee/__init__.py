"""The state machine that both drivers use, and the messages that it takes and gives."""
