"""One lane's arrays. A small one is a value for each cell, and is worked on without loops.

A large one is a formula from an index to its cell, so a chain of operations becomes one loop. It
goes into memory only if it is read often, or is put together from parts.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from heistjax._fused.ir import BOOL, INT, Buffer, Value, Values
from heistjax._fused.scalars import Scalars

SMALL = 16  # cells
_UNROLLED = 2  # cells of a large array that one turn of its loop may serve, along its short axes
_CHEAP = 30  # operations that a formula may repeat for each reader
_DIRECT = 100  # operations up to which a known cell is worked out alone
_DEEPEST = 120  # formulas within formulas, which Python's stack must hold
_SELECTED = 16  # cells among which selects choose more quickly than a gather does

Shape = tuple[int, ...]
Index = tuple[Any, ...]  # for each axis an int, or an int32 `Value` that is in range
Formula = Callable[[Index], Value]


class Arrays(Scalars):
    def index(self, i: Any) -> Value:
        return i if isinstance(i, Value) else self.constant(i)

    def plus(self, i: Any, j: Any, times: int = 1) -> Any:
        """Returns `i + j * times`, for indices."""
        if isinstance(j, int) and isinstance(i, int):
            return i + j * times
        scaled = self.binary("mul", self.index(j), self.constant(times))
        return self.binary("add", self.index(i), scaled)

    def ravel(self, index: Index, shape: Shape) -> Any:
        flat = 0
        for i, size in zip(index, shape, strict=True):
            flat = self.plus(i, flat, size)
        return flat

    def unravel(self, flat: Any, shape: Shape) -> Index:
        if isinstance(flat, int):
            return tuple(map(int, np.unravel_index(flat, shape)))
        index, flat = [], flat._replace(dtype=np.dtype("u4"))
        for size in shape[:0:-1]:
            index.append(self.divide("rem", flat, self.like(flat, size)) if size > 1 else None)
            flat = self.divide("div", flat, self.like(flat, size))
        return tuple(x._replace(dtype=INT) if x else 0 for x in [flat, *index[::-1]])

    def clamped(self, start: Value, most: int) -> tuple[Any, Value]:
        """Returns a computed index of any type kept from 0 to `most`, and whether it was so."""
        wide = start if start.dtype.itemsize >= 4 else self.convert(start, INT)
        kept = self.clamp(self.like(wide, 0), wide, self.like(wide, most))
        known = 0 if most == 0 else kept.constant
        return self.convert(kept, INT) if known is None else int(known), self.compare(
            "eq", kept, wide
        )

    def fold(self, shape: Shape, first: Values, turn: Callable[[Index, Values], Values]) -> Values:
        """Returns `first` after a `turn` for each index, in order."""
        if math.prod(shape) <= SMALL:
            for index in itertools.product(*map(range, shape)):
                first = turn(index, first)
            return first
        looped, unrolled = set(), 1
        for axis in sorted(range(len(shape)), key=shape.__getitem__):
            unrolled *= shape[axis]
            looped |= {axis} if unrolled > _UNROLLED else set()

        def nest(index: Index, carry: Values) -> Values:
            if (axis := len(index)) == len(shape):
                return turn(index, carry)
            if axis in looped:
                return self.count(shape[axis], carry, lambda i, now: nest((*index, i), now))
            for i in range(shape[axis]):
                carry = nest((*index, i), carry)
            return carry

        return nest((), list(map(self.spread, first)))

    def count(self, times: Any, first: Values, turn: Callable[[Value, Values], Values]) -> Values:
        """Returns `first` after a loop of `turn`, which is given the number of each."""
        return self.loop(
            [self.constant(0), *first],
            lambda now: self.compare("lt", now[0], self.index(times)),
            lambda now: [self.plus(now[0], 1), *turn(now[0], now[1:])],
        )[1:]

    def each(self, shape: Shape, visit: Callable[[Index], object]) -> None:
        def turn(index: Index, nothing: Values) -> Values:
            visit(index)
            return nothing

        self.fold(shape, [], turn)

    def literal(self, value: Any, dtype: np.dtype) -> "Array":
        data = np.asarray(value).astype(dtype)
        if data.size <= SMALL:
            return Array(self, data.shape, dtype, [self.constant(x, dtype) for x in data.flat])
        return Array(self, data.shape, dtype, buffer=self.table(data))

    def stored(self, shape: Shape, buffer: Buffer) -> "Array":
        """Returns the array in a buffer that will not change in this scope."""
        array = Array(self, shape, buffer.dtype, buffer=buffer)
        return array if array.size > SMALL else self.computed(shape, array.dtype, array.read)

    def computed(
        self,
        shape: Shape,
        dtype: Any,
        formula: Formula,
        of: Sequence["Array"] = (),
        cost: int = 1,
        parts: Callable[["Draft"], None] | None = None,
    ) -> "Array":
        """Returns the array whose cells `formula` gives, by `cost` operations on those `of`."""
        if math.prod(shape) <= SMALL:
            indices = itertools.product(*map(range, shape))
            return Array(self, shape, dtype, list(map(formula, indices)))
        array = Array(self, shape, dtype)
        array.formula = formula
        array.cost = cost + sum(1 if x.kept else x.cost for x in of)
        array.work = cost + sum(x.work for x in of)
        # Filling a buffer goes through a loop for each axis.
        array.depth = max((x.depth + 1 + x.kept * (2 + 2 * len(x.shape)) for x in of), default=1)
        array.parts, array.kept = parts, parts is not None
        if array.depth > _DEEPEST:
            array.memory()
        return array


class Array:
    """It has `cells` if it is small, and otherwise a `formula`, a `buffer` or both."""

    formula: Formula | None = None
    parts: Callable[["Draft"], None] | None = None  # with these, `formula` takes only known indices
    kept = False  # whether a loop reads it from memory
    cost = 1  # the operations for a cell, from what is `kept`
    work = 1  # and from what is in memory already
    depth = 0

    def __init__(
        self,
        b: Arrays,
        shape: Shape,
        dtype: np.dtype,
        cells: Values | None = None,
        buffer: Buffer | None = None,
    ) -> None:
        self._b, self._home, self._buffer = b, b.scope, buffer
        self.shape, self.dtype, self.cells, self.size = shape, dtype, cells, math.prod(shape)
        self._read: dict[Index, Value] = {}

    def shared(self) -> "Array":
        """Returns it, having noted that its cells will each be read more than once."""
        self.kept |= self.cost > _CHEAP
        return self

    def read(self, index: Index) -> Value:
        b, known = self._b, Value not in map(type, index)
        if self.cells is not None:
            if known:
                return self.cells[b.ravel(index, self.shape)]
            open_ = [(i, n) for i, n in zip(index, self.shape, strict=True) if type(i) is Value]
            if math.prod(n for _, n in open_) <= _SELECTED and any(i.lanes > 1 for i, _ in open_):
                axis = list(map(type, index)).index(Value)
                others = ((*index[:axis], i, *index[axis + 1 :]) for i in range(self.shape[axis]))
                return b.select(index[axis], *map(self.read, others))
        elif self.formula and (self.work <= _DIRECT if known else not self.kept):
            if index not in self._read:
                self._read[index] = self.formula(index)
            return self._read[index]
        return b.load(self.memory(), b.index(b.ravel(index, self.shape)))

    def memory(self) -> Buffer:
        """Returns the buffer that holds it, which is filled in the scope where it was made."""
        b = self._b
        if self._buffer:
            return self._buffer
        if self.cells and all(x.constant is not None for x in self.cells):
            self._buffer = b.table(np.array([x.constant for x in self.cells], self.dtype))
            return self._buffer
        with b.within(self._home):
            self.fill(buffer := b.allocate(self.dtype, self.size))
        self._buffer, self.formula, self.parts = buffer, None, None
        self.cost, self.work, self.depth = 1, 1, 0
        return buffer

    def fill(self, buffer: Buffer) -> None:
        draft = Draft(self._b, self.shape, self.dtype, buffer)
        if self.parts:
            return self.parts(draft)
        read = self.formula or self.read
        return self._b.each(self.shape, lambda index: draft.write(index, read(index)))


class Draft:
    """An array that is being written. Without a buffer, that must not happen in a loop."""

    def __init__(self, b: Arrays, shape: Shape, dtype: np.dtype, buffer: Buffer | None) -> None:
        self._b, self._shape, self._dtype, self._buffer = b, shape, dtype, buffer
        self._cells: Any = None if buffer else [None] * math.prod(shape)

    @classmethod
    def blank(cls, b: Arrays, shape: Shape, dtype: np.dtype, in_loop: bool = False) -> "Draft":
        size = math.prod(shape)
        return cls(b, shape, dtype, b.allocate(dtype, size) if in_loop or size > SMALL else None)

    @classmethod
    def copy(cls, b: Arrays, array: Array, in_loop: bool = False) -> "Draft":
        draft = cls.blank(b, array.shape, array.dtype, in_loop)
        b.each(array.shape, lambda index: draft.write(index, array.read(index)))
        return draft

    def write(self, index: Index, x: Value) -> None:
        self.update(index, lambda old: x, reads=False)

    def update(self, index: Index, change: Callable[[Any], Value], reads: bool = True) -> None:
        """Put `change(cell)` in place of a cell."""
        b = self._b
        if self._buffer:
            flat = b.index(b.ravel(index, self._shape))
            old = b.load(self._buffer, flat, changing=True) if reads else None
            return b.store(self._buffer, flat, change(old))
        places = (
            [i] if isinstance(i, int) else range(n) for i, n in zip(index, self._shape, strict=True)
        )
        for place in itertools.product(*places):
            here, at = b.constant(True, BOOL), b.ravel(place, self._shape)
            for i, j in zip(index, place, strict=True):
                if isinstance(i, Value):
                    here = b.binary("and", b.compare("eq", i, b.constant(j)), here)
            new = change(old := self._cells[at])
            self._cells[at] = b.where(here, new, old or new)
        return None

    def finished(self) -> Array:
        if self._buffer:
            return self._b.stored(self._shape, self._buffer)
        return Array(self._b, self._shape, self._dtype, self._cells)
