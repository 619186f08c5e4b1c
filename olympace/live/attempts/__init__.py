"""Running attempts: their prompts, their turns and their answers."""
