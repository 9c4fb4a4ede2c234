"""`heistjax parity`: the JAX engine against the reference engine."""

from dataclasses import asdict

import typer

from heistjax._util.tables import printable
from heistjax.cli import options
from heistjax.cli.common import about, print_device, print_json, progress, start_jax
from heistjax.errors import seed_range


def parity(
    game: options.Game,
    seeds: options.Seeds = 100,
    first_seed: options.FirstSeed = 1,
    team: options.Team = None,
    changes: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Compare the JAX engine with the reference engine at every tick.

    Each seed is played three ways: scripted, random and mixed. Exits with 1 at a difference.
    """
    last_seed = seed_range(first_seed, seeds)[-1]
    start_jax()
    from heistjax.replay import check_parity
    from heistjax.runtime.teams import configure_both

    played, players = configure_both(game, team, options.parse_set(changes))
    with progress(f"parity of {played.id}") as update:
        result = check_parity(played, players, seeds, first_seed=first_seed, progress=update)
    tallies = {play: asdict(tally) for play, tally in result.plays.items()}
    totals = {key: sum(row[key] for row in tallies.values()) for key in ("episodes", "ticks")}
    if as_json:
        print_json(
            about(played, players)
            | {
                "first_seed": first_seed,
                "seeds": seeds,
                **totals,
                "plays": tallies,
                "equal": result.difference is None,
                "difference": result.difference and result.difference.as_json(),
            }
        )
    elif result.difference:
        print(f"{played.id}: the engines differ in {result.difference}")
    else:
        print(printable(f"{played.id}, team {players.label}, seeds {first_seed} to {last_seed}"))
        print(f"{'play':<8}" + "".join(f"{key:>12}" for key in next(iter(tallies.values()))))
        for play, row in tallies.items():
            print(f"{play:<8}" + "".join(f"{count:>12,}" for count in row.values()))
        print(f"The engines agree on {totals['episodes']:,} episodes, {totals['ticks']:,} ticks.")
    if not as_json:
        print_device()
    if result.difference:
        raise typer.Exit(1)
