import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax.agents.networks import masked_logits
from heistjax.learn.trainer import Trainer
from heistjax.learn.trajectories import lambda_returns
from tests.support import puzzles
from tests.support.gamble import GAMBLE

pytestmark = pytest.mark.optimised


def solved(**changes):
    """By puzzle, how often the trained team gets it right."""
    trainer = Trainer(puzzles.recipe(**changes))
    state = trainer.start(trainer.intervals[0])
    for interval in trainer.intervals:
        state, _ = trainer.train(state, interval)
    team, grid = trainer.policies(state, 0), {"puzzle": range(4)}
    rows = heistjax.sweep(puzzles.PUZZLES, team, 256, grid=grid, chunk=64).rows
    return {k: row.metrics["success"].mean for k, row in zip(puzzles.NAMES, rows, strict=True)}


QMIX = {"learner": "qmix", "trace_decay": 0.8, "buffer": 4, "steps": 200_000}
VDN = QMIX | {"learner": "examples.vdn:VDN", "exploration": 0.1, "exploration_share": 0.1}
TALK = {"learner": "talk", "dial": 1.0, "anneal": {"signalling": [0.1, 0], "listening": [0.01, 0]}}


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({}, marks=pytest.mark.slow),
        pytest.param({"critic": "central", "shared": True}, marks=pytest.mark.medium),
        pytest.param(QMIX | {"exploration": 0.1, "exploration_share": 0.1}, marks=pytest.mark.slow),
        pytest.param(VDN, marks=pytest.mark.slow),
        pytest.param({"network": "examples.conv:Conv"}, marks=pytest.mark.slow),
        pytest.param({"learner": "coma"}, marks=pytest.mark.slow),
        pytest.param({"learner": "counterfactual", "stretch": 2}, marks=pytest.mark.slow),
        pytest.param(TALK, marks=pytest.mark.slow),
        pytest.param(
            {"learner": "pqn", "layer_norm": True, "exploration": 0.1}, marks=pytest.mark.slow
        ),
    ],
    ids=["ippo", "mappo", "qmix", "vdn", "conv", "coma", "counterfactual", "talk", "pqn"],
)
def test_each_learner_solves_every_puzzle(changes):
    rates = solved(**changes)
    assert min(rates.values()) > 0.95, rates


def gambled(**changes):
    """How often the worker is right by the end, in each of eight runs."""
    table = {"fixed": {"gambler": "random"}, "runs": 8, "steps": 40_000, "reports": 10}
    table |= {"recurrent": False, "optimiser": "adam", "reward_scale": 0.02}
    table |= {"epochs": 8, "entropy": 0.2}
    trainer = Trainer(puzzles.recipe(GAMBLE, **table | changes))
    state = trainer.start(trainer.intervals[0])
    for interval in trainer.intervals:
        state, sums = trainer.train(state, interval)
    return sums["totals"]["success"] / sums["totals"]["episodes"]


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["coma", "counterfactual"])
def test_credit_assignment_sees_through_a_partners_noise(learner):
    assert gambled(learner=learner).min() > 0.9


@pytest.mark.slow
def test_a_central_critic_does_not():
    assert gambled(critic="central").mean() < 0.7


@pytest.mark.slow
def test_a_recipe_can_take_the_limit_for_an_end():
    rates = solved(limit="end", settings={"puzzle": puzzles.LIMIT}, steps=40_000, recurrent=False)
    assert rates["limit"] < 0.05


@pytest.mark.slow
def test_memory_and_messages_are_needed():
    rates = solved(recurrent=False, fixed={"teller": "random"}, optimiser="adam")
    assert max(rates["memory"], rates["message"]) < 0.6, rates
    assert min(rates["masks"], rates["limit"]) > 0.95, rates


@pytest.mark.slow
def test_a_teacher_is_imitated_against_the_reward_and_held_out_boards_are_never_played():
    lessons = {"teacher": {"team": "honest", "swap": True}, "imitation": {"doer": 1}}
    changes = {"settings": {"puzzle": puzzles.MASKS}, "takeover": [1, 0], "steps": 40_000}
    changes |= {"fixed": {"teller": "idle"}, "optimiser": "adam", "recurrent": False}
    trainer = Trainer(puzzles.recipe(puzzles.HALF_HELD_OUT, **lessons, **changes))
    state = trainer.start(trainer.intervals[0])
    for interval in trainer.intervals:
        state, sums = trainer.train(state, interval)
        assert sums["totals"]["success"] < 0.01 * sums["totals"]["episodes"]
    assert sums["losses"]["imitation_loss"] < 0.01
    # It has only met coin 0, and was taught to say 1. So it is right on just the held-out boards.
    team = trainer.policies(state, 0)
    result = heistjax.evaluate(puzzles.HALF_HELD_OUT, team, 256, settings=changes["settings"])
    assert result.metrics["success"].mean > 0.95


@pytest.mark.parametrize(("terminated", "expected"), [(True, [2.5, 2]), (False, [3.75, 7])])
def test_only_truncation_bootstraps_and_never_from_the_next_episode(terminated, expected):
    # Two ticks of one episode, the tick that shows its last view, and one tick of the next.
    reward, values = jnp.array([1.0, 2, 0, 100]), jnp.array([0.0, 4, 10, 1000, 1000])
    live, ends = jnp.array([1, 1, 0, 1], bool), jnp.array([0, terminated, terminated, 0], bool)
    targets = lambda_returns(reward[:, None], values[:, None], live, ends, 0.5, 0.5)
    np.testing.assert_allclose(targets[:2, 0], expected)


def test_a_row_with_nothing_legal_stays_finite():
    view = heistjax.View({}, {"pick": jnp.zeros(3, bool)}, True)
    logits = masked_logits(puzzles.HEADS, jnp.ones(3), view)["pick"]
    assert np.isfinite(jax.nn.log_softmax(logits)).all()


def test_an_order_says_which_output_scores_each_choice_and_the_mask_is_of_the_choices():
    order, legal = jnp.array([1, 2, 0], "i1"), jnp.array([True, True, False])
    view = heistjax.View({"order.pick": order}, {"pick": legal}, True)
    logits = masked_logits(puzzles.HEADS, jnp.array([10.0, 20, 30]), view)["pick"]
    assert logits.tolist() == [20, 30, -1e9]


def test_first_weights_are_made_without_a_batched_factorisation():
    """With a device on every core, that deadlocks."""
    trainer = Trainer(puzzles.recipe(runs=3))
    state = trainer.state_shapes()
    text = trainer._init.lower(trainer.config(trainer.intervals[0]), (state.env_state, state.key))
    assert set(re.findall(r'geqrf.*num_batch_dims = "(\d)"', text.as_text())) == {"0"}
