"""The original's scripted runner. With its settings left alone, it plays exactly as there."""

import jax.numpy as jnp
from jax import Array

from heistjax import rng
from heistjax._util.settings import choice, setting
from heistjax._xla.bitboards import select
from heistjax._xla.trees import unstack
from heistjax.core import Action, Policy, View
from heistjax.games.lighthouse import rules as r

_SIDES = ((1, 0), (2, 1), (1, 2), (0, 1))  # north, east, south and west in the window
_AHEAD, _RIGHT, _BACK, _LEFT = range(4)

# The turns to try, in order, when the way that was ordered is blocked.
_TURNS = {
    "right": (_RIGHT, _LEFT, _BACK),
    "left": (_LEFT, _RIGHT, _BACK),
    "back": (_BACK, _RIGHT, _LEFT),
    "wait": (),
}
FALLBACKS = (*_TURNS, "hug")


class Habits(Policy):
    """How a wallhug runner treats an order. A keeper that has these settings can predict it."""

    at_wall: str = choice("a runner's turn when its order leads into wall", *FALLBACKS)
    at_water: str = choice("a runner's turn when its order leads into water", *FALLBACKS)
    stale_after: int = setting(3, "ticks for which an order is followed", low=1, high=100)

    def move(self, ways: Array, water: Array, heading: Array, order: Array, age: Array) -> Array:
        """Returns a runner's move. `ways` and `water` have a bit per open and flooded side."""
        hugging = _first_open(ways, heading, (_LEFT, _AHEAD, _RIGHT, _BACK), r.WAIT)
        way = order - 1

        def obeying(fallback: str) -> Array:
            otherwise = hugging if fallback == "hug" else r.WAIT
            return _first_open(ways, way, (_AHEAD, *_TURNS.get(fallback, ())), otherwise)

        move = obeying(self.at_wall)
        if self.at_water != self.at_wall:
            move = jnp.where(water >> (way & 3) & 1 == 1, obeying(self.at_water), move)
        move = jnp.where(way == r.WAIT, r.WAIT, move)
        return jnp.where(self.obeys(order, age), move, hugging)

    def obeys(self, order: Array, age: Array) -> Array:
        return (order != r.NO_ORDER) & (age <= self.stale_after)


class Wallhug(Habits):
    """Follows a fresh order as nearly as the walls allow, and otherwise keeps a wall on its left.

    Its memory is its heading.
    """

    noise: float = setting(0.0, "a runner's chance of a random move", low=0, high=1)

    def start(self, view: View) -> Array:
        return jnp.int32(r.NORTH)

    def act(self, memory: Array, view: View, random: Array) -> tuple[Array, Action]:
        obs = view.obs
        heading = turned(memory, obs["last_move"])
        tiles = [unstack(row, 3) for row in unstack(obs["window"], 3)]

        def sides(code: int) -> Array:
            flags = [(tiles[y][x] == code).astype(jnp.int32) for x, y in _SIDES]
            return flags[0] | flags[1] << 1 | flags[2] << 2 | flags[3] << 3

        water = sides(r.WATER)
        move = self.move(~(sides(r.WALL) | water), water, heading, _order(view), obs["message_age"])
        stray = rng.below(rng.split(random, 0), len(r.MOVES))
        return heading, {"move": jnp.where(rng.chance(random, self.noise), stray, move)}

    def intent(self, memory: Array, view: View) -> dict[str, Array]:
        return {"obeying": self.obeys(_order(view), view.obs["message_age"])}


def _order(view: View) -> Array:
    return select(view.obs["seat"], unstack(view.obs["orders"], r.RUNNERS)).astype(jnp.int32)


def turned(heading: Array, move: Array) -> Array:
    """Returns the heading after `move`, even a blocked one."""
    return jnp.where(move == r.WAIT, heading, move).astype(jnp.int32)


def _first_open(
    ways: Array, facing: Array, turns: tuple[int, ...], otherwise: Array | int
) -> Array:
    move = jnp.asarray(otherwise, jnp.int32)
    for turn in reversed(turns):
        direction = (facing + turn) & 3
        move = jnp.where(ways >> direction & 1 == 1, direction, move)
    return move
