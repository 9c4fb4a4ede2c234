"""Games that stand around a recipe's own in training, unknown to the learners."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from heistjax import rng
from heistjax.core import Actions, Channel, Game, Outcome, Role, View

_MIX_STREAMS = 2**31  # above those of any game or seat


class Wrapper(Game):
    """Passes `reset`, `observe` and `step` on to `game`, whose hooks are the only ones that run."""

    game: Game

    _reset = _observe = _step = None  # type: ignore[assignment]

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

    def reset(self, seed: Any, rules: Any = None) -> Any:
        return self.game.reset(seed, self._drawn(seed, rules))

    def observe(self, state: Any, rules: Any = None) -> dict[str, View]:
        return self.game.observe(state, self._drawn(state.seed, rules))

    def step(self, state: Any, actions: Actions, rules: Any = None) -> tuple[Any, Outcome]:
        return self.game.step(state, actions, self._drawn(state.seed, rules))

    def _drawn(self, seed: Array, rules: Any) -> Any:
        drawn = {}
        for index, (name, values) in enumerate(sorted(self.values.items())):
            which = rng.below(rng.draw(seed, _MIX_STREAMS + index, 0), len(values))
            drawn[name] = jnp.stack(values)[which]
        return (self.rules if rules is None else rules).replace(**drawn)
