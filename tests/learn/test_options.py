"""Every option that a user sets takes effect in every stage, or is refused by name."""

import pytest

import heistjax
from heistjax import InputError
from heistjax._util import settings
from heistjax.learn import recipes
from heistjax.learn.choices import LEARNERS
from heistjax.learn.options import OF_LEARNERS, Options
from heistjax.learn.trainer import Trainer, refuse_unread
from tests.support import puzzles

pytestmark = pytest.mark.xdist_group("options")

OF_QMIX = {"buffer", "target_rate", "exploration", "exploration_share"}
OF_PPO = {"critic", "critic_units", "clip", "entropy", "value_weight"}
UNREAD = dict.fromkeys(LEARNERS, OF_QMIX) | {"qmix": OF_PPO}
UNREAD |= {"pqn": OF_PPO | {"buffer", "target_rate"}}
TABLE = {"game": "tests.support.puzzles:PUZZLES", "optimiser": "adam", "units": 4, "lanes": 16}
TABLE |= {"horizon": 2, "stages": [{"steps": 64}, {"steps": 64}]}
STAGED = TABLE | {"stages": [{"steps": 64, "entropy": [0.3, 0.2]}, {"steps": 64, "entropy": 0.1}]}


def other(name):
    spec = settings.declared(Options)[name]
    return spec.choices[-1] if spec.choices else spec.kind(spec.default / 2) or 2


def trainer(table=TABLE, **changes):
    return Trainer(recipes.parse(table, changes))


@pytest.mark.medium
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learner_refuses_just_what_it_does_not_read(learner):
    declared, traced = trainer(learner=learner), trainer(learner=learner)
    traced.all_ours = False  # as a user's learner is
    assert declared.unread() == traced.unread() == UNREAD[learner]
    changes = {name: other(name) for name in OF_LEARNERS}
    with pytest.raises(InputError, match=f"{learner} has no use for") as refusal:
        refuse_unread([trainer(learner=learner, **changes)])
    assert (
        set(str(refusal.value).replace(",", "").replace(":", "").split()) & {*changes}
        == UNREAD[learner]
    )


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_option_that_is_not_refused_changes_the_update(learner):
    def program(**changes):
        return trainer(learner=learner, **changes).provenance()["program"]

    usual = program()
    changed = {name: other(name) for name in OF_LEARNERS} | {"optimiser": "muon"}
    changed |= {"limit": "end", "minibatches": 8, "shared": True, "horizon": 3}
    idle = {k for k, x in changed.items() if program(**{k: x}) == usual}
    if program(critic="central", critic_units=8) != program(critic="central"):
        idle.remove("critic_units")
    assert idle == UNREAD[learner] - {"entropy"}  # which every update is handed as a value


def test_entropy_holds_in_every_stage():
    own = trainer(STAGED, entropy=0.5)
    assert {own.config(interval).entropy_weight for interval in own.intervals} == {0.5}


def test_a_written_option_counts_as_set_unless_the_recipe_is_stored_or_gets_another_learner():
    assert recipes.parse(STAGED | {"buffer": 3}).chosen == {"optimiser", "entropy", "buffer"}
    assert not recipes.parse(STAGED, {"learner": "qmix"}).chosen
    stored = recipes.parse(TABLE | {"buffer": 3}).to_dict() | {"game": TABLE["game"]}
    assert not recipes.parse(stored, find_game=lambda _: puzzles.PUZZLES).chosen


@pytest.mark.medium
def test_a_refusal_comes_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="ppo has no use for buffer"):
        heistjax.train(TABLE, tmp_path / "out", grid={"buffer": [1, 2]})
    assert not list(tmp_path.iterdir())


@pytest.mark.medium
def test_lanes_that_do_not_fit_are_named_and_leave_the_folder_free(tmp_path, monkeypatch):
    monkeypatch.setattr("heistjax.runtime.devices.memory", lambda: 1000)
    with pytest.raises(InputError, match="16 lanes of 2 ticks do not fit in memory: lower lanes"):
        heistjax.train(TABLE | {"game": "rendezvous"}, tmp_path)
    assert not list(tmp_path.iterdir())
