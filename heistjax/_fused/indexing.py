"""The primitives that read and write at computed indices.

As in XLA, a read is moved into range. So is a write, unless it is a scatter, which is dropped.
No index reaches memory until that has been done.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.lax import GatherScatterMode

from heistjax._fused.arrays import SMALL, Array, Arrays, Draft, Index, Shape
from heistjax._fused.ir import BOOL, Value
from heistjax._fused.primitives import Rule
from heistjax._fused.scalars import ELEMENTWISE


def _corner(b: Arrays, x: Array, starts: Sequence[Array], sizes: Shape) -> list[Any]:
    limits = (n - size for n, size in zip(x.shape, sizes, strict=True))
    return [b.clamped(start.read(()), most)[0] for start, most in zip(starts, limits, strict=True)]


def _dynamic_slice(b: Arrays, outs: Any, x: Array, *starts: Array, slice_sizes: Shape) -> Array:
    corner, x = _corner(b, x, starts, slice_sizes), x.shared()
    return b.computed(
        slice_sizes, x.dtype, lambda at: x.read(tuple(map(b.plus, corner, at))), [x], _GATHER
    )


def _dynamic_update_slice(b: Arrays, outs: Any, x: Array, new: Array, *starts: Array) -> Array:
    corner, draft = _corner(b, x, starts, new.shape), Draft.copy(b, x)
    b.each(new.shape, lambda at: draft.write(tuple(map(b.plus, corner, at)), new.read(at)))
    return draft.finished()


def _place(
    b: Arrays, x: Array, indices: Array, numbers: Any, sizes: Shape, index: Index
) -> tuple[Index, Value]:
    """Returns the cell of `x` for an index of a gather's result, or of a scatter's updates.

    It also returns whether the whole window, of `sizes`, lay in range before it was moved.
    """
    window_axes, collapsed, indexed, own_batch, their_batch = numbers
    window = iter([index[k] for k in window_axes])
    batch = tuple(i for k, i in enumerate(index) if k not in window_axes)
    place = [0 if k in (*collapsed, *own_batch) else next(window) for k in range(len(x.shape))]
    for own, theirs in zip(own_batch, their_batch, strict=True):
        place[own] = batch[theirs]
    inside = b.constant(True, BOOL)
    for entry, axis in enumerate(indexed):
        start, within = b.clamped(indices.read((*batch, entry)), x.shape[axis] - sizes[axis])
        place[axis], inside = b.plus(start, place[axis]), b.binary("and", within, inside)
    return tuple(place), inside


def _gather(b: Arrays, outs: Any, x: Array, indices: Array, **params: Any) -> Array:
    def cell(index: Index) -> Value:
        numbers, sizes = params["dimension_numbers"], params["slice_sizes"]
        place, inside = _place(b, x, indices, numbers, sizes, index)
        found = x.read(place)
        fills = params["mode"] == GatherScatterMode.FILL_OR_DROP
        return b.where(inside, found, b.like(found, params["fill_value"])) if fills else found

    if not x.size:
        raise NotImplementedError
    return b.computed(outs[0].shape, x.dtype, cell, [x.shared(), indices.shared()], _GATHER)


def _scatter(
    name: str, b: Arrays, outs: Any, x: Array, indices: Array, new: Array, **params: Any
) -> Array:
    """Updates go in order, so of two that set one cell, the later stays."""
    numbers, clips = params["dimension_numbers"], params["mode"] == GatherScatterMode.CLIP
    if not name and params["update_jaxpr"] is not None:  # `at[...].apply`
        raise NotImplementedError
    if clips and max(x.shape) > np.iinfo(indices.dtype).max:  # JAX's own bound overflows
        raise NotImplementedError
    if not x.size:
        return x
    window, single = iter([new.shape[k] for k in numbers[0]]), (*numbers[1], *numbers[3])
    sizes = tuple(1 if k in single else next(window) for k in range(len(x.shape)))
    draft = Draft.copy(b, x, in_loop=new.size > SMALL)

    def write(index: Index) -> None:
        place, inside = _place(b, x, indices.shared(), numbers, sizes, index)

        def change(old: Value) -> Value:
            cell = ELEMENTWISE[name](b, old, new.read(index)) if name else new.read(index)
            return cell if clips else b.where(inside, cell, old)

        draft.update(place, change)

    # A loop's order is that of its axes, and each window must be whole before the next begins.
    order = sorted(range(len(new.shape)), key=lambda axis: axis in numbers[0])
    sizes_in_order = tuple(new.shape[axis] for axis in order)
    b.each(sizes_in_order, lambda at: write(tuple(at[k] for k in np.argsort(order))))
    return draft.finished()


_GATHER = 40  # its cost in operations, which is too high to repeat

RULES: dict[str, Rule] = {
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
    "scatter": functools.partial(_scatter, ""),
    **{f"scatter-{x}": functools.partial(_scatter, x) for x in ("add", "sub", "mul", "min", "max")},
}
