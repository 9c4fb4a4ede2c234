import json

import jax
import numpy as np
import pytest

import heistjax
from heistjax._util import settings
from heistjax.cli import main
from heistjax.learn import recipes
from heistjax.learn.trainer import log_intervals

BASE = 'game = "heist-tiny"\nsteps = 1000\n'


@pytest.mark.parametrize("name", recipes.shipped())
def test_every_shipped_recipe_loads_and_survives_its_own_record(name):
    recipe = recipes.load(name)
    assert recipes.parse(json.loads(json.dumps(recipe.to_dict()))) == recipe


def test_changes_reach_options_steps_and_every_stage(tmp_path):
    text = 'game = "heist-small"\n[[stages]]\ngame = "heist-tiny"\nsteps = 100\n'
    text += "[[stages]]\nsteps = 300\nanneal.alarm_penalty = [0, 10]\n"
    path = tmp_path / "two stages.toml"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    recipe = recipes.load(path, {"lanes": "64", "steps": 40, "step_cost": "0"})
    assert recipe.options.lanes == 64
    assert [(s.game.id, s.steps) for s in recipe.stages] == [
        ("heist-tiny-v0", 10),
        ("heist-small-v0", 30),
    ]
    assert recipe.stages[1].game_at(0.25).rules.alarm_penalty == 2.5
    assert [s.game.rules.step_cost for s in recipe.stages] == [0, 0]
    assert recipe.game.rules.step_cost == 0.01


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "lerning_rate = 0.1", "did you mean learning_rate"),
        (BASE + 'lanes = "64"', "lanes is '64': make it a number"),
        (BASE + "recurrent = 1", "make it true or false"),
        (BASE + "lanes = 102", "minibatches, 4, must divide lanes, 102: try lanes = 104"),
        (BASE + 'critic = "centre"', "did you mean central"),
        (BASE + "version = 2", "upgrade heistjax"),
        (BASE + "settings.guard = 1", "did you mean guards"),
        (BASE + "anneal.side = [11, 12]", "unknown rule to anneal"),
        (BASE + "anneal.step_cost = [1, 2, 3]", "write a number, or [first, last]"),
        (BASE + "anneal.dial = [1, 0]", "unknown rule to anneal"),
        (BASE + "mix.side = [11, 12]", "unknown rule to mix"),
        (BASE + "mix.step_cost = []", "write a list of 1 to 256 numbers"),
        (BASE + "mix.max_ticks = [10, -1]", "mix.max_ticks must be"),
        (BASE + "mix.step_cost = [0]\nanneal.step_cost = 0", "both mixes and anneals step_cost"),
        (BASE + 'mix.step_cost = [0]\nteacher.team = "oracle"', "would not know the mixed rules"),
        (BASE + 'learner = "talk"', "has no channels"),
        (BASE + "networks.scout.unit = 8", "did you mean units"),
        (BASE + "networks.scoot.units = 8", "did you mean scout"),
        (BASE + "bonus.novelty = 1", "add senses"),
        (BASE + 'senses = "mop"', "did you mean map"),
        (BASE + 'senses = "map"\nbonus.novelti = 1', "did you mean novelty"),
        (BASE + 'senses = "map"\nteacher.team = "oracle"', "privileged policy cannot"),
        (BASE + 'start = "heist-tiny-mappo"', "is not this recipe's network"),
        (BASE + 'start = "crew"', "is not this recipe's network"),
        (BASE + "imitation.scout = 1", "need a teacher"),
        (BASE + 'teacher.team = "crew"\ntakeover = 2', "takeover must be a number from 0 to 1"),
        (BASE + 'teacher.team = "crew"\nlearner = "qmix"', "only PPO"),
        (BASE + 'teacher.team = "planner"', "unknown team"),
        (BASE + 'fixed.scout = "lantern"', "unknown scout policy"),
        (BASE + "[[stages]]\nsteps = 5", "steps is given beside stages"),
        ('game = "heist-tiny"', "steps is missing"),
        ('game = "heist-tiny"\n[[stages]]\nsteps = 5\ngame = "heist32"', "other views or actions"),
        ('game = "lighthouse"\nsteps = 5\nshared = true', "set shared = false"),
        ('game = "heist32"\nsteps = 5\nfixed.thief = "solo"', "nothing would learn"),
        (BASE + 'learner = "qmix"\nbuffer = 5000', "horizon * buffer is 40,960,000 ticks"),
        ("game = ", "not valid TOML"),
    ],
)
def test_a_bad_recipe_is_refused_before_anything_is_written(text, message, tmp_path, capsys):
    (tmp_path / "r.toml").write_text(text)
    assert main(["train", str(tmp_path / "r.toml"), "--out", str(tmp_path / "run")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("path", sorted(recipes.SHIPPED.glob("*.npz")), ids=lambda path: path.stem)
def test_every_shipped_team_has_its_recipe_and_is_named_for_its_game_alone(path):
    recipe = recipes.load(path.stem)
    team = heistjax.make_team(recipe.game, path.stem)
    shapes = {role: getattr(x, "policy", x).shape for role, x in team.policies.items()}
    assert shapes == recipe.shapes or path.stem == "heist-tiny-mappo"  # which was tuned later
    other = heistjax.make("rendezvous" if "lighthouse" in path.stem else "lighthouse-large")
    with pytest.raises(heistjax.InputError, match="unknown team"):
        heistjax.make_team(other, path.stem)
    with pytest.raises(heistjax.InputError, match="see or do other things"):
        heistjax.make_team(other, str(path))


@pytest.mark.parametrize("game", heistjax.game_ids())
def test_no_option_shares_its_name_with_a_setting(game):
    options = settings.declared(recipes.Options) | settings.declared(recipes.Shape)
    assert not options.keys() & heistjax.make(game).declared.keys()


def test_a_short_stage_still_anneals_to_its_end():
    stages = [{"steps": 20_000, "anneal": {"step_cost": [1, 0]}}, {"steps": 10**7}]
    blocks = log_intervals(recipes.parse({"game": "heist-tiny", "stages": stages}))
    assert [block.progress for block in blocks if block.stage == 0] == [0, 1]


def test_a_size_holds_for_judging_and_a_rule_does_not():
    table = {"game": "lighthouse", "steps": 1, "settings": {"width": 9, "tide_period": 12}}
    recipe = recipes.parse(table, {"key_count": "2"})
    assert recipe.game == heistjax.make("lighthouse", width=9, key_count=2)
    assert recipe.stages[0].game == recipe.game.configure(tide_period=12)


def test_each_episode_draws_a_mixed_rule_evenly_and_keeps_it():
    recipe = recipes.parse({"game": "rendezvous", "steps": 1, "mix": {"budget": [0, 3, 3, 4]}})
    game = recipe.played(recipe.stages[0], 0)

    def budgets(seed):
        state = game.reset(seed, game.rules)
        idle = {"spy": {head: np.zeros(2, np.int32) for head in ("go", "token")}}
        states = state, game.step(state, idle, game.rules)[0]
        return [game.observe(x, game.rules)["spy"].obs["budget"][0] for x in states]

    first, second = jax.jit(jax.vmap(budgets))(np.arange(4000, dtype=np.uint32))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(np.bincount(first) / 4000, [0.25, 0, 0, 0.5, 0.25], atol=0.03)


def test_a_learners_own_option_anneals_unless_it_is_set():
    table = {"game": "rendezvous", "steps": 1, "learner": "talk", "anneal": {"dial": [2, 0]}}
    assert recipes.parse(table).stages[0].options_at(0.25) == {"dial": 1.5}
    assert recipes.parse(table, {"dial": 1}).stages[0].options_at(0.25) == {}
