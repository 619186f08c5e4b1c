"""Reaching a model server, or starting one."""
