"""`heistjax export`."""

from typing import Annotated, Any

import typer

import heistjax
from heistjax._util.settings import EXPORT_SEEDS
from heistjax.cli import options
from heistjax.cli.common import print_result, progress, start_jax


def export(
    game: options.GameName,
    out: Annotated[str, options.out("DIR", "The folder to save in, or to resume.")],
    team: options.TeamName = None,
    seeds: Annotated[
        int | None,
        options.count("--seeds", help=f"How many. Default: {EXPORT_SEEDS}, or 5 with a model."),
    ] = None,
    format_name: Annotated[
        str,
        typer.Option("--format", metavar="FORMAT", help="parquet, or chat for a model to learn."),
    ] = "parquet",
    first_seed: Annotated[
        int | None,
        options.count("--first-seed", help="Default: seeds that evaluate never plays."),
    ] = None,
    changes: options.Set = None,
    chunk: options.Chunk = None,
    as_json: options.Json = False,
) -> None:
    """Save every view, action and reward as Parquet, or as chats."""
    given: dict[str, Any] = {"first_seed": first_seed, "out": out, "chunk": chunk}
    given |= {"format": format_name, "settings": options.parse_set(changes)}
    start_jax()
    with progress("Exporting") as update:
        result = heistjax.export(game, team, seeds, **given, progress=update)
    print_result(result, as_json)
