import json

import jax
import jax.numpy as jnp
import pytest

from heistjax import InputError, registry
from heistjax.cli import main
from heistjax.runtime import benchmark
from tests.support.dice import DICE


def test_steps_are_counted_for_every_lane_and_tick(monkeypatch):
    def build(lanes):
        def tick(ticks):
            return ticks + 1, {"seen": jnp.ones((lanes, 2, 3), jnp.int8), "paid": jnp.ones(lanes)}

        return benchmark.Workload(lambda device: jnp.int32(0), tick)

    clock = iter(range(1000))
    monkeypatch.setattr(benchmark.time, "perf_counter", lambda: next(clock))
    batch = 4 * jax.local_device_count()
    (speed,) = benchmark.measure(build, [batch], repeats=2, seconds=0.5)
    assert speed.checksum == 7 * batch * benchmark.SCAN
    assert (
        speed.steps_per_s == batch * benchmark.SCAN / 2
    )  # one call, and two readings of the clock


def test_random_play_goes_on_to_new_seeds():
    scan, carry = benchmark.compile_workload(benchmark.random_play(DICE, 8), 8)
    batch, _ = scan(carry)
    assert batch.states.seed.min() > 8 * (benchmark.SCAN // DICE.rules.max_ticks - 1)


def test_the_command_reports_the_best_batch(monkeypatch, capsys):
    monkeypatch.setattr(registry, "make", lambda name: DICE)
    assert main(["bench", "dice", "--seconds", "0.01", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [run["batch"] for run in report["batches"]] == [1024, 4096]
    assert report["steps_per_s"] == max(run["steps_per_s"] for run in report["batches"])
    assert report["compile_seconds"] > 0


@pytest.mark.parametrize("wrong", [{"batches": [0]}, {"repeats": 0}, {"seconds": float("nan")}])
def test_bad_options_are_refused_before_compiling(wrong):
    with pytest.raises(InputError):
        benchmark.measure(None, **wrong)
