"""Every game id, and where its two engines live.

An id's rules never change: a change of rules takes the next version, and the old one stays.
"""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from heistjax._util import importing
from heistjax.errors import InputError, error_context, quote, unknown

if TYPE_CHECKING:
    from heistjax.core import Game
    from heistjax.reference import Engine


class Registration(NamedTuple):
    package: str  # under both `heistjax.games` and `heistjax.reference`
    settings: dict[str, Any]  # where this id differs from the package's defaults


def _heist(*size: int) -> Registration:
    names = ("side", "min_rooms", "max_rooms", "guards", "max_ticks")
    return Registration("heist", dict(zip(names, size, strict=True)))


def _heist_alarm(*size: int) -> Registration:
    names = ("side", "guards", "cameras", "doors", "max_ticks", "alarm_limit")
    return Registration("heist_alarm", dict(zip(names, size, strict=True)))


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
    "heist32-static-v0": Registration("heist32.static", {"timelock": True, "max_ticks": 128}),
    "heist-tiny-v0": _heist(11, 1, 2, 0, 100),
    "heist-small-v0": _heist(17, 2, 4, 1, 200),
    "heist-medium-v0": _heist(25, 3, 5, 2, 300),
    "heist-large-v0": _heist(35, 5, 8, 3, 400),
    "heist-v0": _heist(50, 8, 12, 4, 500),
    "heist-alarm-tiny-v0": _heist_alarm(11, 0, 0, 0, 300, 100),
    "heist-alarm-small-v0": _heist_alarm(17, 1, 0, 1, 400, 100),
    "heist-alarm-medium-v0": _heist_alarm(25, 2, 1, 2, 900, 125),
    "heist-alarm-large-v0": _heist_alarm(35, 3, 2, 3, 2000, 150),
    "heist-alarm-v0": _heist_alarm(50, 4, 3, 4, 5000, 175),
    "rendezvous-v0": Registration("rendezvous", {}),
}


ENTRY_POINTS = "heistjax.games"

_registered: dict[str, str | Game] = {}


def register(game_id: str, game: str | Game, /) -> None:
    """Give a game of your own an id, which then works wherever a game is named.

    An installed package does the same with an entry point in the group `heistjax.games`.

    Args:
        game_id: A name and a version, such as "signpost-v0". It replaces the game's own `id`.
        game: A `Game`, or `module:attribute`, which is imported when it is first used.
    Raises:
        InputError: For an id with no version or that is one of ours, or something that is no game.
    """
    check_new_id(game_id)
    if not (":" in game if isinstance(game, str) else hasattr(game, "configure")):
        raise InputError(f"{quote(game)} is no game: give a Game, or module:attribute")
    _registered[game_id] = game


def check_new_id(game_id: str) -> None:
    if not isinstance(game_id, str) or not _is_id(game_id):
        raise InputError(f"{quote(game_id)} is no id: write a name and a version, like signpost-v0")
    if _is_ours(game_id):
        raise InputError(f"{game_id} has the name of one of heistjax's games: choose another")


def game_ids() -> list[str]:
    """Returns every registered id, with its version. Ours come first."""
    return [*GAMES, *_others()]


def newest(ids: Iterable[str] = GAMES) -> dict[str, str]:
    """Returns the id that each name with no version stands for."""
    return {game_id.rpartition("-v")[0]: game_id for game_id in ids}


def is_name(name: str) -> bool:
    return name in GAMES or name in newest() or name in _others() or name in newest(_others())


def make(game: str | Game, /, **settings: Any) -> Game:
    """Returns a game, with any settings changed.

    Args:
        game: An id, a name without its version for the newest, `module:attribute`, or a `Game`.
        settings: Sizes and rule values, by name.
    Returns:
        The `Game`.
    Raises:
        InputError: For an unknown game or setting, a value out of range, or a game of your own
            whose roles, metrics or rules are not declared as they must be.
    """
    from heistjax.core.declarations import check_declarations

    game = find(game)
    with error_context(f"game {game.id}"):
        check_declarations(game)
    return game.configure(**settings)


def find(game: str | Game) -> Game:
    """Returns the game that `make` would give, with its declarations unchecked."""
    if isinstance(game, type):
        raise InputError(f"{game.__name__} is a class: give {game.__name__}(id, rules)")
    if isinstance(game, str) or not hasattr(game, "configure"):
        return _imported(str(game)) if ":" in str(game) else _by_id(str(game))
    return game


def make_stored(game_id: str, code: Any = None) -> Game:
    """Returns the game that a file names, given its `code`. No name in a file is imported."""
    if is_name(game_id) and not (code and game_id in GAMES):  # a changed game may keep our id
        return make(game_id)
    for name, found in reversed(importing.named.items()):
        if hasattr(found, "metric_names") and getattr(found, "id", None) == game_id:
            return make(name)
    if isinstance(code, dict):
        if code.get("name") in list(importing.named):  # it was registered under another id
            return make(code["name"]).replace(id=game_id)
        raise importing.ask_again(f"the game {quote(game_id)}", code.get("name"))
    raise _unknown(game_id)


def code_name(game: Game) -> str:
    """Returns `module:attribute` for a user's game, as far as it can be found."""
    module = type(game).__module__
    beside = {f"{module}:{k}": v for k, v in vars(sys.modules.get(module, sys)).items()}
    alike = {k: v for k, v in (importing.named | beside).items() if type(v) is type(game)}
    return min(alike, key=lambda name: alike[name].id != game.id, default=f"{module}:GAME")


def is_stock(game: Game) -> bool:
    """Returns whether it is the game of ours that its id names, with no change but to settings."""
    if game.id not in GAMES:
        return False
    ours = _by_id(game.id)
    return type(game) is type(ours) and type(game.rules) is type(ours.rules)


def reference_of(game: Game) -> Any:
    """Returns the module with the plain Python `Engine` and `POLICIES` for its id, or None.

    That plays the stock rules, so for a changed game it serves only to show where they differ.
    """
    if game.id in GAMES and not game.reference_engine:
        return import_module(f"heistjax.reference.{GAMES[game.id].package}")
    return None


def make_reference(game: Game, seed: int) -> Engine:
    """Returns the plain Python engine at the start of `seed`, with `game`'s settings."""
    ours = reference_of(game)
    if not (build := ours.Engine if ours else game.reference_engine):
        raise InputError(
            f"{game.id} has no second engine to compare with: give its class a reference_engine"
        )
    engine: Engine = build(seed, **game.settings)
    return engine


def _is_id(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w-]*-v\d{1,9}", name))


def _is_ours(game_id: str) -> bool:
    return game_id.rpartition("-v")[0] in newest()


@functools.cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    found = {x.name: f"{x.module}:{x.attr}" for x in entry_points(group=ENTRY_POINTS)}
    return {name if _is_id(name) else f"{name}-v0": code for name, code in found.items()}


def _others() -> dict[str, str | Game]:
    """Returns the users' games, with the versions of a name oldest first."""
    every = {k: v for k, v in _installed().items() if not _is_ours(k)} | _registered
    return dict(sorted(every.items(), key=lambda item: int(item[0].rpartition("-v")[2])))


def _by_id(name: str) -> Game:
    if entry := GAMES.get(game_id := newest().get(name, name)):
        built: Game = import_module(f"heistjax.games.{entry.package}").build(game_id)
        return built.configure(**entry.settings)
    others = _others()
    if (game := others.get(game_id := newest(others).get(name, name))) is None:
        raise _unknown(name)
    return (_imported(game, renamed=True) if isinstance(game, str) else game).replace(id=game_id)


def _unknown(name: str) -> InputError:
    if name.isidentifier() and os.path.isfile(f"{name}.py"):  # noqa: PTH113
        return InputError(f"{quote(name)} is a module: name the game in it, as in {name}:GAME")
    ids = game_ids()
    return unknown("game", name, ids if name.rpartition("-v")[2].isdigit() else newest(ids))


def _imported(name: str, renamed: bool = False) -> Game:
    from heistjax._util.modes import is_ours
    from heistjax.core import Game

    game = importing.load(name, "game")
    if not isinstance(game, Game):
        raise InputError(f"{quote(name)} is no game: name an instance, like GAME = My(id, rules)")
    if not renamed and game.id in GAMES and not is_ours(type(game)):
        raise InputError(f"{quote(name)} has the id of our {game.id}: give it an id of its own")
    return game
