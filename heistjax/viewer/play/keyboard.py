"""Playing in the terminal, a key at a time."""

import os
import re
import sys
from collections.abc import Generator
from contextlib import closing, suppress

import typer

from heistjax._util.tables import printable
from heistjax.viewer.play.controls import Controls

_NAMES = {"\r": "enter", "\n": "enter", "\x1b": "escape", "\x7f": "backspace", "\b": "backspace"}
_ARROWS = ("up", "down", "right", "left")
for _prefix, _codes in {"\x1b[": "ABCD", "\x1bO": "ABCD", "\xe0": "HPMK", "\0": "HPMK"}.items():
    _NAMES |= {_prefix + code: name for code, name in zip(_codes, _ARROWS, strict=True)}
_KEY = re.compile("\x1b[\\[O][0-9;]*[A-Za-z~]|[\xe0\0][HPMK]|.", re.DOTALL)


def run(controls: Controls) -> None:
    """Play until the episode ends, the player quits or the keys run out."""
    with closing(_typed()) as typed:
        next(typed)  # the terminal is ready before anything invites a key
        controls.begin()
        for key in (key for keys in typed for key in _KEY.findall(keys)):
            was_typing = controls.typing is not None
            if was_typing and _NAMES.get(key) in ("enter", "escape"):
                print()
            controls.press(_NAMES.get(key, key))
            if controls.typing is not None:
                print(f"\r> {printable(controls.typing)} \b", end="", flush=True)
            if controls.quit or controls.table.ended:
                return


def _typed() -> Generator[str, None, None]:
    """Yields "" once the terminal is ready, and then each burst of keys."""
    if not sys.stdin.isatty():
        yield ""
        yield from (line.decode(errors="replace") for line in sys.stdin.buffer)
    elif sys.platform == "win32":
        yield ""
        yield from iter(typer.getchar, "")
    else:
        # Typer's own reader would drop the keys that are pressed while a step is played.
        import termios
        import tty

        usual = termios.tcgetattr(source := sys.stdin.fileno())
        try:
            tty.setcbreak(source, termios.TCSADRAIN)
            yield ""
            while keys := os.read(source, 4096):
                yield keys.decode(errors="replace").replace("\x04", "\x1bq")
        finally:
            with suppress(termios.error):  # the terminal may have closed
                termios.tcsetattr(source, termios.TCSAFLUSH, usual)
