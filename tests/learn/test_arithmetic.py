"""The quick forms of the learners' arithmetic, beside their plain ones."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from heistjax._xla.loops import fixed_trip_loops, linear_recurrence
from heistjax.learn.muon import muon


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("ticks", [1, 2, 11])
def test_a_recurrence_and_its_derivatives_are_those_of_a_loop(ticks, parallel):
    random = np.random.default_rng(0)
    point = tuple(jnp.float32(random.uniform(size=x)) for x in [(ticks, 3), (ticks, 3), 3])

    def looped(factors, terms, x):
        return jnp.stack(
            [x := factor * x + term for factor, term in zip(factors, terms, strict=True)]
        )

    def derivatives(function):
        gradient = jax.grad(lambda *x: jnp.sin(function(*x)).sum(), (0, 1, 2))
        return jax.jvp(function, point, point), jax.jvp(gradient, point, point)

    with fixed_trip_loops(parallel):
        found = jax.jit(derivatives, static_argnums=0)(linear_recurrence)
    chex.assert_trees_all_close(found, jax.jit(derivatives, static_argnums=0)(looped), atol=1e-4)


def test_muon_takes_the_steps_that_optax_does():
    random = np.random.default_rng(0)
    shapes = {"tall": (300, 16), "wide": (16, 32), "small": (5, 7), "out_x": (16, 3), "bias": (16,)}
    grads = {name: jnp.float32(random.normal(size=x)) for name, x in shapes.items()}
    grads |= {"rank 1": jnp.outer(grads["bias"], grads["tall"][:, 0]), "zero": jnp.zeros((16, 16))}
    matrix = optax.contrib.MuonDimensionNumbers()
    labels = {name: None if name in ("out_x", "bias") else matrix for name in grads}
    theirs = optax.contrib.muon(
        lambda _: 0.5, beta=0.9, consistent_rms=0.2, muon_weight_dimension_numbers=labels
    )
    ours, usual = (
        jax.jit(x.update)(grads, x.init(grads), grads) for x in (muon(lambda _: 0.5), theirs)
    )
    chex.assert_trees_all_close(ours, usual, rtol=1e-3, atol=2e-4)
