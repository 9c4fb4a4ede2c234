"""From a thief's usual view to that of the static variant."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax._xla.hints import lanes_last
from heistjax._xla.trees import stack
from heistjax.core import View
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32 import tiles
from heistjax.games.heist32.state import State
from heistjax.games.heist32.static.rules import STATIC_STREAM, TIPS, Rules

_OFFSETS = abs(np.arange(-r.SIGHT, r.SIGHT + 1, dtype=np.int8))
_DISTANCES = np.maximum.outer(_OFFSETS, _OFFSETS)  # of a window's cells from its middle


def restrict(view: View, seat: int, state: State, rules: Rules) -> View:
    """Returns `view` without far places and a lost token, and with the seat's tips."""
    lost = rng.chance(rng.draw(state.seed, STATIC_STREAM + 1 - seat, state.tick - 1), rules.static)
    heard = {name: jnp.where(lost, 0, view.obs[name]) for name in r.HEARD}
    sight = jnp.asarray(rules.sight).astype(jnp.int8)
    window = lanes_last(_dimmed, view.obs["window"], _DISTANCES, sight)
    spots = (tiles.coordinates(state.board.places[place]) for place in TIPS[seat])
    tips = stack([stack([x.astype(jnp.int8) for x in spot]) for spot in spots])
    return view._replace(obs=view.obs | heard | {"window": window, "tips": tips})


def _dimmed(window: Array, distances: Array, sight: Array) -> Array:
    is_place = (window >= r.FIRST_PLACE) & (window < r.PATROL)
    return jnp.where(is_place & (distances > sight), r.FLOOR, window)
