import jax
import jax.numpy as jnp
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from heistjax._xla.bitboards import Bits
from heistjax._xla.hints import any_in_batch, materialize, while_any

SIZE = 96
sets = st.sets(st.integers(0, SIZE - 1))


def members(bits):
    return set(np.flatnonzero(bits.unpack(SIZE)).tolist())


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(sets, sets, st.integers(-40, SIZE + 40))
def test_bits_behave_like_sets(a, b, n):
    x, y, at = Bits.of(SIZE, a), Bits.of(SIZE, b), jnp.int32(n)
    everything = set(range(SIZE))
    assert [members(z) for z in (x & y, x | y, x ^ y, x - y)] == [a & b, a | b, a ^ b, a - b]
    assert members(x.shift(n)) == {i + n for i in a} & everything
    assert members(x.only(at)) == {n} & everything
    assert members(x.below(at)) == {i for i in a if i < n}
    assert members(Bits.pack(x.unpack(SIZE))) == a
    assert (x.has(at), x.any(), x.count()) == (n in a, bool(a), len(a))
    assert x.nth(abs(at)) == [*sorted(a), -1][min(abs(n), len(a))]
    assert x.first() == min(a, default=-1)
    assert int(x.word_at(at)) == sum(1 << i for i in range(32) if n + i in a)


def test_hints_change_no_result():
    def halvings(n):
        halve = lambda now: materialize((now[0] >> 1, now[1] + (now[0] > 0)))  # noqa: E731
        return while_any(lambda now: now[0] > 0, halve, (n, jnp.int32(0)))[1]

    numbers = jnp.array([[0, 1, 9], [300, 2, 4]])
    assert jax.jit(jax.vmap(jax.vmap(halvings)))(numbers).tolist() == [[0, 1, 4], [9, 2, 3]]
    assert halvings(jnp.int32(9)) == 4
    assert jax.vmap(any_in_batch)(jnp.array([False, True])).tolist() == [True, True]
