"""Playing a user's policy or game as it is now, whatever JAX remembers of it.

JAX keeps a traced program for as long as its function lives, so it misses a change to a global, a
captured array or a helper. Here the user's own code is traced afresh for each call, which is quick.
A digest of that trace is its *edition*, and JAX's caches are keyed on it.
"""

import hashlib
import itertools
from typing import Any

import flax
import jax
import jax.numpy as jnp
import jaxlib
import numpy as np
from jax import Array

from heistjax._util.modes import usual_promotion
from heistjax.core import Game, Policy, Role, State, Team, View, refereeing
from heistjax.core.seating import start_seat
from heistjax.runtime import compilation, rollouts, stand_ins
from heistjax.runtime.compilation import all_ours

# `with playing(edition(game, team)):` around whatever may trace them.
playing = jax.make_user_context("")

UNKNOWN = "unknown"  # how an edition begins if no trace can tell it
_fresh = itertools.count()


def edition(game: Game, team: Team | None = None) -> str:
    """It covers code and constants, and not the values of fields. For our own it is empty."""
    team = team and stand_ins.puppets(game, team)
    own = {
        seat: team.policy(role, seat)
        for role in game.roles
        for seat in role.seats
        if team and team.policies and not all_ours(team.policy(role, seat))
    }
    if not own and all_ours(game):
        return ""
    state, views = jax.eval_shape(_first if all_ours(game) else lambda x: _first(x), game)

    def calls(leaves: list[Any], state: State, views: Any, actions: Any, random: Array) -> Any:
        played, policies = jax.tree.unflatten(structure, leaves)
        results = [] if all_ours(game) else _game_calls(played, state, actions, random)
        for role, seat, view in rollouts.seats(game, views):
            if seat in policies:
                results += _policy_calls(policies[seat], role, view, random, state, played.rules)
        return jax.tree.leaves(results)

    # As leaves, since lowering would fill a user's class with stubs.
    leaves, structure = jax.tree.flatten(jax.device_get((game, own)))
    actions = {r.name: {h.name: np.zeros(len(r.seats), "i4") for h in r.heads} for r in game.roles}
    with playing(f"fresh {next(_fresh)}"):  # so that their own jitted helpers are traced too
        # With every argument kept, or reading another of the same type would look alike.
        jitted = jax.jit(usual_promotion(calls), keep_unused=True)
        text = jitted.lower(leaves, state, views, actions, np.uint32(0)).as_text()
    if "callback" in text:  # which runs Python that the trace does not show
        return f"{UNKNOWN} {next(_fresh)}"
    return hashlib.sha256(text.encode()).hexdigest()


class Editions:
    """For one call of the library, in which a grid asks for the same one at every point."""

    def __init__(self) -> None:
        self._known: dict[Any, str] = {}

    def __call__(self, game: Game, team: Team | None = None) -> str:
        team = team and stand_ins.puppets(game, team)
        leaves, structure = jax.tree.flatten((game, team))
        if (key := (structure, *map(jax.typeof, leaves))) not in self._known:
            self._known[key] = edition(game, team)
        return self._known[key]


def tools() -> str:
    """A digest of what else decides a trace. Editions can be compared only where it is equal."""
    versions = [module.__version__ for module in (jax, jaxlib, flax, np)]
    text = f"{versions} {jax.default_backend()} {jnp.result_type(int)}"
    return hashlib.sha256(text.encode() + compilation.source_digest()).hexdigest()


def _first(game: Game) -> tuple[State, dict[str, View]]:
    state = game.reset(jnp.uint32(0), game.rules)
    return state, game.observe(state, game.rules)


def _game_calls(game: Game, state: State, actions: Any, seed: Array) -> list[Any]:
    rules, views = game.rules, game.observe(state, game.rules)
    results = [game.reset(seed, rules), views, game.held_out(state)]
    results += [game.step(state, actions, rules), game.metrics(state, rules)]
    results += [game.silence, refereeing.knowledge(game, state, views)]
    return [*results, game.describe_board(state), game.snapshot(state, rules)]


def _policy_calls(policy: Policy, role: Role, view: View, random: Array, *secret: Any) -> list[Any]:
    first = start_seat(policy, view, *secret)
    memory, action = rollouts.act_checked(policy, role, first, view, random, *secret)
    return [first, memory, action, policy.overruled(memory, action), policy.intent(memory, view)]
