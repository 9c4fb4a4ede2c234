"""Both engines, on a board that a trace gives. Its patrols' first steps are all its luck."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from heistjax._xla.bitboards import Bits
from heistjax.core import Plain
from heistjax.core.given import Given, floor_tiles, on_floor, whole_numbers
from heistjax.errors import InputError, whole_number
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.boards import Board, Patrol
from heistjax.games.heist32.game import Heist32
from heistjax.reference import Engine, heist32
from heistjax.reference.heist32 import board as plain
from heistjax.reference.heist32.layout import Places
from heistjax.reference.heist32.tiles import NOWHERE
from heistjax.reference.tiles import manhattan


class Replayed(Given, Heist32):
    @classmethod
    def read(cls, game: Any, board: Plain, frames: Sequence[Plain]) -> tuple[Given, Any, Any]:
        if game.timelock:
            raise InputError("only a seed gives a timelock's open ticks: record without timelock")
        return cls(game.id, game.rules), _board(board), np.zeros((len(frames), 0), np.uint32)

    def _arrays(self, board: plain.Board) -> Board:
        def tiles(pairs: Any, count: int = 0) -> Any:
            own = [y * r.WIDTH + x for x, y in pairs]
            return tuple(np.array(own + [-1] * (count - len(own)), np.int32))

        first_steps: Any = np.array([x.first_step for x in board.patrols], np.int32)
        routes = (tiles(x.route, r.LONGEST_ROUTE) for x in board.patrols)
        floor = Bits.of(r.SIZE, map(int, tiles(board.floor)))
        patrols = tuple(map(Patrol, routes, first_steps))
        return Board(floor, tiles(board.places), tiles(board.starts), patrols)

    def engine(self, board: plain.Board, dice: np.ndarray) -> Engine:
        return _Engine(board, self.settings)


class _Engine(heist32.Engine):
    def __init__(self, board: plain.Board, settings: Plain) -> None:
        self._given = board
        super().__init__(0, **settings)

    def _board(self, text: str) -> plain.Board:
        return self._given


def _board(board: Plain) -> plain.Board:
    floor = floor_tiles(whole_numbers(board, "floor", (r.HEIGHT, r.WIDTH)))
    places = on_floor("places", whole_numbers(board, "places", (len(r.PLACES), 2)), floor)
    if len(set(places)) < len(places):
        raise InputError("two of board.places share a tile: part them")
    starts = on_floor("starts", whole_numbers(board, "starts", (r.THIEVES, 2)), floor)
    routes = whole_numbers(board, "routes", (r.PATROLS, r.LONGEST_ROUTE, 2))
    patrols = []
    for padded, step in zip(routes, whole_numbers(board, "first_steps", (r.PATROLS,)), strict=True):
        route = on_floor("routes", padded[: (padded != NOWHERE).any(1).sum()], floor)
        if any(manhattan(*pair) != 1 for pair in itertools.pairwise(route)):
            raise InputError("board.routes has a gap: list every tile, and then [-1, -1] to fill")
        first = whole_number("a first step", int(step), 0, plain.Patrol(route).period - 1)
        patrols.append(plain.Patrol(route, first))
    return plain.Board(floor, Places(*places), starts, tuple(patrols))
