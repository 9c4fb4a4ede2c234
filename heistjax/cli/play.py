"""`heistjax play`."""

import signal
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from heistjax._util.files import describe
from heistjax.cli import journals, options
from heistjax.cli.common import start_jax
from heistjax.errors import LAST_SEED, InputError, whole_number

_SIGNALS = ("SIGINT", "SIGHUP", "SIGTERM")


def play(
    game: options.GameName,
    seed: Annotated[int, options.count("--seed", help="The board to play.")] = 1,
    team: Annotated[
        str | None, options.team("--team", f"Who plays the other seats: {options.TEAM_FORMS}.")
    ] = None,
    changes: options.Set = None,
    in_terminal: Annotated[bool, typer.Option("--terminal", help="Open no window.")] = False,
    out: Annotated[
        Path | None, options.out("FILE", "Save the game: x.jsonl, x.html or x.gif.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Take a seat, in a window or in the terminal. The other seats wait, or follow --team."""
    whole_number("--seed", seed, 0, LAST_SEED)
    settings = options.parse_set(changes)
    options.check_out(out, overwrite)
    start_jax()
    from heistjax.teams import configure_both
    from heistjax.viewer.play import keyboard, window
    from heistjax.viewer.play.controls import Controls
    from heistjax.viewer.play.table import Table
    from heistjax.viewer.watching import Episodes, check_name

    played, players = configure_both(game, team or "random", settings)
    journals.beside(out)
    if out is not None:
        check_name(played, out, None, gridded=False)
    table, pygame = Table(played, seed, players if team else None), None
    if not in_terminal and window.has_display():
        try:
            pygame = window.open_display()
        except InputError as error:
            print(f"heistjax: {error}. Playing in the terminal", file=sys.stderr)
    try:
        with _interruptible():
            if pygame:
                window.run(Controls(table), pygame)
            else:
                keyboard.run(Controls(table))
    finally:
        if out is not None and table.tick:
            if not overwrite and out.exists():  # the name was taken during the game
                out = out.with_name(f"{uuid.uuid4().hex[:6]}-{out.name}")
            Episodes([table.trace]).save(out, overwrite=overwrite)
            print(f"Saved {describe(out)}")
        elif out is not None:
            print("No tick was played, so nothing is saved")


@contextmanager
def _interruptible() -> Iterator[None]:
    """Treat SIGHUP and SIGTERM as Ctrl-C, so that the game is still saved."""
    kinds = [getattr(signal, name) for name in _SIGNALS if hasattr(signal, name)]
    usual = [signal.signal(kind, signal.default_int_handler) for kind in kinds]
    try:
        yield
    finally:
        for kind, handler in zip(kinds, usual, strict=True):
            signal.signal(kind, handler)
