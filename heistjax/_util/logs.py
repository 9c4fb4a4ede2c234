"""Calling a library that would set up the program's logging for it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def absl_captured() -> Iterator[list[str]]:
    """Yields a list that gathers the warnings and errors logged through Abseil, as Orbax's are.

    Abseil would call `basicConfig` if the root logger had no handler, and would print tracebacks.
    """
    from absl.logging import get_absl_logger

    messages: list[str] = []

    def capture(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            messages.append(record.getMessage())
        return False

    absl, stand_in = get_absl_logger(), logging.NullHandler()
    absl.addFilter(capture)
    logging.root.addHandler(stand_in)
    try:
        yield messages
    finally:
        logging.root.removeHandler(stand_in)
        absl.removeFilter(capture)
