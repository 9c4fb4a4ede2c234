"""No source of training data gives a seed or a board that `evaluate` plays."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pyarrow.parquet as pq
import pytest

import heistjax
from heistjax import registry
from heistjax.adapters.pettingzoo import parallel_env
from heistjax.runtime.seeds import unseen_seeds
from tests.support.puzzles import PUZZLES, HalfHeldOut

HALF = HalfHeldOut("half-v0", PUZZLES.rules)


def held_out(game, seeds):
    test = jax.jit(jax.vmap(lambda seed: game.held_out(game.reset(seed, game.rules))))
    return np.asarray(test(np.asarray(seeds, np.uint32)))


def from_auto_reset(_, **options):
    env = heistjax.AutoReset(HALF, 16)
    batch, step, seeds = env.reset(**options)[0], jax.jit(env.step), set()
    actions = {role.name: {"pick": jnp.zeros((16, 1), "i4")} for role in HALF.roles}
    for _ in range(12):
        seeds |= set(batch.states.seed.tolist())
        batch = step(batch, actions)[0]
    return seeds


def from_rows(folder):
    result = heistjax.export(HALF, "honest", 40, out=folder)
    seeds = set(pq.read_table(folder)["seed"].to_pylist())
    assert len(seeds) == result.seeds == 40
    assert heistjax.export(HALF, "honest", 40, out=folder).rows_found == result.rows_written
    return seeds


def from_chats(folder):
    heistjax.export(HALF, "honest", 40, out=folder, format="chat")
    lines = (x for path in folder.glob("*.jsonl") for x in path.read_text().splitlines())
    return {json.loads(line)["seed"] for line in lines}


def from_pettingzoo(_):
    env, seeds = parallel_env(HALF), set()
    for number in range(40):
        if number == 20:
            env.reset(seed=1)
        env.reset()
        seeds.add(env.game_seed)
    return seeds


def from_jaxmarl(_):
    from heistjax.adapters.jaxmarl import make

    env, key, seeds = make(HALF), jax.random.key(0), set()
    state = jax.vmap(env.reset)(jax.random.split(key, 16))[1]
    step = jax.jit(jax.vmap(lambda x: env.step(key, x, dict.fromkeys(env.agents, 0))[1]))
    for _ in range(12):
        seeds |= set(state.episode.seed.tolist())
        state = step(state)
    return seeds


@pytest.mark.parametrize(
    "source",
    [
        *(from_auto_reset, from_rows, from_chats, from_pettingzoo),
        pytest.param(from_jaxmarl, marks=pytest.mark.jaxmarl),
    ],
)
def test_by_default_none_is_played(source, tmp_path):
    seeds = list(source(tmp_path))
    assert len(seeds) >= 40
    assert min(seeds) >= 2**31 > unseen_seeds(HALF, 1000).max()
    assert not held_out(HALF, seeds).any()


def test_runs_differ_and_a_given_seed_is_played_as_it_is():
    assert not from_auto_reset(None, run=1) & from_auto_reset(None)
    assert from_auto_reset(None, first_seed=1) >= set(range(1, 41))


def test_a_begun_export_keeps_its_first_seed(tmp_path, caplog):
    written = heistjax.export(HALF, "honest", 9, out=tmp_path, first_seed=1).rows_written
    again = heistjax.export(HALF, "honest", 9, out=tmp_path)
    assert (again.first_seed, again.rows_found) == (1, written)
    assert "boards that evaluate plays" in caplog.text


@pytest.mark.xdist_group("lighthouse-v0")
def test_both_engines_hold_out_the_same_mazes():
    game, seeds = heistjax.make("lighthouse"), range(128)
    plain = [registry.make_reference(game, seed).held_out() for seed in seeds]
    assert plain == held_out(game, seeds).tolist()
    assert 4 < sum(plain) < 32
