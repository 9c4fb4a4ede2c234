"""Distance fields that carry the flood, made from the keeper's view.

A *target* is a key, by its place in reading order, or the exit, which comes after the keys.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.nodes import Node
from heistjax.core import View
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.maze import offsets, rooms

Obs = dict[str, Array]

NEVER = 255  # later than any flood
_FAR = 255  # more steps than any route has
_CLOCK_BITS = (
    10  # low bits of a field under construction: `NEVER` minus the latest clock to set out
)


class Spot(NamedTuple):
    """What is known of a tile, on the way to one target."""

    distance: Array
    latest: Array  # the last clock at which a runner here gets there dry, if nothing is said
    way: Array  # the next move; WAIT on the target
    sides: Array  # a bit for each direction that is floor
    flood: Array  # the clock at which this tile floods


class Chart(Node):
    spots: Array  # uint32[targets * tiles]: each a packed `Spot`
    targets: Array  # their tiles
    period: Array  # of the tide; 0 where it is ignored
    width: int = struct.field(pytree_node=False)

    @property
    def key_count(self) -> int:
        return len(self.targets) - 1

    def at(self, target: Array | int, tile: Array) -> Spot:
        size = len(self.spots) // len(self.targets)
        index, spots = target * size + tile, self.spots
        if spots.ndim > 1:  # under `lanes_last`
            lanes = np.arange(spots.shape[1], dtype=np.int32)
            index, spots = index * len(lanes) + lanes, spots.ravel()
        # XLA would otherwise work out each index inside the gather, one number at a time.
        index = materialize(index)
        word = spots.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
        fields = [word >> 24, word >> 16 & 255, word >> 12 & 7, word >> 8 & 15, word & 255]
        distance, latest, *rest = (field.astype(jnp.int32) for field in fields)
        return Spot(distance, latest - 1, *rest)

    def water(self, spot: Spot, clock: Array) -> Array:
        """Returns a bit for each flooded side of a dry tile. Only the south can be."""
        return spot.sides & (clock >= spot.flood - self.period).astype(jnp.int32) << r.SOUTH

    def keys_on(self, tile: Array) -> Array:
        """Returns a bit for the key that began on `tile`, if one did."""
        found = [(tile == self.targets[k]).astype(jnp.int32) << k for k in range(self.key_count)]
        return sum(found[1:], found[0])


def tiles_of(pairs: Array, width: int) -> Array:
    """Returns the tiles of (x, y) pairs on the last axis, with tile 0 for those off the board."""
    return (pairs[..., 1].astype(jnp.int32) * width + pairs[..., 0]).clip(min=0)


def distance_fields(view: View) -> Array:
    """Count the steps from every tile to each key and to the exit, as if no water came.

    It searches the whole maze, so call it once, on the first view.

    Args:
        view: The keeper's, with no seat axis.
    Returns:
        int32[keys + 1, height, width], with the exit last. It is 255 on a wall, and everywhere for
        a key that is taken.
    """
    chart = survey(view.obs)
    steps = (chart.spots >> 24).astype(jnp.int32).reshape(-1, *view.obs["map"].shape)
    return jnp.where(chart.targets[:, None, None] == 0, _FAR, steps)


def flood_times(view: View) -> Array:
    """Say when each tile floods.

    Args:
        view: The keeper's, with no seat axis.
    Returns:
        int32[height, width]: the first clock at which the tile is under water.
    """
    return _floods(view.obs).reshape(view.obs["map"].shape)


def _floods(obs: Obs) -> Array:
    height, width = obs["map"].shape
    rows_to_come = height - np.arange(height * width, dtype=np.int32) // width
    return obs["tide_delay"].astype(jnp.int32) + rows_to_come * obs["tide_period"].astype(jnp.int32)


def survey(obs: Obs, foresee: Array | bool = True) -> Chart:
    """Returns the chart of a keeper's first view. Without `foresee`, the tide never comes."""
    height, width = obs["map"].shape
    targets = tiles_of(jnp.concatenate([obs["keys"], obs["exit"][None]]), width)
    period = jnp.where(foresee, obs["tide_period"].astype(jnp.int32), 0)
    flood = jnp.where(foresee, _floods(obs), NEVER)
    waves = 2 * len(rooms(width, height))

    def fields(floor: Array, flood: Array, goals: Array) -> Array:
        def beside(field: Array, beyond: int) -> list[Array]:
            """Returns each tile's four neighbours. The tiles are the field's second axis."""
            edges = [(0, 0), (width, width), *[(0, 0)] * (field.ndim - 2)]
            padded = jnp.pad(field, edges, constant_values=beyond)
            return [padded[:, width + step :][:, : field.shape[1]] for step in offsets(width)]

        far, low = _FAR << _CLOCK_BITS, 2**_CLOCK_BITS - 1

        def wave(_: int, field: Array) -> Array:
            north, east, south, west = beside(field, far)
            onward = jnp.minimum(jnp.minimum(north, east), jnp.minimum(south, west)) + low + 2
            onward = onward & ~low | jnp.maximum(onward & low, NEVER + 1 - flood)
            return jnp.where(floor, jnp.minimum(field, onward), far)

        # A target may flood as it is entered: a key still counts, and the next leg is too late.
        field = jax.lax.fori_loop(0, waves, wave, jnp.where(goals, NEVER - flood, far))
        distance, way, sides = field >> _CLOCK_BITS, jnp.int32(r.WAIT), jnp.int32(0)
        for direction, other in enumerate(beside(field, far)):
            way = jnp.where(other >> _CLOCK_BITS < distance, direction, way)
            sides |= (other < far).astype(jnp.int32) << direction
        latest = (NEVER + 1 - (field & low)).clip(0, NEVER)
        packed = latest << 16 | way << 12 | sides << 8 | flood
        return distance.astype(jnp.uint32) << 24 | packed.astype(jnp.uint32)

    goals = targets[:, None] == np.arange(height * width, dtype=np.int32)
    spots = lanes_last(fields, obs["map"].reshape(1, -1) != r.WALL, flood[None], goals)
    return Chart(spots.reshape(-1), targets, period, width)
