"""QMIX, with double Q-learning, TD(lambda) targets and a replay buffer on the device."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

from heistjax.core import Action
from heistjax.learn.experience import Stretch, lambda_returns, masked_mean
from heistjax.learn.learner import Learner, Learning, Losses, Round
from heistjax.learn.squad import Hidden, Judgement, Seen, side_by_side
from heistjax.networks import chosen, dense

_WIDTH, _MIXES = 32, 16


class Mixer(nn.Module):
    """The team's value, rising with each seat's, by weights that all the views together set."""

    @nn.compact
    def __call__(self, values: Array, everything: Array) -> Array:
        situation = nn.relu(dense("layer", everything, _WIDTH))

        def made(name: str, size: int) -> Array:
            return dense(f"out_{name}", situation, size, 0.1)

        # The weights start near an even share, so every seat's value counts from the first update.
        seats = values.shape[-1]
        weights = abs(1 + made("weights", seats * _MIXES)).reshape(*values.shape, _MIXES)
        mixed = nn.elu((values[..., None] * weights).sum(-2) + made("offsets", _MIXES))
        return (mixed * abs(1 + made("shares", _MIXES))).mean(-1, keepdims=True) + made("value", 1)


class Replay(NamedTuple):
    """One device's buffer. A slot holds one lane's stretch, and the memories that it began with."""

    stretches: Stretch  # [slot, time, ...]
    hidden: Hidden
    stored: Array  # how many rounds have ever been put in


class QMIX(Learner):
    greedy = True

    def init(self, key: Array, hidden: Hidden, seen: Seen) -> tuple[Learning, Any]:
        for_actors, for_mixer = jax.random.split(key)
        actors = self.squad.init(for_actors, hidden, seen)
        judgement = self.squad.judge(actors, hidden, seen)[1]
        mixer = Mixer().init(for_mixer, judgement.values, self._everything(seen))
        params, options = {"actors": actors, "mixer": mixer}, self.options
        room = options.buffer * seen.first.shape[1]

        def slots(tree: Any, ticks: int) -> Any:
            return jax.tree.map(lambda x: jnp.zeros((room, ticks, *x.shape[2:]), x.dtype), tree)

        rest = slots((seen.previous, judgement.values, seen.first, seen.first), options.horizon)
        stretches = Stretch(slots(seen, options.horizon + 1), *rest)
        replay = Replay(stretches, self.squad.blank_hidden(room), jnp.int32(0))
        return Learning(params, self.optimiser.init(params), params), replay

    def behave(
        self, params: Any, share: Array, key: Array, judgement: Judgement, seen: Seen
    ) -> tuple[dict[str, Action], Any]:
        """Epsilon-greedy on each head, from wholly random down to `exploration`."""
        floor, left = self.options.exploration, 1 - share / self.options.exploration_share
        chance = floor + (1 - floor) * jnp.maximum(left, 0)

        def pick(key: Array, scores: Array, legal: Array) -> Array:
            whether, which = jax.random.split(key)
            stray = jnp.where(legal, jax.random.uniform(which, legal.shape), -1).argmax(-1)
            strays = jax.random.bernoulli(whether, chance, stray.shape)
            return jnp.where(strays, stray, scores.argmax(-1)).astype(jnp.int32)

        leaves, structure = jax.tree.flatten(judgement.scores)
        keys = jax.random.split(key, len(leaves))
        legal = jax.tree.leaves({role: seen.views[role].legal for role in judgement.scores})
        return jax.tree.unflatten(structure, map(pick, keys, leaves, legal)), ()

    def learn(
        self, learning: Learning, replay: Any, key: Array, played: Round
    ) -> tuple[Learning, Any, Losses]:
        options, lanes = self.options, played.stretch.live.shape[1]

        def put(old: Array, new: Array) -> Array:
            start = replay.stored % options.buffer * lanes
            return jax.lax.dynamic_update_slice_in_dim(old, new, start, 0)

        newest = jax.tree.map(lambda x: x.swapaxes(0, 1), played.stretch), played.before
        replay = Replay._make([*jax.tree.map(put, replay[:2], newest), replay.stored + 1])
        filled = jnp.minimum(replay.stored, options.buffer) * lanes

        def update(now: Learning, key: Array) -> tuple[Learning, Losses]:
            drawn = jax.random.randint(key, (lanes // options.minibatches,), 0, filled)
            some = jax.tree.map(lambda x: x[drawn].swapaxes(0, 1), replay.stretches)
            hidden = jax.tree.map(lambda x: x[drawn], replay.hidden)
            loss, gradient = jax.value_and_grad(self._loss)(now.params, now.target, hidden, some)
            now = self.descend(now, gradient)
            target = optax.incremental_update(now.params, now.target, options.target_rate)
            return now._replace(target=target), {"loss": loss}

        learning, losses = jax.lax.scan(update, learning, jax.random.split(key, self.updates))
        return learning, replay, losses

    def _loss(self, params: Any, target: Any, hidden: Hidden, batch: Stretch) -> Array:
        options, squad, seen = self.options, self.squad, batch.seen
        active = squad.by_seat({role: view.active for role, view in seen.views.items()})
        everything = self._everything(seen)

        def team_value(whose: Any, judgement: Judgement, actions: Any, ticks: slice) -> Any:
            """A seat's value is the sum over its heads, and nothing once it has left."""
            by_head = jax.tree.map(lambda x, a: chosen(x[ticks], a), judgement.scores, actions)
            values = squad.over_heads(by_head)
            values = jnp.where(active[ticks], values, 0)
            return Mixer().apply(whose["mixer"], values, everything[ticks])

        now, slow = (squad.judge(whose["actors"], hidden, seen)[1] for whose in (params, target))
        best = jax.tree.map(lambda x: x.argmax(-1), now.scores)
        wanted = lambda_returns(
            batch.reward.mean(-1, keepdims=True) * options.reward_scale,
            team_value(target, slow, best, slice(None)),
            *(batch.live, batch.terminated, options.discount, options.trace_decay),
        )
        error = team_value(params, now, batch.actions, slice(-1)) - wanted
        return masked_mean(error**2, batch.live[..., None])

    def _everything(self, seen: Seen) -> Array:
        roles = [*self.squad.roles, *self.squad.others]
        return jnp.concatenate(side_by_side(roles, seen.views), -1)
