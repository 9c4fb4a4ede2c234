"""What a thief could tell its partner, from its view alone."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax.games.heist32 import rules as r


def of_partners(obs: dict[str, Array]) -> dict[str, Array]:
    """Returns what each thief's partner knows, given both thieves' observations."""
    window = obs["window"]
    underfoot = window[:, r.SIGHT, r.SIGHT] - r.FIRST_PLACE
    glyphs = np.uint16(1) << window.reshape(r.THIEVES, -1).astype(jnp.uint16)
    places = jnp.bitwise_or.reduce(glyphs, axis=1) >> r.FIRST_PLACE & 2 ** len(r.PLACES) - 1
    known = {
        "places_in_sight": places.astype(jnp.uint8),  # a bit for each
        "on_switch": (underfoot == r.SWITCH_A) | (underfoot == r.SWITCH_B),
    }
    known |= {name: obs[name] for name in ("has_card", "timelock") if name in obs}
    return {name: values[::-1] for name, values in known.items()}
