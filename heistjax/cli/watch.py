"""`heistjax watch`: one episode, shown and saved."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heistjax._util.files import describe
from heistjax._util.tables import assignments, printable
from heistjax.cli import journals, options
from heistjax.cli.common import start_jax
from heistjax.errors import LAST_SEED, InputError, unknown, whole_number

if TYPE_CHECKING:
    from heistjax.core import Game
    from heistjax.viewer.watching import Episodes


def watch(
    game: Annotated[
        str, typer.Argument(metavar="GAME", help="A game, or a file of traces or replays.")
    ],
    seed: Annotated[int | None, options.count("--seed", help="The episode. Default: 1.")] = None,
    team: options.TeamName = None,
    changes: options.Set = None,
    against: Annotated[
        str | None, options.team("--against", "A team to play the same seed beside it.")
    ] = None,
    changes_against: Annotated[
        list[str] | None, options.assignments("--set-against", "As --set, for that side alone.")
    ] = None,
    grid: options.Axes = None,
    every: Annotated[int, options.count("--every", help="Draw the board every N ticks.")] = 1,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say how each seat moved, and why it was lost.")
    ] = False,
    prompts: Annotated[
        str | None,
        typer.Option("--prompts", metavar="SEAT", help="Print what a model there would be sent."),
    ] = None,
    out: Annotated[
        Path | None, options.out("FILE", "Save x.html, x.gif, x.jsonl or x.json.")
    ] = None,
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="trace or lighthouse.replay.v1. Default: as the name of --out implies.",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    engine: options.Engine = None,
    ignore: options.Ignore = None,
) -> None:
    """Show one episode in the terminal, or save it as a page, an animation or a trace."""
    whole_number("--seed", seed or 0, 0, LAST_SEED)
    whole_number("--every", every, 1, 10**9)
    settings, axes = options.parse_set(changes), options.parse_grid(grid)
    theirs = options.parse_set(changes_against, "--set-against")
    paired = against is not None or bool(theirs)
    if paired and prompts:
        raise InputError("--prompts shows one team's: leave out --against and --set-against")
    if out is None and (format_name or axes):
        raise InputError("--format and --grid are about the saved file: add --out FILE")
    options.check_out(out, overwrite)
    start_jax()
    from heistjax.hosted.transcripts import TEXT_SETTINGS, readers
    from heistjax.replay import terminal
    from heistjax.teams import less_unused_text
    from heistjax.viewer import watching

    texts, players = settings, None
    if watching.is_file(game):
        settings = {k: v for k, v in settings.items() if not prompts or k not in TEXT_SETTINGS}
    elif out is not None or prompts:
        settings = less_unused_text(game, team, settings) if prompts else settings
        specs, _ = watching.plan(game, team, range(1), settings, axes, against, theirs)
        played, players = specs[0].first
        journals.beside(out)
        if prompts:
            _seat(played, prompts)
        if out is not None:
            watching.check_name(played, out, format_name, bool(axes), paired)
    episodes = watching.watch(
        game,
        team,
        seed,
        settings=settings,
        grid=axes,
        explain=explain,
        against=against,
        settings_against=theirs,
        engine=engine,
        ignore=ignore or (),
    )
    if out is not None:  # before showing it, which a closed pipe may cut short
        episodes.save(out, format_name, every=every, overwrite=overwrite)
    if prompts:
        for trace in episodes.traces:
            seat = _seat(trace.game, prompts)
            # A recording's strategy is text, but its wording may name code.
            noted = {"strategy": str(trace.team_settings.get("strategy", ""))}
            reader = readers(trace.game, players, noted | texts)[seat]
            terminal.show(terminal.prompts(trace, seat, reader, every))
    elif out is None and episodes.traces[0]._differences:
        terminal.show(terminal.side_by_side(episodes.traces[0], episodes.against[0], every))
    elif out is None or format_name or explain or out.suffix.lower() not in watching.PICTURES:
        shown = (*episodes.traces, *episodes.against)
        terminal.show(line for trace in shown for line in terminal.lines(trace, every))
        if paired:
            print()
            _summarise(episodes)
    else:
        _summarise(episodes)
    if out is not None:
        print(f"Saved {describe(out)}")


def _seat(game: "Game", name: str) -> str:
    """Returns the seat that `name` means. A role stands for its first seat."""
    seats = {seat: seat for role in game.roles for seat in role.seats}
    if name not in (known := {role.name: role.seats[0] for role in game.roles} | seats):
        raise unknown("seat", name, seats)
    return known[name]


def _summarise(episodes: "Episodes") -> None:
    from heistjax.replay import terminal
    from heistjax.replay.parting import parting
    from heistjax.viewer.display_frames import verdict
    from heistjax.viewer.page import labels

    sides = [episodes.traces, episodes.against] if episodes.against else [episodes.traces]
    if episodes.against:
        print(f"{printable(episodes.traces[0].game.id)}, seed {episodes.traces[0].seed}")
    else:
        print(terminal.title(episodes.traces[0]))
    for values, *traces in zip(itertools.product(*episodes.grid.values()), *sides, strict=True):
        point = printable(assignments(dict(zip(episodes.grid, values, strict=True))))
        if episodes.against:
            named = zip("AB", labels(traces), traces, strict=True)
            lines = [f"{side}, {label}: {printable(verdict(x))}" for side, label, x in named]
            lines.append(parting(*traces)[1])
        else:
            lines = [printable(verdict(traces[0]))]
        print("\n".join(f"{point} {line}".strip() for line in lines))
