"""From what a user calls a policy to a function with its settings."""
