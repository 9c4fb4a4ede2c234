"""Both engines, started from given boards, with the guards' draws read from a recording."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.trees import tree_index
from heistjax.core import Plain
from heistjax.games.heist import grids
from heistjax.games.heist.rules import STRIDE
from heistjax.games.heist_alarm import ticks
from heistjax.games.heist_alarm.boards import Board
from heistjax.games.heist_alarm.game import HeistAlarm
from heistjax.games.heist_alarm.rules import ABSENT, Rules
from heistjax.games.heist_alarm.state import RecordedDice, State
from heistjax.reference import heist_alarm, rng
from heistjax.reference.heist_alarm import board as plain
from heistjax.reference.tiles import Tile


class Replayed(HeistAlarm):
    """A seed is the number of one of `boards`. Its snapshots also have the dice's `choices`."""

    boards: Any = None

    def with_boards(self, boards: Sequence[plain.Board]) -> "Replayed":
        each = [_arrays(board, self.doors) for board in boards]
        return self.replace(boards=jax.tree.map(lambda *x: np.stack(x), *each))

    def _reset(self, seed: Array, rules: Rules) -> State:
        tape = RecordedDice(
            *(jnp.zeros((self.guards, 2), kind) for kind in (jnp.uint32, jnp.int32))
        )
        return ticks.begin(seed, tree_index(self.boards, seed))._replace(tape=tape)

    def snapshot(self, state: Any, rules: Rules) -> dict[str, Array]:
        return super().snapshot(state, rules) | {"choices": state.tape.choices}


def _arrays(board: plain.Board, doors: int) -> Board:
    def tiles(pairs: Sequence[Tile], count: int = 0) -> Any:
        absent = [ABSENT] * (count - len(pairs))
        return np.array([y * STRIDE + x for x, y in pairs] + absent, np.int32)

    floor: Any = np.pad(grids.rows_of(board.floor, board.side), ((grids.MARGIN,) * 2, (0, 0)))
    sites = tiles(board.sites[:3]), tiles(board.cameras), tiles(board.doors, doors)
    return Board(floor, *sites, tiles(board.starts), tiles(board.posts))


class ReplayedEngine(heist_alarm.Engine):
    """The same in plain Python. `dice` is [ticks, guards, 2]."""

    def __init__(self, board: plain.Board, dice: np.ndarray, settings: Plain) -> None:
        self._given, self._dice = board, dice
        self._choices = [[0, 0] for _ in board.posts]
        super().__init__(0, **settings)

    def _board(self, guards: int, cameras: int) -> plain.Board:
        return self._given

    def _pick(self, guard: int, kind: int, choices: Sequence[Tile]) -> Tile:
        self._choices[guard][kind] = len(choices)
        return choices[rng.below(int(self._dice[self.tick, guard, kind]), len(choices))]

    def step(self, actions: Plain) -> Plain:
        self._choices = [[0, 0] for _ in self.guards]
        return super().step(actions)

    def snapshot(self) -> Plain:
        return super().snapshot() | {"choices": self._choices}
