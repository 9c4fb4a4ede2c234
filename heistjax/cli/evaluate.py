"""`heistjax evaluate`."""

from typing import Annotated

import typer

from heistjax.cli.common import (
    GameArg,
    JsonOpt,
    SeedsOpt,
    SetOpt,
    TeamOpt,
    parse_set,
    print_json,
    progress,
    start_jax,
)


def evaluate(
    game: GameArg,
    team: TeamOpt = None,
    seeds: SeedsOpt = 10_000,
    changes: SetOpt = None,
    partners: Annotated[
        list[str] | None,
        typer.Option("--partner", metavar="TEAM", help="Cross-play with it. Repeat for more."),
    ] = None,
    as_json: JsonOpt = False,
) -> None:
    """Judge a team on unseen boards, and test whether its talk is real."""
    settings = parse_set(changes)
    start_jax()
    from heistjax import evaluation

    with progress("Evaluating") as update:
        result = evaluation.evaluate(
            game, team, seeds, settings=settings, partners=partners or (), progress=update
        )
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
