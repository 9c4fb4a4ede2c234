"""`heistjax compare`."""

from typing import Annotated

import typer

from heistjax.cli import cluster
from heistjax.cli.common import (
    TEAM_FORMS,
    ChunkOpt,
    FirstSeedOpt,
    FolderOpt,
    GameArg,
    GridOpt,
    JsonOpt,
    SeedsOpt,
    SetOpt,
    parse_grid,
    parse_set,
    print_json,
    progress,
    set_option,
)


def compare(
    game: GameArg,
    a: Annotated[str, typer.Option("--a", metavar="TEAM", help=f"One team: {TEAM_FORMS}.")],
    b: Annotated[str, typer.Option("--b", metavar="TEAM", help="The other team, or the same.")],
    seeds: SeedsOpt = 10_000,
    first_seed: FirstSeedOpt = 1,
    changes: SetOpt = None,
    changes_a: Annotated[list[str] | None, set_option("--set-a", "The same, for a only.")] = None,
    changes_b: Annotated[list[str] | None, set_option("--set-b", "The same, for b only.")] = None,
    grid: GridOpt = None,
    out: FolderOpt = None,
    chunk: ChunkOpt = None,
    as_json: JsonOpt = False,
    coordinator: cluster.CoordinatorOpt = None,
    hosts: cluster.HostsOpt = None,
    rank: cluster.RankOpt = None,
    host_timeout: cluster.TimeoutOpt = cluster.TIMEOUT,
) -> None:
    """Estimate a - b for two teams on the same seeds."""
    settings, axes = parse_set(changes), parse_grid(grid)
    settings_a, settings_b = parse_set(changes_a, "--set-a"), parse_set(changes_b, "--set-b")
    with (
        cluster.joined(coordinator, hosts, rank, host_timeout) as first,
        progress("Comparing") as update,
    ):
        from heistjax import sweeps

        result = sweeps.compare(
            game,
            a,
            b,
            seeds,
            first_seed=first_seed,
            settings=settings,
            settings_a=settings_a,
            settings_b=settings_b,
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
