"""Both engines, on a board that a trace gives, with guards that move as it says."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax.core import Plain
from heistjax.core.given import Given, die, floor_tiles, on_floor, whole_numbers
from heistjax.errors import InputError, whole_number
from heistjax.games.heist import grids
from heistjax.games.heist.boards import Board
from heistjax.games.heist.game import Heist
from heistjax.games.heist.rules import AGENTS, STRIDE, Rules
from heistjax.games.heist.state import State
from heistjax.reference import Engine, heist
from heistjax.reference.heist import board as plain
from heistjax.reference.heist.tiles import neighbours


class Replayed(Given, Heist):
    @classmethod
    def read(cls, game: Any, board: Plain, frames: Sequence[Plain]) -> tuple[Given, Any, Any]:
        given = _board(board)
        guards = game.declared["guards"].check("the number of guards", len(given.guard_starts))
        return cls(game.id, game.rules, given.side, 1, 25, guards), given, _dice(given, frames)

    @property
    def settings(self) -> dict[str, Any]:
        return {k: x for k, x in super().settings.items() if not k.endswith("_rooms")}

    def _arrays(self, board: plain.Board) -> Board:
        def tiles(*pairs: Any) -> Any:
            return tuple(np.int32(y * STRIDE + x) for x, y in pairs)

        floor = np.pad(grids.rows_of(board.floor, board.side), ((grids.MARGIN,) * 2, (0, 0)))
        things = tiles(board.terminal, board.loot, board.exit)
        people = tiles(*board.starts), tiles(*board.guard_starts)
        return Board._make([floor, *things, *people, np.int32(board.rooms)])

    def _reset(self, seed: Array, rules: Rules) -> State:
        return super()._reset(seed, rules)._replace(dice=jnp.zeros(self.guards, jnp.uint32))

    def with_dice(self, state: State, dice: np.ndarray) -> State:
        return state._replace(dice=dice)

    def engine(self, board: plain.Board, dice: np.ndarray) -> Engine:
        return _Engine(board, dice, self.settings)


class _Engine(heist.Engine):
    def __init__(self, board: plain.Board, dice: np.ndarray, settings: Plain) -> None:
        self._given, self._dice = board, dice
        super().__init__(0, **settings)

    def _drawn_board(self, side: int, min_rooms: int, max_rooms: int, guards: int) -> plain.Board:
        return self._given

    def _draw(self, guard: int) -> int:
        return int(self._dice[self.tick, guard])


def _board(board: Plain) -> plain.Board:
    side = whole_number("the board's side", len(whole_numbers(board, "floor", (None, None))), 5, 64)
    floor = floor_tiles(whole_numbers(board, "floor", (side, side)))
    shapes: dict[str, Any] = dict.fromkeys(("terminal", "loot", "exit"), (2,))
    shapes |= {"starts": (len(AGENTS), 2), "guard_starts": (None, 2)}
    *things, starts, posts = (
        on_floor(name, whole_numbers(board, name, shape), floor) for name, shape in shapes.items()
    )
    if len(set(things)) < len(things):
        raise InputError("two of the terminal, the loot and the exit share a tile: part them")
    if any(floor.isdisjoint(neighbours(post)) for post in posts):
        raise InputError("a guard starts where it cannot step: give it floor beside it")
    (terminal,), (loot,), (way_out,) = things
    rooms = whole_number("board.rooms", board.get("rooms", 0), 0, 25)
    return plain.Board(side, floor, terminal, loot, way_out, starts, posts, rooms)


def _dice(board: plain.Board, frames: Sequence[Plain]) -> np.ndarray:
    """Returns [ticks, guards]: the draws that take each guard to where its next frame has it.

    A step that no guard could take gets the first that it could, and so shows as a difference.
    """
    tiles = list(board.guard_starts)
    dice = np.zeros((len(frames) - 1, len(tiles)), np.uint32)
    for tick, frame in enumerate(frames[1:] if tiles else ()):
        state = frame.get("state")
        if not isinstance(state, dict) or not isinstance(state.get("guards"), list):
            raise InputError(
                f"frame {tick + 1} has no state.guards, and no seed gives them: add it"
            )
        for guard, (tile, goal) in enumerate(zip(tiles, state["guards"], strict=False)):
            ways = [list(way) for way in neighbours(tile) if way in board.floor]
            if goal in ways:
                dice[tick, guard], tiles[guard] = die(ways.index(goal), len(ways)), tuple(goal)
    return dice
