"""A convolutional network. In a recipe: network = "examples.conv:Conv"."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn

import heistjax
from heistjax.learn import encode


class Conv(nn.Module):
    role: heistjax.Role  # filled in, if it is declared
    channels: int = 16  # a field with a default is an option of the recipe
    units: int = 64

    def initial_state(self) -> jax.Array:
        return jnp.zeros(self.units)

    @nn.compact
    def __call__(self, state: jax.Array, view: heistjax.View, previous_action: Any) -> Any:
        heads = self.role.heads
        parts = [jax.nn.one_hot(previous_action[h.name], len(h.choices)) for h in heads]
        for feature in self.role.features:
            x = encode([feature], view.obs)
            if len(feature.shape) >= 2 and min(feature.shape[:2]) >= 3:  # a map
                x = x.reshape(*feature.shape[:2], -1)
                x = nn.relu(nn.Conv(self.channels, (3, 3), padding="VALID")(x))
            parts.append(x.ravel())
        x = nn.relu(nn.Dense(self.units)(jnp.concatenate(parts)))
        state, memory = nn.GRUCell(self.units)(state, x)
        x += memory
        small = nn.initializers.orthogonal(0.01)
        logits = {
            h.name: nn.Dense(len(h.choices), kernel_init=small, name=f"out_{h.name}")(x)
            for h in heads
        }
        return state, logits, nn.Dense(1, name="out_value")(x), {"embedding": x}
