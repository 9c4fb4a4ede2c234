"""Games, teams and training under the JAX modes that a user's own program may need."""

import contextlib
import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax.teams import team_names
from heistjax.testing.recording import idle_actions as idle
from tests.conformance import episodes
from tests.support import puzzles
from tests.support.dice import DICE

MODES = {
    "x64": functools.partial(jax.enable_x64, True),
    "strict": functools.partial(jax.numpy_dtype_promotion, "strict"),
    "ranks": functools.partial(jax.numpy_rank_promotion, "raise"),
    "leaks": jax.checking_leaks,
    "nans": functools.partial(jax.debug_nans, True),
}
SEEDS = np.arange(3, dtype=np.uint32)


@contextlib.contextmanager
def every_mode(but=()):
    with contextlib.ExitStack() as stack:
        for name in MODES.keys() - set(but):
            stack.enter_context(MODES[name]())
        yield


@pytest.mark.medium
@pytest.mark.parametrize("name", episodes.MAIN_IDS)
def test_every_public_function_of_a_game_traces_to_its_usual_types(name):
    game = heistjax.make(name)
    env = heistjax.AutoReset(game, 3)

    def tick(seed):
        state, outcome = game.step(game.reset(seed, game.rules), idle(game), game.rules)
        hooks = game.describe_board(state), game.snapshot(state, game.rules), game.held_out(state)
        return state, game.observe(state, game.rules), outcome.reward, hooks[-1]

    def both():
        return jax.vmap(tick)(SEEDS), env.step(env.reset()[0], idle(game, 3))[1].views

    usual = jax.eval_shape(lambda: both())
    with every_mode(but=["leaks"]):
        chex.assert_trees_all_equal_shapes_and_dtypes(jax.eval_shape(both), usual)


@pytest.mark.slow
@pytest.mark.parametrize("name", episodes.MAIN_IDS)
def test_every_team_traces(name):
    game = heistjax.make(name)
    with every_mode():
        for team in team_names(game):
            play = functools.partial(heistjax.rollout, game, heistjax.make_team(game, team))
            assert jax.eval_shape(jax.vmap(play), SEEDS).live.shape == (3, game.rules.max_ticks)


@pytest.mark.slow
@pytest.mark.jaxmarl
@pytest.mark.parametrize("name", episodes.MAIN_IDS)
def test_the_adapter_traces(name):
    from heistjax.adapters import jaxmarl

    env = jaxmarl.make(name)

    def step(key):
        state = env.reset(key)[1]
        return env.step(key, state, dict.fromkeys(env.agents, 0)), env.get_avail_actions(state)

    with every_mode():
        assert jax.eval_shape(jax.vmap(step), jax.random.split(jax.random.key(0)))


@pytest.mark.slow
def test_a_trained_team_plays_the_same_episodes():
    usual = heistjax.sweep("heist-tiny", "heist-tiny-mappo", 32, chunk=8).rows
    with every_mode():
        assert heistjax.sweep("heist-tiny", "heist-tiny-mappo", 32, chunk=8).rows == usual


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["ppo", "qmix"])
def test_training_gives_the_same_team(tmp_path, learner):
    def train(name):
        recipe = puzzles.recipe(steps=1024, units=4, learner=learner, eval_seeds=16)
        heistjax.train(recipe, tmp_path / name, deterministic=name == "modes")
        return dict(np.load(tmp_path / name / "policy-0.npz"))

    usual = train("usual")
    with every_mode():
        chex.assert_trees_all_equal(train("modes"), usual)


def assert_can_be_donated(states):
    donating = jax.jit(lambda tree: jax.tree.map(jnp.flip, tree), donate_argnums=0)
    for state in states:
        buffers = [leaf.unsafe_buffer_pointer() for leaf in jax.tree.leaves(state)]
        assert len(set(buffers)) == len(buffers)
        donating(state)


@pytest.mark.parametrize(
    "game",
    [DICE, puzzles.PUZZLES, pytest.param("heist-tiny", marks=pytest.mark.slow)],
    ids=["dice", "puzzles", "heist"],
)
def test_any_state_can_be_donated(game):
    game = heistjax.make(game)
    first = game.reset(1, game.rules)
    states = [game.step(jax.tree.map(jnp.copy, first), idle(game), game.rules)[0], first]
    env = heistjax.AutoReset(game, 3)
    states += [env.reset()[0], jax.jit(env.step)(env.reset()[0], idle(game, 3))[0]]
    assert_can_be_donated(states)


@pytest.mark.slow
@pytest.mark.jaxmarl
def test_so_can_the_adapters():
    from heistjax.adapters import jaxmarl

    adapted = jaxmarl.make("heist-tiny")
    assert_can_be_donated([adapted.reset_to(1)[1], adapted.reset(jax.random.key(0))[1]])
