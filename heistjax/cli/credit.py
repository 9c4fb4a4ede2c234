"""`heistjax credit`."""

from pathlib import Path
from typing import Annotated

import typer

from heistjax.cli.common import (
    ChunkOpt,
    FirstSeedOpt,
    GameArg,
    JsonOpt,
    OverwriteOpt,
    SeedsOpt,
    SetOpt,
    TeamOpt,
    check_out,
    parse_set,
    print_json,
    progress,
    start_jax,
)
from heistjax.errors import InputError
from heistjax.files import atomic_write, describe


def credit(
    game: GameArg,
    team: TeamOpt = None,
    seeds: SeedsOpt = 10_000,
    first_seed: FirstSeedOpt = 1,
    changes: SetOpt = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.png", help="Save a plot.")
    ] = None,
    overwrite: OverwriteOpt = False,
    chunk: ChunkOpt = None,
    as_json: JsonOpt = False,
) -> None:
    """Measure credit dilution for each role."""
    settings = parse_set(changes)
    check_out(out, overwrite)
    if out is not None and out.suffix.lower() != ".png":
        raise InputError(f"the plot is a PNG, and {describe(out)} is not: end its name in .png")
    start_jax()
    from heistjax import dilution

    with progress("Measuring") as update:
        result = dilution.credit(
            game,
            team,
            seeds,
            first_seed=first_seed,
            settings=settings,
            chunk=chunk,
            progress=update,
        )
    try:  # the figures come first, and neither they nor the plot are lost if the other fails
        if as_json:
            print_json(result.to_dict())
        else:
            print(result)
    finally:
        if out is not None:
            with atomic_write(out, overwrite=overwrite) as file:
                result.plot().savefig(file, format="png")
