"""Both engines, started from given boards, with the guards' draws read from a recording."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax.core import Plain
from heistjax.core.given import Given
from heistjax.games.heist import grids
from heistjax.games.heist.rules import STRIDE
from heistjax.games.heist_alarm import ticks
from heistjax.games.heist_alarm.boards import Board
from heistjax.games.heist_alarm.game import HeistAlarm
from heistjax.games.heist_alarm.rules import ABSENT, Rules
from heistjax.games.heist_alarm.state import RecordedDice, State
from heistjax.reference import Engine, heist_alarm, rng
from heistjax.reference.heist_alarm import board as plain
from heistjax.reference.tiles import Tile


class Replayed(Given, HeistAlarm):
    """Its dice are [guards, 2], and its snapshots also have their `choices`."""

    def _arrays(self, board: plain.Board) -> Board:
        def tiles(pairs: Sequence[Tile], count: int = 0) -> Any:
            absent = [ABSENT] * (count - len(pairs))
            return np.array([y * STRIDE + x for x, y in pairs] + absent, np.int32)

        floor: Any = np.pad(grids.rows_of(board.floor, board.side), ((grids.MARGIN,) * 2, (0, 0)))
        sites = tiles(board.sites[:3]), tiles(board.cameras), tiles(board.doors, self.doors)
        return Board(floor, *sites, tiles(board.starts), tiles(board.posts))

    def with_dice(self, state: Any, dice: np.ndarray) -> State:
        return state._replace(tape=state.tape._replace(dice=dice))

    def engine(self, board: plain.Board, dice: np.ndarray) -> Engine:
        return _Engine(board, dice, self.settings)

    def _reset(self, seed: Array, rules: Rules) -> State:
        tape = RecordedDice(
            *(jnp.zeros((self.guards, 2), kind) for kind in (jnp.uint32, jnp.int32))
        )
        return ticks.begin(seed, self._board(seed))._replace(tape=tape)

    def snapshot(self, state: Any, rules: Rules) -> dict[str, Array]:
        return super().snapshot(state, rules) | {"choices": state.tape.choices}


class _Engine(heist_alarm.Engine):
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
