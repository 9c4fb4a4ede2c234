"""Every game id, and where its two engines live.

An id's rules never change: a change of rules takes the next version, and the old one stays.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from heistjax.errors import unknown

if TYPE_CHECKING:
    from heistjax.core import Game
    from heistjax.reference import Engine


class Registration(NamedTuple):
    package: str  # under both `heistjax.games` and `heistjax.reference`
    settings: dict[str, Any]  # where this id differs from the package's defaults


def _heist(*size: int) -> Registration:
    names = ("side", "min_rooms", "max_rooms", "guards", "max_ticks")
    return Registration("heist", dict(zip(names, size, strict=True)))


# Versions of a name are listed oldest first.
GAMES = {
    "lighthouse-v0": Registration("lighthouse", {}),
    "lighthouse-spring-tide-v0": Registration("lighthouse", {"tide_period": 5}),
    "lighthouse-large-v0": Registration(
        "lighthouse",
        {"width": 15, "height": 13, "tide_delay": 40, "tide_period": 8},
    ),
    "heist32-v0": Registration("heist32", {}),
    "heist32-timelock-v0": Registration("heist32", {"timelock": True}),
    "heist-tiny-v0": _heist(11, 1, 2, 0, 100),
    "heist-small-v0": _heist(17, 2, 4, 1, 200),
    "heist-medium-v0": _heist(25, 3, 5, 2, 300),
    "heist-large-v0": _heist(35, 5, 8, 3, 400),
    "heist-v0": _heist(50, 8, 12, 4, 500),
}


def game_ids() -> list[str]:
    """Returns every registered id, with its version."""
    return list(GAMES)


def newest() -> dict[str, str]:
    """The id that each name with no version stands for."""
    return {game_id.rpartition("-v")[0]: game_id for game_id in GAMES}


def make(game: str | Game, /, **settings: Any) -> Game:
    """A game, with any settings changed.

    Args:
        game: An id, a name without its version for the newest, or a `Game`.
        settings: Sizes and rule values, by name.
    Returns:
        The `Game`.
    Raises:
        InputError: For an unknown game or setting, or a value out of range.
    """
    if not hasattr(game, "configure"):
        game = str(game)
    if isinstance(game, str):
        game_id = newest().get(game, game)
        if game_id not in GAMES:
            raise unknown("game", game, GAMES if game.rpartition("-v")[2].isdigit() else newest())
        entry = GAMES[game_id]
        built: Game = import_module(f"heistjax.games.{entry.package}").build(game_id)
        game = built.configure(**entry.settings)
    return game.configure(**settings)


def make_reference(game: Game, seed: int) -> Engine:
    """The plain Python engine at the start of `seed`'s episode, with `game`'s settings."""
    module = import_module(f"heistjax.reference.{GAMES[game.id].package}")
    engine: Engine = module.Engine(seed, **game.settings)
    return engine
