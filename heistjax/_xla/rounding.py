"""A barrier to fusion that results depend on, unlike the hints that are built on it."""

from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

Tree = TypeVar("Tree")


def rounded(tree: Tree) -> Tree:
    """Returns `tree`, stored in its own type before anything reads it. No gradient may pass.

    Without it, only some CPUs would fuse a product with the sum that follows, and round once.
    """
    if not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree)):
        return jax.tree.map(jnp.asarray, tree)
    return jax.lax.platform_dependent(tree, cpu=_through_empty_loop, default=lambda same: same)


class _Loop(NamedTuple):
    tree: Any
    going: Array


def _changed(leaf: Array) -> Array:
    return ~leaf if leaf.dtype.kind in "biu" else -leaf


def _through_empty_loop(tree: Tree) -> Tree:
    # JAX 0.10 drops an `optimization_barrier` before fusing, but nothing fuses across a loop. The
    # barrier only hides from the simplifier that this loop never runs.
    never = jax.lax.optimization_barrier(jnp.bool(False))

    def scramble(now: _Loop) -> _Loop:
        return _Loop(jax.tree.map(_changed, now.tree), ~now.going)

    return jax.lax.while_loop(lambda now: now.going, scramble, _Loop(tree, never)).tree
