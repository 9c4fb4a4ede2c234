import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from heistjax._xla.lanes import lanewise, where_needed
from heistjax._xla.loops import fixed_trip_loops
from tests.support.host_syncs import host_syncs


def odd_ones_scaled(values, scale, costly):
    def inside(values, scale):
        grades = [values % 4 == 1, values % 4 == 3]
        return where_needed(lambda items: items.of(values) * scale[items.lane], grades, 4, costly)

    return lanewise(inside, values, scale)


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("costly", [False, True])
def test_sparse_work_is_alike_with_no_lanes_and_under_any_nesting(fixed, costly):
    scaled = functools.partial(odd_ones_scaled, costly=costly)
    values, scales = (
        np.random.default_rng(0).integers(99, size=(2, 7, 3), dtype="i4"),
        jnp.arange(7),
    )
    expected = values % 2 * values * np.arange(7)[:, None]
    nested = jax.jit(jax.vmap(jax.vmap(scaled), (0, None)))
    with fixed_trip_loops(fixed):
        np.testing.assert_array_equal(scaled(values[1, 5], scales[5]), expected[1, 5])
        np.testing.assert_array_equal(nested(values, scales), expected)
        assert not nested(2 * values, scales).any()
        assert bool(host_syncs(nested.trace(values, scales).jaxpr)) == (costly or not fixed)
