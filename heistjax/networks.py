"""The network behind a learned seat, and how its outputs become choices."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array

from heistjax.core import Action, Head, Role, View
from heistjax.features import encode_view
from heistjax.settings import setting

_BARRED = -1e9  # finite, so that a row with nothing legal gives no NaN


@dataclasses.dataclass(frozen=True)
class Shape:
    """`layers` layers, then a GRU or one more layer."""

    units: int = setting(64, low=1, high=4096)
    layers: int = setting(1, low=1, high=16)
    recurrent: bool = setting(True)


class Output(NamedTuple):
    summary: Array  # [..., units]: all that the seat knows, for a central critic
    scores: Array  # [..., choices of every head]: logits, or action values
    value: Array


def dense(name: str, inputs: Array, units: int, gain: float = 1.0) -> Array:
    """A linear layer of the module that calls it."""
    # With more than one leading axis, XLA transposes both operands of the weights' gradient.
    layer = nn.Dense(units, kernel_init=nn.initializers.orthogonal(gain), name=name)
    return layer(inputs.reshape(-1, inputs.shape[-1])).reshape(*inputs.shape[:-1], units)


class Actor(nn.Module):
    """A score for each choice, and a value."""

    heads: tuple[Head, ...]
    shape: Shape

    @nn.compact
    def __call__(self, hidden: Array, inputs: Array, first: Array) -> tuple[Array, Output]:
        """`inputs` and `first` have time as their first axis. `first` marks an episode's start."""
        units = self.shape.units
        summary = nn.relu(dense("layer_0", inputs, units, 2**0.5))
        for number in range(1, self.shape.layers + (not self.shape.recurrent)):
            summary += nn.relu(dense(f"layer_{number}", summary, units))
        if self.shape.recurrent:
            hidden, memory = self._remember(hidden, summary, first)
            summary += memory
        scores = dense("out_scores", summary, sum(len(head.choices) for head in self.heads), 0.01)
        return hidden, Output(summary, scores, dense("out_value", summary, 1, 0.1)[..., 0])

    def _remember(self, hidden: Array, embedded: Array, first: Array) -> tuple[Array, Array]:
        # Unlike `nn.GRUCell`, this projects the inputs of all ticks at once, outside the scan.
        units = self.shape.units
        incoming = dense("gates", embedded, 3 * units)
        weights = self.param("memory", nn.initializers.orthogonal(), (units, 3 * units))

        def tick(old: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            old = jnp.where(now[1][..., None], 0, old)
            recalled = (old.reshape(-1, units) @ weights).reshape(now[0].shape)
            seen, kept = jnp.split(now[0], 3, -1), jnp.split(recalled, 3, -1)
            reset, keep = nn.sigmoid(seen[0] + kept[0]), nn.sigmoid(seen[1] + kept[1])
            new = keep * old + (1 - keep) * jnp.tanh(seen[2] + reset * kept[2])
            return new, new

        return jax.lax.scan(tick, hidden, (incoming, first))

    @nn.nowrap
    def run(self, params: Any, hidden: Array, inputs: Array, first: Array) -> Any:
        return self.apply({"params": params}, hidden, inputs, first)


def actor_inputs(role: Role, view: View, previous: Action, place: int, sharers: int) -> Array:
    """The encoded view, the seat's last action, and which of the network's roles this is.

    Before the first tick, `previous` is -1.
    """
    parts = [encode_view(role, view)]
    parts += [jax.nn.one_hot(previous[h.name], len(h.choices), dtype="f4") for h in role.heads]
    label = jax.nn.one_hot(jnp.full(parts[0].shape[:-1], place), sharers, dtype="f4")
    return jnp.concatenate([*parts, label], -1)


def by_head(heads: Sequence[Head], scores: Array, legal: dict[str, Array]) -> dict[str, Array]:
    """Each head's scores, with its illegal choices out of reach."""
    ends = np.cumsum([len(head.choices) for head in heads])
    parts = zip(heads, jnp.split(scores, ends[:-1], -1), strict=True)
    return {head.name: jnp.where(legal[head.name], part, _BARRED) for head, part in parts}


def chosen(scores: Array, choice: Array) -> Array:
    """The score of `choice`, without a gather."""
    return jnp.where(np.arange(scores.shape[-1]) == choice[..., None], scores, 0).sum(-1)


def gumbel(words: Array) -> Array:
    """Noise from uniform uint32 words. The greatest of logits plus noise is a sample."""
    return -jnp.log(-jnp.log(((words >> 9).astype(jnp.float32) + 0.5) / 2**23))
