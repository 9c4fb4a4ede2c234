"""A game as its senses show it, so that rollouts and learners need know nothing of them."""

import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._util.modes import standard_promotion
from heistjax._xla.packing import UNPACKED
from heistjax._xla.trees import stack
from heistjax.core import Actions, Channel, Outcome, Role, Senses, View
from heistjax.core.game import by_seat
from heistjax.core.seating import seats
from heistjax.learn.wrappers import Wrapper


class SensedState(NamedTuple):
    inner: Any
    memories: Any  # by seat
    obs: Any  # likewise

    @property
    def seed(self) -> Array:
        return self.inner.seed

    @property
    def tick(self) -> Array:
        return self.inner.tick

    @property
    def done(self) -> Array:
        return self.inner.done


def _traced_once(method: Any) -> Any:
    """Jit `method`, since senses are slow to trace and are called in several places."""
    return jax.jit(standard_promotion(method))


class Sensed(Wrapper):
    """A game behind senses. Views keep the game's own features, for fixed policies and teachers."""

    through: Senses
    weights: dict[str, float]  # of the senses' bonuses

    @property
    def roles(self) -> tuple[Role, ...]:
        return tuple(map(self.through._role, self.game.roles))

    @property
    def silence(self) -> dict[str, dict[str, int]]:
        """The game's `silence`, for the messages that the senses pass on."""
        usual = self.game.silence
        return {
            role.name: {x.name: usual[role.name][x.name] for x in kept}
            for role in self.roles
            if (kept := [x for x in role.features if x.name in usual.get(role.name, {})])
        }

    @property
    def channels(self) -> tuple[Channel, ...]:
        hidden = {
            (seat, name)
            for role in self.roles
            for seat in role.seats
            for name in self.game.silence.get(role.name, {})
            if name not in self.silence.get(role.name, {})
        }
        return tuple(x for x in self.game.channels if (x.listener, x.feature) not in hidden)

    @property
    def field_bounds(self) -> SensedState:
        return SensedState(self.game.field_bounds, UNPACKED, UNPACKED)

    def metrics(self, state: SensedState, rules: Any) -> dict[str, Array]:
        return self.game.metrics(state.inner, rules)

    def held_out(self, state: SensedState) -> Array:
        return self.game.held_out(state.inner)

    @_traced_once
    def reset(self, seed: Any, rules: Any = None) -> SensedState:
        roles = self.game.roles
        memories = {seat: self.through.start(role) for role in roles for seat in role.seats}
        none = {r.name: [{h.name: jnp.int32(-1) for h in r.heads}] * len(r.seats) for r in roles}
        return self._sensed(self.game.reset(seed, rules), memories, none, rules)[0]

    def observe(self, state: SensedState, rules: Any = None) -> dict[str, View]:
        views = self.game.observe(state.inner, rules)
        for role in self.game.roles:
            obs = views[role.name].obs | stack([state.obs[seat] for seat in role.seats])
            views[role.name] = views[role.name]._replace(obs=obs)
        return views

    @_traced_once
    def step(
        self, state: SensedState, actions: Actions, rules: Any = None
    ) -> tuple[SensedState, Outcome]:
        inner, outcome = self.game.step(state.inner, actions, rules)
        # A finished episode's memory goes on changing, and nothing reads it.
        after, bonuses = self._sensed(inner, state.memories, by_seat(self, actions), rules)
        paid: dict[str, Any] = dict.fromkeys(bonuses, jnp.float32(0))
        for (seat, found), (name, weight) in itertools.product(
            bonuses.items(), self.weights.items()
        ):
            payees = found[name] if isinstance(found[name], dict) else {seat: found[name]}
            for payee, amount in payees.items():
                paid[payee] += weight * amount
        reward = {
            role.name: outcome.reward[role.name]
            + ~state.done * stack([paid[x] for x in role.seats])
            for role in self.game.roles
        }
        return after, outcome._replace(reward=reward)

    def _sensed(
        self, inner: Any, memories: Any, previous: Any, rules: Any
    ) -> tuple[SensedState, Any]:
        after, obs, bonuses = {}, {}, {}
        for role, seat, view in seats(self.game, self.game.observe(inner, rules)):
            last = previous[role.name][role.seats.index(seat)]
            after[seat], obs[seat], bonuses[seat] = self.through.sense(
                role, memories[seat], view, last
            )
        return SensedState(inner, after, obs), bonuses
