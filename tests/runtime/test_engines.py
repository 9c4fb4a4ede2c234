"""The fused engine plays the rows that XLA does, and leaves to XLA what it cannot."""

import ctypes
import functools
import gc
import linecache
import re
import signal
import sys
import threading
import time

import jax
import jax.numpy as jnp
import numpy as np
import pyarrow.parquet
import pytest

import heistjax
from heistjax import InputError, rng, setting
from heistjax._fused import native
from heistjax._fused.kernel import Kernel
from heistjax._fused.scalars import ELEMENTWISE
from heistjax.cli import main
from heistjax.registry import GAMES
from heistjax.runtime import compilation, fusing
from heistjax.runtime.jobs import Job
from heistjax.runtime.runner import EpisodeRunner
from heistjax.teams import configure_both
from tests.support.dice import DICE, expected


def rows(engine, job, seeds, **options):
    return EpisodeRunner(engine=engine, **options).play_one(job, seeds)


def assert_same_rows(game, team, settings=None, seeds=300, total=0):
    job, seeds = Job(*configure_both(game, team, settings)), range(2**32 - seeds, 2**32)
    found, usual = rows("fused", job, seeds, total=total), rows("xla", job, seeds, chunk=100)
    for name, values in usual.items():
        np.testing.assert_array_equal(found[name], values, f"{game}, {team}: {name}")


def scripted(game_id):
    return pytest.param(game_id, marks=[pytest.mark.slow, pytest.mark.xdist_group(game_id)])


# The other sizes differ from these in their shapes alone.
IDS = ["lighthouse", "heist32-timelock", "heist32-static", "heist-small", "heist-alarm-medium"]


@pytest.mark.optimised
@pytest.mark.parametrize("game_id", [scripted(f"{x}-v0") for x in (*IDS, "rendezvous")])
def test_each_scripted_team_plays_the_same_rows(game_id):
    """One compiled program serves every traced setting, so some are moved off their defaults."""
    assert game_id in GAMES
    game = heistjax.make(game_id)
    for team in sorted(
        {*game.teams, "random"} - {"compass"}
    ):  # which draws with a logarithm, on XLA
        assert_same_rows(game, team)
        declared = configure_both(game, team).declared
        moved = {
            name: not x.default if x.kind is bool else max(x.kind(x.default * 0.7), x.kind(x.low))
            for name, x in declared.items()
            if not x.static and not x.odd and "." not in name
        }
        assert_same_rows(game, team, moved)


@pytest.mark.parametrize("seeds", [1, 17, 5000])
@pytest.mark.parametrize("total", [0, 10**9], ids=["quick", "optimised"])
def test_lanes_are_refilled_and_rows_come_in_order(seeds, total):
    found = rows("fused", Job(*configure_both(DICE, "greedy")), range(3, 3 + seeds), total=total)
    assert found["total"].tolist() == [expected(x)["total"] for x in range(3, 3 + seeds)]


def test_a_result_names_its_engine_and_a_sweep_resumes_on_the_other(tmp_path, monkeypatch):
    monkeypatch.setattr("heistjax.sweeps.scheduler.PART_SEEDS", 50)
    whole = heistjax.sweep(DICE, seeds=200, out=tmp_path)
    table = pyarrow.parquet.read_table(tmp_path)
    assert (whole.engine, "Engine: fused" in " ".join(str(whole).split())) == ("fused", True)
    for engine in ("xla", "fused"):
        min(tmp_path.glob("*.parquet")).unlink()
        again = heistjax.sweep(DICE, seeds=200, out=tmp_path, engine=engine)
        assert (again.engine, again.episodes_played, again.rows) == (engine, 50, whole.rows)
        assert pyarrow.parquet.read_table(tmp_path) == table
    assert heistjax.sweep(DICE, seeds=200, out=tmp_path).engine is None
    assert [heistjax.watch(DICE, engine=x).engine for x in (None, "xla")] == ["fused", "xla"]
    assert heistjax.watch(DICE).traces == heistjax.watch(DICE, engine="xla").traces
    with pytest.raises(InputError, match="unknown engine 'fuse'"):
        heistjax.sweep(DICE, engine="fuse")


class Waving(heistjax.Policy):
    def act(self, memory, view, random):
        wave = jnp.cos(view.obs["die"] * 1.0)  # the line that is named
        return memory, {"take": wave > 0}


class Averaging(heistjax.Policy):
    """Its sum decides only on the next tick, once it has been through the memory."""

    def start(self, view):
        return jnp.float32(0)

    def act(self, memory, view, random):
        take = view.obs["die"] > memory  # the line that is named
        return 0.9 * memory + 0.1 * view.obs["die"], {"take": take}


class Gambling(heistjax.Policy):
    odds: float = setting(0.3, low=0, high=1)

    def start(self, view):
        return jnp.float32(0)

    def act(self, memory, view, random):
        take = rng.chance(random, self.odds) | (view.obs["die"] > self.odds)
        return memory * 0.5 + 1, {"take": take}


class InPython(heistjax.PythonPolicy):
    def act(self, memory, view, random):
        return memory, {"take": 1}


@pytest.mark.parametrize(
    ("policy", "words"),
    [(Waving(), "the primitive cos"), (Averaging(), "real arithmetic that decides .* gt")],
)
def test_what_it_declines_is_played_by_xla_in_silence_or_named_with_its_line(policy, words, caplog):
    assert (heistjax.sweep(DICE, policy, 20).engine, caplog.text) == ("xla", "")
    with pytest.raises(InputError, match=f"cannot play {words}, at {re.escape(__file__)}") as error:
        heistjax.sweep(DICE, policy, 20, engine="fused")
    line = linecache.getline(__file__, int(re.search(r"py:(\d+)", str(error.value))[1]))
    assert line.endswith("# the line that is named\n")


def test_real_numbers_that_are_not_rounded_or_decide_nothing_are_no_reason_to_decline():
    assert_same_rows(DICE, Gambling())


def test_a_seat_in_python_is_played_beside_xla():
    assert heistjax.compare(DICE, InPython(), "greedy", 5).engine == "fused and xla"
    with pytest.raises(InputError, match="cannot play a seat that plays in Python"):
        heistjax.sweep(DICE, InPython(), 5, engine="fused")


def test_a_kernel_is_kept_on_disk_and_made_again_if_it_is_damaged(tmp_path, monkeypatch):
    def swept():
        fusing._kernels.clear()
        fusing.machine_code.cache_clear()
        compiled.clear()
        return heistjax.sweep("rendezvous", "random", 50).rows

    def compile_noted(*given, usual=native.machine_code):
        compiled.append(given)
        return usual(*given)

    compiled = []
    monkeypatch.setattr(compilation, "cache_folder", tmp_path)
    monkeypatch.setattr(native, "machine_code", compile_noted)
    first = swept()
    with monkeypatch.context() as patch:
        patch.setattr(fusing, "stages", lambda *_: pytest.fail("it was traced again"))
        assert swept() == first
    for path in (*tmp_path.glob("*.kernel"), min(tmp_path.glob("*.code"))):
        path.write_bytes(path.read_bytes()[:-9])
    assert (swept(), len(compiled)) == (first, 1)
    name, features = native._processor()
    monkeypatch.setattr(native, "_processor", lambda: (name, f"{features},{features}"))
    assert (swept(), len(compiled)) == (first, 5)


class Dawdling(heistjax.Policy):
    def act(self, memory, view, random):
        word = jax.lax.fori_loop(0, 10**6, lambda i, x: rng.split(x, i), random)
        return memory, {"take": word & 1}


def test_ctrl_c_stops_the_kernels():
    def playing():
        frames = sys._current_frames()
        del frames[threading.main_thread().ident]
        return any(x.f_code is Kernel.play.__code__ for x in frames.values())

    def interrupt():
        while not playing():
            time.sleep(0.01)
        while not caught.wait(1):  # again, if a finaliser has swallowed the first
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    caught = threading.Event()
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        heistjax.sweep(DICE, Dawdling(), 10**6)  # which would take hours
    caught.set()
    gc.collect()
    for _ in range(3000):
        if not playing():
            return
        time.sleep(0.01)
    pytest.fail("a kernel is still playing")


@pytest.mark.parametrize(
    "game", ["rendezvous", pytest.param("lighthouse", marks=pytest.mark.medium)]
)
def test_parity_and_the_benchmark_run_on_it(game, capsys):
    assert main(["parity", game, "--seeds", "8", "--engine", "fused"]) == 0
    assert main(["bench", game, "--batch", "8", "--seconds", "0.01", "--engine", "fused"]) == 0
    assert "steps/s" in capsys.readouterr().out


def test_parity_finds_a_fault_in_the_compiler(monkeypatch):
    monkeypatch.setattr(fusing, "_kernels", type(fusing._kernels)())
    monkeypatch.setitem(ELEMENTWISE, "xor", ELEMENTWISE["or"])
    assert main(["parity", "rendezvous", "--seeds", "8", "--engine", "fused"]) == 1


def test_a_gpus_kernel_gives_the_same_rows_when_a_cpu_stands_in_for_its_threads(monkeypatch):
    job, seeds = Job(*configure_both(DICE, "greedy")), np.arange(1, 131, dtype=np.uint32)
    texts, to_ptx = [], native.ptx
    monkeypatch.setattr(native, "ptx", lambda text: texts.append(text) or to_ptx(text))
    kernel, structure = fusing.fuse_for_gpu(job, (), "for a GPU")
    assert (".entry play(" in kernel.ptx, ".func" in kernel.ptx) == (True, False)

    text = texts[0].replace("@kernel", "@lane")
    text = text.replace("ptx_kernel void @play(", "void @kernel(i32 %ctaid, i32 %tid, ")
    text = re.sub(r"call i32 @llvm.nvvm.read.ptx.sreg.(\w+).x\(\)", r"add i32 %\1, 0", text)
    code = native.Loaded(native.machine_code(text, 0))

    def launch(results, *arguments, grid_x, block_x, **options):
        outputs = [np.zeros(x.shape, x.dtype) for x in results]
        arrays = [*map(np.array, arguments), *outputs]
        types = [ctypes.c_int32] * 2 + [ctypes.c_void_p] * len(arrays)
        thread = ctypes.CFUNCTYPE(None, *types)(code.address)
        for place in np.ndindex(grid_x, block_x):
            thread(*place, *(x.ctypes.data for x in arrays))
        return outputs

    monkeypatch.setattr(jax.ffi, "ffi_call", lambda _, results: functools.partial(launch, results))
    found = structure.unflatten(kernel.play(jax.tree.leaves(job), [seeds]))
    assert found["total"].tolist() == [expected(x)["total"] for x in seeds.tolist()]
