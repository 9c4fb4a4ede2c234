"""JAX's elementwise primitives on single values, with XLA's results where LLVM defines none."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from heistjax._fused.ir import BOOL, ELEMENTS, Builder, Value, mangled, type_of

# Whole numbers that are known are worked out at once, so that an index made of them is known too.
_FOLDED: dict[str, Callable[..., Any]] = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
_FOLDED |= {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_SHIFTS = {"shift_left": "shl", "shift_right_logical": "lshr", "shift_right_arithmetic": "ashr"}


class Scalars(Builder):
    def binary(self, name: str, x: Value, y: Value) -> Value:
        """Returns `x + y`, `x - y`, `x * y`, or their bitwise and, or or xor."""
        if x.dtype.kind == "f":
            return self._instruction(f"f{name}", x, y)
        if x.constant is not None and y.constant is not None:
            return self.constant(_FOLDED[name](x.constant, y.constant), x.dtype)
        if name != "and" and y.constant == (name == "mul"):
            return x
        return y if name in ("add", "or") and x.constant == 0 else self._instruction(name, x, y)

    def compare(self, name: str, x: Value, y: Value) -> Value:
        if x.dtype.kind == "f":
            x, y = self._flushed(x), self._flushed(y)
        if x.constant is not None and y.constant is not None:
            return self.constant(_COMPARISONS[name](x.constant, y.constant), BOOL)
        if x.dtype.kind == "f":
            return self._instruction("fcmp une" if name == "ne" else f"fcmp o{name}", x, y, BOOL)
        return self._instruction(f"icmp {_sign(x) * (name not in ('eq', 'ne'))}{name}", x, y, BOOL)

    def where(self, condition: Value, yes: Value, no: Value) -> Value:
        if condition.constant is not None or yes.name == no.name:
            return yes if condition.constant else no
        lanes = max(condition.lanes, yes.lanes, no.lanes)
        choices = f"{self.typed(yes, lanes)}, {self.typed(no, lanes)}"
        instruction = f"select {self.typed(condition)}, {choices}"
        return self.emit(instruction, yes.dtype, lanes, (condition, yes, no))

    def select(self, which: Value, *cases: Value) -> Value:
        """Returns `cases[which]`, or the nearest case if there is no such one."""
        if which.dtype == BOOL:
            return self.where(which, cases[-1], cases[0])
        chosen = cases[0]
        for number, case in enumerate(cases[1:], 1):
            chosen = self.where(self.compare("ge", which, self.like(which, number)), case, chosen)
        return chosen

    def like(self, x: Value, value: Any) -> Value:
        return self.constant(value, x.dtype)

    def convert(self, x: Value, dtype: np.dtype) -> Value:
        if x.dtype == dtype:
            return x
        if x.constant is not None and x.dtype.kind != "f":
            return self.constant(x.constant, dtype)
        if dtype == BOOL:
            return self.compare("ne", x, self.like(x, 0))
        if x.dtype.kind == "f" and dtype.kind == "f":
            return self.cast("fpext" if dtype.itemsize == 8 else "fptrunc", x, dtype)
        if x.dtype.kind == "f":  # it saturates, and NaN gives 0
            types = f"{mangled(dtype, x.lanes)}.{mangled(x.dtype, x.lanes)}"
            name = f"fpto{'s' if dtype.kind == 'i' else 'u'}i.sat.{types}"
            call = self.call(type_of(dtype, x.lanes), name, [self.typed(x)])
            return self.emit(call, dtype, x.lanes, [x])
        if dtype.kind == "f":
            return self.cast(f"{_sign(x)}itofp", x, dtype)
        if ELEMENTS[dtype] == ELEMENTS[x.dtype]:
            return x._replace(dtype=dtype)
        widen = "sext" if x.dtype.kind == "i" else "zext"
        return self.cast("trunc" if dtype.itemsize < x.dtype.itemsize else widen, x, dtype)

    def extreme(self, name: str, x: Value, y: Value) -> Value:
        """Returns the `min` or the `max`, which is NaN if either is."""
        if x.dtype.kind == "f":
            return self.intrinsic(f"{name}imum", x, y)
        if x.constant is not None and y.constant is not None:
            return (min if name == "min" else max)(x, y, key=lambda z: z.constant)
        return self.intrinsic(_sign(x) + name, x, y)

    def clamp(self, low: Value, x: Value, high: Value) -> Value:
        return self.extreme("min", self.extreme("max", x, low), high)

    def divide(self, name: str, x: Value, y: Value) -> Value:
        """Returns the `div` or the `rem`. Dividing by 0 gives -1, and leaves `x` over."""
        if x.dtype.kind == "f":
            if name == "rem":
                raise NotImplementedError
            if y.constant is None:
                return self._instruction("fdiv", x, y)
            with np.errstate(all="ignore"):  # XLA multiplies by a constant's reciprocal
                return self.binary("mul", x, self.like(y, 1 / y.constant))
        zero = traps = self.compare("eq", y, self.like(y, 0))
        if x.dtype.kind == "i" and (y.constant is None or y.constant == -1):
            least = self.compare("eq", x, self.like(x, np.iinfo(x.dtype).min))
            overflows = self.binary("and", least, self.compare("eq", y, self.like(y, -1)))
            traps = self.binary("or", zero, overflows)
        result = self._instruction(_sign(x) + name, x, self.where(traps, self.like(y, 1), y))
        return self.where(zero, self.like(x, -1) if name == "div" else x, result)

    def shift(self, name: str, x: Value, by: Value) -> Value:
        """Returns `x` shifted. An amount that is negative, or too large, shifts every bit out."""
        unsigned = self.convert(by, np.dtype(f"u{by.dtype.itemsize}"))
        most = self.like(unsigned, 8 * x.dtype.itemsize - 1)
        if name == "shift_right_arithmetic":
            return self._instruction("ashr", x, self.extreme("min", unsigned, most))
        shifted = self._instruction(_SHIFTS[name], x, by)
        return self.where(self.compare("le", unsigned, most), shifted, self.like(x, 0))

    def negative(self, x: Value) -> Value:
        return self.binary("sub", self.like(x, -0.0 if x.dtype.kind == "f" else 0), x)

    def absolute(self, x: Value) -> Value:
        if x.dtype.kind == "f":
            return self.intrinsic("fabs", x)
        return self.extreme("max", x, self.negative(x))

    def sign(self, x: Value) -> Value:
        zero = self.like(x, 0)
        lower = self.where(self.compare("lt", x, zero), self.like(x, -1), x)
        return self.where(self.compare("gt", x, zero), self.like(x, 1), lower)

    def power(self, x: Value, exponent: int) -> Value:
        if exponent < 0:
            return self.divide("div", self.like(x, 1), self.power(x, -exponent))
        if exponent < 2:
            return x if exponent else self.like(x, 1)
        half = self.power(self.binary("mul", x, x), exponent // 2)
        return self.binary("mul", x, half) if exponent % 2 else half

    def intrinsic(self, name: str, *xs: Value, flag: tuple[str, ...] = ()) -> Value:
        dtype, lanes = xs[0].dtype, max(x.lanes for x in xs)
        arguments = [*(self.typed(x, lanes) for x in xs), *flag]
        call = self.call(type_of(dtype, lanes), f"{name}.{mangled(dtype, lanes)}", arguments)
        return self.emit(call, dtype, lanes, xs)

    def _flushed(self, x: Value) -> Value:
        """Returns 0 for a subnormal number, which is what XLA takes it for."""
        least, zero = self.like(x, np.finfo(x.dtype).tiny), self.like(x, 0)
        if x.constant is not None:
            return zero if abs(x.constant) < least.constant else x
        return self.where(self._instruction("fcmp olt", self.absolute(x), least, BOOL), zero, x)

    def _instruction(self, name: str, x: Value, y: Value, dtype: Any = None) -> Value:
        lanes = max(x.lanes, y.lanes)
        instruction = f"{name} {self.typed(x, lanes)}, {self.name(y, lanes)}"
        return self.emit(instruction, x.dtype if dtype is None else dtype, lanes, (x, y))


def _sign(x: Value) -> str:
    return "s" if x.dtype.kind == "i" else "u"


def _named(method: Callable[..., Value], *names: str) -> dict[str, Callable[..., Value]]:
    def rule(name: str, b: Scalars, *xs: Value, **params: Any) -> Value:
        return method(b, name, *xs)

    return {name: functools.partial(rule, name) for name in names}


def _bitcast(b: Scalars, x: Value, new_dtype: np.dtype) -> Value:
    if x.dtype.itemsize != new_dtype.itemsize:
        raise NotImplementedError
    return b.cast("bitcast", x, new_dtype)


# By primitive: a function of the builder, the operands and the primitive's parameters.
ELEMENTWISE: dict[str, Callable[..., Value]] = {
    **_named(Scalars.binary, *_FOLDED),
    **_named(Scalars.compare, *_COMPARISONS),
    **_named(Scalars.extreme, "min", "max"),
    **_named(Scalars.divide, "div", "rem"),
    **_named(Scalars.shift, *_SHIFTS),
    **_named(Scalars.intrinsic, "sqrt", "floor", "ceil"),
    "select_n": Scalars.select,
    "clamp": Scalars.clamp,
    "neg": Scalars.negative,
    "abs": Scalars.absolute,
    "sign": Scalars.sign,
    "not": lambda b, x: b.binary("xor", x, b.like(x, -1)),
    "square": lambda b, x: b.power(x, 2),
    "integer_pow": lambda b, x, y: b.power(x, y),
    "population_count": lambda b, x: b.intrinsic("ctpop", x),
    "clz": lambda b, x: b.intrinsic("ctlz", x, flag=("i1 false",)),
    "is_finite": lambda b, x: b.compare("lt", b.absolute(x), b.like(x, np.inf)),
    "round": lambda b, x, rounding_method: b.intrinsic(("round", "roundeven")[rounding_method], x),
    "convert_element_type": lambda b, x, new_dtype, **_: b.convert(x, np.dtype(new_dtype)),
    "bitcast_convert_type": _bitcast,
}
