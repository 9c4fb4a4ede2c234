"""Whom guards and cameras see. Arrays have a last axis of lanes."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.bitboards import all_of
from heistjax._xla.hints import materialize
from heistjax._xla.lanes import Items, gathered, numbers, where_needed
from heistjax.games.heist import fog, grids
from heistjax.games.heist.rules import STRIDE
from heistjax.games.heist_alarm import rules as r
from heistjax.games.heist_alarm.state import State, holds

_REACH = r.CAMERA_SIGHT
_SPAN = 2 * _REACH + 1


def _between(dx: int, dy: int) -> list[int]:
    """Returns the offsets of a ray's tiles between its ends, padded with the eye's open tile."""
    across, down = int(np.sign(dx)), STRIDE * int(np.sign(dy))
    ahead, aside = (down, across) if abs(dy) >= abs(dx) else (across, down)
    columns = fog.ray(max(abs(dx), abs(dy)), min(abs(dx), abs(dy)))[:-1]
    offsets = [row * ahead + column * aside for row, column in enumerate(columns, 1)]
    return offsets + [0] * (_REACH - 1 - len(offsets))


_OFFSETS = range(-_REACH, _REACH + 1)
_RAYS = np.array([_between(dx, dy) for dy in _OFFSETS for dx in _OFFSETS], np.int32).T


def watched(state: State) -> tuple[Array, Array]:
    """Returns who sees whom, as bool[guards, agents] and bool[cameras, agents].

    Guards that are down and cameras that are disabled see nobody.
    """
    guards, agents = len(state.guards.tile), state.agents
    eyes = materialize(jnp.concatenate([state.guards.tile, state.board.cameras]))
    off = jnp.concatenate(
        [state.guards.down, jnp.broadcast_to(state.disabled, eyes[guards:].shape)]
    )
    reach = jnp.where(off, -1, jnp.where(numbers(eyes) < guards, r.GUARD_SIGHT, r.CAMERA_SIGHT))
    gaps = grids.distance(eyes[:, None], agents[None])
    near = gaps <= materialize(reach)[:, None]

    def unblocked(pairs: Items) -> Array:
        watcher, seat = divmod(pairs.entry, len(agents))
        eye, target = pairs._replace(entry=watcher).of(eyes), pairs._replace(entry=seat).of(agents)
        (x, y), (to_x, to_y) = grids.coordinates(eye), grids.coordinates(target)
        eye, ray = materialize((eye, (to_y - y + _REACH) * _SPAN + to_x - x + _REACH))
        tiles = eye + jnp.asarray(_RAYS).at[:, ray].get(mode="clip")
        return all_of(holds(state.clear, gathered(tiles), pairs.lane)).astype(jnp.int32)

    cast = (near & (gaps > 1)).reshape(-1, eyes.shape[-1])
    seen = (where_needed(unblocked, [cast], width=512) != 0).reshape(near.shape) | near & (
        gaps <= 1
    )
    return seen[:guards], seen[guards:]
