import jax
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax import InputError, Policy
from heistjax.agents.basic import random_legal
from heistjax.runtime.jobs import Job, draw_boards, play_out
from heistjax.runtime.rollouts import begin, decide
from tests.support.dice import DICE, expected

GREEDY = heistjax.make_team(DICE, "greedy")


def test_a_rollout_marks_its_padding_and_keeps_what_seats_chose_from():
    ticks = jax.vmap(lambda seed: heistjax.rollout(DICE, GREEDY, seed))(np.arange(40, dtype="u4"))
    played = [expected(seed)["ticks"] for seed in range(40)]
    assert len(set(played)) > 1
    assert ticks.live.sum(1).tolist() == played
    dice = ticks.views["thrower"].obs["die"][..., 0]
    assert (dice * ticks.live).sum(1).tolist() == ticks.state.total[:, -1].tolist()


@pytest.mark.parametrize(("count", "lanes"), [(50, 50), (50, 1), (37, 10), (3, 25)])
def test_refilled_lanes_give_each_seed_its_own_result(count, lanes):
    seeds = np.random.default_rng(0).integers(1000, size=50, dtype="u4")
    boards = jax.jit(draw_boards)(DICE, seeds.reshape(-1, lanes), count)
    found, turns = jax.jit(play_out)(Job(DICE, GREEDY), boards, (), count)
    assert found["total"][:count].tolist() == [expected(int(s))["total"] for s in seeds[:count]]
    ticks = found["ticks"][:count]
    assert max(ticks.max(), ticks.sum() / lanes) <= turns <= ticks.sum()
    assert turns == ticks.max() or lanes < count


def test_each_seat_gets_its_own_view_and_its_own_randomness():
    class Recorder(Policy):
        def start(self, view):
            return 0, jnp.uint32(0)

        def act(self, memory, view, random):
            return (view.obs["seat"], random), {"move": 4}

    game = heistjax.make("lighthouse")
    team = heistjax.make_team(game, {"keeper": "idle", "runner": Recorder()})
    blank = jax.eval_shape(lambda: begin(game, team, 1))
    episode = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), blank)
    views = jax.tree.map(
        lambda x: jnp.zeros(x.shape, x.dtype), jax.eval_shape(game.observe, blank.state, game.rules)
    )
    views["runner"].obs["seat"] = jnp.arange(3)
    memories, _ = decide(game, team, episode, views)
    seats, randoms = zip(*(memories[seat] for seat in game.roles[1].seats), strict=True)
    assert [int(seat) for seat in seats] == [0, 1, 2]
    assert len({int(random) for random in randoms}) == 3


@pytest.mark.parametrize("action", [1, {}, {"take": 0.5}, {"take": [1]}, {"take": 1, "other": 1}])
def test_a_misshapen_action_names_the_seat_and_its_heads(action):
    class Broken(Policy):
        def act(self, memory, view, random):
            return memory, action

    with pytest.raises(InputError, match=r"policy Broken, as thrower, must return .* take"):
        heistjax.rollout(DICE, heistjax.make_team(DICE, Broken()), 1)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([1], "dictionary by role"),
        ({}, "lack the role thrower"),
        ({"throwr": {}}, "did you mean thrower"),
        ({"thrower": {}}, "lack the head take"),
        ({"thrower": {"take": 1}}, "one for each seat"),
        ({"thrower": {"take": [1.0]}}, "whole number"),
    ],
)
def test_step_refuses_misshapen_actions(actions, message):
    with pytest.raises(InputError, match=message):
        DICE.step(DICE.reset(1, DICE.rules), actions, DICE.rules)


@pytest.mark.parametrize("seed", [-1, 2**32, 1.5, "7", True])
def test_reset_refuses_what_is_no_seed(seed):
    with pytest.raises(InputError, match="a seed must be"):
        DICE.reset(seed, DICE.rules)


def test_random_choices_are_legal_and_even():
    legal, words = (
        jnp.array([0, 1, 1, 0, 1, 0], bool),
        np.arange(3000, dtype="u4") * (2**32 // 3000),
    )
    chosen = jax.vmap(random_legal, (None, 0))(legal, words)
    np.testing.assert_allclose(np.bincount(chosen, minlength=6), 1000 * legal, atol=1)
