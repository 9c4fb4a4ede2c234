"""`heistjax sweep`."""

from typing import Annotated

import typer

from heistjax.cli import cluster
from heistjax.cli.common import (
    FirstSeedOpt,
    GameArg,
    JsonOpt,
    SeedsOpt,
    SetOpt,
    TeamOpt,
    count_option,
    expand,
    parse_set,
    print_json,
    progress,
)

GridOpt = Annotated[
    list[str] | None,
    typer.Option("--grid", metavar="NAME=A,B,C", help="Try each value. Repeat for a product."),
]
FolderOpt = Annotated[
    str | None,
    typer.Option("--out", metavar="DIR", help="Save one Parquet row per episode, or resume."),
]
ChunkOpt = Annotated[
    int | None, count_option("--chunk", help="Episodes to run at once. Results do not change.")
]


def parse_grid(items: list[str] | None) -> dict[str, list[str]]:
    axes = parse_set(items, "--grid")
    return {
        name: [expand(value.strip()) for value in values.split(",")]
        for name, values in axes.items()
    }


def sweep(
    game: GameArg,
    team: TeamOpt = None,
    seeds: SeedsOpt = 10_000,
    first_seed: FirstSeedOpt = 1,
    changes: SetOpt = None,
    grid: GridOpt = None,
    out: FolderOpt = None,
    chunk: ChunkOpt = None,
    as_json: JsonOpt = False,
    coordinator: cluster.CoordinatorOpt = None,
    hosts: cluster.HostsOpt = None,
    rank: cluster.RankOpt = None,
    host_timeout: cluster.TimeoutOpt = cluster.TIMEOUT,
) -> None:
    """Play many seeds and estimate every metric."""
    settings, axes = parse_set(changes), parse_grid(grid)
    with (
        cluster.joined(coordinator, hosts, rank, host_timeout) as first,
        progress("Sweeping") as update,
    ):
        from heistjax import sweeps

        result = sweeps.sweep(
            game,
            team,
            seeds,
            first_seed=first_seed,
            settings=settings,
            grid=axes,
            out=out,
            chunk=chunk,
            progress=update,
        )
    if not first:
        return
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
