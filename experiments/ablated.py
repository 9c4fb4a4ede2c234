"""The variants of PPO and of HEIST's senses that `ablation.py` tries.

Each is switched by a traced 0 or 1, so that most arms share one compiled program.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from heistjax._xla.trees import tree_where
from heistjax.core import Senses, View
from heistjax.games.heist import grids
from heistjax.games.heist.charts import Sight
from heistjax.games.heist.frames import Frame
from heistjax.games.heist.game import Heist
from heistjax.games.heist.rules import AGENTS
from heistjax.games.heist.senses import MapSenses
from heistjax.games.heist.state import State
from heistjax.learn import (
    PPO,
    ActorInput,
    ActorOutput,
    Batch,
    Rollout,
    StageConfig,
    TrainState,
    masked_mean,
)

_UNIT = 100  # views hold whole numbers
_MEMORY = 0.95  # of the returns' running moments, from one update to the next


class SwitchedSenses(MapSenses):
    turned: float

    def _frame(self, sight: Sight, goal: Array) -> Frame:
        return Frame(*(done & (self.turned > 0) for done in super()._frame(sight, goal)))


class OpenHeist(Heist):
    """Its views also carry the true state, under a name that no actor reads."""

    turned: float = 1.0

    @property
    def senses(self) -> dict[str, Senses]:
        return {"map": SwitchedSenses(self.side, self.guards, self.turned)}

    def observe(self, state: State, rules: Any = None) -> dict[str, View]:
        views, board = dict(super().observe(state, rules)), state.board
        for name, agent in zip(AGENTS, state.agents, strict=True):
            places = board.terminal, board.loot, board.exit
            facts = [grids.distance(agent.tile, place) * _UNIT // self.side for place in places]
            for guard in state.guards:
                far = grids.distance(agent.tile, guard.tile)
                facts += [far * _UNIT // self.side, 2 * _UNIT // (1 + far), far % 2 * _UNIT]
                facts += [(guard.stun > 0) * _UNIT]
            if not state.guards:  # so that one critic fits `heist-tiny` too
                facts += [jnp.int32(0)] * 4
            true = {"true": jnp.array([facts], jnp.int16)}
            views[name] = views[name]._replace(obs=views[name].obs | true)
        return views


class Tweaked(PPO):
    normalised: float = 0.0  # the critic learns returns less their mean, over their deviation
    state_critic: float = 0.0
    kl_limit: float = 1e9  # a minibatch whose policy has moved further than this is skipped

    def init(self, key: Array, hidden: Any, inputs: ActorInput) -> tuple[TrainState, Any]:
        params = super().init(key, hidden, inputs)[0].params | {"moments": jnp.array([0.0, 1.0])}
        return TrainState(params, self.optimiser.init(params)), ()

    def update(
        self, state: TrainState, buffer: Any, key: Array, rollout: Rollout, config: StageConfig
    ) -> tuple[TrainState, Any, dict[str, Array]]:
        batch = self.batch(state.params, key, rollout, config)
        now = jnp.array([masked_mean(batch.returns**n, batch.live[..., None]) for n in (1, 2)])
        moments = _MEMORY * state.params["moments"] + (1 - _MEMORY) * self.mean_over_devices(now)
        state, buffer, losses = super().update(state, buffer, key, rollout, config)
        return state._replace(params=state.params | {"moments": moments}), buffer, losses

    def values(self, params: Any, output: ActorOutput, inputs: ActorInput) -> Array:
        mean, deviation = self._scale(params)
        return mean + deviation * super().values(params, output, inputs)

    def loss(
        self, params: Any, output: ActorOutput, batch: Batch, config: StageConfig
    ) -> tuple[Array, dict[str, Array]]:
        total, parts = super().loss(params, output, batch, config)
        weight = self.options.value_weight * (self._scale(params)[1] ** -2 - 1)
        log_ratio = self.log_prob(output, batch.actions) - batch.log_prob
        kl = masked_mean(jnp.expm1(log_ratio) - log_ratio, batch.live[..., None])
        return (total + weight * parts["value_loss"]) * (kl <= self.kl_limit), parts

    def apply_gradients(self, state: TrainState, grads: Any) -> TrainState:
        after = super().apply_gradients(state, grads)
        moved = optax.tree.norm(self.mean_over_devices(grads)) > 0
        return after._replace(params=tree_where(moved, after.params, state.params))

    def _scale(self, params: Any) -> Any:
        mean, square = jax.lax.stop_gradient(params["moments"])
        scale = mean, jnp.sqrt(jnp.maximum(square - mean**2, 1e-4))
        return tree_where(jnp.asarray(self.normalised > 0), scale, (0.0, 1.0))

    def _critic_input(self, output: ActorOutput, inputs: ActorInput) -> Array:
        weight = self.state_critic / _UNIT
        true = [weight * view.obs["true"][:, :, 0] for view in inputs.views.values()]
        return jnp.concatenate([super()._critic_input(output, inputs), *true], -1)
