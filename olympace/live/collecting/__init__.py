"""Collecting attempts: each runs to its end, many problems at once, with no contest clock."""
