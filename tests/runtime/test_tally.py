from collections import Counter

import jax
import numpy as np
import pytest

import heistjax
from heistjax.runtime.jobs import Job
from heistjax.runtime.runner import EpisodeRunner
from heistjax.runtime.tally import tally
from tests.support.dice import DICE


@pytest.mark.parametrize("count", [0, 1, 700, 1000])
def test_a_tally_holds_each_played_row_as_often_as_it_occurs(count):
    random = np.random.default_rng(count)
    floats = np.float32([0, 1e-45, 0.1, -0.1])[random.integers(4, size=1000)]
    columns = floats, random.integers(-3, 3, 1000, "i4"), random.random(1000) < 0.2
    rows, weights, _, (size,) = jax.device_get(jax.jit(tally)(columns, np.uint32(count)))
    found = Counter()
    for *row, weight in zip(*(x[:size].tolist() for x in (*rows, weights)), strict=True):
        found[tuple(row)] += weight
    assert found == Counter(zip(*(x[:count].tolist() for x in columns), strict=True))


def test_the_host_gets_few_rows():
    jobs = (Job(DICE, DICE.teams["greedy"]),)
    [[(_, weights, _)]] = EpisodeRunner(256).tally([(jobs, range(4000))])
    assert (weights.sum(), len(weights) < 50) == (4000, True)


@pytest.mark.parametrize("chunk", [1, 64, 4096])  # a tally with too little room, one, and none
@pytest.mark.usefixtures("each_engine")
def test_totals_equal_those_of_the_saved_rows_to_the_last_bit(tmp_path, chunk):
    options = {"seeds": 3000, "grid": {"target": [7, 12]}}
    tallied = heistjax.compare(DICE, "greedy", "choosy", chunk=chunk, **options)
    assert tallied.rows == heistjax.compare(DICE, "greedy", "choosy", out=tmp_path, **options).rows
