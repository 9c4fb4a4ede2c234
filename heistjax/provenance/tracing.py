"""Playing a user's code as it is now, whatever JAX remembers of it.

JAX keeps a traced program for as long as its function lives, so it misses a change to a global, a
captured array or a helper. Here the user's own code is traced afresh for each call, which is quick.
A digest of that is its *trace hash*, and JAX's caches are keyed on it.
"""

import functools
import hashlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flax
import jax
import jax.numpy as jnp
import jaxlib
import numpy as np
from jax import Array
from jax._src import dtypes

from heistjax._util import forks
from heistjax._util.files import PACKAGE, listed
from heistjax._util.modes import is_ours, standard_promotion
from heistjax.core import Game, Policy, Role, State, Team, View, declarations
from heistjax.core.policy import is_hosted
from heistjax.core.seating import act_checked, seats, shown, start_seat

# `with cache_scope(trace_hash(game, team)):` goes around whatever may trace them.
cache_scope = jax.make_user_context("")

_UNKNOWN = "unknown"
_fresh = itertools.count()


def unknown_hash() -> str:
    """Returns a trace hash that equals no other, so that every cache misses."""
    return f"{_UNKNOWN} {next(_fresh)}"


def is_known(hashed: str) -> bool:
    return not hashed.startswith(_UNKNOWN)


def hash_of(function: Callable[..., Any], *arguments: Any) -> str:
    """Returns the trace hash of `function`, with its constants. Only the arguments' types count."""
    with cache_scope(unknown_hash()):  # so that the user's own jitted helpers are traced too
        # With every argument kept, or reading another of the same type would look alike.
        jitted = jax.jit(standard_promotion(lambda *given: function(*given)), keep_unused=True)
        text = jitted.lower(*arguments).as_text()
    if "callback" in text:  # which runs Python that the trace does not show
        return unknown_hash()
    return hashlib.sha256(text.encode()).hexdigest()


def trace_hash(game: Game, team: Team | None = None) -> str:
    """Returns the hash of the user's code in them, or "" if there is none that is traced.

    It covers code and constants, and not the values of fields.
    """
    forks.refuse_if_forked()
    seated = (
        {x: team.policy(r, x) for r in game.roles for x in r.seats}
        if team and team.policies
        else {}
    )
    own = {seat: x for seat, x in seated.items() if not (all_ours(x) or is_hosted(x))}
    if not own and all_ours(game):
        return ""
    with cache_scope("" if all_ours(game) else unknown_hash()):
        state, views = jax.eval_shape(_first, game)

    def calls(leaves: list[Any], state: State, views: Any, actions: Any, random: Array) -> Any:
        played, policies = jax.tree.unflatten(structure, leaves)
        results = [] if all_ours(game) else _game_calls(played, state, actions, random)
        for role, seat, view in seats(game, views):
            if seat in policies:
                view = shown(policies[seat], role, seat, view, views)
                results += _policy_calls(policies[seat], role, view, random, state, played.rules)
        return jax.tree.leaves(results)

    # As leaves, since lowering would fill a user's class with stubs.
    leaves, structure = jax.tree.flatten(jax.device_get((game, own)))
    actions = {r.name: {h.name: np.zeros(len(r.seats), "i4") for h in r.heads} for r in game.roles}
    return hash_of(calls, leaves, state, views, actions, np.uint32(0))


class TraceHashes:
    """A cache of `trace_hash` for one call of the library, in which a grid asks at every point."""

    def __init__(self) -> None:
        self._known: dict[Any, str] = {}

    def __call__(self, game: Game, team: Team | None = None) -> str:
        traced = team and {k: x for k, x in team.policies.items() if not is_hosted(x)}
        leaves, structure = jax.tree.flatten((game, traced))
        if (key := (structure, *map(jax.typeof, leaves))) not in self._known:
            self._known[key] = trace_hash(game, team)
        return self._known[key]


def all_ours(tree: Any) -> bool:
    """Returns whether `tree` holds no class of a user's."""

    def ours(structure: Any) -> bool:
        kind = (structure.node_data() or [tuple])[0]
        plain = kind in (tuple, list, dict, type(None))
        mine = is_ours(kind) and not getattr(kind, "_runs_users_code", False)
        return (plain or mine) and all(map(ours, structure.children()))

    return ours(jax.tree.structure(tree))


@functools.cache
def source_digest() -> bytes:
    """Returns a digest of the whole package's code."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, listed(PACKAGE, "**/*.py")))).digest()


def toolchain_hash(*more: Any) -> str:
    """Returns a digest of what else decides a trace, which must be equal for two to compare."""
    versions = [module.__version__ for module in (jax, jaxlib, flax, np)]
    text = f"{versions} {jax.default_backend()} {jnp.result_type(int)} {more}"
    return hashlib.sha256(text.encode() + source_digest()).hexdigest()


def _first(game: Game) -> tuple[State, dict[str, View]]:
    state = game.reset(jnp.uint32(0), game.rules)
    return state, game.observe(state, game.rules)


def _game_calls(game: Game, state: State, actions: Any, seed: Array) -> list[Any]:
    rules, views = game.rules, game.observe(state, game.rules)
    results = [game.reset(seed, rules), views, game.held_out(state)]
    results += [game.step(state, actions, rules), game.metrics(state, rules)]
    results += [game.silence, declarations.knowledge(game, state, views)]
    results += [np.array(jax.tree.leaves(game.field_bounds), np.float32)]
    return [*results, game.describe_board(state), game.snapshot(state, rules)]


def _policy_calls(policy: Policy, role: Role, view: View, random: Array, *secret: Any) -> list[Any]:
    first = start_seat(policy, view, *secret)
    memory, action = act_checked(policy, role, first, view, random, *secret)
    intent = jax.tree.leaves(policy.intent(memory, view))  # `explain` refuses any that is no array
    arrays = [x for x in intent if isinstance(x, Array | np.ndarray | np.generic | int | float)]
    return [first, memory, action, policy.overruled(memory, action), arrays]


def _converted_afresh(value: Any, usual: Callable[[Any], Any] = dtypes.canonicalize_value) -> Any:
    """Canonicalise `value` as JAX does, but notice an array that was edited in place.

    JAX narrows a 64-bit array once for each array object, and so misses such an edit. Within a
    cache scope it is shown a new view each time. Elsewhere nothing changes.
    """
    wide = type(value) is np.ndarray and value.itemsize >= 8
    return usual(value.view() if wide and cache_scope.value else value)


dtypes.canonicalize_value = _converted_afresh
