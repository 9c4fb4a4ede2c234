"""An accelerator's schedule, run on the CPU: the same results, and few flags for the host."""

import chex
import jax
import numpy as np
import pytest

import heistjax
from heistjax._xla.loops import TICKS_PER_SYNC, fixed_trip_loops
from heistjax.learn.trainer import Trainer
from heistjax.runtime import benchmark
from heistjax.runtime.jobs import Job, draw_boards, play_out
from heistjax.runtime.runner import EpisodeRunner
from tests.support import puzzles
from tests.support.dice import DICE, expected
from tests.support.host_syncs import assert_few_host_syncs, host_syncs

TEAMS = [
    ("lighthouse", "lantern"),
    ("lighthouse", "pilot"),
    ("heist32", "planner"),
    ("heist-small", "crew"),
    ("heist-alarm-medium", "careful"),
]


def both_ways(function):
    results = []
    for fixed in (False, True):
        with fixed_trip_loops(fixed):
            results.append(function())
    return results


@pytest.mark.parametrize(("count", "lanes"), [(50, 50), (50, 1), (50, 10), (37, 10), (3, 25)])
def test_each_seed_gets_its_own_result_and_ticks_come_in_blocks(count, lanes):
    seeds = np.random.default_rng(0).integers(1000, size=50, dtype="u4")
    with fixed_trip_loops(True):
        boards = jax.jit(draw_boards)(DICE, seeds.reshape(-1, lanes), count)
        found, ticks = jax.jit(play_out)(Job(DICE, DICE.teams["greedy"]), boards, (), count)
    assert found["total"][:count].tolist() == [expected(int(s))["total"] for s in seeds[:count]]
    assert ticks % TICKS_PER_SYNC == 0


@pytest.mark.parametrize("seeds", [7, 500])
def test_a_sweep_has_the_same_totals(seeds):
    plain, fixed = both_ways(lambda: heistjax.sweep(DICE, seeds=seeds, chunk=8, engine="xla").rows)
    assert plain == fixed


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize(("game", "team"), TEAMS)
def test_a_real_game_has_the_same_rows_and_few_host_syncs(game, team):
    game = heistjax.make(game)
    job = Job(game, heistjax.make_team(game, team))
    chex.assert_trees_all_equal(*both_ways(lambda: EpisodeRunner(256).play_one(job, range(3000))))
    with fixed_trip_loops(True):
        for rows in (1, 16):
            drawing = jax.jit(draw_boards).trace(game, np.zeros((rows, 8), "u4"), 8)
            assert host_syncs(drawing.jaxpr) == []
            assert_few_host_syncs(job, jax.jit(Job.play).trace(job, drawing.out_info, (), 8).jaxpr)


def test_auto_reset_takes_the_same_seeds_even_if_all_lanes_end_on_every_tick():
    def seeds():
        found = []
        for ticks in (1, 5):
            env = heistjax.AutoReset(DICE.configure(max_ticks=ticks), 6)
            batch, step = env.reset(2**32 - 20)[0], jax.jit(heistjax.AutoReset.step)
            for _ in range(20):
                batch = step(env, batch, {"thrower": {"take": np.ones((6, 1), "i4")}})[0]
                found.append(batch.states.seed.tolist())
        return found

    plain, fixed = both_ways(seeds)
    assert plain == fixed
    assert plain[19] == list(range(100, 106))


@pytest.mark.parametrize("ticks", [1, 5])
def test_the_benchmark_plays_the_same_episodes_with_no_flag_among_its_ticks(ticks):
    workload = benchmark.random_play(DICE.configure(max_ticks=ticks), 6)

    def play():
        scan, carry = benchmark.compile_workload(workload, 6)
        carry = scan(scan(carry))
        return carry.checksum, carry.state.states

    chex.assert_trees_all_equal(*both_ways(play))
    with fixed_trip_loops(True):
        carry = benchmark.Carry(workload.start(np.uint32(0)), np.zeros(6, "f4"))
        found = host_syncs(jax.make_jaxpr(lambda x: benchmark.scan(workload, x))(carry))
    assert found == [(benchmark.SCAN // TICKS_PER_SYNC, "while")]


@pytest.mark.medium
def test_training_plays_the_same_episodes_and_its_checkpoints_fit_either_schedule():
    recipe = puzzles.recipe(puzzles.HALF_HELD_OUT, units=4, optimiser="adam")
    trainer = Trainer(recipe)
    interval = trainer.intervals[0]._replace(stop=2)
    start = trainer.start(interval)

    def go_on(state):
        return trainer.train(state, interval)[0]

    plain, fixed = both_ways(lambda: go_on(start))
    ends = [go_on(plain), go_on(fixed), both_ways(lambda: go_on(plain))[1]]
    chex.assert_trees_all_equal(*(x.env_state.episodes for x in ends))
    chex.assert_trees_all_close(*(x.train_state for x in ends), atol=1e-5)


@pytest.mark.medium
@pytest.mark.parametrize("learner", ["ppo", "qmix"])
def test_an_update_has_no_flag(learner):
    trainer = Trainer(puzzles.recipe(learner=learner))
    with fixed_trip_loops(True):
        shared = trainer.config(trainer.intervals[0]), 0, 1
        traced = trainer._train.trace(shared, trainer.state_shapes())
    assert host_syncs(traced.jaxpr) == [("while",)]  # the loop over updates
