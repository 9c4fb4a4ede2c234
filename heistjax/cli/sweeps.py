"""`heistjax sweep` and `compare`."""

from typing import Annotated, Any

import heistjax
from heistjax.cli import cluster, options
from heistjax.cli.common import print_result, progress


def compare(
    game: options.GameName,
    a: Annotated[str, options.team("--a", f"One team: {options.TEAM_FORMS}.")],
    b: Annotated[str, options.team("--b", "The other team, or the same.")],
    seeds: options.ListedSeeds = None,
    first_seed: options.FirstSeed = 1,
    changes: options.Set = None,
    changes_a: Annotated[
        list[str] | None, options.assignments("--set-a", "The same, for a only.")
    ] = None,
    changes_b: Annotated[
        list[str] | None, options.assignments("--set-b", "The same, for b only.")
    ] = None,
    grid: options.Axes = None,
    out: options.Folder = None,
    chunk: options.Chunk = None,
    engine: options.Engine = None,
    as_json: options.Json = False,
    coordinator: cluster.Coordinator = None,
    hosts: cluster.Hosts = None,
    rank: cluster.Rank = None,
    host_timeout: cluster.Timeout = cluster.TIMEOUT,
) -> None:
    """Estimate a - b for two teams on the same seeds."""
    given: dict[str, Any] = {"first_seed": first_seed, "out": out, "chunk": chunk, "engine": engine}
    given |= {"settings": options.parse_set(changes), "grid": options.parse_grid(grid)}
    given["settings_a"] = options.parse_set(changes_a, "--set-a")
    given["settings_b"] = options.parse_set(changes_b, "--set-b")
    joining = cluster.joined(coordinator, hosts, rank, host_timeout)
    with joining as first, progress("Comparing") as update:
        result = heistjax.compare(game, a, b, seeds, **given, progress=update)
    if first:
        print_result(result, as_json)


def sweep(
    game: options.GameName,
    team: options.TeamName = None,
    seeds: options.ListedSeeds = None,
    first_seed: options.FirstSeed = 1,
    changes: options.Set = None,
    grid: options.Axes = None,
    out: options.Folder = None,
    chunk: options.Chunk = None,
    engine: options.Engine = None,
    as_json: options.Json = False,
    coordinator: cluster.Coordinator = None,
    hosts: cluster.Hosts = None,
    rank: cluster.Rank = None,
    host_timeout: cluster.Timeout = cluster.TIMEOUT,
) -> None:
    """Play many seeds and estimate every metric."""
    given: dict[str, Any] = {"first_seed": first_seed, "out": out, "chunk": chunk, "engine": engine}
    given |= {"settings": options.parse_set(changes), "grid": options.parse_grid(grid)}
    joining = cluster.joined(coordinator, hosts, rank, host_timeout)
    with joining as first, progress("Sweeping") as update:
        result = heistjax.sweep(game, team, seeds, **given, progress=update)
    if first:
        print_result(result, as_json)
