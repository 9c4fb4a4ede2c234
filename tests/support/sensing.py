"""Play through a recipe's senses."""

import jax
import jax.numpy as jnp

import heistjax
from heistjax.learn import recipes


def play(table, team, seeds):
    """The sensed game, its boards, and its rollouts with each state as a snapshot."""
    recipe = recipes.parse(table | {"steps": 1})
    sensed = recipe.played(recipe.stages[0], 0)
    game, team = sensed.game, heistjax.make_team(table["game"], team)

    def episode(seed):
        ticks = heistjax.rollout(sensed, team, seed)
        states = jax.vmap(lambda state: game.snapshot(state, game.rules))(ticks.state.inner)
        return game.describe_board(game.reset(seed, game.rules)), ticks._replace(state=states)

    return sensed, *jax.device_get(jax.jit(jax.vmap(episode))(jnp.arange(seeds, dtype=jnp.uint32)))


def check_ranges(sensed, ticks):
    for role in sensed.roles:
        for feature in role.features:
            seen = ticks.views[role.name].obs[feature.name]
            assert seen.shape[3:] == feature.shape
            assert feature.low <= seen.min() <= seen.max() <= feature.high, feature
