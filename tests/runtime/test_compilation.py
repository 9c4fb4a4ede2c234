import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import heistjax
from heistjax.agents.basic import Random
from heistjax.analysis.hindering import Hindered
from heistjax.cli import main
from heistjax.provenance import tracing
from heistjax.runtime import compilation
from tests.support.dice import Picky

LANES = np.arange(4 * jax.local_device_count(), dtype=np.float32)


def noisy(policy, noise):
    return Hindered(None, policy, noise, {})


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a program as a new process would. Returns its result and whether it was traced."""
    monkeypatch.setattr(compilation, "cache_folder", tmp_path)

    def run(policy):
        traces = []

        def scale(shared, lanes):
            traces.append(1)
            return shared.noise * lanes

        return compilation.Program(scale, name="scale").lower(policy, LANES).compile().run(LANES)[
            1
        ].item(), bool(traces)

    return run


def test_a_repeat_is_not_traced_and_takes_new_values(run):
    assert run(noisy(Random(), 0.5)) == (0.5, True)
    assert run(noisy(Random(), 0.25)) == (0.25, False)


def test_a_damaged_program_is_traced_again(run, tmp_path):
    run(noisy(Random(), 0.5))
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-9])
    assert run(noisy(Random(), 0.5)) == (0.5, True)
    assert run(noisy(Random(), 0.5)) == (0.5, False)


def test_a_users_own_code_is_never_kept(run, tmp_path):
    assert [run(noisy(Picky(), 0.5)) for _ in range(2)] == [(0.5, True)] * 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("edited", ["games/heist/rules.py", "core/game.py", "rng.py"])
def test_an_edit_anywhere_in_the_package_is_traced_again(run, edited, tmp_path, monkeypatch):
    assert Path(heistjax.__file__).parent == tracing.PACKAGE
    copy = shutil.copytree(tracing.PACKAGE, tmp_path / "package")
    monkeypatch.setattr(tracing, "PACKAGE", copy)
    monkeypatch.setattr(compilation, "source_digest", compilation.source_digest.__wrapped__)
    assert [run(noisy(Random(), 0.5))[1] for _ in range(2)] == [True, False]
    (copy / edited).write_bytes((copy / edited).read_bytes() + b"#")
    assert run(noisy(Random(), 0.5))[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "export --seeds 2 --out rows",
        "export --seeds 2 --out chats --format chat",
        "watch --explain",
        "watch --explain --engine xla",
        "evaluate --seeds 2",
        "crossplay --seeds 2 --team lantern",
    ],
)
def test_every_kind_of_job_can_be_kept(line, tmp_path, monkeypatch):
    """As for a user, who names no cache of JAX's."""
    monkeypatch.setattr(compilation, "cache_folder", tmp_path)
    monkeypatch.chdir(tmp_path)
    name, *options = line.split()
    assert main([name, "lighthouse", "--team", "silent", *options]) == 0
    assert list(tmp_path.glob("*.kernel" if line == "watch --explain" else "*.program"))
