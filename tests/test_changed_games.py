"""A subclass of one of our games plays its own rules, even under our id."""

import dataclasses
import multiprocessing

import jax
import numpy as np
import pytest

import heistjax
from heistjax import InputError
from heistjax.adapters.pettingzoo import parallel_env
from heistjax.replay import load, record, save
from tests.support.dice import DICE

FEE = 0.125


def charged(result):
    state, outcome = result
    return state, outcome._replace(reward=outcome.reward | {"scout": outcome.reward["scout"] - FEE})


class InHook:
    def _step(self, *given):
        return charged(super()._step(*given))


class InStep:
    def step(self, *given):
        return charged(super().step(*given))


def changed(name, mixin=InHook):
    game = heistjax.make(name, max_ticks=12)
    fields = {x.name: getattr(game, x.name) for x in dataclasses.fields(game)}
    return game, type("Changed", (mixin, type(game)), {"__module__": __name__})(**fields)


@pytest.mark.medium
@pytest.mark.parametrize(
    ("name", "mixin"),
    [("heist-tiny", InHook), ("heist-tiny", InStep), ("heist-alarm-tiny", InHook)],
)
def test_a_return_is_the_sum_of_the_changed_rewards(name, mixin):
    stock, game = changed(name, mixin)
    usual, found = (heistjax.sweep(x, "idle", 4, chunk=2).rows[0].metrics for x in (stock, game))
    assert found["return_scout"].mean == pytest.approx(usual["return_scout"].mean - 12 * FEE)
    assert found["return_hacker"].mean == pytest.approx(usual["return_hacker"].mean)


@pytest.mark.medium
def test_pettingzoo_and_traces_play_the_changed_rules(tmp_path):
    stock, game = changed("heist-tiny")
    paid = []
    for env in map(parallel_env, (stock, game)):
        env.reset(seed=1)
        paid.append(env.step(dict.fromkeys(env.agents, 4))[1]["scout"])
    assert paid[1] == pytest.approx(paid[0] - FEE)

    save(record(game, "idle", 1), tmp_path / "x.jsonl")
    with pytest.raises(InputError, match="the game 'heist-tiny-v0'"):
        load(tmp_path / "x.jsonl")


@pytest.mark.xdist_group("rendezvous-v0")
@pytest.mark.parametrize("limit", [1, 2, 3])
def test_a_finished_state_keeps_its_flags(limit):
    game = heistjax.make("rendezvous", max_ticks=limit)
    ticks = heistjax.rollout(game, heistjax.make_team(game, "idle"), 1, ticks=6)
    ended = np.flatnonzero(ticks.state.done)
    for flag in (ticks.outcome.terminated, ticks.outcome.truncated):
        assert len(ended) > 1
        assert len(set(np.asarray(flag)[ended])) == 1


def reset_and_tell(env, told):
    try:
        env.reset()
    except InputError as error:
        told.put(str(error))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="cannot fork")
def test_a_forked_worker_is_told_to_spawn():
    jax.devices()
    context = multiprocessing.get_context("fork")
    worker = context.Process(
        target=reset_and_tell, args=(parallel_env(DICE), told := context.Queue())
    )
    worker.start()
    try:
        assert "spawn" in told.get(timeout=30)
    finally:
        worker.kill()
