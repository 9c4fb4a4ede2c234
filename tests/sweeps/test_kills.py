import multiprocessing
import os
import random
import time

import duckdb
import pandas
import polars
import pytest

import heistjax
from heistjax._util import files
from heistjax.sweeps import scheduler
from tests.support.dice import DICE
from tests.support.processes import assert_every_seed_once

SEEDS, PART = 40_009, 250


def sweep_until_killed(folder, told):
    scheduler.PART_SEEDS, flush = PART, os.fsync

    def slow_disk(file):
        """So that most kills land while a part is half made."""
        told.send(None)
        time.sleep(0.01)
        flush(file)

    os.fsync = slow_disk
    heistjax.sweep(DICE, seeds=SEEDS, out=folder, chunk=8)


@pytest.mark.slow
def test_a_sweep_killed_at_20_random_moments_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    monkeypatch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    context = multiprocessing.get_context("forkserver")  # so that JAX is imported only once
    context.set_forkserver_preload([__name__, "heistjax.sweeps.api", "heistjax.sweeps.store"])
    chance, sizes = random.Random(7), []
    with files._open_nameless(tmp_path) or open(os.devnull) as probe:  # noqa: PTH123
        leaves_no_draft = probe.name != os.devnull
    for _ in range(20):
        hears, told = context.Pipe(duplex=False)
        process = context.Process(target=sweep_until_killed, args=(tmp_path, told))
        process.start()
        assert hears.poll(60)
        time.sleep(chance.uniform(0, 0.06))
        process.kill()
        process.join()
        assert process.exitcode == -9
        sizes.append(PART * len(list(tmp_path.glob("part-*"))))
        if sizes[-1]:
            assert_read_by_all(tmp_path, sizes[-1], whole_folder=leaves_no_draft)
    assert 0 < sizes[9] < sizes[-1] < SEEDS

    resumed = heistjax.sweep(DICE, seeds=SEEDS, out=tmp_path)
    assert (resumed.episodes_read, resumed.rows) == (
        sizes[-1],
        heistjax.sweep(DICE, seeds=SEEDS).rows,
    )
    assert_every_seed_once(tmp_path, SEEDS)
    assert_read_by_all(tmp_path, SEEDS, whole_folder=True)


def assert_read_by_all(folder, seeds, whole_folder):
    parts = folder / "*.parquet"
    found = [
        pandas.read_parquet(folder)["seed"].sum(),
        polars.read_parquet(folder if whole_folder else parts)["seed"].sum(),
        duckdb.read_parquet(str(parts)).sum("seed").fetchall()[0][0],
    ]
    assert found == [seeds * (seeds + 1) // 2] * 3
