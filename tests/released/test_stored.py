"""What release b17fc75 stored or computed, which every later one must open and reproduce.

`samples/make.py` made the samples. They never change: mend the code, or add a migration.
"""

import functools
import gzip
import hashlib
import json
import re
import shutil
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
import pyarrow.parquet as pq
import pytest

import heistjax
from heistjax import replay
from heistjax._xla.packing import pack
from heistjax._xla.rows import Rows
from heistjax.learn import checkpoints, folder, recipes, stored_recipes
from heistjax.learn.trainer import Trainer
from heistjax.provenance.fingerprints import fingerprint

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return json.loads((SAMPLES / f"{name}.json").read_text())


def marks(game, slow):
    return [pytest.mark.xdist_group(heistjax.make(game).id), *[pytest.mark.slow] * slow]


def grouped(calls):
    return [
        pytest.param(name, marks=marks(arguments["game"], slow=name == "evaluate heist32"))
        for name, (_, arguments) in calls.items()
    ]


def checkpoint(run):
    (latest,) = (run / "checkpoints").iterdir()
    return ocp.StandardCheckpointer().restore(latest.absolute() / "default")


def corrected(expected, place):
    """What that release got wrong: the check `shuffled`, and intervals of paired rates and runs."""
    paired_rate = expected.get("rate") and re.search("difference|loss", place)
    narrow = paired_rate or "importance" in place or "iqm" in expected
    return {"shuffled", "low", "high"} if narrow else {"shuffled"}


def assert_close(found, expected, place=""):
    """Whole numbers and text exactly, and real numbers as far as processors round alike."""
    if isinstance(expected, dict):
        assert found.keys() >= expected.keys(), place
        for key in expected.keys() - {"device", "heistjax"} - corrected(expected, place):
            if "second" not in key and key != "steps_per_s":
                assert_close(found[key], expected[key], f"{place}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_close(*pair, f"{place}[{index}]")
    elif isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=2e-5, err_msg=place)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, place, strict=True)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-3 if "loss" in place else 1e-6), place
    else:
        assert found == expected, place


def restore(learner, run, change=lambda state: state):
    """Restores into ones, changed by `change`, and saves what came back as the next checkpoint."""
    with folder.claimed(run, trainer(learner), resume=True) as opened:
        ones = jax.tree.map(lambda x: np.ones(x.shape, x.dtype), shapes(learner))
        restored = opened.checkpoints.restore(change(ones))
        opened.checkpoints.save(opened.checkpoints.reports_done + 1, restored)
    return checkpoint(run)


@functools.cache
def shapes(learner):
    return trainer(learner).state_shapes()


def trainer(learner):
    stored = stored_recipes.read(SAMPLES / "stopped" / learner)
    return Trainer(*stored_recipes.parse(SAMPLES / f"{learner}.toml", [None], stored))


@pytest.mark.xdist_group("released runs")
@pytest.mark.parametrize("learner", ["ppo", "qmix"])
def test_every_array_of_a_checkpoint_comes_back(learner, tmp_path):
    run = shutil.copytree(SAMPLES / "stopped" / learner, tmp_path / "run")
    for _ in range(2):  # from that release's checkpoint, and then from today's
        np.testing.assert_equal(restore(learner, run), checkpoint(SAMPLES / "stopped" / learner))


@pytest.mark.xdist_group("released runs")
def test_episodes_that_were_packed_in_another_way_begin_again(tmp_path):
    def repacked(state):
        def swap(rows):
            episode = rows.unpack()
            packed = episode.state.replace(slots=episode.state.slots[::-1])
            return Rows.of(episode._replace(state=packed), 3, np)

        old = state.env_state
        pool = old.pool._replace(episodes=swap(old.pool.episodes))
        return state._replace(env_state=old._replace(episodes=swap(old.episodes), pool=pool))

    run = shutil.copytree(SAMPLES / "stopped" / "ppo", tmp_path / "run")
    stored, found = restore("ppo", run), restore("ppo", run, repacked)
    for name, array in found.items():
        np.testing.assert_array_equal(array, stored[name] if name.startswith("learning-") else 1)


@pytest.mark.parametrize("game", sample("packings"))
@pytest.mark.medium
def test_states_are_packed_as_in_checkpoints_that_hold_no_digest(game):
    """If this must change, `Checkpoints.restore` must first stop trusting those checkpoints."""
    game = heistjax.make(game)
    packed = jax.eval_shape(lambda: pack(game.reset(1, game.rules), game.field_bounds))
    assert checkpoints.packing_digest(packed) == sample("packings")[game.id]


@pytest.mark.xdist_group("released runs")
@pytest.mark.parametrize("learner", ["ppo", pytest.param("qmix", marks=pytest.mark.slow)])
@pytest.mark.medium
def test_a_stopped_run_ends_as_it_did(learner, tmp_path):
    run = shutil.copytree(SAMPLES / "stopped" / learner, tmp_path / "run")
    heistjax.train(SAMPLES / f"{learner}.toml", run, resume=True)

    def contents(run):
        with np.load(run / "policy-0.npz") as policy:
            weights = dict(policy)
        return {
            "checkpoint": checkpoint(run),
            "policy": weights | {"header": json.loads(weights["header"].tobytes())},
            "metrics": list(map(json.loads, (run / "metrics.jsonl").read_text().splitlines())),
            "run": json.loads((run / "run.json").read_text()),
            "evaluation": json.loads((run / "evaluation.json").read_text()),
        }

    assert_close(contents(run), contents(SAMPLES / "finished" / learner))


@pytest.mark.parametrize(
    "recipe",
    [
        pytest.param(name, marks=[] if name == "lighthouse-mappo" else pytest.mark.slow)
        for name in sample("checkpoints")
    ],
)
@pytest.mark.medium
def test_a_shipped_recipes_checkpoint_has_the_names_and_shapes_that_it_had(recipe):
    """A teacher's memory is stored too, under its fields' names."""
    earlier = {"units": 64, "critic_units": 64, "cell": "gru"}  # of the one recipe that was tuned
    trainer = Trainer(recipes.load(recipe, earlier if recipe == "heist-tiny-mappo" else {}))
    state = jax.eval_shape(checkpoints.unpacked, trainer.state_shapes())
    kinds = [jax.core.ShapedArray(x.shape, x.dtype).str_short() for x in jax.tree.leaves(state)]
    arrays = dict(zip(jax.tree.leaves(checkpoints.names(state)), kinds, strict=True))
    layout = " ".join(f"{name}:{kind}" for name, kind in sorted(arrays.items()))
    assert hashlib.sha256(layout.encode()).hexdigest() == sample("checkpoints")[recipe], layout


@pytest.mark.parametrize("name", grouped(sample("calls")["sweeps"]))
@pytest.mark.medium
def test_a_half_finished_sweep_resumes_to_the_same_rows(name, tmp_path):
    function, arguments = sample("calls")["sweeps"][name]
    out = shutil.copytree(SAMPLES / "stopped" / name, tmp_path / "sweep")
    result = getattr(heistjax, function)(**arguments, out=out)
    assert result.episodes_read == result.episodes_played > 0
    found, expected = pq.read_table(out), pq.read_table(SAMPLES / "finished" / name)
    assert found.schema == expected.schema
    pairs = zip(found.to_pylist(), expected.to_pylist(), strict=True)
    # Another processor's rounding can change one of a network's choices.
    assert sum(a != b for a, b in pairs) <= (name == "trained")


@pytest.mark.parametrize(
    ("game", "expected"),
    [*sample("fingerprints").items(), *sample("../e654a0c/fingerprints").items()],
)
def test_every_named_team_keeps_its_fingerprint(game, expected):
    assert {team: fingerprint(heistjax.make_team(game, team)) for team in expected} == expected


@pytest.mark.parametrize("name", grouped(sample("calls")["results"]))
@pytest.mark.medium
def test_results_are_what_they_were(name):
    function, arguments = sample("calls")["results"][name]
    assert_close(getattr(heistjax, function)(**arguments).to_dict(), sample("results")[name])


@pytest.mark.medium
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.name, marks=pytest.mark.xdist_group(f"{path.name.split('.')[0]}-v0"))
        for path in sorted(SAMPLES.glob("*.gz"))
    ],
)
def test_a_recording_verifies_and_is_recorded_again_the_same(name, tmp_path):
    assert replay.verify_file(SAMPLES / name).difference is None
    replay.save(replay.record(name.split(".")[0], seed=3), tmp_path / name)

    def parsed(place, real):
        """With the keys in their order."""
        text = gzip.decompress((place / name).read_bytes()).decode()
        lines = re.sub(r'"heistjax":"[^"]*"', '"heistjax":""', text).splitlines()
        return [json.loads(line, object_pairs_hook=list, parse_float=real) for line in lines]

    assert parsed(tmp_path, float) == parsed(SAMPLES, lambda x: pytest.approx(float(x), abs=1e-5))
