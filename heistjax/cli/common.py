"""Printing, progress bars and JAX's set-up, which the commands share."""

import json
import logging
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heistjax._util.tables import printable, signed
from heistjax._version import __version__

if TYPE_CHECKING:
    from heistjax.core import Game, Team

LINE_SECONDS = 60  # between two lines of progress in a log


def print_json(data: Any) -> None:
    print(json.dumps(data, allow_nan=False))


def print_result(result: Any, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), allow_nan=False) if as_json else result)


def about(game: "Game | None" = None, team: "Team | None" = None) -> dict[str, Any]:
    """Returns the keys that every command's JSON has, as far as they apply."""
    from heistjax.runtime import devices

    keys: dict[str, Any] = {"heistjax": __version__, "device": devices.describe()}
    if game:
        keys |= {"game": game.id, "settings": game.settings | (team.settings if team else {})}
    return keys | ({"team": team.name, "privileged": team.privileged} if team else {})


def print_device(device: str | None = None) -> None:
    print("\n".join(signed(device or about()["device"])))


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yields `update(done, total, note)`, which draws a bar or logs a line now and then."""
    if not sys.stderr.isatty():
        yield _progress_lines(label, total)
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(label), total=total)
        yield lambda done, total=None, note="": bar.update(
            task, completed=done, total=total, description=printable(f"{label} {note}".strip())
        )


def show_cursor() -> None:
    """Show the cursor, which a progress bar that was cut short leaves hidden."""
    if sys.stderr.isatty():
        sys.stderr.write("\x1b[?25h")


def _progress_lines(label: str, known: int | None) -> Callable[..., None]:
    last = began = time.monotonic()
    first: list[tuple[int, float]] = []  # which may be long after the start, or far along

    def update(done: int, total: int | None = None, note: str = "") -> None:
        nonlocal last
        first[:] = first or [(done, time.monotonic())]
        if (now := time.monotonic()) - last >= LINE_SECONDS:
            last, total = now, total or known
            amount = f"{done:,} of {total:,} ({done / total:.0%})" if total else f"{done:,}"
            line = f"{label}: {amount} after {now - began:,.0f} s{'; ' * bool(note)}{note}"
            if total and total > done > first[0][0]:
                left = (total - done) * (now - first[0][1]) / (done - first[0][0])
                line += f"; about {math.ceil(left / 60):,} min left"
            with suppress(OSError):  # the work matters more than its log
                print(printable(line), file=sys.stderr, flush=True)

    return update


@contextmanager
def notices() -> Iterator[None]:
    """Print what the library logs to standard error, within the block."""

    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            # Looked up now, since a progress bar puts its own in its place.
            print(f"heistjax: {printable(record.getMessage())}", file=sys.stderr)

    logger, handler = logging.getLogger("heistjax"), Notices()
    usual = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(usual[0])
        logger.propagate = usual[1]


def start_jax(join: Callable[[], None] = lambda: None) -> None:
    """Cache compiled code between runs and use every core, unless the user chose otherwise.

    `join` is called just before JAX finds its devices.
    """
    import jax

    from heistjax.runtime import compilation, devices

    chosen = jax.config.values
    unset = chosen["jax_enable_compilation_cache"] and chosen["jax_compilation_cache_dir"] is None
    if unset and (folder := _cache_folder()):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        compilation.cache_folder = folder
    compilation.mend_cache_when_damaged()
    flagged = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if chosen["jax_num_cpu_devices"] == -1 and not flagged:
        with suppress(RuntimeError):  # raised once JAX has started, when its devices are fixed
            jax.config.update("jax_num_cpu_devices", devices.usable_cores())
    join()
    if unused := devices.unused_accelerator():
        print(
            f"heistjax: this machine has {unused[0]}, but JAX fell back to the CPU: {unused[1]}. "
            "JAX_PLATFORMS=cpu hides this notice",
            file=sys.stderr,
        )


def cache_path() -> Path | None:
    with suppress(RuntimeError):  # a user may have no home
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "heistjax"
    return None


def _cache_folder() -> Path | None:
    if not (folder := cache_path()):
        return None
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder if folder.is_dir() and os.access(folder, os.R_OK | os.W_OK | os.X_OK) else None
