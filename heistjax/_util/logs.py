"""Calling a library that would set up the program's logging for it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def absl_quiet() -> Iterator[None]:
    """Abseil, which Orbax logs through, calls `basicConfig` if the root logger has no handler.

    Orbax also logs the traceback of an error that it then raises.
    """
    from absl.logging import get_absl_logger

    absl, stand_in = get_absl_logger(), logging.NullHandler()
    usual, absl.disabled = absl.disabled, True
    logging.root.addHandler(stand_in)
    try:
        yield
    finally:
        logging.root.removeHandler(stand_in)
        absl.disabled = usual
