"""`heistjax compare`."""

from typing import Annotated

import typer

import heistjax
from heistjax.cli import cluster, options
from heistjax.cli.common import print_result, progress


def compare(
    game: options.Game,
    a: Annotated[str, typer.Option("--a", metavar="TEAM", help=f"One team: {options.TEAM_FORMS}.")],
    b: Annotated[str, typer.Option("--b", metavar="TEAM", help="The other team, or the same.")],
    seeds: options.Seeds = 10_000,
    first_seed: options.FirstSeed = 1,
    changes: options.Set = None,
    changes_a: Annotated[
        list[str] | None, options.assignments("--set-a", "The same, for a only.")
    ] = None,
    changes_b: Annotated[
        list[str] | None, options.assignments("--set-b", "The same, for b only.")
    ] = None,
    grid: options.Grid = None,
    out: options.Folder = None,
    chunk: options.Chunk = None,
    as_json: options.Json = False,
    coordinator: cluster.Coordinator = None,
    hosts: cluster.Hosts = None,
    rank: cluster.Rank = None,
    host_timeout: cluster.Timeout = cluster.TIMEOUT,
) -> None:
    """Estimate a - b for two teams on the same seeds."""
    settings, axes = options.parse_set(changes), options.parse_grid(grid)
    settings_a, settings_b = (
        options.parse_set(changes_a, "--set-a"),
        options.parse_set(changes_b, "--set-b"),
    )
    with (
        cluster.joined(coordinator, hosts, rank, host_timeout) as first,
        progress("Comparing") as update,
    ):
        result = heistjax.compare(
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
    if first:
        print_result(result, as_json)
