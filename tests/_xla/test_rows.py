import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from heistjax._xla.rows import Rows

TREE = {
    "flags": np.array([[True, False], [False, True]]),
    "bytes": [np.array([200, 1], np.uint8), np.array([-128, 127], np.int8)],
    "shorts": [np.array([65535, 0], np.uint16), np.array([-32768, 5], np.int16)],
    "words": np.array([[[2**32 - 1], [7]], [[0], [2**31]]], np.uint32),
    "reals": np.array([-0.0, np.inf], np.float32),
    "half": np.array([[0.5], [2]], np.float16),
    "empty": np.zeros((2, 0, 3), np.int32),
}


@pytest.mark.parametrize(
    "packed",
    [lambda: Rows.of(TREE, 1, np), lambda: Rows.of(TREE, 1), lambda: jax.vmap(Rows.of)(TREE)],
)
def test_every_type_comes_back(packed):
    rows = packed()
    assert [x.dtype for x in rows.rows] == [jnp.int8, jnp.int32, jnp.float16]
    chex.assert_trees_all_equal(jax.device_get(rows.unpack()), TREE, strict=True)
