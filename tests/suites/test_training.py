"""Training on the suite's tasks."""

import dataclasses

import pytest

import heistjax
from heistjax import InputError
from heistjax.learn import recipes
from heistjax.suites import entries, training
from heistjax.suites.tasks import SEEDS, TASKS


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"senses": "map"}, "raw views"),
        ({"teacher": {"team": "crew"}}, "fixes teacher"),
        ({"steps": 10}, "fixes steps"),
        ({"anneal": {"step_cost": [0, 1]}}, "step_cost is a setting of a game"),
        ({"lanes": 2**14}, "fewer than 20 updates"),
    ],
)
def test_a_learner_gets_nothing_but_what_the_task_gives(given, message, tmp_path):
    with pytest.raises(InputError, match=message):
        heistjax.suite(recipe=given, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("baseline", training.baseline_recipes())
def test_every_baseline_keeps_within_every_budget(baseline):
    options = training.options_of(baseline, None, None, None)
    for task in TASKS.values():
        recipe = training.recipe_for(task, *options, 1)
        assert 0.99 * task.steps < recipe.stages[0].steps <= task.steps
        assert recipe.game.settings == recipe.stages[0].game.settings == task.make().settings


@pytest.mark.medium
def test_a_stopped_suite_ends_with_the_scores_that_its_teams_get(tmp_path, monkeypatch):
    short = dataclasses.replace(TASKS["rendezvous"], steps=2600, settings={"static": 0.0})
    monkeypatch.setitem(TASKS, "rendezvous", short)
    call = {"tasks": ["rendezvous"], "runs": 2, "settings": {"lanes": 32, "horizon": 4, "units": 8}}

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        heistjax.suite("pqn-vdn", tmp_path, name="mine", progress=stop, **call)
    found = heistjax.suite("pqn-vdn", tmp_path, name="mine", **call)
    played = heistjax.evaluate(short.make(), str(tmp_path / "rendezvous"), SEEDS).metrics["success"]
    assert found.learners["mine"].tasks["rendezvous"].metric == pytest.approx(
        played.mean, abs=0.002
    )
    assert heistjax.suite("pqn-vdn", tmp_path, name="mine", **call) == found
    with pytest.raises(InputError, match="holds another recipe"):
        heistjax.suite("qmix", tmp_path, **call)


@pytest.mark.slow
@pytest.mark.parametrize("name", TASKS)
def test_random_play_scores_0_and_the_reference_1(name):
    task = TASKS[name]
    game, exact = task.make(), task.reference_is == "optimum"
    teams = ["random"] if exact else ["random", task.reference_is]
    means = [heistjax.evaluate(game, team, SEEDS).metrics[task.metric].mean for team in teams]
    means += [float(game.optimum())] if exact else []
    assert list(map(task.normalised, means)) == pytest.approx([0, 1], abs=2e-4)


def test_no_baseline_takes_another_ones_options():
    options = training.options_of("ippo", None, None, None)
    assert training.recipe_for(TASKS["rendezvous"], *options, 1).options.critic == "own"


def test_the_shipped_scores_are_of_the_shipped_recipes():
    shipped = {entry.name: entry for entry in entries.baselines()}
    assert shipped.keys() == training.baseline_recipes().keys() - {"fcp"}
    for name, entry in shipped.items():
        recipe = training.recipe_for(
            TASKS["heist-tiny"], *training.options_of(name, *[None] * 3), 1
        )
        now, then = training.about(recipe)["options"], entry.about["options"]
        assert {k: now[k] for k in then} == then | {"runs": 1}
        assert (entry.runs >= 5, list(entry.tasks)) == (True, list(TASKS))
        assert entry.about.keys() >= {"commit", "command"}


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize(("game", "steps"), [("examples.signpost:GAME", 4e5), ("heist-tiny", 6e5)])
def test_the_fifth_baseline_learns_any_game_unchanged(game, steps, tmp_path):
    table = recipes.read(training.baseline_recipes()["mappo-memory"])
    table |= {"game": game, "steps": steps, "shared": game == "heist-tiny", "eval_seeds": 256}
    assert heistjax.train(table, tmp_path)["metrics"]["success"]["iqm"] > 0.7
