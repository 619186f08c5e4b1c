"""Logs of every supported kind, read into one attempt table."""

from olympace.logs.reading import Logs, read_logs
from olympace.logs.writing import write_table

__all__ = ["Logs", "read_logs", "write_table"]
