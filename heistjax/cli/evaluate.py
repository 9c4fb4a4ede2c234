"""`heistjax evaluate`."""

from typing import Annotated

import typer

import heistjax
from heistjax.cli import options
from heistjax.cli.common import print_result, progress, start_jax


def evaluate(
    game: options.Game,
    team: options.Team = None,
    seeds: options.Seeds = 10_000,
    changes: options.Set = None,
    partners: Annotated[
        list[str] | None,
        typer.Option("--partner", metavar="TEAM", help="Cross-play with it. Repeat for more."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Judge a team on unseen boards, and test whether its talk is real."""
    settings = options.parse_set(changes)
    start_jax()
    with progress("Evaluating") as update:
        result = heistjax.evaluate(
            game, team, seeds, settings=settings, partners=partners or (), progress=update
        )
    print_result(result, as_json)
