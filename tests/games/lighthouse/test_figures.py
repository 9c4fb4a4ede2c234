"""The original game's published figures, and its boards at the ends of every range."""

import pytest

import heistjax
from heistjax.registry import make_reference
from heistjax.replay.frames import JaxEpisodes

pytestmark = pytest.mark.medium


@pytest.mark.parametrize(
    ("game", "team", "score", "keys", "escaped", "all_out", "ticks"),
    [
        ("lighthouse", "lantern", 25.0864, 283514, 187629, 33765, 3414552),
        pytest.param(
            "lighthouse", "silent", 12.2014, 275629, 66590, 1223, 4351595, marks=pytest.mark.slow
        ),
        pytest.param(
            "lighthouse-spring-tide",
            "lantern",
            18.7582,
            267042,
            132168,
            15456,
            2994013,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_seeds_1_to_100000(game, team, score, keys, escaped, all_out, ticks):
    metrics = heistjax.sweep(game, team, 100_000).to_dict()["rows"][0]["metrics"]
    assert round(metrics["score"]["mean"], 4) == score
    totals = [metrics[name]["mean"] for name in ("keys", "escaped", "success", "ticks")]
    assert totals == [total / 100_000 for total in (keys, escaped, all_out, ticks)]


@pytest.mark.parametrize(("seed", "score"), [(1, 26.0), (7, 38.88), (42, 37.64), (1234, 37.4)])
def test_single_seeds(seed, score):
    row = heistjax.sweep("lighthouse", "lantern", 1, first_seed=seed).to_dict()["rows"][0]
    assert round(row["metrics"]["score"]["mean"], 2) == score


@pytest.mark.parametrize(
    "size",
    [{}, pytest.param({"width": 25, "height": 15, "key_count": 5}, marks=pytest.mark.slow)],
    ids=["standard", "largest"],
)
def test_seeds_that_need_all_32_bits(size):
    game = heistjax.make("lighthouse", **size)
    seeds = [0, 2**32 - 1, *(2**bit + d for bit in range(1, 32) for d in (-1, 0, 2**bit // 3))]
    assert JaxEpisodes(game, seeds).boards == [make_reference(game, seed).board() for seed in seeds]
