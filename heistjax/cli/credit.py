"""`heistjax credit`."""

from pathlib import Path
from typing import Annotated

import heistjax
from heistjax._util.files import atomic_write, describe
from heistjax.cli import options
from heistjax.cli.common import print_result, progress, start_jax
from heistjax.errors import InputError


def credit(
    game: options.Game,
    team: options.Team = None,
    seeds: options.Seeds = 10_000,
    first_seed: options.FirstSeed = 1,
    changes: options.Set = None,
    out: Annotated[Path | None, options.out("FILE.png", "Save a plot.")] = None,
    overwrite: options.Overwrite = False,
    chunk: options.Chunk = None,
    as_json: options.Json = False,
) -> None:
    """Measure credit dilution for each role."""
    settings = options.parse_set(changes)
    options.check_out(out, overwrite)
    if out is not None and out.suffix.lower() != ".png":
        raise InputError(f"the plot is a PNG, and {describe(out)} is not: end its name in .png")
    start_jax()
    with progress("Measuring") as update:
        result = heistjax.credit(
            game,
            team,
            seeds,
            first_seed=first_seed,
            settings=settings,
            chunk=chunk,
            progress=update,
        )
    try:  # the figures come first, and neither they nor the plot are lost if the other fails
        print_result(result, as_json)
    finally:
        if out is not None:
            with atomic_write(out, overwrite=overwrite) as file:
                result.plot().savefig(file, format="png")
