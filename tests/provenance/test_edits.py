"""A policy or a game is played as it is now, and saved work is never mixed with other code's."""

import json
import sys
from argparse import Namespace
from collections import deque
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import heistjax
from heistjax import InputError, Policy, PythonPolicy
from heistjax.learn import PPO
from heistjax.learn.folder import claimed
from heistjax.learn.trainer import Trainer
from heistjax.provenance import tracing
from heistjax.replay.frames import JaxEpisodes
from heistjax.runtime import runner
from heistjax.sweeps import scheduler
from tests.support import puzzles
from tests.support.dice import DICE, Dice, expected

HERE = sys.modules[__name__]
LEAST, TABLE, LOADED, RARE = 1, np.ones(1, np.int32), {"least": 1}, -1


def helper():
    return 1


@jax.jit
def jitted_helper(die):
    return die >= LOADED["least"]


def hidden(name):
    """A global that no reading of the source would find."""
    return getattr(sys.modules["tests.provenance.test_edits"], name.upper())


class Edited(Policy):
    def act(self, memory, view, random):
        die = view.obs["die"]
        least = max(hidden("least"), hidden("table")[0], getattr(HERE, "hel" + "per")())
        take = (die >= least) & getattr(HERE, "jitted_" + "helper")(die)
        return memory, {"take": take & (random != jnp.uint32(hidden("rare") % 2**32))}


class Calling(Policy):
    def act(self, memory, view, random):
        shape = jax.ShapeDtypeStruct((), bool)
        take = jax.pure_callback(
            hidden("choose"), shape, view.obs["die"], vmap_method="expand_dims"
        )
        return memory, {"take": take}


class Weighted(Dice):
    def _die(self, state):
        return jnp.maximum(super()._die(state), LEAST)

    def describe_board(self, state):
        return {}

    def snapshot(self, state, rules):
        return {}


class Teller(Policy):
    def act(self, memory, view, random):
        return memory, {"pick": jnp.int32(hidden("least"))}


EDITS = {
    "a global": lambda patch: patch.setattr(HERE, "LEAST", 4),
    "an array": lambda patch: patch.setattr(HERE, "TABLE", np.full(1, 4)),
    "a helper": lambda patch: patch.setattr(HERE, "helper", lambda: 4),
    "a jitted helper's constant": lambda patch: patch.setitem(LOADED, "least", 4),
}
every_edit = pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
WEIGHTED = Weighted("weighted-v0", DICE.rules)


def total(result):
    return getattr(result, "rows", [result])[0].metrics["total"].mean


def mean_total(least):
    return pytest.approx(np.mean([expected(seed, least=least)["total"] for seed in range(1, 41)]))


def upgrade(monkeypatch):
    monkeypatch.setattr(tracing, "toolchain_hash", lambda *_: "newer")


@every_edit
@pytest.mark.parametrize("play", [heistjax.sweep, heistjax.evaluate])
def test_an_edit_is_played(monkeypatch, edit, play):
    assert total(play(DICE, Edited(), 40)) == mean_total(1)
    edit(monkeypatch)
    assert total(play(DICE, Edited(), 40)) == mean_total(4)


def test_an_edit_is_played_from_the_host_too(monkeypatch):
    def takes():
        team = heistjax.make_team(WEIGHTED, Edited())
        return JaxEpisodes(WEIGHTED, range(128)).decide(team)["thrower"]["take"].mean()

    assert takes() == 1
    monkeypatch.setitem(LOADED, "least", 7)
    assert takes() == 0


@pytest.mark.usefixtures("each_engine")
def test_an_edited_callback_is_called(monkeypatch):
    for least in (1, 4):
        monkeypatch.setattr(HERE, "CHOOSE", lambda die, least=least: die >= least, raising=False)
        assert total(heistjax.sweep(DICE, Calling(), 40)) == mean_total(least)


@pytest.mark.usefixtures("each_engine")
def test_an_edited_game_is_played_through_every_door(monkeypatch):
    def dice():
        team, state = WEIGHTED.teams["greedy"], WEIGHTED.reset(6, WEIGHTED.rules)
        return (
            WEIGHTED.observe(state, WEIGHTED.rules)["thrower"].obs["die"].item(),
            heistjax.rollout(WEIGHTED, team, 6).state.total[0].item(),
            heistjax.sweep(WEIGHTED, seeds=1, first_seed=6, settings={"max_ticks": 1})
            .rows[0]
            .metrics["total"]
            .mean,
        )

    assert dice() == (3, 3, 3)
    monkeypatch.setattr(HERE, "LEAST", 6)
    assert dice() == (6, 6, 6)


@pytest.mark.xdist_group("lighthouse-v0")
def test_reading_another_feature_of_the_same_type_is_an_edit(monkeypatch):
    class Reader(Policy):
        def act(self, memory, view, random):
            return memory, {"move": view.obs[hidden("feature")]}

    game, found = heistjax.make("lighthouse"), set()
    for feature in ("seat", "blocked", "seat"):
        monkeypatch.setattr(HERE, "FEATURE", feature, raising=False)
        found.add(tracing.trace_hash(game, heistjax.make_team(game, {"runner": Reader()})))
    assert len(found) == 2


@pytest.mark.usefixtures("each_engine")
def test_code_that_has_not_changed_is_not_compiled_again(monkeypatch):
    heistjax.sweep(DICE, Edited(), 40)
    monkeypatch.setattr(runner.Job, "advance", lambda *_: pytest.fail("it was traced again"))
    assert total(heistjax.sweep(DICE, Edited(), 40)) == mean_total(1)


def half_done(folder, game, team):
    heistjax.sweep(game, team, 40, out=folder)
    max(folder.iterdir()).unlink()


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr(scheduler, "PART_SEEDS", 20)


@every_edit
@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.usefixtures("each_engine")
def test_an_edit_cannot_resume(monkeypatch, tmp_path, edit, upgraded):
    half_done(tmp_path, DICE, Edited())
    edit(monkeypatch)
    if upgraded:
        upgrade(monkeypatch)
    with pytest.raises(InputError, match="plays stored seeds" if upgraded else "constants in it"):
        heistjax.sweep(DICE, Edited(), 40, out=tmp_path)
    assert pq.read_table(tmp_path).num_rows == 20


@pytest.mark.usefixtures("each_engine")
def test_nor_can_one_that_no_saved_seed_shows(monkeypatch, tmp_path):
    half_done(tmp_path, DICE, Edited())
    monkeypatch.setattr(HERE, "RARE", 5)
    with pytest.raises(InputError, match="constants in it differ"):
        heistjax.sweep(DICE, Edited(), 40, out=tmp_path)


@pytest.mark.usefixtures("each_engine")
def test_nor_can_an_edited_game(monkeypatch, tmp_path):
    half_done(tmp_path, WEIGHTED, "greedy")
    monkeypatch.setattr(HERE, "LEAST", 4)
    with pytest.raises(InputError, match="constants in it differ"):
        heistjax.sweep(WEIGHTED, "greedy", 40, out=tmp_path)


@pytest.mark.usefixtures("each_engine")
def test_an_upgrade_that_changes_no_result_resumes(monkeypatch, tmp_path):
    half_done(tmp_path, DICE, Edited())
    upgrade(monkeypatch)
    monkeypatch.setattr(HERE, "RARE", 5)  # as a new JAX would trace it otherwise
    result = heistjax.sweep(DICE, Edited(), 40, out=tmp_path)
    assert (result.episodes_read, total(result)) == (20, mean_total(1))


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_run_goes_on_only_beside_the_fixed_policy_that_it_began_with(
    monkeypatch, tmp_path, upgraded
):
    def claim():
        recipe = puzzles.recipe(fixed={"teller": f"{__name__}:Teller"})
        with claimed(tmp_path, Trainer(recipe), resume=True):
            return json.loads((tmp_path / "run.json").read_text())

    first = claim()
    if upgraded:
        upgrade(monkeypatch)
    assert claim() == first
    monkeypatch.setattr(HERE, "LEAST", 0)
    with pytest.raises(InputError, match="trains with has changed"):
        claim()


WIDE = np.ones(1, np.int64)


class Reading(Policy):
    def act(self, memory, view, random):
        return memory, {"take": view.obs["die"] >= jnp.max(WIDE)}


@pytest.mark.usefixtures("each_engine")
def test_a_64_bit_table_that_is_edited_in_place_is_played(monkeypatch):
    monkeypatch.setattr(HERE, "WIDE", np.ones(1, np.int64))
    assert total(heistjax.sweep(DICE, Reading(), 40)) == mean_total(1)
    WIDE[0] = 4
    assert total(heistjax.sweep(DICE, Reading(), 40)) == mean_total(4)


def in_file(least, folder):
    (folder / "least.txt").write_text(str(least))
    return folder / "least.txt"


HOLDERS = {
    "a namespace": (lambda x, _: SimpleNamespace(least=x), lambda held: held.least),
    "arguments": (lambda x, _: Namespace(least=x), lambda held: held.least),
    "a deque": (lambda x, _: deque([x]), lambda held: held[0]),
    "a frame": (lambda x, _: pd.DataFrame({"x": [x]}), lambda held: held["x"][0]),
    "a file": (in_file, lambda held: int(held.read_text())),
}


class Holding(PythonPolicy):
    def __init__(self, held, read):
        self.held, self.read = held, read

    def act(self, memory, view, random):
        return memory, {"take": view.obs["die"] >= self.read(self.held)}


@pytest.mark.parametrize(("hold", "read"), HOLDERS.values(), ids=HOLDERS)
@pytest.mark.usefixtures("each_engine")
def test_a_python_policy_resumes_only_with_the_same_attributes(tmp_path, hold, read):
    half_done(out := tmp_path / "out", DICE, Holding(hold(1, tmp_path), read))
    with pytest.raises(InputError, match="holds a different sweep"):
        heistjax.sweep(DICE, Holding(hold(4, tmp_path), read), 40, out=out)
    result = heistjax.sweep(DICE, Holding(hold(1, tmp_path), read), 40, out=out)
    assert (result.episodes_read, total(result)) == (20, mean_total(1))


@pytest.mark.parametrize("upgraded", [False, True])
def test_chats_are_kept_only_for_the_game_that_played_them(monkeypatch, tmp_path, upgraded):
    def export():
        return heistjax.export(WEIGHTED, "greedy", 10, out=tmp_path, format="chat")

    written = export().rows_written
    if upgraded:
        upgrade(monkeypatch)
    assert export().rows_found == written > 0
    monkeypatch.setattr(HERE, "LEAST", 4)
    with pytest.raises(InputError, match="holds a different export"):
        export()


CONFIG = SimpleNamespace(weights=np.ones(3))


class Capturing(PPO):
    def loss(self, *given):
        loss, parts = super().loss(*given)
        return loss * CONFIG.weights.sum(), parts


@pytest.mark.medium
@pytest.mark.parametrize("upgraded", [False, True])
def test_a_run_goes_on_only_with_the_values_that_its_learner_read(monkeypatch, tmp_path, upgraded):
    def claim():
        trainer = Trainer(puzzles.recipe(learner=f"{__name__}:Capturing", optimiser="adam"))
        with claimed(tmp_path, trainer, resume=True):
            pass

    claim()
    if upgraded:
        upgrade(monkeypatch)
    claim()
    monkeypatch.setattr(CONFIG, "weights", np.full(3, 2.0))
    with pytest.raises(InputError, match="trains with has changed"):
        claim()
