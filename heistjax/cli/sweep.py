"""`heistjax sweep`."""

import heistjax
from heistjax.cli import cluster, options
from heistjax.cli.common import print_result, progress


def sweep(
    game: options.Game,
    team: options.Team = None,
    seeds: options.Seeds = 10_000,
    first_seed: options.FirstSeed = 1,
    changes: options.Set = None,
    grid: options.Grid = None,
    out: options.Folder = None,
    chunk: options.Chunk = None,
    as_json: options.Json = False,
    coordinator: cluster.Coordinator = None,
    hosts: cluster.Hosts = None,
    rank: cluster.Rank = None,
    host_timeout: cluster.Timeout = cluster.TIMEOUT,
) -> None:
    """Play many seeds and estimate every metric."""
    settings, axes = options.parse_set(changes), options.parse_grid(grid)
    with (
        cluster.joined(coordinator, hosts, rank, host_timeout) as first,
        progress("Sweeping") as update,
    ):
        result = heistjax.sweep(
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
    if first:
        print_result(result, as_json)
