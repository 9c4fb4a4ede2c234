"""The command line: parse, call the library, print.

Modules here import JAX only inside their commands, which keeps `--help` quick.
"""

import atexit
import errno
import gc
import io
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from heistjax._util.tables import printable
from heistjax._version import __version__
from heistjax.cli import (
    analysis,
    common,
    datasets,
    games,
    interrupts,
    journals,
    machine,
    play,
    replay,
    report,
    suite,
    sweeps,
    train,
    watch,
)
from heistjax.errors import InputError, PolicyError

# Typer has no public name for this class, whose home differs between its versions.
_UsageError: Any = typer.BadParameter.__base__

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    *(games.games, sweeps.sweep, sweeps.compare, watch.watch, play.play, replay.parity),
    *(replay.verify, machine.bench, analysis.credit, analysis.explain, train.train),
    *(suite.suite, analysis.evaluate, analysis.crossplay, datasets.export, machine.checkup),
    report.report,
):
    app.command()(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"heistjax {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Cooperative games about what coordination costs, simulated in JAX."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Returns 0 if done, 1 if a check found a difference, 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the output's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if argv is not None:
        return _answer(arguments)
    # The process is ours. Importing JAX makes many objects that all live on, so searching them
    # for garbage is wasted time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with interrupts.ending_the_process():
        return _answer(arguments)


def _answer(arguments: list[str]) -> int:
    try:
        with common.notices(), journals.in_cache(arguments):
            code = _run(arguments)
        sys.stdout.flush()
    except InputError as error:
        if isinstance(error, PolicyError):
            lines = "".join(traceback.format_exception(error.__cause__)).splitlines()
            print("\n".join(map(printable, lines)), file=sys.stderr)
        return _refuse(str(error))
    except _UsageError as error:
        command = error.ctx.command_path if error.ctx else "heistjax"
        message = " ".join(error.format_message().split())
        return _refuse(f"{message} (see {command} --help)")
    except KeyboardInterrupt:
        return interrupts.CODE
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        # Python flushes standard output once more as it exits, and would report that failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.EPIPE:
            return 141
        return _refuse(f"cannot write the output: {error.strerror}. Send it where there is room")
    return code


def _run(arguments: list[str]) -> int:
    command = typer.main.get_command(app)
    try:
        with command.make_context("heistjax", arguments) as context:
            command.invoke(context)
    except typer.Exit as done:
        return done.exit_code
    return 0


def _refuse(message: str) -> int:
    print(f"heistjax: {printable(message)}", file=sys.stderr)
    return 2
