"""Kernels for a CPU, for vectors that are mostly the zeros of one-hot codes.

A view has tens of codes, which are hundreds of floats as one-hot vectors. XLA's gathers and
scatters are too slow to gain from that. Here a linear layer is a sum of rows, as is its gradient.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from heistjax._fused import calls, native
from heistjax._fused.ir import INT, Buffer, Value, Values

_REAL, _WORD = np.dtype("f4"), np.dtype("u4")
_MOST_VECTORS = 16  # of a row, which registers must hold


def on_cpu() -> bool:
    """Returns whether these kernels may be traced here."""
    return bool(calls.calling.value) and calls.calling.value.platform == "cpu"


def fits(weights: Array) -> bool:
    """Returns whether `embed` takes these weights."""
    vectors, rest = divmod(weights.shape[1], native.vector_width())
    return weights.dtype == _REAL and not rest and vectors <= _MOST_VECTORS


class Sparse(NamedTuple):
    """Vectors of inputs, each part [count, entries]."""

    codes: Any  # int32: which of a run of inputs is 1. Out of range, none is.
    numbers: Any  # int32: those whose binary digits are a run of inputs, lowest first
    reals: Any  # float32: single inputs


class Places(NamedTuple):
    """Which inputs each entry of a `Sparse` stands for. A run is its first input and its length."""

    codes: tuple[tuple[int, int], ...]
    numbers: tuple[tuple[int, int], ...]
    reals: tuple[int, ...]


def expand(inputs: Sparse, places: Places, size: int) -> Array:
    """Returns float32[size], for `inputs` with a count of 1. Under `vmap` it stays one kernel."""

    def play(shared: Any, own: Any) -> list[Array]:
        result = jax.ShapeDtypeStruct((len(own[0]), size), _REAL)
        return [calls.call(_expansion(size, places), result, len(own[0]), *own)]

    return calls.for_one_lane(play)([], list(inputs))[0]


def embed(weights: Array, inputs: Sparse, places: Places) -> Array:
    """Returns `inputs @ weights`, float32[count, units]."""
    return _product.bind(weights, *inputs, places=places, size=len(weights), transposed=False)


# `inputs @ matrix`, or with `transposed` `inputs.T @ matrix`. It is a primitive, since a custom VJP
# would rule out forward mode and second derivatives, which natural gradients and LOLA need.
_product = Primitive("sparse_product")


@_product.def_abstract_eval
def _result(matrix: Any, codes: Any, *_: Any, places: Places, size: int, transposed: bool) -> Any:
    return matrix.update(shape=(size if transposed else codes.shape[0], matrix.shape[1]))


def _launch(matrix: Array, *inputs: Array, places: Places, size: int, transposed: bool) -> Array:
    count, units = len(inputs[0]), matrix.shape[1]
    name = (_backward if transposed else _forward)((size, units), places)
    result = jax.ShapeDtypeStruct((size if transposed else count, units), _REAL)
    return calls.call(name, result, count, matrix, *inputs)


def _along_matrix(tangent: Array, _: Array, *inputs: Array, **params: Any) -> Array:
    return _product.bind(tangent, *inputs, **params)


def _along_reals(tangent: Array, matrix: Array, *_: Array, **params: Any) -> Array:
    rows = np.array(params["places"].reals, np.int32)
    if not params["transposed"]:
        return tangent @ matrix.at[rows].get(unique_indices=True)
    zeros = jnp.zeros((params["size"], matrix.shape[1]), _REAL)
    return zeros.at[rows].set(tangent.T @ matrix, unique_indices=True)


def _transpose(incoming: Any, _: Any, *inputs: Any, transposed: bool, **params: Any) -> list[Any]:
    matrix = ad.instantiate_zeros(incoming)
    return [_product.bind(matrix, *inputs, transposed=not transposed, **params), None, None, None]


def _one_by_one(axis: Any, arguments: Any, places_of_axis: Any, **params: Any) -> tuple[Array, Any]:
    if all(place is None for place in places_of_axis):
        return _product.bind(*arguments, **params), None
    pairs = zip(arguments, places_of_axis, strict=True)
    leading = [batching.bdim_at_front(x, place, axis.size) for x, place in pairs]
    return jax.lax.map(lambda x: _product.bind(*x, **params), leading), 0


_product.def_impl(_launch)
mlir.register_lowering(_product, mlir.lower_fun(_launch, multiple_results=False))
ad.defjvp(_product, _along_matrix, None, None, _along_reals)
ad.primitive_transposes[_product] = _transpose
batching.fancy_primitive_batchers[_product] = _one_by_one


class _Writer(calls.Writer):
    """Its last arguments are a `Sparse`. A row of a matrix is a few vectors."""

    def __init__(self, units: int, places: Places, arguments: int = 4) -> None:
        super().__init__(native.vector_width(), arguments, 1)
        self._units, self._places = units, places
        self.zeros = [self.spread(self.constant(0, _REAL))] * (units // self.width)

    def _row(self, matrix: Value, number: Value) -> Buffer:
        return Buffer(self.offset(matrix, self._units * _REAL.itemsize, number), _REAL, self.width)

    def read(self, matrix: Value, number: Value) -> Values:
        row = self._row(matrix, number)
        return [self.load(row, self.constant(i), changing=True) for i in range(len(self.zeros))]

    def write(self, matrix: Value, number: Value, vectors: Values) -> None:
        for i, x in enumerate(vectors):
            self.store(self._row(matrix, number), self.constant(i), x)

    def added(self, totals: Values, vectors: Values, times: Value | None) -> Values:
        pairs = zip(totals, vectors, strict=True)
        if times is None:
            return [self.binary("add", total, x) for total, x in pairs]
        return [self.intrinsic("fmuladd", x, times, total) for total, x in pairs]

    def fold_inputs(self, item: Value, first: Values, turn: Callable[..., Values]) -> Values:
        """Returns `first` after `turn(input, its value or None for 1, carry)` for each input."""

        def entry(kind: int, dtype: np.dtype, at: Value) -> Value:
            size = len(self._places[kind]) * dtype.itemsize
            return self.load(
                Buffer(self.offset(self.arguments[kind - 3], size, item), dtype, 1), at
            )

        def looked_up(numbers: Iterable[int], dtype: np.dtype, at: Value) -> Value:
            return self.load(self.table(np.array(list(numbers), dtype)), at)

        def code(at: Value, carry: Values) -> Values:
            starts, lengths = zip(*self._places.codes, strict=True)
            x = entry(0, _WORD, at)
            number = self.plus(looked_up(starts, INT, at), self.convert(x, INT))
            inside = self.compare("lt", x, looked_up(lengths, _WORD, at))
            return self.branch(inside, carry, lambda: turn(number, None, carry))

        def digits(at: Value, carry: Values) -> Values:
            starts, lengths = zip(*self._places.numbers, strict=True)
            mask = looked_up((2**x - 1 for x in lengths), _WORD, at)

            def lowest(now: Values) -> Values:
                left, *carry = now
                place = self.convert(self.intrinsic("cttz", left, flag=("i1 true",)), INT)
                rest = self.binary("and", left, self.binary("sub", left, self.like(left, 1)))
                return [rest, *turn(self.plus(looked_up(starts, INT, at), place), None, carry)]

            first = [self.binary("and", entry(1, _WORD, at), mask), *carry]
            return self.loop(first, lambda x: self.compare("ne", x[0], self.like(mask, 0)), lowest)[
                1:
            ]

        def real(at: Value, carry: Values) -> Values:
            return turn(looked_up(self._places.reals, INT, at), entry(2, _REAL, at), carry)

        for places, visit in zip(self._places, (code, digits, real), strict=True):
            first = self.count(len(places), first, visit) if places else first
        return first


@functools.cache
def _forward(shape: tuple[int, int], places: Places) -> str:
    b = _Writer(shape[1], places)

    def turn(number: Value, times: Value | None, totals: Values) -> Values:
        return b.added(totals, b.read(b.arguments[0], number), times)

    b.repeat(b.items, lambda item: b.write(b.results[0], item, b.fold_inputs(item, b.zeros, turn)))
    return calls.registered(b.module())


@functools.cache
def _backward(shape: tuple[int, int], places: Places) -> str:
    b = _Writer(shape[1], places)

    def visit(item: Value) -> None:
        incoming = b.read(b.arguments[0], item)

        def turn(number: Value, times: Value | None, nothing: Values) -> Values:
            b.write(b.results[0], number, b.added(b.read(b.results[0], number), incoming, times))
            return nothing

        b.fold_inputs(item, [], turn)

    b.repeat(shape[0], lambda number: b.write(b.results[0], number, b.zeros))
    b.repeat(b.items, visit)
    return calls.registered(b.module())


@functools.cache
def _expansion(size: int, places: Places) -> str:
    b = _Writer(0, places, 3)

    def visit(item: Value) -> None:
        row = Buffer(b.offset(b.results[0], size * _REAL.itemsize, item), _REAL, 1)
        zeroing = [b.typed(row.pointer), "i8 0", f"i64 {size * _REAL.itemsize}", "i1 false"]
        b.scope.lines.append(b.call("void", "memset.p0.i64", zeroing))

        def turn(number: Value, x: Value | None, nothing: Values) -> Values:
            b.store(row, number, x or b.constant(1, _REAL))
            return nothing

        b.fold_inputs(item, [], turn)

    b.repeat(b.items, visit)
    return calls.registered(b.module())
