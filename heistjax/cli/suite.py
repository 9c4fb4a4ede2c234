"""`heistjax suite`."""

from pathlib import Path
from typing import Annotated

import typer

import heistjax
from heistjax._util.tables import printable
from heistjax.cli import cluster, options
from heistjax.cli.common import print_result, progress


def _text(name: str, metavar: str, help: str) -> object:
    return typer.Option(name, metavar=metavar, help=help)


def suite(
    learner: Annotated[
        str | None, _text("--learner", "NAME", "Train this: module:attribute, or one of ours.")
    ] = None,
    network: Annotated[
        str | None, _text("--network", "NAME", "Train this network, as module:attribute.")
    ] = None,
    recipe: Annotated[
        str | None, _text("--recipe", "FILE", "Train with the options in this TOML file.")
    ] = None,
    changes: Annotated[list[str] | None, options.assignments("--set", "Change an option.")] = None,
    curves: Annotated[
        str | None, _text("--curves", "FILE", "Report on your own loop's curves, in CSV.")
    ] = None,
    teams: Annotated[
        str | None, _text("--teams", "FILE", "Report on the teams that this TOML file lists.")
    ] = None,
    out: Annotated[
        str | None, options.out("DIR", "Save the runs and the report here, or resume.")
    ] = None,
    name: Annotated[str | None, _text("--name", "TEXT", "What to call your learner.")] = None,
    against: Annotated[
        list[str] | None, _text("--against", "DIR", "Add this folder's learner. Repeat for more.")
    ] = None,
    runs: Annotated[int | None, options.count("--runs", help="Of each task. Default: 10.")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Three runs of three tasks, which is not the suite.")
    ] = False,
    only: Annotated[list[str] | None, options.only("TASK", "Take only this task.")] = None,
    strangers: Annotated[
        bool, typer.Option("--strangers", help="Take the track with partners that are held out.")
    ] = False,
    engine: options.Engine = None,
    as_json: options.Json = False,
    coordinator: cluster.Coordinator = None,
    hosts: cluster.Hosts = None,
    rank: cluster.Rank = None,
    host_timeout: cluster.Timeout = cluster.TIMEOUT,
) -> None:
    """Show the benchmark's baselines, or set your learner beside them."""
    joining = cluster.joined(coordinator, hosts, rank, host_timeout)
    with joining as first, progress("Training") as update:
        result = heistjax.suite(
            learner,
            out,
            network=network,
            recipe=recipe,
            settings=options.parse_set(changes),
            curves=curves,
            teams=teams,
            name=name,
            against=against or (),
            runs=runs,
            quick=quick,
            tasks=only or (),
            strangers=strangers,
            engine=engine,
            progress=update,
        )
    if first:
        print_result(result, as_json)
        if out and not as_json:
            print(printable(f"The figures and tables are in {Path(out, 'report')}"))
