"""The senses `turned`: the whole episode so far, with places counted from the spy's own.

A network that scores A, B and C as such soon favours one of them, and wins a third of the time.
A shipped team depends on every feature, so a change needs a new name.
"""

import jax.numpy as jnp
from jax import Array

from heistjax import Feature, Role, View
from heistjax.core import Senses
from heistjax.games.rendezvous import rules as r

_ADDED = (
    Feature("earlier", (2,), 0, len(r.TOKENS) - 1, categorical=True),  # sent, and heard
    Feature("order.go", (len(r.MOVES),), 0, len(r.PLACES)),
)


class TurnedSenses(Senses):
    def features(self, role: Role) -> tuple[Feature, ...]:
        return (*r.ROLE.features, *_ADDED)

    def start(self, role: Role) -> Array:
        return jnp.zeros(2, jnp.int8)

    def sense(
        self, role: Role, memory: Array, view: View, previous: dict[str, Array]
    ) -> tuple[Array, dict[str, Array], dict[str, Array]]:
        obs = view.obs
        last = jnp.stack([previous["token"].clip(min=0).astype(jnp.int8), obs["heard"]])
        turned = 1 + (jnp.arange(len(r.PLACES)) - obs["watched"]) % len(r.PLACES)
        order = jnp.append(r.WAIT, turned).astype(jnp.int8)
        return last, obs | {"earlier": memory, "order.go": order}, {}
