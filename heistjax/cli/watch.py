"""`heistjax watch`: one episode, shown and saved."""

from pathlib import Path
from typing import Annotated

import typer

from heistjax.cli.common import (
    GameArg,
    OverwriteOpt,
    SetOpt,
    TeamOpt,
    count_option,
    parse_set,
    start_jax,
)
from heistjax.errors import LAST_SEED, InputError, whole_number
from heistjax.files import refuse_existing


def watch(
    game: GameArg,
    seed: Annotated[int, count_option("--seed", help="The episode to play.")] = 1,
    team: TeamOpt = None,
    changes: SetOpt = None,
    every: Annotated[int, count_option("--every", help="Draw the board every N ticks.")] = 1,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why each runner moved, and why it was lost.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="FILE", help="Save the episode: x.jsonl, x.jsonl.gz, x.json."
        ),
    ] = None,
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="trace or lighthouse.replay.v1. Default: as the name of --out implies.",
        ),
    ] = None,
    overwrite: OverwriteOpt = False,
) -> None:
    """Show one episode in the terminal, and save its trace."""
    whole_number("--seed", seed, 0, LAST_SEED)
    whole_number("--every", every, 1, 10**9)
    if out is None and (format_name or overwrite):
        raise InputError("--format and --overwrite are about the saved file: add --out FILE")
    if out is not None and not overwrite:
        refuse_existing(out)
    start_jax()
    from rich.console import Console

    from heistjax.replay import formats, record, terminal
    from heistjax.teams import configure_both

    played, players = configure_both(game, team, parse_set(changes))
    if out is not None:
        formats.choose(played, out, format_name)
    trace = record(played, seed, players, explain=explain)
    if out is not None:  # before showing it, which a closed pipe may cut short
        formats.save(trace, out, format_name, overwrite=overwrite)
    console = Console(soft_wrap=True, highlight=False)
    with console.capture() as shown:
        for line in terminal.lines(trace, every):
            console.print(line)
    print(shown.get(), end="")
