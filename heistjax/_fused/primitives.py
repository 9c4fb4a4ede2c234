"""The primitives that rearrange or reduce arrays.

Each rule takes the builder, the types of the results, the operands and the primitive's parameters.
"""

import bisect
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from heistjax._fused.arrays import SMALL, Array, Arrays, Draft, Index, Shape
from heistjax._fused.ir import INT, Value, Values
from heistjax._fused.scalars import ELEMENTWISE

Rule = Callable[..., Array | Sequence[Array]]

_MOST_SORTED = 64
_COMBINED = {"sum": "add", "prod": "mul"} | {x: x for x in ("min", "max", "and", "or", "xor")}


def elementwise(name: str, b: Arrays, outs: Any, *xs: Array, **params: Any) -> Array:
    rule, (out,) = ELEMENTWISE[name], outs
    # A large array's cells are made later, so the rule is tried now, while it can still be refused.
    first = rule(b, *(b.constant(1, x.dtype) if x.shape else x.read(()) for x in xs), **params)
    if first.dtype != out.dtype:
        raise NotImplementedError
    if not out.shape:
        return Array(b, (), out.dtype, [first])
    xs = tuple(x.shared() if x.size < out.size else x for x in xs)

    def cell(index: Index) -> Value:
        own = (tuple(i if n > 1 else 0 for i, n in zip(index, x.shape, strict=False)) for x in xs)
        return rule(b, *(x.read(at) for x, at in zip(xs, own, strict=True)), **params)

    return b.computed(out.shape, out.dtype, cell, xs)


def _moved(b: Arrays, out: Any, x: Array, source: Callable[[Index], Any]) -> Array:
    """Returns the array whose cell at an index is that of `x` at `source(index)`."""
    x = x.shared() if out.size > x.size else x
    return b.computed(out.shape, x.dtype, lambda index: x.read(tuple(source(index))), [x], 0)


def _broadcast(b: Arrays, outs: Any, x: Array, broadcast_dimensions: Shape, **_: Any) -> Array:
    axes = list(zip(broadcast_dimensions, x.shape, strict=True))
    return _moved(b, outs[0], x, lambda index: (index[k] if n > 1 else 0 for k, n in axes))


def _reshape(b: Arrays, outs: Any, x: Array, dimensions: Any = None, **_: Any) -> Array:
    if dimensions is not None:
        raise NotImplementedError
    return _regrouped(b, outs, x)


def _regrouped(b: Arrays, outs: Any, x: Array, **_: Any) -> Array:
    """Returns the same cells in another shape. Only axes that split or merge cost arithmetic."""
    shape = outs[0].shape
    if x.cells is not None:
        return Array(b, shape, x.dtype, x.cells)

    def source(index: Index) -> Any:
        ours, theirs = list(zip(index, shape, strict=True)), list(x.shape)
        while theirs:
            group, sizes = list[tuple[Any, int]](), [theirs.pop(0)]
            while (size := math.prod(n for _, n in group)) != math.prod(sizes):
                group.append(ours.pop(0)) if size < math.prod(sizes) else sizes.append(
                    theirs.pop(0)
                )
            flat = b.ravel(tuple(i for i, _ in group), tuple(n for _, n in group))
            yield from b.unravel(flat, tuple(sizes))

    return _moved(b, outs[0], x, source)


def _slice(
    b: Arrays, outs: Any, x: Array, start_indices: Shape, strides: Any = None, **_: Any
) -> Array:
    steps = strides or (1,) * len(x.shape)
    return _moved(
        b, outs[0], x, lambda at: map(b.plus, map(int, start_indices), at, map(int, steps))
    )


def _split(b: Arrays, outs: Any, x: Array, sizes: Shape, axis: int) -> list[Array]:
    starts = (_put((0,) * len(x.shape), axis, i) for i in itertools.accumulate((0, *sizes)))
    return [_slice(b, [out], x, start) for out, start in zip(outs, starts, strict=False)]


def _unstack(b: Arrays, outs: Any, x: Array, axis: int) -> list[Array]:
    def part(i: int) -> Array:
        return _moved(b, outs[i], x, lambda at: (*at[:axis], i, *at[axis:]))

    return list(map(part, range(len(outs))))


def _transpose(b: Arrays, outs: Any, x: Array, permutation: Shape) -> Array:
    return _moved(b, outs[0], x, lambda at: (at[k] for k in np.argsort(permutation)))


def _rev(b: Arrays, outs: Any, x: Array, dimensions: Shape) -> Array:
    def source(index: Index) -> Any:
        return (
            b.plus(x.shape[k] - 1, i, -1) if k in dimensions else i for k, i in enumerate(index)
        )

    return _moved(b, outs[0], x, source)


def _tile(b: Arrays, outs: Any, x: Array, reps: Shape) -> Array:
    sizes = list(zip(reps, x.shape, strict=True))
    return _moved(b, outs[0], x, lambda at: (b.unravel(*y)[1] for y in zip(at, sizes, strict=True)))


def _iota(b: Arrays, outs: Any, dimension: int, **_: Any) -> Array:
    shape, dtype = outs[0].shape, outs[0].dtype
    return b.computed(shape, dtype, lambda at: b.convert(b.index(at[dimension]), dtype))


def _concatenate(b: Arrays, outs: Any, *xs: Array, dimension: int) -> Array:
    starts = list(itertools.accumulate((x.shape[dimension] for x in xs), initial=0))

    def cell(at: Index) -> Value:
        which = bisect.bisect_right(starts, at[dimension]) - 1
        return xs[which].read(_put(at, dimension, at[dimension] - starts[which]))

    def parts(draft: Draft) -> None:
        def write(x: Array, start: int, at: Index) -> None:
            draft.write(_put(at, dimension, b.plus(start, at[dimension])), x.read(at))

        for x, start in zip(xs, starts, strict=False):
            b.each(x.shape, functools.partial(write, x, start))

    deepest = max(xs, key=lambda x: x.depth)
    return b.computed(outs[0].shape, outs[0].dtype, cell, [deepest], parts=parts)


def _stack(b: Arrays, outs: Any, *xs: Array, axis: int) -> Array:
    layer = outs[0].update(shape=_put(outs[0].shape, axis, 1))
    return _concatenate(b, outs, *(_regrouped(b, [layer], x) for x in xs), dimension=axis)


def _pad(b: Arrays, outs: Any, x: Array, padding: Array, padding_config: Any) -> Array:
    shape, fill = outs[0].shape, padding.read(())
    lows, steps = [int(c[0]) for c in padding_config], [int(c[2]) + 1 for c in padding_config]
    # Negative padding cuts cells off.
    kept = [
        [i for i in range(n) if 0 <= low + i * step < size]
        for n, low, step, size in zip(x.shape, lows, steps, shape, strict=True)
    ]

    def cell(index: Index) -> Value:
        places = [divmod(i - low, step) for i, low, step in zip(index, lows, steps, strict=True)]
        inside = all(0 <= i < n and not gap for (i, gap), n in zip(places, x.shape, strict=True))
        return x.read(tuple(i for i, _ in places)) if inside else fill

    def parts(draft: Draft) -> None:
        def write(index: Index) -> None:
            at = tuple(b.plus(own[0], i) for own, i in zip(kept, index, strict=True))
            draft.write(tuple(map(b.plus, lows, at, steps)), x.read(at))

        b.each(shape, lambda index: draft.write(index, fill))
        b.each(tuple(map(len, kept)), write)

    return b.computed(shape, x.dtype, cell, [x], parts=parts)


def _reduced(b: Arrays, out: Any, x: Array, axes: Shape, first: Values, turn: Any) -> Array:
    """Returns, for each kept index, the first value after `turn(place, cell, values)` on `axes`."""
    axes, home = tuple(sorted(axes)), b.scope
    sizes = tuple(x.shape[k] for k in axes)

    def cell(kept: Index) -> Value:
        def step(place: Index, now: Values) -> Values:
            sources = iter(kept), iter(place)
            whole = tuple(next(sources[k in axes]) for k in range(len(x.shape)))
            return turn(place, x.read(whole), now)

        with b.within(b.deepest([i for i in kept if isinstance(i, Value)], home)):
            return b.fold(sizes, first, step)[0]

    cost = math.prod(sizes) * x.cost
    if x.size > SMALL and 1 < out.size <= SMALL and out.size * cost > SMALL**2:  # not unrolled
        draft = Draft.blank(b, out.shape, out.dtype, in_loop=True)

        def write(flat: Value, nothing: Values) -> Values:
            draft.write(index := b.unravel(flat, out.shape), cell(index))
            return nothing

        b.count(out.size, [], write)
        return draft.finished()
    return b.computed(out.shape, out.dtype, cell, [x], cost)


def _identity(b: Arrays, name: str, dtype: np.dtype) -> Value:
    if name in ("min", "max"):
        limits: Any = np.iinfo(dtype) if dtype.kind in "iu" else None
        ends = (
            (limits.min, limits.max)
            if limits
            else (0, 1)
            if dtype.kind == "b"
            else (-np.inf, np.inf)
        )
        return b.constant(ends[name == "min"], dtype)
    return b.constant({"mul": 1, "and": -1}.get(name, 0), dtype)


def _reduce(name: str, b: Arrays, outs: Any, x: Array, axes: Shape, **_: Any) -> Array:
    def turn(place: Index, cell: Value, now: Values) -> Values:
        return [ELEMENTWISE[name](b, now[0], cell)]

    return _reduced(b, outs[0], x, axes, [_identity(b, name, x.dtype)], turn)


def _arg_extreme(name: str, b: Arrays, outs: Any, x: Array, axes: Shape, **_: Any) -> Array:
    """Returns the first place of the extreme, or of a NaN."""

    def turn(place: Index, cell: Value, now: Values) -> Values:
        better = b.compare("gt" if name == "max" else "lt", cell, now[1])
        if x.dtype.kind == "f":
            first_nan = b.binary(
                "and", b.compare("ne", cell, cell), b.compare("eq", now[1], now[1])
            )
            better = b.binary("or", better, first_nan)
        at = b.convert(b.index(place[0]), outs[0].dtype)
        return [b.where(better, at, now[0]), b.where(better, cell, now[1])]

    first = [b.constant(0, outs[0].dtype), _identity(b, name, x.dtype)]
    return _reduced(b, outs[0], x, axes, first, turn)


def _cumulative(name: str, b: Arrays, outs: Any, x: Array, axis: int, reverse: bool) -> Array:
    draft, size = Draft.blank(b, x.shape, x.dtype), x.shape[axis]

    def row(start: Index) -> None:
        def turn(step: Index, now: Values) -> Values:
            at = _put(start, axis, b.plus(size - 1, step[0], -1) if reverse else step[0])
            draft.write(at, total := ELEMENTWISE[name](b, now[0], x.read(at)))
            return [total]

        b.fold((size,), [_identity(b, name, x.dtype)], turn)

    b.each(_put(x.shape, axis, 1), row)
    return draft.finished()


def _sort(
    b: Arrays, outs: Any, *xs: Array, dimension: int, num_keys: int, is_stable: bool, **_: Any
) -> list[Array]:
    """Put each entry at its rank, found by counting. That suits a few whole numbers alone."""
    keys, size = xs[0].shared(), xs[0].shape[dimension]
    ties_show = len(xs) > 1 and not is_stable
    if ties_show or num_keys > 1 or keys.dtype.kind == "f" or size > _MOST_SORTED:
        raise NotImplementedError

    def precedes(index: Index) -> Value:
        *at, other = index
        own, theirs = (keys.read(_put(tuple(at), dimension, i)) for i in (at[dimension], other))
        earlier = b.compare("lt", b.index(other), b.index(at[dimension]))
        found = b.where(earlier, b.compare("le", theirs, own), b.compare("lt", theirs, own))
        return b.convert(found, INT)

    pairs = b.computed((*keys.shape, size), INT, precedes, [keys])
    ranks = _reduce("add", b, [outs[0].update(dtype=INT)], pairs, (len(keys.shape),)).shared()

    def ordered(x: Array) -> Array:
        draft = Draft.copy(b, x)
        b.each(x.shape, lambda at: draft.write(_put(at, dimension, ranks.read(at)), x.read(at)))
        return draft.finished()

    return list(map(ordered, xs))


def _dot(b: Arrays, outs: Any, x: Array, y: Array, dimension_numbers: Any, **_: Any) -> Array:
    """Whole numbers alone, since XLA's libraries multiply real matrices far more quickly."""
    (out,), (summed, batch) = outs, dimension_numbers
    if out.dtype.kind not in "iu":
        raise NotImplementedError
    sizes, rank = tuple(x.shape[k] for k in summed[0]), len(out.shape)

    def product(index: Index) -> Value:
        free, cells = iter(index[len(batch[0]) : rank]), []
        for array, own_batch, own_summed in zip((x, y), batch, summed, strict=True):
            given = dict(zip([*own_summed, *own_batch], [*index[rank:], *index], strict=False))
            at = tuple(given[k] if k in given else next(free) for k in range(len(array.shape)))
            cells.append(b.convert(array.shared().read(at), out.dtype))
        return b.binary("mul", *cells)

    products = b.computed((*out.shape, *sizes), out.dtype, product, [x, y])
    return _reduce("add", b, outs, products, tuple(range(rank, rank + len(sizes))))


def _put(index: Index, axis: int, i: Any) -> Index:
    return *index[:axis], i, *index[axis + 1 :]


def _same(b: Arrays, outs: Any, *xs: Array, **_: Any) -> Sequence[Array]:
    return xs


RULES: dict[str, Rule] = {
    **{name: functools.partial(elementwise, name) for name in ELEMENTWISE},
    **{f"reduce_{k}": functools.partial(_reduce, x) for k, x in _COMBINED.items()},
    **{f"cum{k}": functools.partial(_cumulative, x) for k, x in _COMBINED.items()},
    **{f"arg{name}": functools.partial(_arg_extreme, name) for name in ("min", "max")},
    **dict.fromkeys(("copy", "stop_gradient", "optimization_barrier"), _same),
    "broadcast_in_dim": _broadcast,
    "reshape": _reshape,
    "squeeze": _regrouped,
    "slice": _slice,
    "split": _split,
    "unstack": _unstack,
    "transpose": _transpose,
    "rev": _rev,
    "tile": _tile,
    "iota": _iota,
    "concatenate": _concatenate,
    "stack": _stack,
    "pad": _pad,
    "sort": _sort,
    "dot_general": _dot,
}
