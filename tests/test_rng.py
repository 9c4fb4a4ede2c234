import jax
import numpy as np
import pytest
from scipy import stats

from heistjax import rng
from heistjax.reference import rng as plain

LAST = 2**32 - 1
SAMPLES = 2**16
UNLIKELY = 1e-4

# (seed, stream, counter), and the digest that the xxHash library gives.
PINNED = [
    ((0, 0, 0), 0xDEB39513),
    ((1, 0, 0), 0xD1EA7DEA),
    ((0, 1, 0), 0x08ED6331),
    ((0, 0, 1), 0xDA0A0754),
    ((7, 1000, 44), 0xD044C0FC),
    ((2**31, 2**31, 2**31), 0x1CCC7DDB),
    ((LAST, LAST, LAST), 0xA01706A2),
]

every_argument = pytest.mark.parametrize("argument", ["seed", "stream", "counter"])


def consecutive_draws(argument):
    arguments = {"seed": 1, "stream": 2, "counter": 3}
    return np.asarray(rng.draw(**arguments | {argument: np.arange(SAMPLES, dtype=np.uint32)}))


def looks_uniform(values, count):
    return stats.chisquare(np.bincount(values, minlength=count)).pvalue > UNLIKELY


def byte(words, index):
    return (words >> 8 * index & 0xFF).astype(int)


@pytest.mark.parametrize("draw", [rng.draw, plain.draw], ids=["jax", "reference"])
@pytest.mark.parametrize(("arguments", "digest"), PINNED)
def test_a_draw_is_xxh32(draw, arguments, digest):
    assert int(draw(*arguments)) == digest


def test_both_engines_draw_alike():
    arguments = np.random.default_rng(0).integers(2**32, size=(3, 5000), dtype=np.uint32)
    drawn = jax.jit(jax.vmap(rng.draw))(*arguments)
    assert drawn.dtype == np.uint32
    assert drawn.tolist() == [plain.draw(*one) for one in arguments.T.tolist()]


@pytest.mark.parametrize("count", [1, 2, 5, 6, 1000, 65535, 65536])
def test_both_engines_scale_alike_on_both_sides_of_every_boundary(count):
    firsts = [-(-value * 2**32 // count) for value in range(count)]
    lasts = [first - 1 for first in firsts[1:]] + [LAST]
    for randoms in (firsts, lasts):
        assert [plain.below(random, count) for random in randoms] == list(range(count))
        assert rng.below(np.array(randoms, np.uint32), count).tolist() == list(range(count))


@every_argument
def test_every_byte_is_uniform(argument):
    drawn = consecutive_draws(argument)
    for index in range(4):
        assert looks_uniform(byte(drawn, index), 256)


@every_argument
def test_neighbours_are_independent(argument):
    drawn = consecutive_draws(argument)
    for shift in range(0, 32, 4):
        nibbles = (drawn >> shift & 15).astype(int)
        assert looks_uniform(16 * nibbles[0::2] + nibbles[1::2], 256)


def test_splits_are_independent_of_each_other_and_of_their_source():
    source = consecutive_draws("seed")
    words = [source, rng.split(source, 0), rng.split(source, 1)]
    a, b, c = (np.asarray(rng.below(word, 6)) for word in words)
    assert looks_uniform(36 * a + 6 * b + c, 216)


def test_chance_comes_up_at_its_rate():
    hits = int(rng.chance(consecutive_draws("counter"), 0.35).sum())
    assert stats.binomtest(hits, SAMPLES, 0.35).pvalue > UNLIKELY


def test_chance_is_certain_at_both_ends():
    extremes = np.array([0, LAST], np.uint32)
    assert not rng.chance(extremes, 0.0).any()
    assert rng.chance(extremes, 1.0).all()
