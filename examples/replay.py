"""Prioritised level replay (Jiang et al., 2021). In a recipe: learner = "examples.replay:PLR"."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

import heistjax
from heistjax.learn import PPO


class Levels(NamedTuple):
    seeds: jax.Array  # [room]
    scores: jax.Array  # [room]: an episode's mean absolute advantage, or -1 where there is none
    played: jax.Array  # [room]: how many updates ago
    sums: jax.Array  # [lanes, 2]: the absolute advantages and the ticks of the episodes under way


class PLR(PPO):
    room: int = heistjax.setting(256, "how many boards are remembered", low=1, static=True)
    replayed: float = heistjax.setting(0.5, "the share of episodes that are replays", low=0, high=1)
    temperature: float = heistjax.setting(0.3, "of the ranks", low=0.01)
    staleness: float = heistjax.setting(0.1, "the share of replays by age", low=0, high=1)

    def init(self, key: Any, hidden: Any, inputs: Any) -> Any:
        seeds, sums = jnp.zeros(self.room, "uint32"), jnp.zeros((inputs.episode_start.size, 2))
        levels = Levels(seeds, -jnp.ones(self.room), jnp.zeros(self.room), sums)
        return super().init(key, hidden, inputs)[0], levels

    def choose_seeds(self, state: Any, levels: Any, key: Any, rollout: Any, fresh: Any) -> Any:
        def tick(sums: Any, now: Any) -> Any:
            error, live, ended = now
            sums += live[:, None] * jnp.stack([error, jnp.ones_like(error)], -1)
            return sums * ~ended[:, None], jnp.where(ended, sums[:, 0] / sums[:, 1].clip(1), -1)

        values = self.rollout_values(state.params, rollout)
        errors = abs(self.advantages(rollout.trajectory, values)[0]).mean(-1)
        ticks = errors, rollout.trajectory.live, rollout.ended
        sums, scores = jax.lax.scan(tick, levels.sums, ticks)

        # Keep the boards with the best scores, each with its latest one.
        seeds = jnp.r_[jnp.where(rollout.ended, rollout.seeds, 0).ravel(), levels.seeds]
        ages = jnp.r_[jnp.zeros(scores.size), levels.played + 1]
        order = jnp.argsort(seeds, stable=True)
        repeats = jnp.r_[False, seeds[order][1:] == seeds[order][:-1]]
        scores = jnp.where(repeats, -1, jnp.r_[scores.ravel(), levels.scores][order])
        scores, best = jax.lax.top_k(scores, self.room)
        levels = Levels(seeds[order][best], scores, ages[order][best], sums)

        known = levels.scores >= 0
        by_rank = known * jnp.arange(1, self.room + 1) ** (-1 / self.temperature)
        by_age = known * (levels.played + 1)
        shares = [x / (x.sum() + 1e-9) for x in (by_rank, by_age)]
        chances = (1 - self.staleness) * shares[0] + self.staleness * shares[1]
        whether, which = jax.random.split(key)
        again = jax.random.bernoulli(whether, self.replayed, fresh.shape) & known.any()
        replays = jax.random.choice(which, levels.seeds, fresh.shape, p=chances)
        return levels, jnp.where(again, replays, fresh)
