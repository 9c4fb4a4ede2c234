"""The kernels for one-hot inputs give what XLA's dense products do."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from heistjax import Feature
from heistjax._fused import calls, sparse
from heistjax.agents.encoding import encode, encode_sparsely, size

FEATURES = (
    Feature("tiles", (3, 2), -1, 7, categorical=True),
    Feature("count", (), 0, 9),
    Feature("tick", (2,), -5, 5000, "int16"),
    Feature("nothing", (0,), 0, 3, categorical=True),
    Feature("heading", (2,), -1, 1, "float32"),
    Feature("wide", (), -(2**31), 2**31 - 1, "int32"),
    Feature("last", (), 0, 2, categorical=True),
)
COUNT, UNITS = 37, 32


@pytest.fixture(autouse=True)
def _on_cpu():
    with calls.calling(calls.Target("cpu", True)):
        yield


def drawn(features):
    """Codes go well out of their ranges."""
    random = np.random.default_rng(0)

    def value(x):
        margin = 20 * x.categorical
        return random.uniform(x.low - margin, x.high + margin, (COUNT, *x.shape)).astype(x.dtype)

    return {x.name: value(x) for x in features}, random.normal(size=(size(features), UNITS))


def products(features, values):
    def sparsely(weights, heading=None):
        given = values if heading is None else values | {"heading": heading}
        return sparse.embed(weights, *encode_sparsely(features, given))

    def densely(weights, heading=None):
        return (
            encode(features, values if heading is None else values | {"heading": heading}) @ weights
        )

    return sparsely, densely


@pytest.mark.parametrize("features", [FEATURES, FEATURES[:1], FEATURES[2:3], FEATURES[4:5]])
def test_both_kernels_agree_with_the_encoding(features):
    values, weights = drawn(features)
    found, wanted = (jax.jit(f)(weights.astype("f4")) for f in products(features, values))
    chex.assert_trees_all_close(found, wanted, atol=1e-5)
    expand = jax.vmap(lambda x: sparse.expand(*encode_sparsely(features, x), size(features)))
    chex.assert_trees_all_close(jax.jit(expand)(values), encode(features, values), atol=1e-6)


def test_every_kind_of_derivative_agrees():
    values, weights = drawn(FEATURES)
    point = jnp.float32(weights / 5), jnp.asarray(values["heading"])

    def derivatives(product):
        gradient = jax.grad(lambda *x: jnp.tanh(product(*x)).sum(), (0, 1))
        second = jax.grad(lambda *x: sum((y**2).sum() for y in gradient(*x)), (0, 1))
        several = jax.vmap(gradient, (0, None))(jnp.stack([point[0], -point[0]]), point[1])
        return (
            jax.jvp(product, point, point),
            jax.jvp(gradient, point, point),
            second(*point),
            several,
        )

    found, wanted = (jax.jit(derivatives, static_argnums=0)(f) for f in products(FEATURES, values))
    chex.assert_trees_all_close(found, wanted, rtol=1e-3, atol=1e-3)
