"""The original's scripted runner."""

import jax.numpy as jnp
from jax import Array

from heistjax.bits import select
from heistjax.core import Action, Policy, View, unstack
from heistjax.games.lighthouse import rules as r

STALE_AFTER = 3
_SIDES = ((1, 0), (2, 1), (1, 2), (0, 1))  # north, east, south and west in the window
_AHEAD, _RIGHT, _BACK, _LEFT = range(4)


class Wallhug(Policy):
    """Follows a fresh order as nearly as the walls allow, and otherwise keeps a wall on its left.

    Its memory is its heading.
    """

    def start(self, view: View) -> Array:
        return jnp.int32(r.NORTH)

    def act(self, memory: Array, view: View, random: Array) -> tuple[Array, Action]:
        obs = view.obs
        heading = jnp.where(obs["last_move"] == r.WAIT, memory, obs["last_move"])
        order = select(obs["seat"], unstack(obs["orders"], r.RUNNERS)).astype(jnp.int32)
        ordered = (order != r.NO_ORDER) & (obs["message_age"] <= STALE_AFTER)

        tiles = [unstack(row, 3) for row in unstack(obs["window"], 3)]
        ways = sum(
            ((tiles[y][x] != r.WALL) & (tiles[y][x] != r.WATER)).astype(jnp.int32) << direction
            for direction, (x, y) in enumerate(_SIDES)
        )
        obeying = _first_open(ways, order - 1, (_AHEAD, _RIGHT, _LEFT, _BACK))
        obeying = jnp.where(order - 1 == r.WAIT, r.WAIT, obeying)
        hugging = _first_open(ways, heading, (_LEFT, _AHEAD, _RIGHT, _BACK))
        return heading, {"move": jnp.where(ordered, obeying, hugging)}


def _first_open(ways: Array | int, facing: Array, turns: tuple[int, ...]) -> Array:
    move = jnp.int32(r.WAIT)
    for turn in reversed(turns):
        direction = (facing + turn) & 3
        move = jnp.where(ways >> direction & 1 == 1, direction, move)
    return move
