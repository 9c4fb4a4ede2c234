import jax.numpy as jnp
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from heistjax._xla.bitboards import Bits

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
