"""Optax's Muon, with the Newton-Schulz iteration of all matrices done together.

The iteration multiplies a matrix X by polynomials in its Gram matrix, X X^T. So it can run on that
small square alone, and on all squares of one size as a batch, which takes far fewer kernels.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from heistjax._xla.loops import repeat

_STEPS, _COEFFICIENTS = 5, (3.4445, -4.775, 2.0315)  # of Jordan et al. (2024)


def muon(rate: optax.Schedule) -> optax.GradientTransformation:
    """Returns Muon for inner matrices, and Adam for biases and output layers."""
    # With no steps of its own, it gives each matrix's momentum, normalised and then scaled.
    scaled = optax.contrib.muon(
        rate, ns_steps=0, beta=0.9, consistent_rms=0.2, muon_weight_dimension_numbers=_labels
    )

    def update(grads: Any, state: Any, params: Any = None) -> tuple[Any, Any]:
        changes, state = scaled.update(grads, state, params)
        named, structure = jax.tree.flatten_with_path(changes)
        leaves, by_side = [x for _, x in named], dict[int, list[int]]()
        for i, (path, x) in enumerate(named):
            if _is_inner(path, x):
                by_side.setdefault(min(x.shape), []).append(i)
        for places in by_side.values():
            for i, x in zip(places, _orthogonalised([leaves[i] for i in places]), strict=True):
                leaves[i] = x
        return jax.tree.unflatten(structure, leaves), state

    return optax.GradientTransformation(scaled.init, update)


def _is_inner(path: Any, leaf: Array) -> bool:
    return leaf.ndim == 2 and "out_" not in jax.tree_util.keystr(path)


def _labels(params: Any) -> Any:
    matrix = optax.contrib.MuonDimensionNumbers()
    return jax.tree.map_with_path(lambda *leaf: matrix if _is_inner(*leaf) else None, params)


@jax.default_matmul_precision("highest")  # the squares' rounding grows some 200,000 times
def _orthogonalised(matrices: list[Array]) -> list[Array]:
    """Returns each with singular values near its Frobenius norm. Their short sides are equal."""
    tall = [len(x) > x.shape[1] for x in matrices]
    wide = [
        (x.T if flip else x).astype(jnp.float32) for x, flip in zip(matrices, tall, strict=True)
    ]
    gram, (a, b, c) = jnp.stack([x @ x.T for x in wide]), _COEFFICIENTS
    gram /= jnp.trace(gram, axis1=1, axis2=2)[:, None, None] + np.finfo("f4").tiny
    identity = jnp.broadcast_to(jnp.eye(gram.shape[1], dtype="f4"), gram.shape)

    def step(now: tuple[Array, Array]) -> tuple[Array, Array]:
        gram, product = now
        factor = a * identity + b * gram + c * (gram @ gram)
        return factor @ gram @ factor, factor @ product

    product = repeat(_STEPS, step, (gram, identity))[1]
    results = (own @ x for own, x in zip(product, wide, strict=True))
    return [
        (x.T if flip else x).astype(like.dtype)
        for x, flip, like in zip(results, tall, matrices, strict=True)
    ]
