"""A Lighthouse episode's state, and what follows from it directly. A tile is y * width + x."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.packing import UNPACKED
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.boards import Board
from heistjax.games.lighthouse.rules import RUNNERS, RUNNING, Rules


class Runner(NamedTuple):
    tile: Array  # -1 once it has left the board
    status: Array
    last_move: Array  # WAIT if it made no move on the last tick
    blocked: Array  # bool
    keys_held: Array


class State(NamedTuple):
    """Every leaf is a scalar, and an int32 unless marked."""

    seed: Array  # uint32
    board: Board
    runners: tuple[Runner, ...]
    keys_left: tuple[Array, ...]  # bool, for each of the board's keys
    tick: Array
    clock: Array
    waterline: Array  # the highest flooded row, or the height while all is dry
    orders: tuple[Array, ...]  # the standing message
    sent_at: Array  # the tick of the standing message, or -1
    messages: Array
    ending: Array

    @property
    def done(self) -> Array:
        return self.ending != RUNNING

    @property
    def truncated(self) -> Array:
        return self.ending == r.TIMEUP

    @property
    def keys_taken(self) -> Array:
        return sum((runner.keys_held for runner in self.runners[1:]), self.runners[0].keys_held)

    @property
    def gate_open(self) -> Array:
        return self.keys_taken == len(self.keys_left)

    @property
    def message_age(self) -> Array:
        return jnp.where(self.sent_at < 0, -1, self.tick - self.sent_at)


def field_bounds(width: int, height: int) -> Any:
    """Returns the greatest value of each field."""
    tile, ticks = width * height, r.MOST_TICKS
    runner: Any = Runner._make([tile, r.DROWNED, r.WAIT, 1, 5])
    board = Board._make([UNPACKED, tile, tile, tile])
    runners = (runner,) * RUNNERS
    return State._make([UNPACKED, board, runners, 1, ticks, 2 * ticks, height, 5, ticks, ticks, 2])


def waterline(clock: Array, height: int, rules: Rules) -> Array:
    # Comparisons vectorise; a division by a traced period does not.
    rows = range(1, height + 1)
    flooded = [clock >= rules.tide_delay + row * rules.tide_period for row in rows]
    return height - sum((row.astype(jnp.int32) for row in flooded), jnp.int32(0))


def score(keys: Any, key_count: int, escaped: Any, clock: Any, flood_clock: Any) -> Any:
    """Returns the team's score, from JAX or NumPy arrays, so the host can repeat it in 64 bits."""
    time_left = (1 - clock / flood_clock).clip(min=0)
    return 6 * (keys / key_count) + 10 * escaped + (escaped == RUNNERS) * 6 * time_left
