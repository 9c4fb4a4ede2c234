import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax import Feature, Head, Role, View
from heistjax.agents import encoding
from heistjax.replay import frames
from heistjax.runtime import reset_pool
from heistjax.testing.recording import blind_actions, idle_actions
from tests.conformance import episodes
from tests.support import dice


@pytest.mark.parametrize("size", [1, 31, 32, 100])
def test_first_true(size):
    find = jax.jit(reset_pool.first_true, static_argnums=1)
    for chance in (0, 0.1, 0.5, 1):
        flags = np.random.default_rng(size).random(size) < chance
        found, expected = np.asarray(find(flags, 9)), np.flatnonzero(flags)[:9]
        assert found[: len(expected)].tolist() == expected.tolist()
        assert (found[len(expected) :] >= size).all()


def test_seeds_are_taken_in_order_and_boards_are_drawn_only_as_needed():
    drawn = []

    def reset(seed):
        jax.debug.callback(lambda one: drawn.append(int(one)), seed)
        return seed

    refill = jax.jit(lambda *args: reset_pool.refill(reset, *args))
    current, pool = reset_pool.init_envs(reset, jnp.uint32(2**32 - 70), 50)
    expected, random, taken = np.array(current), np.random.default_rng(0), 50
    for chance in [0.05] * 60 + [1, 1, 0, 0.5]:
        done = random.random(50) < chance
        current, pool = refill(current, done, pool)
        expected[done] = (2**32 - 70 + taken + np.arange(done.sum())) % 2**32
        taken += done.sum()
        assert current.tolist() == expected.tolist()
    jax.effects_barrier()
    assert taken <= len(drawn) <= 1.1 * taken + 50


@pytest.mark.parametrize("name", episodes.grouped(episodes.MAIN_IDS))
@pytest.mark.slow
def test_the_last_views_survive_a_reset(name):
    ticks = min(5, heistjax.make(name).rules.max_ticks - 1)
    game = heistjax.make(name, max_ticks=ticks)
    env, random = heistjax.AutoReset(game, frames.LANES), np.random.default_rng(0)
    first, second = (frames.JaxEpisodes(game, range(s, s + env.lanes)) for s in (1, 1 + env.lanes))
    batch, views = jax.jit(env.reset)(1)
    chex.assert_trees_all_equal(views, first.views)

    step = jax.jit(env.step)
    for _ in range(ticks):
        stepped = batch.states
        actions = blind_actions(game, random)
        batch, moved = step(batch, actions)
        after, outcome = frames.step_all(game, stepped, actions)
        chex.assert_trees_all_close(moved.outcome, outcome, rtol=1e-6)
        chex.assert_trees_all_equal(moved.last_views, frames.observe_all(game, after)[1])
        chex.assert_trees_all_equal(moved.views, frames.observe_all(game, batch.states)[1])
        assert not batch.states.done.any()

    ended = np.asarray(after.done)
    assert outcome.truncated.any()
    index = np.asarray(batch.states.seed)[ended] - 1 - env.lanes
    known = index < env.lanes
    chex.assert_trees_all_equal(
        jax.tree.map(lambda x: np.asarray(x)[ended][known], batch.states),
        jax.tree.map(lambda x: np.asarray(x)[index[known]], second.state),
    )


def test_no_lanes_is_refused():
    with pytest.raises(heistjax.InputError, match="lanes must be"):
        heistjax.AutoReset(heistjax.make("lighthouse"), 0)


class Drift(heistjax.Game):
    """With a real number in its state and its view, and a size named as HEIST's is."""

    side: int = heistjax.setting(2, static=True)
    roles = (
        Role(
            "raft",
            ("raft",),
            (Head("row", ("no",), 0),),
            (Feature("x", (), 0.25, 0.75, np.float32),),
        ),
    )
    metric_names = ("x",)

    def _reset(self, seed, rules):
        return dice.State(seed, jnp.int32(0), jnp.float32(0), jnp.bool(False))

    def _observe(self, state, rules):
        return {"raft": [View({"x": state.total}, {"row": jnp.ones(1, bool)}, True)]}

    def _step(self, state, actions, rules):
        after = state._replace(total=state.total + 1 / self.side)
        return after, heistjax.Outcome({"raft": 0}, False, False)

    def metrics(self, state, rules):
        return {"x": state.total}


def test_a_real_number_passes_through_a_state_a_view_and_its_encoding():
    game = heistjax.make(Drift("drift-v0", dice.Rules()))
    env = heistjax.AutoReset(game, 2)
    view = jax.jit(env.step)(env.reset()[0], idle_actions(game, 2))[1].views["raft"]
    assert view.obs["x"].tolist() == [[0.5]] * 2
    assert encoding.encode(game.roles[0].features, view.obs).tolist() == [[[0.5]]] * 2
