"""Searching a policy's parameters."""
