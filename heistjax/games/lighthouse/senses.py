"""The senses `routes`: the keeper's map as each runner's ways, and a runner's view as it is.

They give no order a meaning. A shipped team depends on every feature, so a change needs a new name.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import Bits, select
from heistjax.core import Action, Feature, Role, Senses, View
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.knowledge import moves_to

_AHEAD = 3  # moves of a route
_OLD = 4  # the age from which all messages are alike
_MOST = 32  # of a count

_KEEPER = (
    Feature("ways", (2, r.RUNNERS, _AHEAD), 0, r.WAIT, categorical=True),  # to its key, and out
    Feature("distances", (2, r.RUNNERS), 0, _MOST),
    Feature("margins", (r.RUNNERS,), 0, _MOST),  # clock units until its row floods
    Feature("running", (r.RUNNERS,), 0, 1),
    Feature("gate_open", (), 0, 1),
    Feature("orders", (r.RUNNERS,), 0, len(r.ORDERS) - 1, categorical=True),
)
_RUNNER = ("window", "seat", "team_keys", "last_move", "gate_open", "orders", "message_age")
_BOTH = (
    Feature("age", (), 0, _OLD, categorical=True),  # of the standing message, or 0 before any
    Feature("time_left", (), 0, _MOST),  # in pairs of ticks
)


class RouteSenses(Senses):
    """A runner's key is the nearest of those to which no other runner is nearer."""

    bonuses = ("progress",)

    def features(self, role: Role) -> tuple[Feature, ...]:
        if role.name == "keeper":
            return (*_KEEPER, *_BOTH)
        return (*(feature for feature in role.features if feature.name in _RUNNER), *_BOTH)

    def start(self, role: Role) -> Array:
        """Returns the first memory: each runner's due move, which only the keeper knows."""
        return jnp.full(r.RUNNERS if role.name == "keeper" else 0, r.WAIT, jnp.int32)

    def sense(
        self, role: Role, memory: Array, view: View, previous: Action
    ) -> tuple[Array, dict[str, Array], dict[str, Any]]:
        obs = {name: x.astype(jnp.int32) for name, x in view.obs.items()}
        obs["age"] = obs["message_age"].clip(0, _OLD)
        obs["time_left"] = ((obs["max_ticks"] - obs["tick"]) // 2).clip(0, _MOST)
        paid = {}
        if role.name == "keeper":
            moved = (obs["last_move"] != r.WAIT) & (obs["blocked"] == 0) & (memory != r.WAIT)
            gains = moved * jnp.where(obs["last_move"] == memory, 1.0, -1.0)
            paid = {f"runner_{i + 1}": gain for i, gain in enumerate(gains)}
            paid["keeper"] = gains.mean()
            obs |= _routes(obs)
            to_key, out = obs["ways"][:, :, 0]
            memory = jnp.where(to_key == r.WAIT, out, to_key)
        features = {x.name: obs[x.name].astype(x.dtype) for x in self.features(role)}
        return memory, features, {"progress": paid}


def _routes(obs: dict[str, Array]) -> dict[str, Array]:
    height, width = obs["map"].shape
    floor = Bits.pack(obs["map"].reshape(-1) != r.WALL)
    runners, keys, gate = (
        obs[name][..., 1] * width + obs[name][..., 0] for name in ("positions", "keys", "exit")
    )

    def search(target: Array) -> tuple[Array, Array]:
        moves, distances = moves_to(floor.only(target), runners, floor, (width, height), _AHEAD)
        return jnp.stack(moves, -1), jnp.where(distances < 0, height * width, distances)

    moves, distances = jax.vmap(search)(jnp.append(keys, gate))  # [targets, runners, ...]
    is_own = (distances[:-1] == distances[:-1].min(1, keepdims=True)) & (keys >= 0)[:, None]
    to_own = jnp.where(is_own & (runners >= 0), distances[:-1], height * width)
    key = jnp.where(to_own.min(0) < height * width, to_own.argmin(0), -1)
    floods = obs["tide_delay"] + (height - obs["positions"][:, 1]) * obs["tide_period"]
    return {
        "ways": jnp.stack([select(key[:, None], list(moves[:-1]), r.WAIT), moves[-1]]),
        "distances": jnp.stack([to_own.min(0), distances[-1]]).clip(max=_MOST),
        "margins": (floods - obs["clock"]).clip(0, _MOST) * (runners >= 0),
        "running": runners >= 0,
    }
