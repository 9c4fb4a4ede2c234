"""Which way an agent's goal lies, from its own compass and the markers that it has seen."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import View
from heistjax._xla.hints import materialize
from heistjax.games.heist.routes import DX, DY
from heistjax.games.heist.rules import EXTRACTOR, HACKER, INTERACT, WAIT
from heistjax.games.heist_alarm.rules import MARKER, SIGHT, WINDOW

MOVES = np.stack([DX, DY], 1)[:WAIT]  # [move, dx and dy]
_CELLS = np.arange(WINDOW**2, dtype=np.int8)


class Bearing(NamedTuple):
    played: Array  # the last action, or waiting if it was illegal
    legal: Array  # bool[6], in the last view
    ringed: Array  # bool: the last view had a marker
    marked: Array  # bool: `mark` holds
    mark: Array  # int32[2]: the marker's offset, which is the mark's own once it is in the window

    @property
    def step(self) -> Array:
        """The dx and dy of the last step, as int32[2]."""
        return jnp.where((np.arange(WAIT) == self.played)[:, None], MOVES, 0).sum(
            0, dtype=jnp.int32
        )


def start() -> Bearing:
    no = jnp.bool(False)
    return Bearing(jnp.int32(WAIT), jnp.zeros(6, bool), no, no, jnp.zeros(2, jnp.int32))


def offset_of(cells: Array) -> tuple[Array, Array]:
    """Returns whether any of a window's cells is set, and the last one's offset from centre."""
    place = materialize(jnp.where(cells.reshape(-1), _CELLS, -1).max()).astype(jnp.int32)
    return place >= 0, jnp.where(place >= 0, jnp.stack(divmod(place, WINDOW)[::-1]) - SIGHT, 0)


def follow(before: Bearing, seat: int, view: View, last: Array) -> Bearing:
    played = jnp.where((before.legal & (np.arange(6) == last)).any(), last, WAIT)
    now = before._replace(played=materialize(played), legal=view.legal["action"])
    ringed, marker = offset_of(view.obs["observation"] == MARKER)
    # A marker goes when its mark comes into the window, onto the very cell that it had.
    mark = jnp.where(ringed, marker, before.mark - now.step * ~before.ringed)
    worked = (played == INTERACT) & (seat in (HACKER, EXTRACTOR))
    return materialize(
        now._replace(ringed=ringed, marked=ringed | before.marked & ~worked, mark=mark)
    )


def heading(bearing: Bearing, seat: int, view: View) -> Array:
    """Returns a unit float32[2] towards the goal, or zeros on the goal or with none in mind.

    Once the loot is secured, only a marker tells the scout and the muscle to leave their work.
    """
    mark = (bearing.mark * bearing.marked).astype(jnp.float32)
    mark /= jnp.maximum(jnp.sqrt((mark**2).sum()), 1)
    if "compass" not in view.obs:
        return mark
    return jnp.where(bearing.marked & (seat not in (HACKER, EXTRACTOR)), mark, view.obs["compass"])
