import subprocess
import sys
from pathlib import Path

import jax
import pytest

import heistjax
from heistjax import replay
from heistjax.learn.trainer import Trainer
from heistjax.runtime import jit_cache
from tests.support import puzzles
from tests.support.dice import DICE

ROOT = Path(__file__).parents[2]


@pytest.fixture
def drops(tmp_path, monkeypatch):
    """Whether programs are dropped, in a process that holds these maps."""
    monkeypatch.setattr(jit_cache, "_HELD", tmp_path / "held")
    monkeypatch.setattr(jit_cache, "_ALLOWED", tmp_path / "allowed")
    monkeypatch.setattr(jit_cache, "_floor", 0)

    def drops(programs, others=0, allowed=65_530):
        jit_cache._ALLOWED.write_text(f"{allowed}\n")
        jit_cache._HELD.write_bytes(b"\n" * (programs + others))
        dropped = []
        monkeypatch.setattr(
            jax, "clear_caches", lambda: dropped.append(jit_cache._HELD.write_bytes(b"\n" * others))
        )
        jit_cache.evict_if_full()
        return bool(dropped)

    return drops


@pytest.mark.parametrize(
    ("allowed", "most"), [(20_000, 15_000), (65_530, 49_147), (1_048_576, 49_147)]
)
def test_programs_are_kept_until_they_fill_three_quarters_of_their_room(drops, allowed, most):
    assert (drops(most, allowed=allowed), drops(most + 1, allowed=allowed)) == (False, True)


@pytest.mark.medium
def test_a_callers_own_maps_do_not_make_every_call_compile(drops):
    assert [drops(x, others=55_000) for x in (0, 1000, 7000, 8000)] == [True, False, False, True]
    assert [drops(x) for x in (1000, 50_000)] == [False, True]  # once it has let go of them


def test_other_systems_are_left_alone(drops, monkeypatch):
    monkeypatch.setattr(jax, "clear_caches", pytest.fail)
    jit_cache.evict_if_full(share=-1)


JOBS = {
    "sweep": lambda: heistjax.sweep(DICE),
    "sweep on XLA": lambda: heistjax.sweep(DICE, engine="xla"),
    "credit": lambda: heistjax.credit("heist-tiny"),
    "evaluate": lambda: heistjax.evaluate(DICE),
    "explain": lambda: heistjax.explain("lighthouse").read_next_batch(),
    "train": lambda: (x := Trainer(puzzles.recipe())).start(x.intervals[0]),
    "watch": lambda: heistjax.watch("lighthouse"),
    "parity": lambda: replay.check_parity("lighthouse"),
    "verify": lambda: replay.verify_file(ROOT / "tests/replay/samples/version_1.jsonl"),
}


@pytest.mark.parametrize("job", JOBS)
def test_every_job_makes_room(job, monkeypatch):
    class AskedError(Exception):
        pass

    def asked():
        raise AskedError

    monkeypatch.setattr(jit_cache, "evict_if_full", asked)
    with pytest.raises(AskedError):
        JOBS[job]()


CROWDED = """
import mmap, sys, jax, heistjax
from heistjax.runtime import jit_cache
from tests.support.dice import DICE, expected

def play(number):
    game = DICE.replace(id=f"dice{number}-v0")
    return heistjax.sweep(game, None, 1, chunk=1, engine="xla").rows[0].metrics["total"].mean

jax.config.update("jax_enable_compilation_cache", False)
play(0)
held = [mmap.mmap(-1, 1) for _ in range(int(sys.argv[1]) - jit_cache.maps_held() - 1500)]
assert {play(number) for number in range(1, 50)} == {expected(1)["total"]}
"""


@pytest.mark.slow
def test_a_process_compiles_more_programs_than_it_has_maps_for():
    """It is left 1,500 maps, and each of its programs takes about 60."""
    if not jit_cache._ALLOWED.exists() or (allowed := int(jit_cache._ALLOWED.read_text())) > 2**18:
        pytest.skip("needs Linux, with a vm.max_map_count that is quick to reach")
    subprocess.run([sys.executable, "-c", CROWDED, str(allowed)], cwd=ROOT, check=True, timeout=600)
