"""Calling a policy for its seat, with clear errors for the usual mistakes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._util.modes import is_ours, standard_promotion
from heistjax._xla.trees import unstack
from heistjax.core.game import Game
from heistjax.core.policy import Memory, Policy, PrivilegedPolicy, is_hosted
from heistjax.core.specs import Action, Role, Rules, State, View
from heistjax.core.tracer_errors import tracer_errors_explained
from heistjax.errors import InputError, quote

TEAM = ".team"  # in a centralised policy's `obs`: all views by role, and its place in its role


def seats(game: Game, by_role: Mapping[str, Any]) -> Iterator[tuple[Role, str, Any]]:
    """Yields the role, the seat and its own view or action, for each seat in `by_role`."""
    for role in game.roles:
        if role.name in by_role:
            own = unstack(by_role[role.name], len(role.seats))
            yield from ((role, *pair) for pair in zip(role.seats, own, strict=True))


def shown(policy: Policy, role: Role, seat: str, view: View, views: Mapping[str, View]) -> View:
    """Returns the view that `policy` acts on. Only a centralised one gets the others' too."""
    if not policy._centralised:
        return view
    return with_team(view, dict(views), jnp.int32(role.seats.index(seat)))


def with_team(view: View, views: dict[str, View], place: Any) -> View:
    added: Any = {TEAM: (views, place)}
    return view._replace(obs=view.obs | added)


def policy_label(policy: Policy) -> str:
    """Returns a policy's name for a message: the user's own, even inside one of ours."""
    inner = getattr(policy, "policy", None)
    return (
        policy_label(inner)
        if is_ours(type(policy)) and inner
        else f"policy {type(policy).__name__}"
    )


def start_seat(policy: Policy, view: View, state: State, rules: Rules) -> Memory:
    """Returns any policy's first memory. Only a privileged one gets the state."""
    if is_hosted(policy):
        raise InputError(
            f"policy {policy.name} plays in Python, so it cannot be compiled into rollout or "
            "train: write it as a Policy, or export its play and clone that"
        )
    with tracer_errors_explained(policy_label(policy)):
        if isinstance(policy, PrivilegedPolicy):
            memory = policy.start_with(view, state, rules)
        else:
            memory = policy.start(view)
    memory = _as_arrays(policy, memory)
    return jax.tree.map(_typed_like, memory, memory)


def act_seat(
    policy: Policy, memory: Memory, view: View, random: Array, state: State, rules: Rules
) -> tuple[Memory, Action]:
    """Returns any policy's next memory and action. Only a privileged one gets the state."""
    more = (state, rules) if isinstance(policy, PrivilegedPolicy) else ()
    name = "act_with" if more else "act"
    if getattr(type(policy), name) is getattr(PrivilegedPolicy, name):
        arguments = ", ".join(["self, memory, view, random", *["state", "rules"][: len(more)]])
        raise InputError(f"{policy_label(policy)} has no {name} method: define {name}({arguments})")
    with tracer_errors_explained(policy_label(policy)):
        result = getattr(policy, name)(memory, view, random, *more)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise InputError(
            f"{policy_label(policy)} must return its memory and then its action from {name}, "
            f"not {quote(result)}: write `return memory, {{head: choice}}`"
        )
    after = _as_arrays(policy, result[0])
    if not _fits(after, memory):
        raise InputError(
            f"{policy_label(policy)} was given the memory {_types(memory)} and returned "
            f"{_types(after)}: have {name.replace('act', 'start')} return the same shapes and "
            f"types as {name} does"
        )
    return jax.tree.map(_typed_like, after, memory), result[1]


def act_checked(policy: Policy, role: Role, *given: Any) -> tuple[Memory, Action]:
    """Call `act_seat`, and check that it chose for each head. A choice out of range idles."""
    memory, action = act_seat(policy, *given)
    heads = [head.name for head in role.heads]
    if isinstance(action, Mapping) and set(action) == set(heads):
        if named := next((h for h in role.heads if isinstance(action[h.name], str)), None):
            raise InputError(
                f"{policy_label(policy)} chose {quote(action[named.name])} for {named.name}: "
                f"return its number, counting from 0 in {quote(named.choices, 100)}"
            )
        with suppress(TypeError, ValueError):
            choices = {head: jnp.asarray(action[head]) for head in heads}
            if all(x.shape == () and x.dtype.kind in "biu" for x in choices.values()):
                return memory, {
                    head.name: head._in_range(choices[head.name]) for head in role.heads
                }
    raise InputError(
        f"{policy_label(policy)}, as {role.name}, must return one whole number for each of "
        f"{', '.join(heads)}, in a dictionary, not {quote(action)}"
    )


def _as_arrays(policy: Policy, memory: Memory) -> Memory:
    try:
        return jax.tree.map(jnp.asarray, memory)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{policy_label(policy)} has the memory {quote(memory)}: keep only numbers and arrays "
            "in it, in tuples or dictionaries"
        ) from error


def _typed_like(new: Array, old: Array) -> Array:
    return new.astype(old.dtype) if jax.typeof(new).weak_type else new


def _fits(new: Memory, old: Memory) -> bool:
    """Returns whether `new` has the structure, shapes and types of `old`.

    A Python number takes the type of the array that it replaces, if that can hold it.
    """

    def like(a: Array, b: Array) -> bool:
        weak = jax.typeof(a).weak_type and standard_promotion(jnp.result_type)(a, b) == b.dtype
        return a.shape == b.shape and (a.dtype == b.dtype or weak)

    same = jax.tree.structure(new) == jax.tree.structure(old)  # type: ignore[operator]
    return same and jax.tree.all(jax.tree.map(like, new, old))


def _types(memory: Memory) -> str:
    return quote(jax.tree.map(lambda x: jax.typeof(x).str_short(), memory), 120).replace("'", "")
