"""Why a heist was lost, by thief. `docs/heist32.md` defines the columns."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax.core import Explainer, View
from heistjax.games.heist32 import orbits
from heistjax.games.heist32 import rules as r

CAUSES = ("busted", "empty-handed", "waiting", "held by a patrol", "own cycle", "time")
BUSTED, EMPTY_HANDED, WAITING, HELD, OWN_CYCLE, TIME = range(6)

_STEPS = (*r.ACTS[: r.WAIT], "none", "out")


def explainer() -> Explainer:
    columns = {"x": None, "y": None, "step": _STEPS, "cause": CAUSES}
    return Explainer("thief", columns | {"period": None, "patrol_period": None}, _rows, state=True)


def _rows(views: dict[str, View], intents: object, last: dict[str, Array]) -> dict[str, Array]:
    places, active = views["thief"].obs["position"].astype(jnp.int32), views["thief"].active
    tiles = places[..., 1] * r.WIDTH + places[..., 0]
    taken = (tiles[1:] - tiles[:-1])[..., None] == np.array([*r.STEPS, 0], np.int32)
    period, patrol = jax.vmap(_cycle, (1, None))(places, last)

    held = (patrol > 0) & (period % jnp.maximum(patrol, 1) == 0)
    cause = jnp.where(period > 1, jnp.where(held, HELD, OWN_CYCLE), WAITING)
    cause = jnp.where(period < 0, TIME, cause)
    timeout = (last["ending"] == r.TIMEOUT) & active[-1]
    cause = jnp.where(timeout, cause, -1)
    cause = jnp.where(last["ending"] == r.EMPTY_HANDED, EMPTY_HANDED, cause)
    cause = jnp.where((last["ending"] == r.BUSTED) & active[last["tick"] - 1], BUSTED, cause)

    ticks = np.arange(len(places) - 1, dtype=np.int32)[:, None]
    final = ticks == jnp.where(active[:-1] & (ticks < last["tick"]), ticks, -1).max(0)
    return {
        "x": places[:-1, :, 0],
        "y": places[:-1, :, 1],
        "step": jnp.where(active[1:], taken.argmax(-1), len(_STEPS) - 1),
        "cause": jnp.where(final, cause, -1),
        "period": jnp.where(final & timeout, period, -1),
        "patrol_period": jnp.where(final & timeout & (period > 0), patrol, -1),
    }


def _cycle(places: Array, last: dict[str, Array]) -> tuple[Array, Array]:
    """Returns the least period of one thief's last ticks, and that of a patrol in its view then.

    Either is -1 if there is none. The ticks are the two stretches that `orbits` compares.
    """
    lengths = (last["routes"][..., 0] >= 0).sum(1, dtype=jnp.int32)
    periods = jnp.maximum(2 * lengths - 2, 1)
    span = jnp.minimum(2 * orbits.stretch(*periods), last["tick"])
    ago = np.arange(2 * orbits.LONGEST, dtype=np.int32)
    ticks = jnp.maximum(last["tick"] - ago, 0)
    recent, shifts = places[ticks], np.arange(1, orbits.LONGEST + 1, dtype=np.int32)

    earlier = ago + shifts[:, None]
    alike = (recent == recent[earlier.clip(max=len(ago) - 1)]).all(-1) | (earlier >= span)
    repeats = alike.all(1) & (2 * shifts <= span)
    period = jnp.where(repeats.any(), repeats.argmax() + 1, -1)

    steps = (last["first_steps"] + ticks[:, None]) % periods
    walked = last["routes"][np.arange(r.PATROLS), jnp.minimum(steps, periods - steps)]
    near = abs(walked - recent[:, None]).max(-1) <= r.SIGHT
    seen = (near & (ago < span)[:, None]).any(0) & (lengths > 1)
    rank = seen * (1 + (period % periods == 0))  # one that keeps time with the thief comes first
    return period, jnp.where(seen.any(), periods[rank.argmax()], -1)
