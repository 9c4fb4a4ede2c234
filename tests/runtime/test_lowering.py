"""Every program lowers for accelerators, with nothing that would be slow or missing there."""

import re

import jax
import jax.numpy as jnp
import pytest
from jax.extend.core import Var, jaxprs_in_params

import heistjax
from heistjax._xla.loops import fixed_trip_loops
from heistjax.learn.trainer import Trainer
from heistjax.runtime.jobs import Job, draw_boards
from heistjax.runtime.tally import tally
from heistjax.teams import team_names
from tests.support import puzzles
from tests.support.host_syncs import assert_few_host_syncs

GAMES = ("lighthouse", "heist32-timelock", "heist32", "heist32-static", "heist-small", "rendezvous")
GAMES += ("heist-alarm-medium",)
SEEDS = jax.ShapeDtypeStruct((8,), jnp.uint32)


@pytest.fixture(autouse=True)
def _as_on_an_accelerator():
    with fixed_trip_loops(True):
        yield


def sweep(job, seeds):
    count = jnp.uint32(8)
    return tally(job.play(draw_boards(job.game, seeds.reshape(2, -1), count), (), count), count)


def lowered(traced, wide="tensor<[^>]*[if]64>"):
    for platform in ("cuda", "tpu"):
        text = traced.lower(lowering_platforms=(platform,)).as_text()
        operations = re.sub(r"\w+ = dense<[^>]*> : tensor<[^>]*>", "", text)  # mere attributes
        assert re.findall(f"callback|{wide}", operations) == []
    return text


def maxima_of_magnitudes(jaxpr):
    """How often the `abs` of whole numbers goes into a `max`, which ptxas can assemble wrongly."""
    magnitudes, count = set(), 0
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        given = any(isinstance(x, Var) and x in magnitudes for x in equation.invars)
        count += given and name in ("max", "reduce_max")
        whole = name == "abs" and equation.outvars[0].aval.dtype.kind == "i"
        if whole or (given and name in ("slice", "squeeze", "reshape", "broadcast_in_dim")):
            magnitudes.update(equation.outvars)
        count += sum(map(maxima_of_magnitudes, jaxprs_in_params(equation.params)))
    return count


def test_a_maximum_of_magnitudes_is_caught():
    found = jax.make_jaxpr(lambda x: abs(x).max() + jnp.maximum(abs(x)[0], 1) + abs(x).sum())
    assert maxima_of_magnitudes(found(jnp.arange(2))) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "team"), [(game, team) for game in GAMES for team in team_names(heistjax.make(game))]
)
def test_every_teams_sweep_lowers(game, team):
    game = heistjax.make(game)
    job = Job(game, heistjax.make_team(game, team))
    traced = jax.jit(sweep).trace(job, SEEDS)
    assert "while" in lowered(traced)
    assert_few_host_syncs(job, traced.jaxpr)
    assert not maxima_of_magnitudes(traced.jaxpr)


@pytest.mark.slow
@pytest.mark.parametrize("game", heistjax.game_ids())
def test_every_ids_reset_observe_and_step_lower(game):
    game = heistjax.make(game)
    team = heistjax.make_team(game, "random")
    traced = jax.jit(jax.vmap(lambda seed: heistjax.rollout(game, team, seed))).trace(SEEDS)
    assert "while" in lowered(traced)


@pytest.mark.slow
@pytest.mark.parametrize("learner", [{}, {"critic": "central"}, {"learner": "qmix"}], ids=str)
def test_each_learners_update_lowers(learner):
    trainer = Trainer(puzzles.recipe(**learner))
    shared = trainer.config(trainer.intervals[0]), 0, 1
    traced = trainer._train.trace(shared, trainer.state_shapes())
    assert "all_reduce" in lowered(traced, "tensor<[^>]*f64>")


def test_a_wide_number_is_caught():
    with jax.enable_x64(True), pytest.raises(AssertionError):
        lowered(jax.jit(lambda x: x.astype(jnp.int64)).trace(SEEDS))
