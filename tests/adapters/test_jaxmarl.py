import dataclasses
import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import jaxmarl
import numpy as np
import pytest
from jaxmarl.wrappers.baselines import CTRolloutManager, LogWrapper, MPELogWrapper

import heistjax
from heistjax import InputError
from heistjax.adapters import heist_tiny_v0
from heistjax.adapters import jaxmarl as adapter
from heistjax.adapters.jaxmarl import make, register
from heistjax.agents import encoding
from heistjax.core import Feature
from tests.support import dice

pytestmark = pytest.mark.jaxmarl

KEY = jax.random.key(0)
LANES, TICKS = 4, 40
SETTINGS = {"guards": 2, "max_ticks": 9, "shared_reward": False}


@pytest.fixture(scope="module")
def env():
    return make("heist-tiny", last_obs=True, **SETTINGS)


@pytest.fixture(scope="module")
def played(env):
    """Lanes from seeds 100, 200 and so on. Actions ignore masks, and some are out of range."""
    draws = []
    fresh = adapter._drawn

    def counted(game, seed, training):
        jax.debug.callback(lambda seed: draws.append(int(seed)), seed)
        return fresh(game, seed, training)

    def tick(state, numbers):
        legal = env.get_avail_actions(state)
        actions = {agent: numbers[i, None] for i, agent in enumerate(env.agents)}
        obs, state, rewards, dones, info = env.step(KEY, state, actions)
        return state, (numbers, legal, obs, rewards, dones, info)

    def lane(seed, numbers):
        return jax.lax.scan(tick, env.reset_to(seed)[1], numbers)[1]

    numbers = np.random.default_rng(1).integers(-1, 7, (LANES, TICKS, 4), np.int32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(adapter, "_drawn", counted)
        ticks = jax.device_get(jax.jit(jax.vmap(lane))(100 * np.arange(1, LANES + 1), numbers))
    jax.effects_barrier()
    return ticks, draws


@pytest.mark.medium
def test_lanes_play_the_reference_engines_episodes_of_consecutive_seeds(env, played):
    twin, role = heist_tiny_v0.parallel_env(**SETTINGS), env.game.roles[0]
    encode = jax.jit(lambda seen: encoding.encode(role.features, seen))
    whole = [dataclasses.replace(f, packed=False) for f in env.game.state_features]
    encode_state = jax.jit(lambda fields: encoding.encode(whole, fields))

    def check(obs, seen):
        for agent, name in zip(env.agents, np.eye(4), strict=True):
            assert np.allclose(obs[agent], np.concatenate([encode(seen[agent]), [1], name]))
        parts = np.split(twin.state(), np.cumsum([np.prod(f.shape, dtype=int) for f in whole]))
        fields = {f.name: part.reshape(f.shape) for f, part in zip(whole, parts, strict=False)}
        assert np.allclose(obs["world_state"], encode_state(fields))

    endings = set()
    for lane in range(LANES):
        seen, _ = twin.reset(seed=100 * (lane + 1))
        for tick in range(TICKS):
            numbers, legal, obs, rewards, dones, info = jax.tree.map(
                lambda x, place=(lane, tick): x[place], played[0]
            )
            assert all(np.array_equal(legal[a], seen[a]["action_mask"]) for a in env.agents)
            actions = dict(
                zip(env.agents, np.where(np.isin(numbers, [-1, 6]), 4, numbers), strict=True)
            )
            seen, earned, terminated, truncated, infos = twin.step(actions)
            assert rewards == pytest.approx(earned)
            assert dones == dict.fromkeys([*env.agents, "__all__"], not twin.agents)
            check(info.pop("last_obs"), seen)
            expected = dict.fromkeys(env.game.metric_names, 0) | infos["scout"]
            expected |= {"terminated": terminated["scout"], "truncated": truncated["scout"]}
            assert info.keys() == expected.keys()
            assert all(np.allclose(info[name], value) for name, value in expected.items())
            if not twin.agents:
                endings.add(truncated["scout"])
                seen, _ = twin.reset(seed=twin.game_seed + 1)
            check(obs, seen)
    assert endings == {False, True}


@pytest.mark.medium
def test_boards_are_drawn_on_fewer_ticks_than_episodes_end_on(played):
    (*_, dones, _), draws = played
    passes = len(draws) // LANES - 1
    assert 0 < passes < dones["__all__"].any(0).sum() < TICKS


@pytest.mark.slow
def test_the_example_plays_through_jaxmarls_wrappers():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "jaxmarl_rollout.py"))
    means = example["play"]("lighthouse-v0", lanes=8, ticks=90)
    assert means["episodes"] >= 16
    assert means["returned_episode_returns"] == pytest.approx(means["score"])
    assert means["returned_episode_lengths"] == pytest.approx(means["ticks"])
    assert means["score"] > 0
    assert means["messages"] > 0.9 * means["ticks"]


@pytest.mark.parametrize("game_id", ["lighthouse-large-v0", "heist32-timelock-v0", "heist-v0"])
@pytest.mark.medium
def test_shapes_are_those_that_the_baselines_assume(game_id):
    env = make(game_id)
    assert env.agents == [seat for role in env.game.roles for seat in role.seats]
    (shape,) = {env.observation_space(agent).shape for agent in env.agents}
    (count,) = {env.action_space(agent).n for agent in env.agents}
    first, state = jax.eval_shape(env.reset, KEY)
    actions = dict.fromkeys(env.agents, jnp.zeros(1, int))
    obs, after, rewards, dones, info = jax.eval_shape(env.step, KEY, state, actions)

    def shapes(tree):
        return {name: leaf.shape for name, leaf in tree.items()}

    assert (obs, after) == (first, state)
    assert shapes(obs) == dict.fromkeys(env.agents, shape) | {"world_state": (env.state_size,)}
    assert shapes(jax.eval_shape(env.get_avail_actions, state)) == dict.fromkeys(
        env.agents, (count,)
    )
    assert shapes(rewards) == dict.fromkeys(env.agents, ())
    assert shapes(dones) == dict.fromkeys([*env.agents, "__all__"], ())
    names = [*env.game.metric_names, "terminated", "truncated"]
    assert shapes(info) == dict.fromkeys(names, (env.num_agents,))


@pytest.mark.slow
def test_ippo_can_map_runs_over_lanes_and_log_each_episode(monkeypatch):
    """As `ippo_ff_mpe.py` plays: raw keys, actions of shape (1,), and a `vmap` around the `jit`."""
    runs, limit, draws = 2, 5, []
    inner = make("heist-tiny", max_ticks=limit)
    env, fresh = MPELogWrapper(inner), adapter._drawn

    def counted(game, seed, training):
        jax.debug.callback(lambda seed: draws.append(int(seed)), seed)
        return fresh(game, seed, training)

    def run(key):
        keys = jax.random.split(key, LANES)
        waits = dict.fromkeys(env.agents, jnp.full((LANES, 1), 4))

        def tick(state, _):
            _, state, rewards, _, info = jax.vmap(env.step)(keys, state, waits)
            return state, (rewards["scout"], info)

        return jax.lax.scan(tick, jax.vmap(env.reset)(keys)[1], length=2 * limit)[1]

    monkeypatch.setattr(adapter, "_drawn", counted)
    keys = jax.random.split(jax.random.PRNGKey(0), runs)
    rewards, info = jax.device_get(jax.vmap(jax.jit(run))(keys))
    jax.effects_barrier()
    assert {x.shape for x in info.values()} == {(runs, 2 * limit, LANES, env.num_agents)}
    assert len(set(draws)) == len(draws) == 3 * runs * LANES  # at the start and at both ends
    earned = rewards[:, limit:].sum(1)
    assert np.allclose(earned, -0.01 * limit)
    assert np.allclose(info["returned_episode_returns"][:, -1], env.num_agents * earned[..., None])
    # It logs means over ticks, which the manual says to divide by that of `returned_episode`.
    ends = info["returned_episode"].mean()
    assert (info["timeout"].mean() / ends, info["ticks"].mean() / ends) == pytest.approx((1, limit))


def test_a_short_vocabulary_repeats_and_a_number_out_of_range_idles():
    env = make("lighthouse")
    numbers = {"keeper": 217, "runner_1": 3, "runner_2": 216, "runner_3": 217}
    chosen = jax.jit(env._flat.decode)(numbers)
    assert chosen["runner"]["move"].tolist() == [3, 1, 4]
    assert chosen["keeper"]["transmit"].tolist() == [0]


@pytest.mark.parametrize("shared", [True, False])
def test_qmix_gets_every_seats_reward_and_a_state(shared):
    manager = CTRolloutManager(LogWrapper(make("heist-tiny", shared_reward=shared)), 2)
    assert manager.global_reward(dict(zip(manager.agents, [0, 1, 2, 5], strict=True))) == 2
    obs = dict.fromkeys(manager.agents, np.zeros(1)) | {"world_state": np.ones(1)}
    assert manager.global_state(obs, None).tolist() == [1]


class OpenDice(dice.Dice):
    state_features = (Feature("total", (), 0, 200),)

    def describe_board(self, state):
        return {}

    def snapshot(self, state, rules):
        return {"total": state.total}


def test_an_ended_episode_gives_way_to_the_next_seed_or_reset_state_but_not_in_step_env():
    env, take = make(OpenDice("dice-v0", dice.Rules(max_ticks=1))), {"thrower": 1}
    (_, state), (_, chosen) = env.reset_to(2**32 - 1), env.reset_to(50)
    results = (
        env.step(KEY, state, take),
        env.step(KEY, state, take, chosen),
        env.step_env(KEY, state, take),
    )
    after = [(int(s.episode.seed), int(s.step), bool(s.done)) for _, s, *_ in results]
    assert after == [(0, 0, False), (50, 0, False), (2**32 - 1, 1, True)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"thief": 0}, "unknown agent 'thief'"),
        ({"muscle": 6}, "action of muscle must be a whole number from 0 to 5"),
        (
            {"muscle": np.zeros(2, int)},
            r"muscle must be one whole number, not int64 of shape \(2,\)",
        ),
        ({"muscle": 0.5}, "muscle must be one whole number, not float64"),
    ],
)
def test_bad_actions_are_refused(env, change, message):
    with pytest.raises(InputError, match=message):
        env.step(KEY, None, dict.fromkeys(env.agents, 4) | change)


def test_register_adds_every_id_once_and_keeps_jaxmarls_own():
    register()
    register()
    assert [jaxmarl.registered_envs.count(name) for name in heistjax.game_ids()] == [1] * len(
        heistjax.game_ids()
    )
    assert jaxmarl.make("heist32-v0", budget=3).game.rules.budget == 3
    assert jaxmarl.make("switch_riddle").name == "SwitchRiddle"


def test_register_takes_a_name_without_its_version_and_leaves_unknown_ones_to_jaxmarl():
    register()
    assert jaxmarl.make("heist-tiny").game.id == "heist-tiny-v0"
    with pytest.raises(ValueError, match="heist-tin is not in registered jaxmarl"):
        jaxmarl.make("heist-tin")


@pytest.mark.medium
def test_the_fused_step_gives_what_xla_does(played):
    """Counting the draws left `played` to XLA."""
    env, (numbers, _, *wanted) = make("heist-tiny", last_obs=True, **SETTINGS), played[0]

    def tick(state, numbers):
        obs, state, *rest = env.step(KEY, state, dict(zip(env.agents, numbers, strict=True)))
        return state, [obs, *rest]

    play = jax.jit(jax.vmap(lambda seed, x: jax.lax.scan(tick, env.reset_to(seed)[1], x)[1]))
    given = 100 * np.arange(1, LANES + 1), numbers
    assert "callback" not in play.lower(*given).as_text()
    jax.tree.map(lambda *x: np.testing.assert_allclose(*x, atol=1e-6), play(*given), wanted)
