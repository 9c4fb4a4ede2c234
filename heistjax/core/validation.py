"""What the base class does around a game's own `_reset`, `_observe` and `_step`.

It freezes finished states and evens out types. It also says in words what is wrong with a
declaration or a result, where JAX would fail far from the cause. All that happens while tracing.
"""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.trees import tree_where
from heistjax.core import returns
from heistjax.core.specs import Feature, Head, Outcome, Role, Rules, State, View
from heistjax.core.tracer_errors import tracer_errors_explained
from heistjax.errors import InputError, error_context, quote

if TYPE_CHECKING:
    from heistjax.core.game import Game

# Columns of a sweep's table, and totals of a training report.
_RESERVED = ("seed", "game", "team", "side", "episodes", "live_steps")


def check_declarations(game: Game) -> None:
    _need(isinstance(game.id, str), f"its id is {quote(game.id)}: make it text, such as 'mine-v0'")
    for field in dataclasses.fields(game):
        _need(
            field.name not in ("roles", "metric_names", "summary", "legend"),
            f"{field.name} has a type annotation, which makes it a field: remove the annotation",
        )
    plain = (numbers.Number, np.ndarray, np.generic, jax.Array)
    _need(
        hasattr(game.rules, "max_ticks")
        and all(isinstance(x, plain) for x in jax.tree.leaves(game.rules)),
        "its rules must be a heistjax.Node of numbers, with max_ticks among them",
    )
    _need(
        all(isinstance(x, plain) for x in jax.tree.leaves(game)),
        "it has a field that is no number or array: declare it with setting(..., static=True)",
    )
    names = game.metric_names
    _need(_all(names, str) and names, "metric_names must be a tuple of one or more names")
    _distinct("metrics and settings", [*names, *game.declared])
    for name in (*names, *game.declared.keys() - {"side"}):  # that one is saved as setting_side
        _need(name not in _RESERVED, f"{name} names a column of results: rename it")
    _need(_all(game.roles, Role) and game.roles, "roles must be a tuple of one or more Role")
    for role in game.roles:
        _check_role(role)
    seats = [seat for role in game.roles for seat in role.seats]
    _distinct("roles and seats", seats + [x.name for x in game.roles if x.seats != (x.name,)])


def _check_role(role: Role) -> None:
    for part, kind in {"seats": str, "heads": Head, "features": Feature}.items():
        given = getattr(role, part)
        _need(
            _all(given, kind) and (given or part == "features"),
            f"the {part} of {role.name} must be a tuple of {kind.__name__}, not {quote(given)}",
        )
    _distinct(f"heads of {role.name}", [head.name for head in role.heads])
    _distinct(f"features of {role.name}", [feature.name for feature in role.features])
    for head in role.heads:
        _need(
            _all(head.choices, str) and head.idle in range(len(head.choices)),
            f"the head {head.name} needs a tuple of names as its choices, and one's number as idle",
        )
    for x in role.features:
        _need(_all(x.shape, int), f"the shape of {x.name} must be a tuple of whole numbers")
        _need(
            np.dtype(x.dtype).kind in "iu" or (x.real and not x.categorical),
            f"the feature {x.name} is {x.dtype}: views hold whole numbers, or float32 if no code",
        )
        if x.real:
            _need(-np.inf < x.low <= x.high < np.inf, f"{x.name} needs finite bounds, low first")
            continue
        limits = np.iinfo(x.dtype)
        _need(
            limits.min <= x.low <= x.high <= limits.max,
            f"the feature {x.name} runs from {x.low} to {x.high}, which {x.dtype} cannot hold: "
            "put low before high, or give it a wider dtype",
        )


def first_state(state: State) -> State:
    optional = {"truncated": "b"} if hasattr(state, "truncated") else {}
    for name, kinds in ({"seed": "u", "tick": "iu", "done": "b"} | optional).items():
        _need(hasattr(state, name), f"the state from _reset has no {name}: add that field")
        found = jnp.asarray(getattr(state, name))
        wanted = {"seed": "the given seed", "tick": "0"}.get(name, "False")
        _need(
            found.shape == () and found.dtype.kind in kinds,
            f"the state from _reset has {name} as {_type(found)}: make it {wanted}",
        )
    try:
        return jax.tree.map(lambda x: jnp.asarray(x).astype(jnp.asarray(x).dtype), state)
    except TypeError as error:
        raise InputError(
            "the state must be a NamedTuple or a heistjax.Node, of arrays alone"
        ) from error


def views(game: Game, given: Any) -> dict[str, Sequence[View]]:
    _keys("_observe", given, [role.name for role in game.roles])
    for role in game.roles:
        own = given[role.name]
        _need(
            isinstance(own, list | tuple)
            and len(own) == len(role.seats)
            and all(isinstance(view, View) for view in own),
            f"_observe must give {role.name} a list of {len(role.seats)} View, one for each seat",
        )
        for obs, legal, active in own:
            _keys(f"obs of {role.name}", obs, [x.name for x in role.features])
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


def metrics(game: Game, state: State, rules: Rules) -> dict[str, Array]:
    totals = game.metrics(state, rules)
    names = (*game.metric_names, *(totals if isinstance(totals, Mapping) else ()))
    _shapes("metrics", totals, dict.fromkeys(names, ()), "biuf")
    return jax.tree.map(jnp.asarray, totals)


def knowledge(game: Game, state: State, seen: dict[str, View]) -> dict[str, dict[str, Array]]:
    """What the hook of that name gives. A game with no messages is not asked."""
    if not game.silence:
        return {}
    with tracer_errors_explained(f"game {game.id}"), error_context(f"game {game.id}"):
        known = game.knowledge(state, seen)
        _keys("knowledge", known, list(game.silence))
        for role in (role for role in game.roles if role.name in known):
            own, seats = known[role.name], len(role.seats)
            _need(
                isinstance(own, Mapping) and _all(tuple(own), str),
                f"the knowledge for {role.name} must be a dictionary of arrays, by name",
            )
            for name, x in own.items():
                _need(
                    isinstance(x, Array | np.ndarray)
                    and x.shape[:1] == (seats,)
                    and x.dtype.kind in "biu",
                    f"the knowledge {name} for {role.name} must be an array of whole numbers, "
                    f"whose first axis has one entry for each of its {seats} seat(s)",
                )
    return {role: {k: jnp.asarray(x) for k, x in own.items()} for role, own in known.items()}


def finalize_step(game: Game, state: State, result: Any, rules: Rules) -> tuple[State, Outcome]:
    """What `_step` returned from `state`, or that state again if it was finished."""
    _need(
        isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Outcome),
        "_step must return the next state, and then an Outcome",
    )
    after, (reward, terminated, truncated, _) = _same_types(state, result[0]), result[1]
    ends = {"terminated": terminated, "truncated": truncated}
    _shapes("the Outcome", ends, dict.fromkeys(ends, ()), "b")
    _keys("the reward", reward, [role.name for role in game.roles])

    # So that a game that forgets the tick limit cannot hang a command.
    late = state.tick + 1 >= rules.max_ticks
    truncated = (truncated | late) & ~jnp.asarray(terminated)
    after = with_fields(after, tick=state.tick + 1, done=after.done | late, truncated=truncated)
    after = tree_where(state.done, state, after)
    earlier = getattr(state, "truncated", state.tick >= rules.max_ticks)
    truncated = jnp.where(state.done, earlier, truncated)
    terminated = jnp.where(state.done, ~truncated, terminated)
    paid = {}
    for role in game.roles:
        own = jnp.asarray(reward[role.name], jnp.float32)
        _need(
            own.shape in ((), (len(role.seats),)),
            f"the reward of {role.name} is {_type(own)}: give one number, or one for each seat",
        )
        paid[role.name] = jnp.where(state.done, 0, jnp.broadcast_to(own, len(role.seats)))
    after = returns.added(game, state, after, paid)
    return after, Outcome(paid, terminated, truncated, metrics(game, after, rules))


def _same_types(state: State, after: State) -> State:
    _need(
        jax.tree.structure(after) == jax.tree.structure(state),  # type: ignore[operator]
        "_step must return a state with the same fields as _reset does",
    )

    def like(path: Any, old: Array, new: Any) -> Array:
        new = jnp.asarray(new)
        weak = jax.typeof(new).weak_type and jnp.result_type(new, old) == old.dtype
        widened = new.dtype.itemsize == 8 and new.dtype.kind == old.dtype.kind  # by jax_enable_x64
        _need(
            new.shape == old.shape and (new.dtype == old.dtype or weak or widened),
            f"the state's type drifts: {jax.tree_util.keystr(path).lstrip('.')} is {_type(old)} "
            f"from _reset and {_type(new)} from _step. Make them the same, with astype",
        )
        return new.astype(old.dtype)

    return jax.tree.map_with_path(like, state, after)


def with_fields(state: State, **values: Any) -> State:
    """A value that the state works out, as a property, stays as it is."""
    if dataclasses.is_dataclass(state) and not isinstance(state, type):
        fields = {field.name for field in dataclasses.fields(state)}
        return dataclasses.replace(state, **{k: values[k] for k in values.keys() & fields})
    return state._replace(**{k: values[k] for k in values.keys() & state._fields})


def _shapes(what: str, given: Any, shapes: Mapping[str, tuple[int, ...]], kinds: str) -> None:
    _keys(what, given, list(shapes))
    for name, shape in shapes.items():
        found, wanted = jnp.asarray(given[name]), {"b": "bool", "biu": "whole numbers"}
        _need(
            found.shape == shape and found.dtype.kind in kinds,
            f"{what} has {name} as {_type(found)}: make it {wanted.get(kinds, 'a number')} "
            f"of shape {shape}",
        )


def _keys(what: str, given: Any, names: Sequence[str]) -> None:
    found = list(given) if isinstance(given, Mapping) else given
    _need(
        isinstance(given, Mapping) and set(given) == set(names),
        f"{what} must be a dictionary with {', '.join(names) or 'nothing'}, not {quote(found)}",
    )


def _distinct(what: str, names: Sequence[str]) -> None:
    for name in names:
        _need(names.count(name) == 1, f"two {what} are named {name}: rename one")


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, tuple) and all(isinstance(item, kind) for item in items)


def _type(array: Array) -> str:
    return f"{array.dtype}{list(array.shape)}"


def _need(condition: Any, message: str) -> None:
    if not condition:
        raise InputError(message)
