"""`heistjax sweep`."""

from heistjax.cli import cluster
from heistjax.cli.common import (
    ChunkOpt,
    FirstSeedOpt,
    FolderOpt,
    GameArg,
    GridOpt,
    JsonOpt,
    SeedsOpt,
    SetOpt,
    TeamOpt,
    parse_grid,
    parse_set,
    print_json,
    progress,
)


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
