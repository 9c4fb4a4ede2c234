"""`heistjax explain`."""

import dataclasses
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from heistjax._util.files import atomic_write
from heistjax._util.tables import table, wrapped
from heistjax.cli import options
from heistjax.cli.common import about, print_device, print_json, progress, start_jax


def explain(
    game: options.Game,
    team: options.Team = None,
    seeds: options.Seeds = 1000,
    first_seed: options.FirstSeed = 1,
    changes: options.Set = None,
    out: Annotated[
        Path | None, options.out("FILE.parquet", "Save a row for each seat and tick.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Count the causes for which runners are lost."""
    settings = options.parse_set(changes)
    options.check_out(out, overwrite)
    start_jax()
    import pyarrow.parquet

    from heistjax.analysis import explanations
    from heistjax.runtime.teams import configure_both
    from heistjax.sweeps.results import estimate_columns, seed_span
    from heistjax.sweeps.statistics import Totals

    played, players = configure_both(game, team, settings)
    with ExitStack() as stack:
        update, totals, writer = stack.enter_context(progress("Explaining")), Totals(), None
        rows = explanations.explain(played, players, seeds, first_seed=first_seed, progress=update)
        if out is not None:
            file = stack.enter_context(atomic_write(out, overwrite=overwrite))
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(file, rows.schema))
        for batch in rows:
            totals.add("lost", explanations.count_causes(played, batch))
            if writer:
                writer.write_batch(batch)

    lost = totals.estimates("lost")
    if as_json:
        causes = {cause: dataclasses.asdict(x) for cause, x in lost.items()}
        print_json(
            about(played, players) | {"first_seed": first_seed, "seeds": seeds, "lost": causes}
        )
        return
    lines = wrapped(f"{played.id}, team {players.label}, {seed_span(first_seed, seeds)}")
    lines += ["", *table([["cause", *lost], *estimate_columns(lost.values(), "lost an episode")])]
    print("\n".join([*lines, ""]))
    print_device()
