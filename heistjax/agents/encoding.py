"""Features as network input: one vector of floats from 0 to 1.

`xp` is `jax.numpy`, or NumPy where nothing may compile.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._fused.sparse import Places, Sparse, on_cpu
from heistjax.core import Feature, Role, View
from heistjax.errors import InputError

ENCODED = "encoded."  # before a feature's name: floats that a learner puts in place of its own
_WIDEST_LINEAR = 64  # the greatest span of a count that is only scaled
_WIDEST_REAL = 10_000  # from this span on, bounds are taken for a stand-in for infinity

_checking = ContextVar("checking", default=True)


@contextmanager
def any_bounds(allowed: bool = True) -> Iterator[None]:
    """Skip the check of features' bounds, for a trained network whose inputs must not change."""
    usual = _checking.set(not allowed)
    try:
        yield
    finally:
        _checking.reset(usual)


def require_scalable(features: Sequence[Feature]) -> None:
    for x in features:
        if _checking.get() and x.real and float(x.high) - float(x.low) >= _WIDEST_REAL:
            raise InputError(
                f"the feature {x.name} runs from {x.low:g} to {x.high:g}, so scaling it for a "
                f"network would leave next to nothing: give it true bounds, less than "
                f"{_WIDEST_REAL:,} apart, and clip it or change its unit to fit"
            )


def encode_view(role: Role, view: View, xp: Any = jnp) -> Array:
    """Returns float32[..., view_size(role)]: the features, then `active`.

    Leading axes are kept.
    """
    active = xp.asarray(view.active, np.float32)[..., None]
    seen = [encode(role.features, view.obs, xp)] if role.features else []
    return xp.concatenate([*seen, active], axis=-1)


def view_size(role: Role) -> int:
    return size(role.features) + 1


def encode(features: Sequence[Feature], values: Mapping[str, Any], xp: Any = jnp) -> Array:
    """Encode features as one vector of floats from 0 to 1. A code becomes one-hot.

    Args:
        features, values: Some of a role's features, and a view's `obs`. Leading axes are kept.
        xp: `jax.numpy`, or NumPy.
    Returns:
        float32[..., size], in the order of `features`, with each number's floats side by side.
    Raises:
        InputError: For a real feature whose bounds are 10,000 or more apart.
    """
    require_scalable(features)
    parts = [] if features else [xp.zeros(0, np.float32)]
    for feature in features:
        if ENCODED + feature.name in values:
            parts.append(values[ENCODED + feature.name])
            continue
        offset = _offset(feature, values[feature.name], xp)
        leading = offset.shape[: offset.ndim - len(feature.shape)]
        parts.append(_expand(feature, offset[..., None], xp).reshape(*leading, size([feature])))
    return xp.concatenate(parts, axis=-1)


def is_sparse(features: Sequence[Feature], values: Mapping[str, Any]) -> bool:
    """Returns whether a CPU's kernels may be traced here, and can take these."""
    return on_cpu() and not any(ENCODED + x.name in values for x in features)


def encode_sparsely(
    features: Sequence[Feature], values: Mapping[str, Any]
) -> tuple[Sparse, Places]:
    """Returns what `encode` does, without the zeros of one-hot codes and of binary digits."""
    require_scalable(features)
    arrays, start = Sparse([], [], []), 0
    places: list[list[Any]] = [[], [], []]

    def add(kind: int, x: Array, columns: Any) -> None:
        arrays[kind].append(x.reshape(-1, len(columns)))
        places[kind].extend(columns)

    for feature in features:
        offset, width = _offset(feature, values[feature.name], jnp), _width(feature)
        firsts = range(start, start := start + size([feature]), width)
        if not firsts:
            continue
        if feature.categorical:
            add(0, offset.astype(jnp.int32), [(x, width) for x in firsts])
            continue
        add(2, _scaled(feature, offset, jnp).astype(jnp.float32), firsts)
        if width > 1:
            add(1, offset.astype(jnp.int32), [(x + 1, width - 1) for x in firsts])
    count = max((len(x) for parts in arrays for x in parts), default=1)
    joined = (jnp.concatenate(x, 1) if x else jnp.zeros((count, 0), "i4") for x in arrays)
    return Sparse(*joined), Places(*map(tuple, places))


def size(features: Sequence[Feature]) -> int:
    return sum(math.prod(feature.shape) * _width(feature) for feature in features)


def unpacked(feature: Feature, value: Any) -> Any:
    """Returns `value`, a NumPy or JAX array, with packed bits spread to the feature's shape."""
    if not feature.packed:
        return value
    bits = value[..., None] >> np.arange(32, dtype=np.uint32) & 1
    return bits.reshape(*value.shape[:-1], -1)[..., : feature.shape[-1]]


def _width(feature: Feature) -> int:
    span = feature.high - feature.low
    if feature.categorical:
        return span + 1
    return 1 if feature.real or span <= _WIDEST_LINEAR else 1 + span.bit_length()


def _offset(feature: Feature, value: Any, xp: Any) -> Array:
    """Returns how far `value` is above the feature's least."""
    value = xp.asarray(unpacked(feature, value), "f4" if feature.real else "i4")
    low = feature.low if feature.real else np.int64(feature.low).astype(np.int32)
    offset, span = value - low, feature.high - feature.low
    return offset if feature.real or span < 2**31 else offset.astype(np.uint32)


def _scaled(feature: Feature, offset: Array, xp: Any) -> Array:
    span = feature.high - feature.low
    if _width(feature) == 1:
        return (offset.astype(jnp.float32) / (span or 1)).clip(max=1)
    # A wide range is mostly unused, as by a budget of 32 out of 5,000, so scaling alone would
    # leave neighbouring values all but equal. The logarithm gives the size and the digits the rest.
    return (xp.log1p(offset.astype(jnp.float32)) / math.log1p(span)).clip(max=1)


def _expand(feature: Feature, offset: Array, xp: Any) -> Array:
    """Returns `offset`, whose last axis has length 1, with `_width(feature)` floats there."""
    width = _width(feature)
    if feature.categorical:
        return (offset == np.arange(width, dtype=np.int32)).astype(jnp.float32)
    if width == 1:
        return _scaled(feature, offset, xp)
    digits = offset >> np.arange(width - 1, dtype=offset.dtype) & 1
    return xp.concatenate([_scaled(feature, offset, xp), digits.astype(jnp.float32)], axis=-1)
