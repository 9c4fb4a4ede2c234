"""What the conformance suite must be told about a game, in `tests/games/<package>/contract.py`."""

import dataclasses
from collections.abc import Callable
from importlib import import_module

from heistjax.registry import GAMES


@dataclasses.dataclass(frozen=True)
class Contract:
    # By id: the digest of 16 recorded episodes. An id's digest never changes.
    digests: dict[str, str]
    # (game, final metrics as arrays) -> what each seat's rewards must add up to.
    returns: Callable
    # (game, boards as arrays) -> bool for each board: it keeps the promises of the rules page.
    sound: Callable
    # (game, boards as arrays) -> (a whole number for each board, how many values it takes evenly).
    even_draw: Callable
    # Settings that change the game's shapes.
    other_size: dict
    # (game, state, actions) -> both with the seats reordered, and a function that orders a state
    # back; or the reason that the rules depend on seat order.
    reorder: Callable | str
    # The checks that its rules contradict.
    skip: tuple[str, ...] = ()


def contract_of(game):
    return import_module(f"tests.games.{GAMES[game.id].package}.contract").CONTRACT
