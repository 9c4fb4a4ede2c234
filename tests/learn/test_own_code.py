"""A user's network and learner, from a file in the working directory."""

import ast
import json
import logging
import shutil
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import heistjax
from heistjax import InputError
from heistjax._util import importing
from heistjax.cli import main
from heistjax.learn import recipes, runs
from tests.support import puzzles

pytestmark = pytest.mark.xdist_group("own code")

GAME = "tests.support.puzzles:PUZZLES"
SAMPLE = Path(__file__).parent / "samples" / "own-code"
RECIPE = {"game": GAME, "steps": 512, "lanes": 16, "horizon": 4, "minibatches": 2, "reports": 2}
RECIPE |= {"eval_seeds": 32, "optimiser": "adam", "learner": "mine:Wary", "wariness": 0.5}
RECIPE |= {"units": 4, "networks": {"doer": {"network": "mine:Net", "width": 3}}}

MINE = """
import jax.numpy as jnp
from flax import linen as nn

import heistjax
from heistjax.learn import PPO, masked_mean

GAIN = 1.0


class Net(nn.Module):
    width: int = 5

    def initial_state(self):
        return {"trace": jnp.zeros(self.width)}

    @nn.compact
    def __call__(self, state, view, previous_action):
        x = jnp.stack([*view.obs.values(), previous_action["pick"]]) * GAIN
        x = jnp.tanh(nn.Dense(self.width)(x) + state["trace"])
        logits = {head: nn.Dense(len(legal))(x) for head, legal in view.legal.items()}
        return {"trace": x}, logits, nn.Dense(1)(x), {"size": (x**2).sum()}


class Wary(PPO):
    wariness: float = heistjax.setting(0.1, low=0, high=1)

    def loss(self, params, output, batch, config):
        total, parts = super().loss(params, output, batch, config)
        size = masked_mean(output.extras["doer"]["size"], batch.live[..., None])
        return total + self.wariness * size, parts | {"size": size, "wariness": self.wariness}
"""


def fresh(folder, *edit):
    """As a new process would find things, with `edit` made to the code."""
    assert not edit or edit[0] in MINE
    (folder / "mine.py").write_text(MINE.replace(*edit) if edit else MINE)
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    sys.modules.pop("mine", None)
    importing.named.clear()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fresh(tmp_path)
    yield tmp_path
    fresh(tmp_path)


@pytest.fixture
def stored(here):
    return shutil.copytree(SAMPLE, here / "run")


def weights(folder):
    with np.load(Path(folder) / "policy-0.npz") as file:
        return {name: file[name].tolist() for name in file if name != "header"}


@pytest.mark.medium
def test_own_code_trains_resumes_and_plays_as_it_was_judged(here, monkeypatch, capsys):
    def stop(rows, total):
        raise KeyboardInterrupt

    result = heistjax.train(RECIPE, "whole")
    with pytest.raises(KeyboardInterrupt):
        heistjax.train(RECIPE, "broken", on_report=stop)
    fresh(here)
    monkeypatch.setattr(recipes, "read", lambda name: RECIPE)
    assert main(["train", "any", "--out", "broken", "--resume"]) == 0
    assert "--team ./broken@mine:Net\n" in capsys.readouterr().out
    assert weights("broken") == weights("whole")
    assert np.shape(weights("whole")["doer/Dense_0/kernel"]) == (5, 3)
    last = json.loads(Path("whole/metrics.jsonl").read_text().splitlines()[-1])
    assert (last["wariness"], last["size"] > 0) == (0.5, True)

    fresh(here)
    swept = heistjax.sweep(GAME, "whole@mine:Net", 32, chunk=32, out="swept")
    assert swept.to_dict()["rows"][0]["metrics"] == result["runs"][0]["metrics"]
    fresh(here)
    assert heistjax.sweep(GAME, "whole@mine:Net", 32, chunk=32, out="swept").episodes_read == 32
    assert heistjax.watch(GAME, "doer=whole@mine:Net").traces[0].frames[-1]["outcome"]


@pytest.mark.medium
def test_a_stored_folder_still_resumes(stored):
    before = weights(stored)
    assert heistjax.train(RECIPE, stored, resume=True)["seeds"] == 32
    assert weights(stored) == before


def test_a_stored_team_asks_for_its_code_and_imports_nothing(stored, capsys):
    assert main(["sweep", GAME, "--team", "run"]) == 2
    assert "name it after the path: PATH@mine:Net" in capsys.readouterr().err
    assert "mine" not in sys.modules
    assert heistjax.make_team(GAME, "run@mine:Net").policies["doer"].shape.options == (
        ("width", 3),
    )


def test_a_stored_recipe_imports_nothing(stored, here):
    (here / "planted.py").write_text("raise SystemExit")
    header = json.loads((stored / "run.json").read_text())
    planted = "planted:X"
    for change in ({"learner": planted}, {"fixed": {"teller": planted}}, {"game": planted}):
        (stored / "run.json").write_text(json.dumps(header | {"recipe": header["recipe"] | change}))
        with pytest.raises(InputError, match="holds another recipe"):
            heistjax.train(RECIPE, stored, resume=True)


def test_moved_or_tidied_code_loads_and_code_that_plays_otherwise_does_not(stored, here, caplog):
    (here / "moved.py").write_text(MINE.replace("Net(", "Renamed("))
    with caplog.at_level(logging.INFO, "heistjax"):
        assert heistjax.make_team(GAME, "run@moved:Renamed").policies["doer"].name == "learned"
    assert "still gives the saved logits" in caplog.text
    for edit, message in {
        ("GAIN = 1.0", "GAIN = 2.0"): "other logits",
        ("se(1)", "se(2)"): "raises",
    }.items():
        fresh(here, *edit)
        with pytest.raises(InputError, match=f"not the one that was trained: it .*{message}"):
            heistjax.make_team(GAME, "run@mine:Net")


def test_an_edited_learner_does_not_resume(stored, here):
    fresh(here, "total + self", "total - self")
    with pytest.raises(InputError, match="mine:Wary has been edited"):
        heistjax.train(RECIPE, stored, resume=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('return {"trace": x}', 'return {"trace": x[:1]}', r"state like .*float32\[3\]"),
        ("nn.Dense(len(legal))", "nn.Dense(7)", r"logits in a dictionary, of shapes {'pick': \(3,"),
        ("nn.Dense(1)(x), ", "x, ", "one number as its value"),
        ("* GAIN", "* (2 if view.active else 1)", "network mine:Net needs a traced .* line 19"),
        ("x = jnp.tanh(", "x = nn.BatchNorm(True)(", "LayerNorm in place of BatchNorm"),
        ("def initial_state", "def other", "no initial_state method"),
        ("width: int = 5", "width: int", "width of network mine:Net needs a default"),
        ("Net(nn.Module)", "Net", "must be a subclass of flax.linen.Module"),
        ("Wary(PPO)", "Wary(heistjax.learn.Algorithm)", "has no update method"),
        ("wariness: float", "caution: float", "unknown recipe key 'wariness'"),
        ("high=1", "high=0.2", "wariness must be a number from 0 to 0.2"),
        pytest.param(
            '{"size": size', '{"steps": size', "reports 'steps'", marks=pytest.mark.medium
        ),
    ],
)
def test_a_slip_is_named_before_anything_is_written(here, old, new, message):
    fresh(here, old, new)
    with pytest.raises(InputError, match=message):
        heistjax.train(RECIPE, "run")
    assert not (here / "run").exists()


def test_a_recipe_takes_the_objects_themselves():
    class Local(heistjax.learn.PPO):
        pull: float = 2.0

    network = importing.load("mine:Net", "network")
    table = {"game": puzzles.PUZZLES, "steps": 1e3, "learner": Local, "network": network}
    recipe = recipes.parse(table, {"pull": "3", "width": np.int64(9)})
    assert (recipe.learner.kind, recipe.value("pull"), recipe.value("width")) == (Local, 3, 9)
    again = recipes.parse(json.loads(json.dumps(recipe.to_dict())), None, lambda _: recipe.game)
    assert again == recipe
    with pytest.raises(InputError, match="no network of this recipe has units"):
        recipes.parse(table, {"units": 8})


@pytest.mark.parametrize("network", ["mine:Net", "examples.conv:Conv"])
def test_a_network_acts_in_a_seat_as_it_does_in_training(network, monkeypatch):
    """Through two episodes, so a state that is reset a tick early or late would show."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    recipe = recipes.parse({"game": GAME, "steps": 1, "network": network, "shared": True})
    networks = runs.Trainer(recipe).networks
    ticks = heistjax.rollout(recipe.game.configure(puzzle=0), heistjax.make_team(GAME, "random"), 1)
    twice = jax.tree.map(lambda x: np.concatenate([x, x])[:, None], (ticks.views, ticks.actions))
    inputs = heistjax.learn.ActorInput(*twice, (np.arange(8) % 4 == 0)[:, None])
    hidden = networks.initial_hidden(1)
    params = jax.jit(networks.init)(jax.random.key(0), hidden, inputs)
    logits = jax.jit(networks.apply)(params, hidden, inputs)[1].logits["doer"]["pick"][:, 0, 0]

    policy = networks._policies(params, False)["doer"]
    own = jax.tree.map(lambda x: x[:4, 0, 0], (twice[0]["doer"], twice[1]["doer"]))
    start = policy.shape.initial_state(policy.role)
    alone = jax.lax.scan(lambda x, tick: policy.shape.logits(policy, x, *tick), start, own)[1]
    np.testing.assert_allclose(logits, np.concatenate([alone, alone]), atol=1e-5)


@pytest.mark.parametrize(
    "file",
    [
        "heistjax/learn/ppo.py",
        "heistjax/learn/qmix.py",
        "heistjax/learn/coma.py",
        "heistjax/learn/counterfactual.py",
        "heistjax/learn/pqn.py",
        "examples/vdn.py",
    ],
)
def test_our_learners_use_public_names_alone(file):
    nodes = list(ast.walk(ast.parse((Path(__file__).parents[2] / file).read_text())))
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("heistjax"):
            home = heistjax.learn if node.module == "heistjax.learn" else heistjax
            # Ours declare which options they read, where a user's are found by tracing.
            declared = {"PPOOptions", "PQNOptions", "QMIXOptions"}
            assert {x.name for x in node.names} - declared <= set(home.__all__)
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert {name for name in used if name.startswith("_")} <= own | {"_replace"}
