"""`heistjax explain`."""

import dataclasses
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from heistjax.cli.common import (
    FirstSeedOpt,
    GameArg,
    JsonOpt,
    OverwriteOpt,
    SeedsOpt,
    SetOpt,
    TeamOpt,
    about,
    check_out,
    parse_set,
    print_device,
    print_json,
    progress,
    start_jax,
)
from heistjax.files import atomic_write
from heistjax.tables import table, wrapped


def explain(
    game: GameArg,
    team: TeamOpt = None,
    seeds: SeedsOpt = 1000,
    first_seed: FirstSeedOpt = 1,
    changes: SetOpt = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE.parquet", help="Save a row for each seat and tick."),
    ] = None,
    overwrite: OverwriteOpt = False,
    as_json: JsonOpt = False,
) -> None:
    """Count the causes for which runners are lost."""
    settings = parse_set(changes)
    check_out(out, overwrite)
    start_jax()
    import pyarrow.parquet

    from heistjax import explanations
    from heistjax.results import estimate_columns
    from heistjax.stats import Tally
    from heistjax.teams import configure_both

    played, players = configure_both(game, team, settings)
    rows = explanations.explain(played, players, seeds, first_seed=first_seed)
    tallies: dict[str, Tally] = defaultdict(Tally)
    done = 0
    with ExitStack() as stack:
        update, writer = stack.enter_context(progress("Explaining", seeds)), None
        if out is not None:
            file = stack.enter_context(atomic_write(out, overwrite=overwrite))
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(file, rows.schema))
        for batch in rows:
            for cause, counts in explanations.count_causes(played, batch).items():
                tallies[cause].add(counts)
            if writer:
                writer.write_batch(batch)
            update(done := done + explanations.LANES)

    lost = {cause: tally.estimate() for cause, tally in tallies.items()}
    if as_json:
        causes = {cause: dataclasses.asdict(x) for cause, x in lost.items()}
        print_json(
            about(played, players) | {"first_seed": first_seed, "seeds": seeds, "lost": causes}
        )
        return
    last = first_seed + seeds - 1
    lines = wrapped(f"{played.id}, team {players.label}, seeds {first_seed:,} to {last:,}")
    lines += ["", *table([["cause", *lost], *estimate_columns(lost.values(), "lost an episode")])]
    print("\n".join([*lines, ""]))
    print_device()
