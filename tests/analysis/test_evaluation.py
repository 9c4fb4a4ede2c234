import json

import jax
import numpy as np
import pytest

import heistjax
from heistjax import Policy, registry, teams
from heistjax.analysis import evaluation, interception
from heistjax.cli import main
from heistjax.registry import make_reference
from tests.support.dice import DICE
from tests.support.puzzles import MASKS, MESSAGE, PUZZLES, Puzzles


def losses(result):
    return {name: check.loss["success"].mean for name, check in result.checks.items()}


def test_real_talk_is_lost_when_muted_delayed_shuffled_or_in_another_language():
    other = heistjax.make_team(PUZZLES, "honest", swap=True).replace(name="other")
    given = {"settings": {"puzzle": MESSAGE}, "partners": ["honest", other]}
    result = heistjax.evaluate(PUZZLES, "honest", 700, **given)
    assert (result.seeds, result.metrics["success"].mean) == (700, 1)
    halves = dict.fromkeys(["muted", "delayed", "shuffled"], pytest.approx(0.5, abs=0.06))
    assert losses(result) == halves | {"with honest": 0, "with other": 1}


def test_talk_that_nobody_needs_loses_nothing():
    result = heistjax.evaluate(PUZZLES, "honest", 100, settings={"puzzle": MASKS})
    assert losses(result) == {"muted": 0, "delayed": 0, "shuffled": 0}


def test_a_game_without_messages_gets_the_figures_of_a_sweep(capsys, monkeypatch):
    monkeypatch.setattr(teams, "make", lambda x: registry.make(DICE if x == "dice" else x))
    assert main(["evaluate", "dice", "--seeds", "600", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["metrics"] == heistjax.sweep(DICE, None, 600).to_dict()["rows"][0]["metrics"]
    assert printed["checks"] == printed["talk"] == {}
    assert main(["evaluate", "dice", "--seeds", "600", "--partner", "choosy"]) == 0
    assert "with choosy" in capsys.readouterr().out
    assert main(["evaluate", "dice", "--seeds", "0"]) == 2


@pytest.mark.xdist_group("lighthouse-v0")
def test_lighthouse_holds_out_whole_mazes():
    game = heistjax.make("lighthouse")
    unseen = set(evaluation.unseen_seeds(game, 512).tolist())
    mazes = {True: set(), False: set()}
    for seed in range(1, 1500):
        mazes[seed in unseen].add(str(make_reference(game, seed).board()["floor"][1:]))
    assert not mazes[True] & mazes[False]
    assert 0.08 < len(mazes[True]) / (len(mazes[True]) + len(mazes[False])) < 0.18


@pytest.mark.parametrize("name", ["lighthouse", "heist32"])
def test_silence_is_what_a_listener_hears_first(name):
    game = heistjax.make(name)
    views, silence = make_reference(game, 1).observe(), interception._silence(game)
    assert jax.tree.leaves(silence)
    for role, features in silence.items():
        assert all(np.array_equal(views[role]["obs"][k], x) for k, x in features.items())


def test_progress_moves_before_the_end_and_stops_at_the_seeds():
    calls = []
    heistjax.evaluate(PUZZLES, "honest", 2000, progress=lambda *call: calls.append(call))
    assert (len(calls), calls[-1]) == (16, (2000, 2000))
    assert calls == sorted(set(calls))


def test_a_shuffled_listener_hears_another_live_episode_for_as_long_as_its_own_lasts():
    lengths = np.random.default_rng(0).integers(2, 9, 2 * interception.RING)
    lengths[5] = 11
    donors, when = interception._shuffled(lengths, 30)
    own, neighbour = (
        np.arange(len(lengths)),
        np.roll(np.arange(len(lengths)).reshape(2, -1), 1, 1).ravel(),
    )
    assert (when < lengths[donors]).all()
    assert (donors != own[:, None]).all()
    assert (donors // interception.RING == own[:, None] // interception.RING).all()
    assert (when[:, :8] == np.arange(8)).all()
    assert (when[:, 1:] > 0).all()  # where nothing has been said yet
    lasting = np.arange(30) < lengths[neighbour][:, None]
    assert (donors == neighbour[:, None])[lasting].all()


def test_shuffled_is_not_muted_when_the_neighbour_ends_first():
    class Chatty(Policy):
        def act(self, memory, view, random):
            return memory, {"pick": 1}

    class Trusting(Policy):
        def act(self, memory, view, random):
            return memory, {"pick": jax.numpy.where(view.obs["heard"] == 3, 0, 1)}

    class Always(Puzzles):
        def _observe(self, state, rules):
            views = super()._observe(state, rules)
            (doer,) = views["doer"]
            return views | {
                "doer": [doer._replace(obs=doer.obs | {"heard": state.said.astype("i1")})]
            }

    game = Always("always-v0", PUZZLES.rules)
    result = heistjax.evaluate(game, {"teller": Chatty(), "doer": Trusting()}, 512)
    assert result.checks["shuffled"].metrics == result.metrics != result.checks["muted"].metrics
