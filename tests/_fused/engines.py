"""A function of one lane, on the fused engine and on XLA."""

import jax
import numpy as np

from heistjax.runtime import fusing

TARGETS = [(1, 0), (8, 1), (16, 0), (16, 1)]  # lanes, and levels of optimisation


def assert_same(function, *batch, target=(16, 1), rtol=0):
    """XLA plays one lane at a time, since `vmap` would turn a slice into a gather."""
    own = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), batch)
    found = fusing.compiled(fusing.single_stage(function, (), own), *target).play((), batch)
    expected = jax.jit(lambda *xs: jax.lax.map(lambda x: function(*x), xs))(*batch)
    for (path, x), y in zip(
        jax.tree.leaves_with_path(found), jax.tree.leaves(expected), strict=True
    ):
        assert (x.dtype, x.shape) == (y.dtype, y.shape), path
        if x.dtype.kind == "f":
            np.testing.assert_allclose(x, y, rtol=rtol, err_msg=str(path))
        else:
            np.testing.assert_array_equal(x, y, err_msg=str(path))


def edges(dtype):
    """The values at which operations most often go wrong, and a few others."""
    dtype, random = np.dtype(dtype), np.random.default_rng(0)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        usual = [0, 0.5, 1, 1.5, 2.5, 127.9, 128, 256, 2**31, 2**32, 2**63, 2**64, 1e30, np.inf]
        return np.array([*usual, *(-np.array(usual)), np.nan, *random.normal(size=3)], dtype)
    limits, bits = np.iinfo(dtype), 8 * dtype.itemsize
    small = np.array([0, 1, 2, 3, -1, -2, -7, bits - 1, bits, bits + 1, 2 * bits]).astype(dtype)
    ends = np.array([limits.min, limits.min + 1, limits.max - 1, limits.max], dtype)
    return np.concatenate([small, ends, random.integers(limits.min, limits.max, 4, dtype)])
