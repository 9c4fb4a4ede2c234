"""PPO. With `critic = "own"` it is IPPO, and with `"central"` MAPPO."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from heistjax import rng
from heistjax.core import Action
from heistjax.learn.experience import Setup, lambda_returns, masked_mean
from heistjax.learn.learner import Learner, Learning, Losses, Round
from heistjax.learn.squad import Hidden, Judgement, Seen, side_by_side
from heistjax.networks import chosen, dense, gumbel

_CRITIC_WIDTH = 64


class Critic(nn.Module):
    """A value for each learning seat, from what all the seats know."""

    seats: int

    @nn.compact
    def __call__(self, everything: Array) -> Array:
        inner = nn.relu(dense("layer", everything, _CRITIC_WIDTH))
        return dense("out_value", inner, self.seats, 0.1)


class _Batch(NamedTuple):
    """Arrays are [time, lanes, ...]."""

    seen: Seen
    actions: dict[str, Action]
    advice: dict[str, Action]
    taken_over: Array
    live: Array
    log_chance: Array
    value: Array
    target: Array


class PPO(Learner):
    greedy = False

    def init(self, key: Array, hidden: Hidden, seen: Seen) -> tuple[Learning, Any]:
        for_actors, for_critic = jax.random.split(key)
        params: dict[str, Any] = {"actors": self.squad.init(for_actors, hidden, seen)}
        if self.options.critic == "central":
            everything = self._everything(self.squad.judge(params["actors"], hidden, seen)[1], seen)
            params["critic"] = Critic(self.squad.seats).init(for_critic, everything)
        return Learning(params, self.optimiser.init(params)), ()

    def behave(
        self, params: Any, share: Array, key: Array, judgement: Judgement, seen: Seen
    ) -> tuple[dict[str, Action], Any]:
        word = jax.random.bits(key, dtype=jnp.uint32)

        def sample(number: int, scores: Array) -> Array:
            words = rng.draw(word, number, jnp.arange(scores.size).reshape(scores.shape))
            return (scores + gumbel(words)).argmax(-1).astype(jnp.int32)

        leaves, structure = jax.tree.flatten(judgement.scores)
        actions = jax.tree.unflatten(structure, map(sample, range(len(leaves)), leaves))
        kept = self._log_chance(judgement, actions), self._values(params, judgement, seen)
        return actions, kept

    def learn(
        self, learning: Learning, replay: Any, key: Array, played: Round
    ) -> tuple[Learning, Any, Losses]:
        options, params, stretch = self.options, learning.params, played.stretch
        advice, taken_over, (log_chance, value) = played.extras
        last = jax.tree.map(lambda x: x[-1:], stretch.seen)
        judgement = self.squad.judge(params["actors"], played.after, last)[1]
        target = lambda_returns(
            stretch.reward * options.reward_scale,
            jnp.concatenate([value, self._values(params, judgement, last)]),
            *(stretch.live, stretch.terminated, options.discount, options.trace_decay),
        )
        seen = jax.tree.map(lambda x: x[:-1], stretch.seen)
        batch = _Batch(
            seen, stretch.actions, advice, taken_over, stretch.live, log_chance, value, target
        )

        def update(now: Learning, lanes: Array) -> tuple[Learning, Losses]:
            # Whole lanes, so that time stays in order and a lane's seats stay together.
            some = jax.tree.map(lambda x: x[:, lanes], batch)
            hidden = jax.tree.map(lambda x: x[lanes], played.before)
            slope = jax.grad(self._loss, has_aux=True)
            gradient, losses = slope(now.params, hidden, some, played.setup)
            return self.descend(now, gradient), losses

        shuffle = jax.vmap(lambda one: jax.random.permutation(one, stretch.live.shape[1]))
        orders = shuffle(jax.random.split(key, options.epochs)).reshape(self.updates, -1)
        learning, losses = jax.lax.scan(update, learning, orders)
        return learning, replay, losses

    def _loss(
        self, params: Any, hidden: Hidden, batch: _Batch, setup: Setup
    ) -> tuple[Array, Losses]:
        options, squad = self.options, self.squad
        judgement = squad.judge(params["actors"], hidden, batch.seen)[1]
        live = batch.live[..., None]
        acting = live & squad.by_seat({role: v.active for role, v in batch.seen.views.items()})
        own = acting & ~batch.taken_over[..., None]

        advantage = batch.target - batch.value
        advantage -= masked_mean(advantage, own)
        advantage /= jnp.sqrt(masked_mean(advantage**2, own)) + 1e-8
        change = self._log_chance(judgement, batch.actions) - batch.log_chance
        ratio = jnp.exp(jnp.where(own, change, 0))
        clipped = ratio.clip(1 - options.clip, 1 + options.clip)
        gain = jnp.where(own, jnp.minimum(ratio * advantage, clipped * advantage), 0)
        entropy = squad.over_heads(jax.tree.map(_entropy, judgement.scores))
        cost, losses = -gain - setup.entropy * entropy, {"entropy": masked_mean(entropy, acting)}

        if setup.imitation:
            weight = squad.by_seat(
                {r.name: jnp.full(len(r.seats), setup.imitation[r.name]) for r in squad.roles}
            )
            # The floor is for advice that the mask bars, which nothing can learn.
            surprise = -self._log_chance(judgement, batch.advice).clip(min=-1e3)
            cost = (1 - weight) * cost + weight * surprise
            losses["imitation_loss"] = masked_mean(surprise, acting & (weight > 0))

        # A seat that has left still shares the reward, so its value is still learnt.
        value = masked_mean((self._values(params, judgement, batch.seen) - batch.target) ** 2, live)
        total = masked_mean(cost, acting) + options.value_weight * value
        return total, losses | {"loss": total, "value_loss": value}

    def _everything(self, judgement: Judgement, seen: Seen) -> Array:
        return jnp.concatenate(
            [judgement.summaries, *side_by_side(self.squad.others, seen.views)], -1
        )

    def _values(self, params: Any, judgement: Judgement, seen: Seen) -> Any:
        if self.options.critic == "own":
            return judgement.values
        return Critic(self.squad.seats).apply(params["critic"], self._everything(judgement, seen))

    def _log_chance(self, judgement: Judgement, actions: dict[str, Action]) -> Array:
        by_head = jax.tree.map(lambda x, a: chosen(nn.log_softmax(x), a), judgement.scores, actions)
        return self.squad.over_heads(by_head)


def _entropy(logits: Array) -> Any:
    logs = nn.log_softmax(logits)
    return -(jnp.exp(logs) * logs).sum(-1)
