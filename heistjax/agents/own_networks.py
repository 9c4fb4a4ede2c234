"""A user's Flax module in a seat. `docs/own-learner.md` has what it is given, and must return."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from flax import struct
from jax import Array

from heistjax._util import importing, settings
from heistjax._util.modes import standard_promotion
from heistjax._util.settings import Setting, Value
from heistjax._xla.trees import tree_index, tree_where
from heistjax.agents.encoding import encode_view
from heistjax.agents.learned import Learned
from heistjax.agents.networks import Output, Roles
from heistjax.core import Action, Feature, Role, View
from heistjax.core.seating import TEAM, with_team
from heistjax.core.tracer_errors import tracer_errors_explained
from heistjax.errors import InputError, quote
from heistjax.provenance.tracing import cache_scope, hash_of

_PROBED_TICKS = 4


class Step(NamedTuple):
    """For one seat on one tick."""

    state: Any
    logits: Array  # [choices of every head]
    value: Array
    extras: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class OwnNetwork:
    """A `Network` around a module that is written for one seat on one tick."""

    name: str  # `module:attribute`
    kind: type[nn.Module]
    options: tuple[tuple[str, Value], ...]

    @classmethod
    def of(cls, network: Any, given: Mapping[str, Any]) -> "OwnNetwork":
        """Build it from a name or a class, with the options in `given` that it declares."""
        name, kind = importing.load_class(network, "network", nn.Module, "flax.linen.Module")
        declared = cls(name, kind, ()).declared
        for field in dataclasses.fields(kind):
            empty = field.default is field.default_factory is dataclasses.MISSING
            if empty and field.name != "role":
                raise InputError(f"the field {field.name} of network {name} needs a default")
        return cls(name, kind, tuple(settings.picked(declared, given).items()))

    @property
    def declared(self) -> dict[str, Setting]:
        return settings.options_of(self.kind, ("role", "name", "parent", "centralised"))

    @property
    def centralised(self) -> bool:
        return bool(getattr(self.kind, "centralised", False))

    def to_dict(self) -> dict[str, Value]:
        return {"network": self.name, **dict(self.options)}

    def initial_state(self, role: Role) -> Any:
        state: Any = getattr(self._module(role), "initial_state", tuple)()
        return jax.tree.map(lambda x: jnp.asarray(x).astype(jnp.asarray(x).dtype), state)

    def logits(self, policy: Any, state: Any, view: View, previous: Action) -> tuple[Any, Array]:
        return self._step(policy.params, policy.role, state, view, previous)[:2]

    def initial_hidden(self, roles: Roles, lanes: int) -> dict[str, Any]:
        def spread(role: Role) -> Any:
            leading, state = (lanes, len(role.seats)), self.initial_state(role)
            return jax.tree.map(lambda x: jax.lax.broadcast(x, leading), state)

        return {role.name: spread(role) for role in roles}

    def init(self, key: Array, roles: Roles, hidden: Any, inputs: Any) -> Any:
        role = roles[0]
        view, previous = tree_index([x[role.name] for x in inputs[:2]], (0, 0, 0))
        try:
            with tracer_errors_explained(f"network {self.name}"):
                given = self._arguments(self.initial_state(role), view, previous)
                variables = self._module(role).init(key, *given)
        except (AttributeError, TypeError) as error:
            if "tuple" not in str(error) or hasattr(self.kind, "initial_state"):
                raise
            raise InputError(
                f"network {self.name} fails with {quote(error, 100)}. Its state is (), since it "
                "has no initial_state method: define one if it has a memory"
            ) from error
        if set(variables) != {"params"}:
            raise InputError(
                f"network {self.name} has the variables {quote(sorted(variables))}: keep params "
                "alone, with LayerNorm in place of BatchNorm"
            )
        return variables["params"]

    def unroll(self, params: Any, roles: Roles, hidden: Any, inputs: Any) -> tuple[Any, ...]:
        after, extras, outputs = {}, {}, []
        for role in roles:
            view, name = inputs.views[role.name], role.name
            starts = jnp.broadcast_to(inputs.episode_start[..., None], view.active.shape)
            ticks = view, inputs.previous_action[name], starts
            after[name], (logits, value, own) = self._unroll_role(params, role, hidden[name], ticks)
            embedding = own["embedding"] if "embedding" in own else encode_view(role, view)
            outputs.append(Output(embedding.reshape(*value.shape, -1), logits, value))
            extras[name] = own
        return after, jax.tree.map(lambda *x: jnp.concatenate(x, 2), *outputs), extras

    def _unroll_role(self, params: Any, role: Role, hidden: Any, ticks: Any) -> tuple[Any, Any]:
        def step(state: Any, tick: Any) -> tuple[Any, Any]:
            view, previous, start = tick
            state = tree_where(start, self.initial_state(role), state)
            state, *outputs = self._step(params, role, state, view, previous)
            return state, outputs

        if jax.tree.leaves(hidden):
            return jax.lax.scan(_as_one_batch(step, 2), hidden, ticks)
        return _as_one_batch(step, 3)(hidden, ticks)  # with no memory, all ticks go at once

    def _step(self, params: Any, role: Role, state: Any, view: View, previous: Action) -> Step:
        given = self._arguments(state, view, previous)
        with tracer_errors_explained(f"network {self.name}"):
            result = self._module(role).apply({"params": params}, *given)
        if not isinstance(result, tuple) or len(result) not in (3, 4):
            raise self._wrong_result(
                "its state, logits by head, a value and perhaps extras", result
            )
        after, logits, value = result[:3]
        extras = result[3] if len(result) == 4 else {}
        sizes = {head.name: (len(head.choices),) for head in role.heads}
        if not isinstance(logits, Mapping) or {k: jnp.shape(x) for k, x in logits.items()} != sizes:
            raise self._wrong_result(f"logits in a dictionary, of shapes {sizes}", logits)
        if jnp.size(value) != 1:
            raise self._wrong_result("one number as its value", value)
        if not isinstance(extras, Mapping):
            raise self._wrong_result("its extras in a dictionary", extras)
        if _types(after) != _types(state):
            raise self._wrong_result(f"a state like that of initial_state, {_types(state)}", after)
        joined = jnp.concatenate([logits[head] for head in sizes]).astype(jnp.float32)
        return Step(after, joined, jnp.reshape(value, ()).astype(jnp.float32), dict(extras))

    def _arguments(self, state: Any, view: View, previous: Action) -> tuple[Any, ...]:
        own = view._replace(obs={k: x for k, x in view.obs.items() if k != TEAM})
        return state, own, previous, *(view.obs[TEAM] if self.centralised else ())

    def _module(self, role: Role) -> Any:
        wanted = {"role": role} if "role" in self.kind.__dataclass_fields__ else {}
        return self.kind(**wanted, **dict(self.options))

    def _wrong_result(self, wanted: str, found: Any) -> InputError:
        return InputError(f"network {self.name} must return {wanted}, not {_types(found)}")


def _as_one_batch(function: Any, axes: int) -> Any:
    """Returns its `vmap` over the leading axes as one, which XLA differentiates faster."""

    def batched(*arguments: Any) -> Any:
        leading = jax.tree.leaves(arguments)[0].shape[:axes]
        flat = jax.tree.map(lambda x: jax.lax.collapse(x, 0, axes), arguments)
        return jax.tree.map(lambda x: x.reshape(*leading, *x.shape[1:]), jax.vmap(function)(*flat))

    return batched


class OwnLearned(Learned):
    """A `Learned` whose `shape` is an `OwnNetwork`. Fingerprints hold this class's name."""

    _runs_users_code: ClassVar[bool] = True

    @property
    def name(self) -> str:
        return "learned"

    def probe(self) -> np.ndarray:
        """Returns its logits on a few made-up ticks, to tell if edited code plays alike."""
        random, role = np.random.RandomState(0), self.role
        views = self._made_up(random)
        previous = {
            h.name: _drawn(random, 0, len(h.choices) - 1).astype(np.int32) for h in role.heads
        }
        with (
            jax.enable_x64(False),
            jax.default_matmul_precision("highest"),
            cache_scope(hash_of(_probe, self, views, previous)),
        ):
            return np.asarray(_jitted_probe(self, views, previous)).ravel()

    def _made_up(self, random: np.random.RandomState) -> View:
        return _made_up_views(random, self.role)


class CentralisedLearned(OwnLearned):
    """An `OwnLearned` that reads the views of all the game's `roles`."""

    roles: Roles = struct.field(pytree_node=False, default=())

    @property
    def _centralised(self) -> bool:
        return True

    def _made_up(self, random: np.random.RandomState) -> View:
        team = {x.name: _made_up_views(random, x, len(x.seats)) for x in self.roles}
        own = tree_index(team[self.role.name], np.s_[:, 0])
        return with_team(own, team, np.zeros(_PROBED_TICKS, np.int32))


def learned(params: Any, role: Role, network: Any, *rest: Any, roles: Roles) -> Learned:
    """Returns the policy that plays `network`, given `Learned`'s fields and the game's `roles`."""
    if not isinstance(network, OwnNetwork):
        return Learned(params, role, network, *rest)
    if network.centralised:
        return CentralisedLearned(params, role, network, *rest).replace(roles=roles)
    return OwnLearned(params, role, network, *rest)


def _drawn(random: np.random.RandomState, low: int, high: int, *shape: int) -> np.ndarray:
    return random.randint(low, high + 1, (_PROBED_TICKS, *shape), np.int64)


def _made_up_views(random: np.random.RandomState, role: Role, *seats: int) -> View:
    def value(x: Feature) -> np.ndarray:
        if x.real:
            return random.uniform(x.low, x.high, (_PROBED_TICKS, *seats, *x.shape))
        return _drawn(random, x.low, x.high, *seats, *x.shape)

    obs: Any = {x.name: value(x).astype(x.dtype) for x in role.features}
    legal: Any = {
        h.name: np.ones((_PROBED_TICKS, *seats, len(h.choices)), bool) for h in role.heads
    }
    return View(obs, legal, jnp.ones((_PROBED_TICKS, *seats), bool))


@standard_promotion
def _probe(policy: OwnLearned, views: View, previous: Action) -> Array:
    def step(state: Any, tick: Any) -> tuple[Any, Array]:
        return policy.shape.logits(policy, state, *tick)

    return jax.lax.scan(step, policy.shape.initial_state(policy.role), (views, previous))[1]


_jitted_probe = jax.jit(_probe)


def _types(tree: Any) -> str:
    def short(x: Any) -> str:
        return f"{x.dtype}{list(x.shape)}" if hasattr(x, "dtype") else type(x).__name__

    return quote(jax.tree.map(short, tree), 200).replace("'", "")
