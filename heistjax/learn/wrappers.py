"""Games that stand around a recipe's own in training, unknown to the learners."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from heistjax import rng
from heistjax._xla.trees import stack, unstack
from heistjax.core import Action, Channel, Game, Outcome, Role, View

_MIX_STREAMS = 2**31  # above those of any game or seat


class Wrapper(Game):
    game: Game

    _referees_itself = True

    @property
    def roles(self) -> tuple[Role, ...]:
        return self.game.roles

    @property
    def metric_names(self) -> tuple[str, ...]:
        return self.game.metric_names

    @property
    def silence(self) -> dict[str, dict[str, int]]:
        return self.game.silence

    @property
    def channels(self) -> tuple[Channel, ...]:
        return self.game.channels


class Mixed(Wrapper):
    """Each episode draws some of its rules by its seed."""

    values: dict[str, tuple[Any, ...]]  # by rule: all equally likely

    @property
    def field_bounds(self) -> Any:
        return self.game.field_bounds

    def metrics(self, state: Any, rules: Any) -> dict[str, Array]:
        return self.game.metrics(state, self._drawn(state.seed, rules))

    def held_out(self, state: Any) -> Array:
        return self.game.held_out(state)

    def _reset(self, seed: Array, rules: Any) -> Any:
        return self.game.reset(seed, self._drawn(seed, rules))

    def _observe(self, state: Any, rules: Any) -> dict[str, Sequence[View]]:
        views = self.game.observe(state, self._drawn(state.seed, rules))
        return {role.name: unstack(views[role.name], len(role.seats)) for role in self.roles}

    def _step(
        self, state: Any, actions: dict[str, Sequence[Action]], rules: Any
    ) -> tuple[Any, Outcome]:
        stacked = {role: stack(own) for role, own in actions.items()}
        return self.game.step(state, stacked, self._drawn(state.seed, rules))

    def _drawn(self, seed: Array, rules: Any) -> Any:
        drawn = {}
        for index, (name, values) in enumerate(sorted(self.values.items())):
            which = rng.below(rng.draw(seed, _MIX_STREAMS + index, 0), len(values))
            drawn[name] = jnp.stack(values)[which]
        return rules.replace(**drawn)
