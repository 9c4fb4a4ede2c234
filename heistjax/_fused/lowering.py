"""From a jaxpr to instructions: its equations in order, and its calls, loops and branches.

Lanes may disagree on a loop's length or on a branch. The code then runs while any active lane needs
it, and each lane keeps only what is meant for it.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jax.extend.core import Literal

from heistjax._fused import indexing, primitives
from heistjax._fused.arrays import SMALL, Array, Arrays, Draft, Index
from heistjax._fused.ir import ELEMENTS, Buffer, Value, Values

# By primitive: the parameter that holds the jaxpr that it calls.
CALLS = {"jit": "jaxpr", "custom_vmap_call": "call", "checkpoint": "jaxpr", "remat2": "jaxpr"}
CALLS |= dict.fromkeys(("closed_call", "custom_jvp_call", "custom_vjp_call"), "call_jaxpr")

_RULES = primitives.RULES | indexing.RULES
_MOST_CELLS = 2**22  # so that every index fits in 32 bits, for any count of lanes


class Unsupported(Exception):
    """A program holds what the compiler does not cover. `equations` lead to it, outermost last."""

    def __init__(self, what: str, equations: Sequence[Any] = ()) -> None:
        super().__init__(what)
        self.equations = list(equations)


def is_covered(primitive: str) -> bool:
    return any(primitive in x for x in (_RULES, CALLS, _CONTROL))


def require_supported(aval: Any) -> None:
    if getattr(aval, "dtype", None) not in ELEMENTS:
        raise Unsupported(f"the type {aval.str_short()}")
    if aval.size > _MOST_CELLS:
        raise Unsupported(f"an array as large as {aval.str_short()}")


def lower(b: Arrays, closed: Any, arguments: Sequence[Array], active: Value) -> list[Array]:
    """Returns the results of a jaxpr. Those of lanes that are not `active` may be anything."""
    jaxpr, consts = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
    uses, arrays = _uses(jaxpr), {}

    def bind(variables: Any, values: Any) -> None:
        for variable, x in zip(variables, values, strict=True):
            arrays[variable] = x.shared() if x.formula and uses[variable] > 1 else x

    def read(x: Any) -> Array:
        if not hasattr(x, "val"):
            return arrays[x]
        require_supported(x.aval)
        return b.literal(x.val, x.aval.dtype)

    for variable, value in zip(jaxpr.constvars, consts, strict=True):
        require_supported(variable.aval)
        arrays[variable] = b.literal(value, variable.aval.dtype)
    bind(jaxpr.invars, arguments)
    for equation in jaxpr.eqns:
        name, outs = equation.primitive.name, [x.aval for x in equation.outvars]
        try:
            for aval in outs:
                require_supported(aval)
            results = _apply(
                b, name, outs, list(map(read, equation.invars)), equation.params, active
            )
        except Unsupported as error:
            error.equations.append(equation)
            raise
        bind(equation.outvars, [results] if isinstance(results, Array) else results)
    return list(map(read, jaxpr.outvars))


@functools.lru_cache(256)  # the small functions of `jax.numpy` come again and again
def _uses(jaxpr: Any) -> Counter[Any]:
    read = [*jaxpr.outvars, *(x for equation in jaxpr.eqns for x in equation.invars)]
    return Counter(x for x in read if type(x) is not Literal)


def _apply(b: Arrays, name: str, outs: Any, xs: list[Array], params: Any, active: Value) -> Any:
    try:
        if name in _RULES:
            return _RULES[name](b, outs, *xs, **params)
    except (NotImplementedError, TypeError):  # the latter for a parameter that JAX has added
        raise Unsupported(f"this use of the primitive {name}") from None
    if name in CALLS:
        return lower(b, params[CALLS[name]], xs, active)
    if name not in _CONTROL:
        raise Unsupported(f"the primitive {name}")
    return _CONTROL[name](b, outs, xs, active, **params)


class _Carry:
    """Arrays as the values that a loop or a branch passes on.

    A small array is its cells. A large one is two buffers, which take turns to be written.
    """

    def __init__(self, b: Arrays, arrays: Sequence[Array], uniform: Any = ()) -> None:
        self._b, self._like, self.first = b, arrays, list[Value]()
        self._owners: dict[int, tuple[int, ...]] = {}
        for number, x in enumerate(arrays):
            if x.cells is not None:
                self.first += x.cells if number in uniform else map(b.spread, x.cells)
            else:
                now, spare = (b.allocate(x.dtype, x.size) for _ in range(2))
                x.fill(now)
                self.first += [now.pointer, spare.pointer]
                self._owners[number] = now.owners + spare.owners

    def arrays(self, values: Values) -> list[Array]:
        return [x for x, _ in self._unpacked(values)]

    def updated(self, values: Values, new: Sequence[Array], mask: Value | None) -> Values:
        """Returns the values that hold `new` in the lanes of `mask`, and the old in the rest."""
        b, after = self._b, list[Value]()
        for number, ((old, own), x) in enumerate(zip(self._unpacked(values), new, strict=True)):
            if mask and mask.lanes > 1:
                x = b.computed(x.shape, x.dtype, functools.partial(self._mixed, mask, x, old), [x])
            if x.cells is None:
                x.fill(Buffer(own[1], x.dtype, b.width, self._owners[number]))
            after += own[::-1] if x.cells is None else x.cells
        return after

    def _mixed(self, mask: Value, new: Array, old: Array, index: Index) -> Value:
        return self._b.where(mask, new.read(index), old.read(index))

    def _unpacked(self, values: Values) -> Iterator[tuple[Array, Values]]:
        b, start = self._b, 0
        for number, x in enumerate(self._like):
            own = values[start : (start := start + (x.size if x.size <= SMALL else 2))]
            if x.size <= SMALL:
                yield Array(b, x.shape, x.dtype, own), own
            else:
                buffer = Buffer(own[0], x.dtype, b.width, self._owners[number])
                yield b.stored(x.shape, buffer), own


def _while(b: Arrays, outs: Any, xs: list[Array], active: Value, **p: Any) -> list[Array]:
    xs, split = [x.shared() for x in xs], p["cond_nconsts"] + p["body_nconsts"]
    tested, fixed, carry = (
        xs[: p["cond_nconsts"]],
        xs[p["cond_nconsts"] : split],
        _Carry(b, xs[split:]),
    )
    mask = active

    def going(now: Values) -> Value:
        nonlocal mask
        (wanted,) = lower(b, p["cond_jaxpr"], tested + carry.arrays(now), active)
        if wanted.shape:  # as `vmap` leaves it
            raise Unsupported("a while loop under vmap")
        mask = b.binary("and", wanted.read(()), active)
        return b.any(mask)

    def turn(now: Values) -> Values:
        return carry.updated(now, lower(b, p["body_jaxpr"], fixed + carry.arrays(now), mask), mask)

    return carry.arrays(b.loop(carry.first, going, turn))


def _scan(b: Arrays, outs: Any, xs: list[Array], active: Value, **p: Any) -> list[Array]:
    body, length, (start, end) = p["jaxpr"], p["length"], scan_carry(p["jaxpr"], xs, outs)
    xs = [x.shared() if i < start else x for i, x in enumerate(xs)]
    first, count = xs[start:end], end - start
    carry = _Carry(b, first, _counters(body.jaxpr, start, first))
    drafts = [Draft.blank(b, y.shape, y.dtype, in_loop=True) for y in outs[count:]]

    def turn(step: Value, now: Values) -> Values:
        at = b.plus(length - 1, step, -1) if p["reverse"] else step

        def row(x: Array) -> Array:
            return b.computed(x.shape[1:], x.dtype, lambda index: x.read((at, *index)), [x], 0)

        def keep(draft: Draft, y: Array) -> None:
            b.each(y.shape, lambda index: draft.write((at, *index), y.read(index)))

        results = lower(b, body, [*xs[:start], *carry.arrays(now), *map(row, xs[end:])], active)
        for draft, y in zip(drafts, results[count:], strict=True):
            keep(draft, y)
        return carry.updated(now, results[:count], None)

    last = carry.arrays(b.count(length, carry.first, turn)) if length else first
    return last + [draft.finished() for draft in drafts]


def scan_carry(body: Any, operands: Sequence[Any], results: Sequence[Any]) -> tuple[int, int]:
    """Returns where a scan's carry starts and ends among its operands.

    It goes by which arrays have a further axis, since JAX's parameters for this vary by version.
    """
    end, count = (
        sum(len(x.shape) == len(y.shape) for x, y in zip(inner, outer, strict=True))
        for inner, outer in ((body.in_avals, operands), (body.out_avals, results))
    )
    return end - count, end


def _counters(body: Any, start: int, first: Sequence[Array]) -> set[int]:
    """Returns the carried numbers that count alike in all lanes, and so index with no gather."""
    steps = {x.outvars[0]: x.invars for x in body.eqns if x.primitive.name == "add"}
    return {
        i
        for i, (x, old, new) in enumerate(
            zip(first, body.invars[start:], body.outvars, strict=False)
        )
        if not x.shape and x.read(()).lanes == 1 and type(new) is not Literal and new in steps
        if steps[new][0] is old and type(steps[new][1]) is Literal
    }


def _cond(b: Arrays, outs: Any, xs: list[Array], active: Value, **p: Any) -> list[Array]:
    branches = p["branches"]
    which, operands = b.clamped(xs[0].read(()), len(branches) - 1)[0], xs[1:]
    if isinstance(which, int):
        return lower(b, branches[which], operands, active)

    def zeros(out: Any) -> Array:
        return b.computed(out.shape, out.dtype, lambda _: b.constant(0, np.dtype(out.dtype)))

    def inside(x: Array) -> Array:
        """Returns `x` as a value of the branch, so that no work on it moves out of the branch."""
        if x.cells is None:
            return x.shared()
        cells = [y._replace(scope=b.scope) if y.constant is None else y for y in x.cells]
        return Array(b, x.shape, x.dtype, cells)

    def taken(branch: Any, mask: Value, before: Values) -> Values:
        return carry.updated(before, lower(b, branch, list(map(inside, operands)), mask), mask)

    # A branch that does no work needs no test: the others overwrite its results.
    free = next((i for i, x in enumerate(branches) if not x.jaxpr.eqns), None)
    usual = list(map(zeros, outs)) if free is None else lower(b, branches[free], operands, active)
    carry = _Carry(b, usual)
    values: Values = carry.first
    for number in set(range(len(branches))) - {free}:
        mask = b.binary("and", b.compare("eq", which, b.constant(number)), active)
        values = b.branch(
            b.any(mask), values, functools.partial(taken, branches[number], mask, values)
        )
    return carry.arrays(values)


def _platform(b: Arrays, outs: Any, xs: list[Array], active: Value, **p: Any) -> list[Array]:
    fitting = (i for i, names in enumerate(p["platforms"]) if names is None or b.platform in names)
    return [b.literal(next(fitting), outs[0].dtype)]


_CONTROL = {"while": _while, "scan": _scan, "cond": _cond, "platform_index": _platform}
