"""Training plays the same episodes on either engine, and its curves are `evaluate`'s figures."""

import json
from pathlib import Path

import chex
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax import InputError
from heistjax.learn import recipes, summary
from heistjax.learn.trainer import Trainer
from tests.support import puzzles

pytestmark = [pytest.mark.xdist_group("training engines"), pytest.mark.medium]

# Lanes that do not fill whole vectors, and a width that the sparse layer takes.
SMALL = {"steps": 2 * 20 * 6, "lanes": 20, "horizon": 6, "units": 16, "reports": 2}


class Waving(puzzles.Puzzles):
    def _step(self, state, actions, rules):
        return super()._step(state, actions, rules.replace(prize=jnp.sin(rules.prize)))


@pytest.mark.parametrize(
    "table",
    [
        {"game": "rendezvous", "teacher": {"team": "optimal"}, "takeover": 0.5},
        {"game": "examples.signpost:GAME"},  # whose reward is real arithmetic
        pytest.param({"game": "heist-alarm-tiny", "shared": True}, marks=pytest.mark.slow),
        pytest.param(
            {"game": "lighthouse", "fixed": {"runner_2": "lantern"}}, marks=pytest.mark.slow
        ),
        pytest.param({"game": "heist32"}, marks=pytest.mark.slow),
    ],
    ids=lambda table: table["game"],
)
def test_both_engines_play_and_learn_alike(table):
    def trained(engine):
        trainer = Trainer(recipes.parse(SMALL | table | {"optimiser": "adam"}), engine=engine)
        interval = trainer.intervals[0]
        shared = trainer.config(interval), 0, 1
        text = trainer._train.lower(shared, state := trainer.start(interval)).as_text()
        assert ("@heistjax_" in text) == (engine == "fused")
        return trainer.train(state, interval)

    (fused, sums), (xla, usual) = trained("fused"), trained("xla")
    chex.assert_trees_all_equal(fused.env_state.episodes, xla.env_state.episodes)
    chex.assert_trees_all_close(sums, usual, rtol=1e-4, atol=1e-5)
    chex.assert_trees_all_close(fused.train_state.params, xla.train_state.params, atol=1e-4)


def test_a_game_that_cannot_be_fused_is_left_to_xla_or_refused_at_its_line(tmp_path):
    recipe = SMALL | {"game": Waving("waving-v0", puzzles.Rules()), "optimiser": "adam"}
    with pytest.raises(InputError, match=r"primitive sin, at .*test_engines.py:\d+: leave out"):
        heistjax.train(recipe, tmp_path, engine="fused")
    with pytest.raises(InputError, match="did you mean xla"):
        heistjax.train(recipe, tmp_path, engine="xlaa")
    trainer = Trainer(recipes.parse(recipe))
    first = trainer.intervals[0]
    assert trainer.train(trainer.start(first), first)[1]["totals"]["episodes"] > 0


@pytest.mark.parametrize(
    "table",
    [
        {"game": puzzles.HALF_HELD_OUT, "runs": 2, "settings": {"puzzle": 1}},
        {"game": "rendezvous", "senses": "turned", "learner": "qmix", "fixed": {"spy_1": "random"}},
    ],
    ids=["sampled", "greedy"],
)
def test_a_curve_ends_at_what_the_saved_team_scores_on_the_same_seeds(table, tmp_path):
    table |= {"steps": 6 * 120, "reports": 6, "evaluations": 3, "curve_seeds": 75, "eval_seeds": 75}
    result = heistjax.train(SMALL | table | {"optimiser": "adam"}, tmp_path)
    rows = list(map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines()))
    assert sorted({row["steps"] for row in rows if "evaluation" in row}) == [240, 480, 720]
    for row, run in zip(rows[-len(result["runs"]) :], result["runs"], strict=True):
        assert row["evaluation"] == pytest.approx({k: x["mean"] for k, x in run["metrics"].items()})


def test_a_curve_leaves_out_what_a_run_lacks_and_its_band_covers_the_mean():
    scores = {(1, 0): 0.0, (1, 1): 1.0, (2, 0): None, (2, 1): 1.0, (3, 0): 2.0, (3, 1): 2.0}
    rows = [{"steps": s, "run": r, "metrics": {"score": x}} for (s, r), x in scores.items()]
    steps, values = summary.curve(rows, "metrics", "score")
    assert (steps.tolist(), values.tolist()) == ([1, 3], [[0, 2], [1, 2]])
    runs = np.random.default_rng(0).normal(size=(100, 1))
    half = 1.984 * runs.std(ddof=1) / 10
    assert summary.band(runs)[:, 0] == pytest.approx(
        runs.mean() + np.array([-half, half]), abs=1e-4
    )


def test_a_learner_gets_dictionaries_in_the_order_that_jax_keeps():
    orders = []

    class Watching(heistjax.learn.PPO):
        def update(self, state, buffer, key, rollout, config):
            played = rollout.trajectory
            orders.extend(
                map(list, (played.inputs.views, played.inputs.previous_action, played.actions))
            )
            return super().update(state, buffer, key, rollout, config)

    Trainer(recipes.parse(SMALL | {"game": puzzles.PUZZLES, "learner": Watching})).unread()
    assert orders == [["doer", "teller"]] * 3


def test_a_policy_of_version_3_still_plays_as_its_run_recorded():
    sample = Path(__file__).parent / "samples/policy-v3"
    with np.load(sample / "policy-0.npz") as stored:
        assert json.loads(stored["header"].tobytes())["version"] == 3
    last = json.loads((sample / "metrics.jsonl").read_text().splitlines()[-1])["evaluation"]
    found = heistjax.evaluate("rendezvous", str(sample), 256).metrics
    assert {name: x.mean for name, x in found.items()} == pytest.approx(last, abs=0.01)
