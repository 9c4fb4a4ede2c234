"""Seats that play on the host: policies in plain Python, and language models.

A job shows its views, and the host passes the seats' actions back through `advance`.
"""

from contextvars import ContextVar
from pathlib import Path

# The journal of a call that has no folder. The command line gives one; the library alone has none.
default_journal: ContextVar[Path | None] = ContextVar("journal", default=None)
