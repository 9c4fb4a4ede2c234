"""What the base class does around a game's own `_reset`, `_observe` and `_step`.

It freezes finished states and evens out types. It also says in words what is wrong with a
result, where JAX would fail far from the cause. All that happens while tracing.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.trees import tree_where
from heistjax.core.specs import Outcome, Role, Rules, State, View
from heistjax.errors import InputError, quote

# `with unfinished(True):` promises that no stepped state is finished, so none need be frozen. That
# spares a copy of each array, which is 8% of a step in HEIST. JAX's caches are keyed on it.
unfinished = jax.make_user_context(False)


def first_state(state: State) -> State:
    optional = {"truncated": "b"} if hasattr(state, "truncated") else {}
    for name, kinds in ({"seed": "u", "tick": "iu", "done": "b"} | optional).items():
        require(hasattr(state, name), f"the state from _reset has no {name}: add that field")
        found = jnp.asarray(getattr(state, name))
        wanted = {"seed": "the given seed", "tick": "0"}.get(name, "False")
        require(
            found.shape == () and found.dtype.kind in kinds,
            f"the state from _reset has {name} as {_type(found)}: make it {wanted}",
        )
    try:
        return jax.tree.map(lambda x: jnp.asarray(x).astype(jnp.asarray(x).dtype), state)
    except TypeError as error:
        raise InputError(
            "the state must be a NamedTuple or a heistjax.Node, of arrays alone"
        ) from error


def views(roles: Sequence[Role], given: Any) -> dict[str, Sequence[View]]:
    require_names("_observe", given, [role.name for role in roles])
    for role in roles:
        own = given[role.name]
        require(
            isinstance(own, list | tuple)
            and len(own) == len(role.seats)
            and all(isinstance(view, View) for view in own),
            f"_observe must give {role.name} a list of {len(role.seats)} View, one for each seat",
        )
        for obs, legal, active in own:
            require_names(f"obs of {role.name}", obs, [x.name for x in role.features])
            for x in role.features:
                kinds = "biuf" if x.real else "biu"
                _shapes(f"obs of {role.name}", {x.name: obs[x.name]}, {x.name: x.shape}, kinds)
            sizes = {head.name: (len(head.choices),) for head in role.heads}
            _shapes(f"legal of {role.name}", legal, sizes, "b")
            _shapes(f"the view of {role.name}", {"active": active}, {"active": ()}, "b")
    return {
        role: [jax.tree.map(jnp.asarray, x, is_leaf=lambda x: isinstance(x, list)) for x in own]
        for role, own in given.items()
    }


def metrics(totals: Any, declared: Sequence[str]) -> dict[str, Array]:
    names = (*declared, *(totals if isinstance(totals, Mapping) else ()))
    _shapes("metrics", totals, dict.fromkeys(names, ()), "biuf")
    return jax.tree.map(jnp.asarray, totals)


def finalize_step(
    roles: Sequence[Role], state: State, result: Any, rules: Rules
) -> tuple[State, Outcome]:
    """Returns what `_step` gave, without metrics, or `state` again if that was finished."""
    require(
        isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Outcome),
        "_step must return the next state, and then an Outcome",
    )
    after, (reward, terminated, truncated, _) = _same_types(state, result[0]), result[1]
    ends = {"terminated": terminated, "truncated": truncated}
    _shapes("the Outcome", ends, dict.fromkeys(ends, ()), "b")
    require_names("the reward", reward, [role.name for role in roles])

    # So that a game that forgets the tick limit cannot hang a command.
    late = state.tick + 1 >= rules.max_ticks
    truncated = (truncated | late) & ~jnp.asarray(terminated)
    after = with_fields(after, tick=state.tick + 1, done=after.done | late, truncated=truncated)
    after = after if unfinished.value else tree_where(state.done, state, after)
    earlier = getattr(state, "truncated", state.tick >= rules.max_ticks)
    truncated = jnp.where(state.done, earlier, truncated)
    terminated = jnp.where(state.done, ~truncated, terminated)
    paid = {}
    for role in roles:
        own = jnp.asarray(reward[role.name], jnp.float32)
        require(
            own.shape in ((), (len(role.seats),)),
            f"the reward of {role.name} is {_type(own)}: give one number, or one for each seat",
        )
        paid[role.name] = jnp.where(state.done, 0, jnp.broadcast_to(own, len(role.seats)))
    return after, Outcome(paid, terminated, truncated)


def _same_types(state: State, after: State) -> State:
    require(
        jax.tree.structure(after) == jax.tree.structure(state),  # type: ignore[operator]
        "_step must return a state with the same fields as _reset does",
    )

    def like(path: Any, old: Array, new: Any) -> Array:
        new = jnp.asarray(new)
        weak = jax.typeof(new).weak_type and jnp.result_type(new, old) == old.dtype
        widened = new.dtype.itemsize == 8 and new.dtype.kind == old.dtype.kind  # by jax_enable_x64
        require(
            new.shape == old.shape and (new.dtype == old.dtype or weak or widened),
            f"the state's type drifts: {jax.tree_util.keystr(path).lstrip('.')} is {_type(old)} "
            f"from _reset and {_type(new)} from _step. Make them the same, with astype",
        )
        return new.astype(old.dtype)

    return jax.tree.map_with_path(like, state, after)


def with_fields(state: State, **values: Any) -> State:
    """Returns `state` with these fields replaced, less any that is only a property."""
    if dataclasses.is_dataclass(state) and not isinstance(state, type):
        fields = {field.name for field in dataclasses.fields(state)}
        return dataclasses.replace(state, **{k: values[k] for k in values.keys() & fields})
    return state._replace(**{k: values[k] for k in values.keys() & state._fields})


def _shapes(what: str, given: Any, shapes: Mapping[str, tuple[int, ...]], kinds: str) -> None:
    require_names(what, given, list(shapes))
    for name, shape in shapes.items():
        found, wanted = jnp.asarray(given[name]), {"b": "bool", "biu": "whole numbers"}
        require(
            found.shape == shape and found.dtype.kind in kinds,
            f"{what} has {name} as {_type(found)}: make it {wanted.get(kinds, 'a number')} "
            f"of shape {shape}",
        )


def checked_part(method: str, given: Any, shape: tuple[int, ...], kinds: str) -> Array:
    """Returns what a user's `method` of one of our policies gave, as an array."""
    wanted = f"{'bool' if kinds == 'b' else 'whole numbers'} of shape {shape}"
    require(given is not None, f"{method} gives None: return {wanted}")
    found = jnp.asarray(given)
    fits = found.shape == shape and found.dtype.kind in kinds
    require(fits, f"{method} gives {_type(found)}: return {wanted}")
    return found


def require_names(what: str, given: Any, names: Sequence[str]) -> None:
    found = list(given) if isinstance(given, Mapping) else given
    require(
        isinstance(given, Mapping) and set(given) == set(names),
        f"{what} must be a dictionary with {', '.join(names) or 'nothing'}, not {quote(found)}",
    )


def _type(array: Array) -> str:
    return f"{array.dtype}{list(array.shape)}"


def require(condition: Any, message: str) -> None:
    if not condition:
        raise InputError(message)
