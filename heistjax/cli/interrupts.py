"""Ending quietly and at once on Ctrl-C, whatever JAX is doing."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from heistjax.cli.common import show_cursor

CODE = 130


@contextmanager
def ending_the_process() -> Iterator[None]:
    """On Ctrl-C, let the block unwind, and then end the process with no more clean-up.

    A compile goes on in a thread of XLA's, which crashes if Python shuts down under it. The
    interrupt may also come out as another error, from an import, or be swallowed by a callback.
    """
    pressed, usual = [], sys.unraisablehook

    def on_signal(number: int, frame: Any) -> None:
        pressed.append(number)
        raise KeyboardInterrupt

    def on_swallowed(report: Any) -> None:
        if report.exc_type is KeyboardInterrupt:
            _exit()
        usual(report)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, on_signal)
        sys.unraisablehook = on_swallowed
    try:
        yield
    finally:
        if pressed:
            _exit()


def _exit() -> NoReturn:
    with suppress(OSError, ValueError):
        show_cursor()
        sys.stderr.flush()
        sys.stdout.flush()
    os._exit(CODE)
