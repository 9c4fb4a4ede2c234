"""The network behind a learned seat, and how its outputs become choices."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array

from heistjax._fused import sparse
from heistjax._util import settings
from heistjax._util.settings import Setting, Value, choice, setting
from heistjax._xla.loops import linear_recurrence
from heistjax._xla.trees import tree_index
from heistjax.agents.encoding import ENCODED, encode, encode_sparsely, is_sparse, size
from heistjax.core import Action, Feature, Head, Role, View

PER_CHOICE = "choices."  # before a head's name: a feature with a row for each of its choices
_MASKED = -1e9  # finite, so that a row with nothing legal gives no NaN

Roles = tuple[Role, ...]


class Output(NamedTuple):
    embedding: Array  # [..., units]: all that the seat knows, for a central critic
    logits: Array  # [..., choices of every head]. QMIX reads them as Q-values.
    value: Array  # [...]


class Network(Protocol):
    """What policies and learners ask of a network, be it our `Shape` or a user's `OwnNetwork`.

    `roles` are those that share it. `inputs` is a `learn.ActorInput`.
    """

    @property
    def declared(self) -> dict[str, Setting]:
        """The network's options, by name."""

    @property
    def centralised(self) -> bool:
        """Whether it reads every seat's view."""

    def to_dict(self) -> dict[str, Value]:
        """Returns its entries of a recipe."""

    def initial_state(self, role: Role) -> Any:
        """Returns one seat's state at the start of an episode."""

    def logits(self, policy: Any, state: Any, view: View, previous: Action) -> tuple[Any, Array]:
        """Returns the next state and all heads' logits, for one tick of a `Learned` policy."""

    def initial_hidden(self, roles: Roles, lanes: int) -> Any:
        """Returns every seat's first state, with arrays [lanes, seats, ...]."""

    def init(self, key: Array, roles: Roles, hidden: Any, inputs: Any) -> Any:
        """Returns new parameters."""

    def unroll(self, params: Any, roles: Roles, hidden: Any, inputs: Any) -> tuple[Any, ...]:
        """Returns the last states, an `Output` of [time, lanes, seats, ...], and extras by role."""


@dataclasses.dataclass(frozen=True)
class Shape:
    """Our `Network`: `layers` layers, then a recurrent `cell` or one more.

    Fingerprints hold its names, and policy files count on these defaults. A recipe has its own.
    """

    units: int = setting(64, low=1, high=4096)
    layers: int = setting(1, low=1, high=16)
    recurrent: bool = setting(True)
    cell: str = choice("cell", "gru", "mingru")
    layer_norm: bool = setting(False)

    @property
    def declared(self) -> dict[str, Setting]:
        return settings.declared(self)

    @property
    def centralised(self) -> bool:
        return False

    def to_dict(self) -> dict[str, Value]:
        return settings.values(self)

    def initial_state(self, role: Role) -> Array:
        return jnp.zeros(self.units, jnp.float32)

    def logits(self, policy: Any, state: Array, view: View, previous: Action) -> tuple[Any, Array]:
        seen = tree_index(_seen(policy.role, view, previous, policy.place), None)
        actor = Actor(policy.role, self, policy.sharers)
        state, output = actor.run(policy.params, state, seen, jnp.zeros(1, bool))
        return state, output.logits[0]

    def initial_hidden(self, roles: Roles, lanes: int) -> Array:
        return jnp.zeros((lanes, sum(len(role.seats) for role in roles), self.units), "f4")

    def init(self, key: Array, roles: Roles, hidden: Array, inputs: Any) -> Any:
        actor = Actor(roles[0], self, len(roles))
        return actor.init(key, hidden, *_joined(roles, inputs))["params"]

    def unroll(self, params: Any, roles: Roles, hidden: Array, inputs: Any) -> tuple[Any, ...]:
        return *Actor(roles[0], self, len(roles)).run(params, hidden, *_joined(roles, inputs)), {}


def _features(role: Role, sharers: int) -> tuple[Feature, ...]:
    """Returns `Actor`'s inputs: the view, the last action, and which sharing role this is."""
    codes = {f".{head.name}": len(head.choices) for head in role.heads} | {".": sharers}
    return (
        *(x for x in role.features if x not in _per_choice(role).values()),
        Feature("..active", (), 0, 1),
        *(Feature(name, (), 0, count - 1, categorical=True) for name, count in codes.items()),
    )


def _per_choice(role: Role) -> dict[Head, Feature]:
    """Returns the features that describe a head's choices, by head."""
    return {h: x for h in role.heads for x in role.features if x.name == PER_CHOICE + h.name}


def _seen(role: Role, view: View, previous: Action, place: int) -> dict[str, Array]:
    """Returns the values of `_features`. Before the first tick, `previous` is -1."""
    names = {prefix + x.name for x in role.features for prefix in ("", ENCODED)}
    seen = {name: x for name, x in view.obs.items() if name in names}
    seen |= {f".{head.name}": previous[head.name] for head in role.heads}
    return seen | {"..active": view.active, ".": jnp.full(jnp.shape(view.active), place, "i4")}


def _joined(roles: Roles, inputs: Any) -> tuple[dict[str, Array], Array]:
    """Returns `Actor`'s inputs and starts, with the seats of all `roles` on one axis."""
    views, previous, episode_start = inputs
    parts = [_seen(x, views[x.name], previous[x.name], place) for place, x in enumerate(roles)]
    for feature in roles[0].features:
        if any(ENCODED + feature.name in part for part in parts):
            parts = [x | {ENCODED + feature.name: encode([feature], x)} for x in parts]
    return jax.tree.map(lambda *x: jnp.concatenate(x, 2), *parts), episode_start[..., None]


def dense(name: str, inputs: Array, units: int, gain: float = 1.0) -> Array:
    """Apply a linear layer, initialised orthogonally, within a compact Flax module.

    Args:
        name, inputs: The layer's name, and float32[..., any].
        units, gain: Its width, and the scale of its first weights.
    Returns:
        float32[..., units].
    """
    # With more than one leading axis, XLA transposes both operands of the weights' gradient.
    layer = nn.Dense(units, kernel_init=nn.initializers.orthogonal(gain), name=name)
    return layer(inputs.reshape(-1, inputs.shape[-1])).reshape(*inputs.shape[:-1], units)


class _Encoder(nn.Module):
    """`dense` of the encoded features, which skips the zeros of one-hot codes where it can."""

    features: tuple[Feature, ...]
    units: int

    @nn.compact
    def __call__(self, values: dict[str, Array]) -> Array:
        shape = size(self.features), self.units
        weights = self.param("kernel", nn.initializers.orthogonal(2**0.5), shape, jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, shape[1:], jnp.float32)
        if is_sparse(self.features, values) and sparse.fits(weights):
            product = sparse.embed(weights, *encode_sparsely(self.features, values))
        else:
            product = encode(self.features, values).reshape(-1, len(weights)) @ weights
        return (product + bias).reshape(*values["."].shape, self.units)


class Actor(nn.Module):
    """Logits for every head, and a value. Policy files hold its layers' names."""

    role: Role
    shape: Shape
    sharers: int

    @nn.compact
    def __call__(self, hidden: Array, seen: Any, starts: Array) -> tuple[Array, Output]:
        """Returns the last hidden state and every tick's `Output`.

        `hidden` is [..., units], the arrays of `seen` are [time, ...], and `starts` is
        bool[time, ...], true where an episode begins.
        """
        units, choices = self.shape.units, sum(len(head.choices) for head in self.role.heads)
        encoder = _Encoder(_features(self.role, self.sharers), units, name="layer_0")
        x = self._activated(encoder(seen))
        for number in range(1, self.shape.layers + (not self.shape.recurrent)):
            x += self._activated(dense(f"layer_{number}", x, units))
        if self.shape.recurrent:
            cell = self._gru if self.shape.cell == "gru" else self._min_gru
            hidden, memory = cell(hidden, x, starts)
            x += memory
        logits = dense("out_scores", x, choices, 0.01)
        if described := _per_choice(self.role):
            logits += self._scores(x, seen, described)
        return hidden, Output(x, logits, dense("out_value", x, 1, 0.1)[..., 0])

    def _scores(self, x: Array, seen: Any, described: dict[Head, Feature]) -> Array:
        """Score each of a head's choices with one query, so that they share what is learnt."""
        parts = []
        for head in self.role.heads:
            part = jnp.zeros((*x.shape[:-1], len(head.choices)), x.dtype)
            if feature := described.get(head):
                query = dense(f"out_query_{head.name}", x, feature.shape[1], 0.01)
                # XLA sums a short axis several times more slowly than it multiplies by a vector.
                scale = jnp.full(feature.shape[1], 2 / feature.high, x.dtype)
                rows = jnp.unstack(seen[feature.name], axis=-2)
                part = jnp.stack([(row.astype(x.dtype) * query) @ scale for row in rows], -1)
            parts.append(part)
        return jnp.concatenate(parts, -1)

    def _activated(self, x: Array) -> Array:
        return nn.relu(nn.standardize(x) if self.shape.layer_norm else x)

    def _min_gru(self, hidden: Array, embedded: Array, starts: Array) -> tuple[Array, Array]:
        """The minGRU of Feng et al. (2024). Its gates do not read its state, so a layer does."""
        units = self.shape.units
        gate, candidate = jnp.split(dense("gates", embedded, 2 * units), 2, -1)
        update = nn.sigmoid(gate)
        kept = jnp.where(starts[..., None], 0, 1 - update)
        states = linear_recurrence(kept, update * nn.relu(candidate), hidden)
        return states[-1], states + self._activated(dense("recall", embedded + states, units))

    def _gru(self, hidden: Array, embedded: Array, starts: Array) -> tuple[Array, Array]:
        # Unlike `nn.GRUCell`, this projects the inputs of all ticks at once, outside the scan.
        units = self.shape.units
        incoming = dense("gates", embedded, 3 * units)
        weights = self.param("memory", nn.initializers.orthogonal(), (units, 3 * units))

        def tick(old: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
            projected, start = inputs
            old = jnp.where(start[..., None], 0, old)
            recalled = (old.reshape(-1, units) @ weights).reshape(projected.shape)
            x_r, x_z, x_n = jnp.split(projected, 3, -1)
            h_r, h_z, h_n = jnp.split(recalled, 3, -1)
            reset, update = nn.sigmoid(x_r + h_r), nn.sigmoid(x_z + h_z)
            new = update * old + (1 - update) * jnp.tanh(x_n + reset * h_n)
            return new, new

        return jax.lax.scan(tick, hidden, (incoming, starts))

    @nn.nowrap
    def run(self, params: Any, hidden: Array, seen: Any, starts: Array) -> Any:
        return self.apply({"params": params}, hidden, seen, starts)


def masked_logits(heads: Sequence[Head], logits: Array, view: View) -> dict[str, Array]:
    """Returns each head's logits, with its illegal choices out of reach.

    Senses that turn a view say in the feature `order.HEAD` which output scores each choice.
    """
    ends, masked = np.cumsum([len(head.choices) for head in heads]), {}
    for head, part in zip(heads, jnp.split(logits, ends[:-1], -1), strict=True):
        if (order := view.obs.get(f"order.{head.name}")) is not None:
            part = take_action(part[..., None, :], order.astype(jnp.int32))
        masked[head.name] = jnp.where(view.legal[head.name], part, _MASKED)
    return masked


def take_action(values: Array, choice: Array) -> Array:
    """Returns the entry of `values` for each choice, without a gather.

    Args:
        values, choice: [..., choices] and int32[...].
    Returns:
        [...].
    """
    return jnp.where(np.arange(values.shape[-1]) == choice[..., None], values, 0).sum(-1)


def gumbel(words: Array) -> Array:
    """Returns Gumbel noise from uniform uint32 words, for sampling by argmax."""
    return -jnp.log(-jnp.log(((words >> 9).astype(jnp.float32) + 0.5) / 2**23))
