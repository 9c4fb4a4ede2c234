"""From a seed to a board, by the steps of `docs/heist-alarm.md`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from heistjax import rng
from heistjax.games.heist import grids
from heistjax.games.heist.rules import AGENTS, STRIDE
from heistjax.games.heist_alarm.rules import ABSENT

_COUNT, _WIDTH, _HEIGHT, _LEFT, _TOP = range(5)  # streams
_CAMERAS, _DOORS, _THINGS, _HIDEOUT, _STARTS, _POSTS = range(5, 11)
_FEWEST_ROOMS, _MOST_ROOMS, _NARROWEST, _WIDEST = 8, 12, 4, 8


class Board(NamedTuple):
    floor: Array  # a grid of all that is not wall
    things: Array  # int32[3]: the terminal, the loot and the exit
    cameras: Array
    doors: Array  # each a tile or `ABSENT`
    starts: Array
    posts: Array  # where the guards start

    @property
    def sites(self) -> Array:
        return jnp.concatenate([self.things, self.cameras, self.doors])


def make_board(seed: Array, side: int, guards: int, cameras: int, doors: int) -> Board:
    def pick(stream: int, counter: ArrayLike, count: ArrayLike) -> Array:
        return rng.below(rng.draw(seed, stream, counter), count)

    def take(stream: int, count: int, among: Array) -> tuple[Array, Array]:
        """Take `count` random tiles. Returns what is left of `among`, and those tiles."""
        draws = rng.draw(seed, stream, np.arange(count, dtype=np.int32))
        return jax.lax.scan(_take_one, among, draws)

    index = jnp.arange(_MOST_ROOMS, dtype=jnp.int32)
    real = index < _FEWEST_ROOMS + pick(_COUNT, 0, _MOST_ROOMS - _FEWEST_ROOMS + 1)
    width, height = (
        _NARROWEST + pick(x, index, _WIDEST - _NARROWEST + 1) for x in (_WIDTH, _HEIGHT)
    )
    left, top = 1 + pick(_LEFT, index, side - width - 2), 1 + pick(_TOP, index, side - height - 2)
    rooms = left, top, left + width - 1, top + height - 1
    x, y = left + width // 2, top + height // 2
    indoors = _cover(side, real, *rooms)
    along = _cover(side, real[1:], x[:-1], y[:-1], x[1:], y[:-1])
    floor = indoors | along | _cover(side, real[1:], x[1:], y[:-1], x[1:], y[1:])

    free_indoors, lenses = take(_CAMERAS, cameras, indoors)
    free_corridors, shut = take(_DOORS, doors, floor & ~indoors)
    plain, things = take(_THINGS, 3, free_indoors | free_corridors)

    x, y = grids.coordinates(jnp.concatenate([things, lenses])[:, None])
    quiet = real & ~((left <= x) & (x <= rooms[2]) & (top <= y) & (y <= rooms[3])).any(0)
    quiet = jnp.where(quiet.any(), quiet, real)
    ranks = jnp.cumsum(quiet, dtype=jnp.int32)
    hideout = quiet & (ranks == 1 + pick(_HIDEOUT, 0, ranks[-1]))
    starts = take(_STARTS, len(AGENTS), plain & _cover(side, hideout, *rooms))[1]

    posts = take(_POSTS, guards, _far_from(starts, plain, guards))[1]
    posts = jnp.where(posts == ABSENT, things[2], posts)
    return Board(grids.with_margin(floor), things, lenses, shut, starts, posts)


def _cover(side: int, wanted: Array, x0: Array, y0: Array, x1: Array, y1: Array) -> Array:
    """Returns the rows of the wanted rectangles, each given by two opposite corners."""
    x, y = grids.places(side)

    def add(rows: Array, box: tuple[Array, ...]) -> tuple[Array, None]:
        wanted, left, right, top, bottom = box
        inside = wanted & (top <= y) & (y <= bottom)
        return rows | jnp.where(inside, grids.run(left - x, right - x), 0), None

    edges = [order(*pair) for pair in ((x0, x1), (y0, y1)) for order in (jnp.minimum, jnp.maximum)]
    return jax.lax.scan(add, jnp.zeros((side, len(x)), jnp.uint32), (wanted, *edges))[0]


def _take_one(rows: Array, random: Array) -> tuple[Array, Array]:
    """Returns `rows` less one random tile, and that tile, or `ABSENT` if they have none."""
    index, bit, count = grids.drawn(rows.reshape(-1), random)
    y, word = divmod(index, rows.shape[1])
    tile = jnp.where(count > 0, y * STRIDE + 32 * word + bit, ABSENT)
    return rows & ~grids.only(tile, rows.shape), tile


def _far_from(starts: Array, plain: Array, guards: int) -> Array:
    """Returns the plain tiles far from every start, as far as still leaves one for each guard."""
    (x, y), side = grids.places(len(plain)), len(plain)
    start_x, start_y = grids.coordinates(starts)

    def further(kept: Array, too_near: Array) -> tuple[Array, None]:
        far = kept
        for seat in range(len(AGENTS)):
            reach = too_near - abs(y - start_y[seat])
            far &= ~grids.run(start_x[seat] - reach - x, start_x[seat] + reach - x)
        enough = jax.lax.population_count(far).sum(dtype=jnp.int32) >= guards
        return jnp.where(enough | (too_near == 0), far, kept), None

    return jax.lax.scan(further, plain, jnp.arange(min(6, side // 3), dtype=jnp.int32))[0]
