"""A run goes on with the recipe that it began with, whatever has been tuned since."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import heistjax
from heistjax.learn import recipes, stored_recipes

RELEASED = Path(__file__).parents[1] / "released/e654a0c/stopped"
OLD = {"game": "rendezvous", "learning_rate": 0.02, "stages": [{"steps": 700}, {"steps": 300}]}


def stored(table, changes=None, name="tuned"):
    recipe = recipes.parse(table, changes).to_dict()
    return json.loads(json.dumps({"recipe": recipe, "shipped": name}))


@pytest.fixture
def tuned(tmp_path, monkeypatch):
    """The name of a shipped recipe that was once `OLD`."""
    (tmp_path / "tuned.toml").write_text('game = "rendezvous"\nsteps = 50\nunits = 8\n')
    monkeypatch.setattr(recipes, "SHIPPED", tmp_path)
    return "tuned"


def test_a_shipped_name_stands_for_the_stored_recipe_with_its_changes(tuned):
    changes = [{"steps": 99, "seed": seed} for seed in range(3)]
    found = stored_recipes.parse(tuned, changes, [stored(OLD, x) for x in changes[:2]])
    assert [x.to_dict() for x in found] == [recipes.parse(OLD, x).to_dict() for x in changes]


@pytest.mark.parametrize("other", ["another", "", None])
def test_a_run_of_another_recipe_is_not_taken_for_it(tuned, other):
    (found,) = stored_recipes.parse(tuned, [None], [stored(OLD, name=other)])
    assert found.to_dict() == recipes.load(tuned).to_dict()


def test_a_users_own_file_stands_for_itself(tuned, tmp_path):
    (found,) = stored_recipes.parse(tmp_path / "tuned.toml", [None], [stored(OLD)])
    assert found.to_dict() == recipes.load(tuned).to_dict()


def test_a_stored_recipe_imports_nothing(tuned, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    (planted := stored(OLD))["recipe"]["learner"] = "planted:Learner"
    stored_recipes.parse(tuned, [None], [planted])
    assert "planted" not in sys.modules


def test_what_an_earlier_run_lacks_keeps_the_value_that_it_had():
    (then,) = stored_recipes.read(RELEASED / "heist_recipe")
    for table in (then["recipe"], {"game": "heist-tiny", "steps": 1}):
        (recipe,) = stored_recipes.parse(table, [None], [then])
        values = map(
            recipe.value, ("cell", "evaluations", "learning_rate", "trace_decay", "critic_units")
        )
        assert list(values) == ["gru", 0, 0.003, 0.95, 64]
    assert recipes.parse(then["recipe"]).value("cell") == "gru"


def test_a_new_run_has_the_cell_of_the_team_that_it_starts_from():
    table = {"game": "heist-tiny", "steps": 1, "shared": True}
    assert recipes.parse(table).value("cell") == "mingru"
    assert recipes.parse(table, {"start": "heist-tiny-mappo"}).value("cell") == "gru"
    assert recipes.load("heist-tiny-mappo", {"start": "heist-tiny-mappo"}).value("units") == 64


def test_a_users_own_option_takes_the_place_of_a_later_one_of_ours():
    class Own(heistjax.learn.PPO):
        cell: str = "lstm"
        critic_units: int = 8

    table = {"game": "rendezvous", "steps": 1, "learner": Own, "cell": "rnn", "critic_units": 128}
    recipe = recipes.parse(table)
    assert dict(recipe.learner.options) == {"cell": "rnn", "critic_units": 128}
    assert (recipe.options.critic_units, recipe.shapes["spy"].cell) == (64, "mingru")


def test_other_changes_than_a_run_began_with_are_refused(tmp_path):
    run = shutil.copytree(RELEASED / "heist_recipe", tmp_path / "run")
    with pytest.raises(heistjax.InputError, match="seed is 0 there and 1 here"):
        heistjax.train("heist-tiny-mappo", run, settings={"seed": 1}, resume=True)
