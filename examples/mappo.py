"""MAPPO in one file, to copy and edit. It needs only `AutoReset.flat`, Flax and Optax.

Run `python examples/mappo.py [GAME]`. All seats share a recurrent actor, and a central
critic reads the global state. Arrays are [time, lanes, seats, ...].
"""

import argparse
import time
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

import heistjax

LANES, HORIZON, MINIBATCHES, UNITS = 256, 32, 8, 64
DISCOUNT, TRACE_DECAY, REWARD_SCALE = 0.98, 0.8, 0.5
LEARNING_RATE, CLIP, ENTROPY, VALUE_WEIGHT = 6e-3, 0.2, 0.003, 0.5
UPDATES_A_REPORT = 20


def dense(x: Array, units: int, gain: float = 1.0) -> Array:
    """A linear layer. XLA differentiates it faster with one leading axis."""
    layer = nn.Dense(units, kernel_init=nn.initializers.orthogonal(gain))
    return layer(x.reshape(-1, x.shape[-1])).reshape(*x.shape[:-1], units)


class Actor(nn.Module):
    """A minGRU, whose gates are computed for all ticks at once."""

    @nn.compact
    def __call__(self, memory: Array, obs: Array, mask: Array, first: Array) -> tuple[Array, ...]:
        x = nn.relu(dense(obs, UNITS, 2**0.5))
        gate, new = nn.sigmoid(dense(x, UNITS)), nn.relu(dense(x, UNITS))
        kept = jnp.where(first[..., None, None], 0, 1 - gate)
        memory, past = jax.lax.scan(lambda h, t: (t[0] * h + t[1],) * 2, memory, (kept, gate * new))
        x += past + nn.relu(dense(x + past, UNITS))
        return memory, nn.log_softmax(jnp.where(mask, dense(x, mask.shape[-1], 0.01), -1e9))


class Critic(nn.Module):
    """The team's value."""

    @nn.compact
    def __call__(self, state: Array) -> Array:
        x = nn.relu(dense(state, UNITS, 2**0.5))
        return dense(x + nn.relu(dense(x, UNITS)), 1, 0.1)[..., 0]


class Tick(NamedTuple):
    seen: Any
    first: Array  # whether an episode begins on it
    actions: Array
    log_prob: Array
    value: Array
    error: Array  # the temporal difference
    ended: Array
    score: Array  # the game's first metric


actor: Any = Actor()
critic: Any = Critic()


def chosen(log_probs: Array, actions: Array) -> Array:
    return (log_probs * nn.one_hot(actions, log_probs.shape[-1])).sum(-1)


def loss(params: Any, memory: Array, ticks: Tick, advantages: Array) -> Array:
    seen = ticks.seen
    _, log_probs = actor.apply(params["actor"], memory, seen.obs, seen.mask, ticks.first)
    ratio = jnp.exp(chosen(log_probs, ticks.actions) - ticks.log_prob)
    scaled = ((advantages - advantages.mean()) / (advantages.std() + 1e-8))[..., None]
    surrogate = jnp.minimum(ratio * scaled, ratio.clip(1 - CLIP, 1 + CLIP) * scaled)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(-1)
    error = critic.apply(params["critic"], seen.state) - (ticks.value + advantages)
    return VALUE_WEIGHT * (error**2).mean() - (surrogate + ENTROPY * entropy).mean()


def train(game: str, steps: int, seed: int = 0) -> list[float]:
    """Returns the mean of the game's first metric, over the episodes of each report."""
    env = heistjax.AutoReset(played := heistjax.make(game), LANES).flat
    reports = -(-steps // (LANES * HORIZON * UPDATES_A_REPORT))
    rate = optax.linear_schedule(LEARNING_RATE, 0, reports * UPDATES_A_REPORT * MINIBATCHES)
    optimiser = optax.chain(
        optax.clip_by_global_norm(0.5), optax.contrib.muon(rate, beta=0.9, consistent_rms=0.2)
    )

    def begin(key: Array) -> Any:
        batch, seen = env.reset(run=seed)
        memory, first = jnp.zeros((LANES, len(env.seats), UNITS)), jnp.ones(LANES, bool)
        actor_key, critic_key = jax.random.split(key)
        params = {
            "actor": actor.init(actor_key, memory, seen.obs[None], seen.mask[None], first[None]),
            "critic": critic.init(critic_key, seen.state),
        }
        return params, optimiser.init(params), (batch, seen, memory, first)

    def update(carry: Any, key: Array) -> tuple[Any, Any]:
        params, opt_state, lanes = carry

        def play(lanes: Any, key: Array) -> tuple[Any, Tick]:
            batch, seen, memory, first = lanes
            now = seen.obs[None], seen.mask[None], first[None]
            memory, (log_probs,) = actor.apply(params["actor"], memory, *now)
            actions = jax.random.categorical(key, log_probs)
            batch, moved = env.step(batch, actions)
            value, ahead = (critic.apply(params["critic"], x.state) for x in (seen, moved.final))
            reward = REWARD_SCALE * moved.reward.mean(1)
            error = reward + DISCOUNT * ~moved.terminated * ahead - value
            ended, score = moved.terminated | moved.truncated, moved.metrics[played.metric_names[0]]
            tick = Tick(
                seen, first, actions, chosen(log_probs, actions), value, error, ended, score
            )
            return (batch, moved.next, memory, ended), tick

        def gae(later: Array, tick: Tick) -> tuple[Array, Array]:
            advantage = tick.error + DISCOUNT * TRACE_DECAY * ~tick.ended * later
            return advantage, advantage

        def learn(carry: Any, some: Array) -> tuple[Any, None]:
            params, opt_state = carry
            minibatch = jax.tree.map(lambda x: x[:, some], (ticks, advantages))
            grads = jax.grad(loss)(params, lanes[2][some], *minibatch)
            changes, opt_state = optimiser.update(grads, opt_state, params)
            return (optax.apply_updates(params, changes), opt_state), None

        play_key, order_key = jax.random.split(key)
        after, ticks = jax.lax.scan(play, lanes, jax.random.split(play_key, HORIZON))
        _, advantages = jax.lax.scan(gae, jnp.zeros(LANES), ticks, reverse=True)
        order = jax.random.permutation(order_key, LANES).reshape(MINIBATCHES, -1)
        (params, opt_state), _ = jax.lax.scan(learn, (params, opt_state), order)
        return (params, opt_state, after), ((ticks.ended * ticks.score).sum(), ticks.ended.sum())

    several = jax.jit(
        lambda carry, key: jax.lax.scan(update, carry, jax.random.split(key, UPDATES_A_REPORT))
    )
    first_key, *keys = jax.random.split(jax.random.key(seed), 1 + reports)
    carry, scores, began = jax.jit(begin)(first_key), [], time.perf_counter()
    for report, key in enumerate(keys, 1):
        carry, (totals, episodes) = several(carry, key)
        scores.append(float(totals.sum() / episodes.sum()))
        done, seconds = report * UPDATES_A_REPORT * LANES * HORIZON, time.perf_counter() - began
        print(f"{done:>11,} steps {seconds:5.0f} s  {played.metric_names[0]} {scores[-1]:.3f}")
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("game", nargs="?", default="heist-tiny")
    parser.add_argument("--steps", type=int, default=8_000_000)
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
