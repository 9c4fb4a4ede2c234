"""Populations in fixed seats, and fictitious co-play."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import heistjax
from heistjax import InputError
from heistjax.agents import policy_file
from heistjax.learn import recipes
from tests.support import puzzles

pytestmark = pytest.mark.xdist_group("partners")

TABLE = {"game": "rendezvous", "steps": 2048, "lanes": 32, "horizon": 8, "minibatches": 1}
TABLE |= {"units": 8, "optimiser": "adam", "reports": 4, "evaluations": 0, "eval_seeds": 64}


def rows(folder):
    return [json.loads(x) for x in (folder / "metrics.jsonl").read_text().splitlines()]


def test_each_seed_plays_as_the_partner_that_it_drew_and_weights_hold():
    partners = ["honest", {"policy": "idle", "weight": 3}]
    game = puzzles.PUZZLES.configure(puzzle=puzzles.MESSAGE)
    found = heistjax.evaluate(game, {"teller": partners, "doer": "honest"}, 2000)
    by_partner = {k: x["success"].mean for k, x in found.partners["teller"].items()}
    assert by_partner == {"honest": 1, "idle": pytest.approx(0.5, abs=0.05)}
    assert found.metrics["success"].mean == pytest.approx(1 / 4 + 3 / 8, abs=0.03)
    assert not found.privileged


@pytest.mark.parametrize(
    ("partners", "message"),
    [
        (["silent", "lantern"], "partner 'lantern' of spy_2: unknown spy policy"),
        (["silent", str(recipes.SHIPPED / "heist-tiny-mappo.npz")], "tiny-mappo.npz' of spy_2"),
        (["silent", "silent"], "twice: give it a weight"),
        ([], "has 0 partners"),
        ([{"policy": "silent", "weight": 0}], "weight must be"),
        ([{"name": "silent"}], "is no partner"),
        ([["silent"]], "is no partner"),
    ],
)
def test_a_partner_that_does_not_fit_is_refused_by_name(partners, message):
    with pytest.raises(InputError, match=message):
        recipes.parse(TABLE | {"fixed": {"spy_2": partners}})


@pytest.mark.medium
def test_one_board_meets_every_partner(tmp_path):
    changes = {"fixed": {"spy_2": ["silent", "random"]}, "boards": [5]}
    result = heistjax.train(TABLE | changes, tmp_path)
    for row in rows(tmp_path):
        counts = [x["episodes"] for x in row["partners"]["spy_2"].values()]
        assert (sum(counts), min(counts) > 40) == (row["episodes"], True)
    assert list(result["partners"]["spy_2"]) == ["silent", "random"]
    again = heistjax.evaluate("rendezvous", str(tmp_path), 64)
    assert again.metrics["success"].mean == result["metrics"]["success"]["iqm"]


@pytest.mark.medium
def test_coplay_resumes_exactly_and_its_stacked_partners_play_as_they_do_alone(tmp_path):
    table, whole, cut = TABLE | {"population": 2, "snapshots": 1}, tmp_path / "a", tmp_path / "b"

    def stop(report, total):
        if "population" not in report[0]:
            raise KeyboardInterrupt

    result = heistjax.train(table, whole)
    with pytest.raises(KeyboardInterrupt):
        heistjax.train(table, cut, on_report=stop)
    with pytest.raises(InputError, match="already holds a run"):
        heistjax.train(table, cut)
    heistjax.train(table, moved := shutil.move(cut, tmp_path / "c"), resume=True)
    teams = [heistjax.make_team("rendezvous", str(x)) for x in (whole, moved)]
    jax.tree.map(np.testing.assert_array_equal, *(jax.tree.leaves(x.policies) for x in teams))

    population, seeds = teams[0].policies["spy_2"], np.arange(1, 65)
    assert (len(population.members), len(population.groups)) == (4, 1)
    for number, name in enumerate(population.names):
        own = seeds[np.asarray(population.drawn(seeds)) == number]
        alone = heistjax.sweep("rendezvous", {"spy_1": str(whole), "spy_2": name}, own, chunk=64)
        for metric in ("success", "chars"):
            found = result["partners"]["spy_2"][name][metric]["iqm"]
            assert found == alone.rows[0].metrics[metric].mean


@pytest.mark.medium
def test_a_stored_policy_with_partners_and_boards_plays_as_its_run_recorded():
    sample = Path(__file__).parent / "samples/partners-v3"
    then = json.loads((sample / "evaluation.json").read_text())
    found = heistjax.evaluate("rendezvous", str(sample), 64)
    assert found.metrics["success"].mean == pytest.approx(
        then["metrics"]["success"]["iqm"], abs=0.02
    )
    assert policy_file.boards_of(sample) == [5]
