"""A game that plays boards and luck that a file gives, in place of its seeds' own."""

from collections.abc import Sequence
from typing import Any, Self

import jax
import numpy as np

from heistjax._xla.trees import tree_index
from heistjax.core.game import Game
from heistjax.core.hooks import Plain
from heistjax.core.specs import State
from heistjax.errors import InputError, quote
from heistjax.reference import Engine
from heistjax.reference.tiles import Tile


class Given(Game):
    """Stands before a game's class. A seed is then the number of one of `boards`.

    A board is the reference engine's. Luck is an array of dice for each tick, which stand for the
    draws that the game would make.
    """

    boards: Any = None

    def with_boards(self, boards: Sequence[Any]) -> Self:
        each = map(self._arrays, boards)
        return self.replace(boards=jax.tree.map(lambda *x: np.stack(x), *each))

    def _board(self, seed: jax.Array) -> Any:
        return tree_index(self.boards, seed)

    def _arrays(self, board: Any) -> Any:
        """Returns the board as the JAX engine holds it."""
        raise NotImplementedError

    def with_dice(self, state: State, dice: np.ndarray) -> State:
        """Returns a batch's state, with the dice for its coming tick."""
        return state

    def engine(self, board: Any, dice: np.ndarray) -> Engine:
        """Returns the reference engine on `board`, with the dice of every tick."""
        raise NotImplementedError

    @classmethod
    def read(
        cls, game: Any, board: Plain, frames: Sequence[Plain]
    ) -> tuple["Given", Any, np.ndarray]:
        """Returns the game, the board and the dice of a trace of `game` that has its own."""
        raise NotImplementedError


def die(taken: int, count: int) -> int:
    """Returns a draw for which `rng.below(draw, count)` is `taken`."""
    return (2 * taken + 1) * 2**31 // count


def whole_numbers(board: Plain, name: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """Returns a field of a trace's board. None in `shape` is any length."""
    if name not in board:
        raise InputError(f"board.{name} is missing, and no seed gives it: add it")
    try:
        values = np.array(board[name])
        values = values if values.size else values.astype(int).reshape(0, *shape[1:])
        sizes = zip(shape, values.shape, strict=True)
        if values.dtype.kind in "bi" and all(wanted in (None, x) for wanted, x in sizes):
            return values.astype(int)
    except (ValueError, TypeError):
        pass
    wanted = ", ".join(str(x or "n") for x in shape)
    raise InputError(f"board.{name} is {quote(board[name])}: give whole numbers [{wanted}]")


def floor_tiles(floor: np.ndarray) -> frozenset[Tile]:
    if floor[[0, -1]].any() or floor[:, [0, -1]].any():
        raise InputError("board.floor has floor on its border: wall it in")
    return frozenset((x, y) for y, x in np.argwhere(floor).tolist())


def on_floor(name: str, pairs: np.ndarray, floor: frozenset[Tile]) -> tuple[Tile, ...]:
    tiles = tuple((x, y) for x, y in pairs.reshape(-1, 2).tolist())
    for tile in set(tiles) - floor:
        raise InputError(f"board.{name} has {list(tile)}, which is not floor: give [x, y] of floor")
    return tiles
