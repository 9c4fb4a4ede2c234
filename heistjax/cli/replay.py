"""`heistjax parity` and `verify`: the engines against each other, and against recordings."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heistjax._util.files import describe
from heistjax._util.tables import counted, printable, table
from heistjax.cli import options
from heistjax.cli.common import about, print_device, print_json, progress, start_jax
from heistjax.errors import seed_range

if TYPE_CHECKING:
    from heistjax.replay import Difference
    from heistjax.replay.verification import Verdict

_MOST_CUTS = 5


def parity(
    game: options.GameName,
    seeds: options.Seeds = 100,
    first_seed: options.FirstSeed = 1,
    team: options.TeamName = None,
    changes: options.Set = None,
    engine: options.TestedEngine = "xla",
    as_json: options.Json = False,
) -> None:
    """Compare the JAX engine with the reference engine at every tick.

    Each seed is played three ways: scripted, random and mixed. Exits with 1 at a difference.
    """
    last_seed = seed_range(first_seed, seeds)[-1]
    start_jax()
    from heistjax.replay import check_parity
    from heistjax.teams import configure_both

    played, players = configure_both(game, team, options.parse_set(changes))
    with progress(f"parity of {played.id}") as update:
        result = check_parity(
            played, players, seeds, first_seed=first_seed, progress=update, engine=engine
        )
    plays = {play: asdict(counts) for play, counts in result.plays.items()}
    totals = {key: sum(row[key] for row in plays.values()) for key in ("episodes", "ticks")}
    if as_json:
        asked = about(played, players) | {
            "first_seed": first_seed,
            "seeds": seeds,
            "engine": engine,
        }
        print_json(asked | totals | {"plays": plays} | _agreement(result.difference))
    elif result.difference:
        print(f"{played.id}: the engines differ in {result.difference}")
    else:
        print(printable(f"{played.id}, team {players.label}, seeds {first_seed} to {last_seed}"))
        print(f"{'play':<8}" + "".join(f"{key:>12}" for key in next(iter(plays.values()))))
        for play, row in plays.items():
            print(f"{play:<8}" + "".join(f"{count:>12,}" for count in row.values()))
        print(f"The engines agree on {totals['episodes']:,} episodes, {totals['ticks']:,} ticks.")
    if not as_json:
        print_device()
    if result.difference:
        raise typer.Exit(1)


def verify(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Traces or the originals' recordings, plain or gzipped."
        ),
    ],
    every: Annotated[
        bool, typer.Option("--all", help="Check every episode, and count differences by field.")
    ] = False,
    ignore: options.Ignore = None,
    as_json: options.Json = False,
) -> None:
    """Replay recorded episodes through both engines. Exits with 1 at a difference or a cut."""
    start_jax()
    from heistjax.replay import verify_file

    rows = []
    for path in paths:
        with progress(path.name) as update:
            verdict = verify_file(path, update, every=every, ignore=ignore or ())
        row = {"file": str(path), **vars(verdict), "left_out": sorted(verdict.left_out)}
        rows.append(row | _agreement(verdict.difference))
        if not as_json:
            print(*_lines(describe(path), verdict, every), sep="\n", flush=True)
    equal = all(row["equal"] for row in rows)
    if as_json:
        print_json(about() | {"equal": equal, "files": rows})
    else:
        print_device()
    if not equal:
        raise typer.Exit(1)


def _agreement(difference: "Difference | None") -> dict[str, Any]:
    return {"equal": difference is None, "difference": difference and difference.as_json()}


def _lines(name: str, verdict: "Verdict", every: bool) -> Iterator[str]:
    first = verdict.difference
    if first and first.fields:
        yield from first.lines()
    if every or not first:
        yield f"{name}: {_summary(verdict)}"
    if every and verdict.fields:
        yield f"{verdict.differing:,} more differ, first in these fields:"
        found = sorted(verdict.fields.items(), key=lambda item: -len(item[1]))
        rows = [(field, f"{len(seeds):,}", str(seeds[0])) for field, seeds in found]
        columns = zip(("field", "episodes", "first seed"), *rows, strict=True)
        yield from table(list(map(list, columns)))
    for cut in verdict.cuts[:_MOST_CUTS]:
        yield f"{name}: {cut}" + ". Both engines agree up to there" * (not verdict.differing)
    if len(verdict.cuts) > _MOST_CUTS:
        yield f"{name}: it has {len(verdict.cuts):,} cuts in all"
    if verdict.ignored:
        yield printable(f"Ignored, so not checked: {', '.join(verdict.ignored)}")


def _summary(verdict: "Verdict") -> str:
    text = f"both engines agree with {counted(verdict.episodes, 'episode')}"
    text += f", {counted(verdict.ticks, 'tick')}"
    if verdict.unfinished:
        text += f"; {verdict.unfinished:,} stopped before the end"
    if verdict.left_out:
        text += f"; left out, so not checked: {', '.join(sorted(verdict.left_out))}"
    return text
