"""LLVM's text for one function, whose values have one entry for each lane or one for all.

An instruction goes into the outermost loop that has its operands, and is written there only once.
So callers may ask for a value wherever they need it, and in any order.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from heistjax._fused import scratch

BOOL, INT, BYTE = np.dtype(bool), np.dtype("i4"), np.dtype("u1")
POINTER = np.dtype(object)
ALIGNMENT = 64

ELEMENTS = {np.dtype(f"{kind}{size}"): f"i{8 * size}" for kind in "iu" for size in (1, 2, 4, 8)}
ELEMENTS |= {BOOL: "i1", np.dtype("f4"): "float", np.dtype("f8"): "double", POINTER: "ptr"}


class Scope:
    """The function's body, or that of a loop or a branch in it."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.lines: list[str] = []
        self.known: dict[str, Value] = {}


class Value(NamedTuple):
    name: str
    dtype: np.dtype
    lanes: int  # 1 if all lanes share it
    scope: Scope
    constant: Any = None  # a NumPy scalar, if it is known


Values = Sequence[Value]


class Buffer(NamedTuple):
    """Memory that holds [cells, lanes]. A bool takes a byte."""

    pointer: Value
    dtype: np.dtype
    lanes: int
    owners: tuple[int, ...] = ()  # the numbers of the scratch buffers that it may point to


def type_of(dtype: np.dtype, lanes: int) -> str:
    return ELEMENTS[dtype] if lanes == 1 else f"<{lanes} x {ELEMENTS[dtype]}>"


def mangled(dtype: np.dtype, lanes: int) -> str:
    """Returns the type as an intrinsic's name spells it."""
    name = f"f{8 * dtype.itemsize}" if dtype.kind == "f" else ELEMENTS[dtype]
    return name if lanes == 1 else f"v{lanes}{name}"


def _literal(x: Any) -> str:
    if x.dtype.kind == "f":
        return f"0x{np.float64(x).view('u8'):016X}"
    return str(int(x if x.dtype == BOOL else x.view(f"i{x.dtype.itemsize}")))


class Builder:
    """Writes a function for `width` lanes. Its pointer argument `%scratch` is for buffers."""

    def __init__(self, width: int, platform: str = "cpu") -> None:
        self.width, self.platform, self._sizes = width, platform, list[int]()
        self.scope = self.root = Scope(0)
        self._numbers = itertools.count()
        self._declarations: dict[str, None] = {}
        self._tables: dict[bytes, str] = {}

    def text(self, signature: str) -> tuple[str, int]:
        """Returns a module that holds the function, and the bytes of scratch that it needs."""
        head = f'define {signature} nounwind "min-legal-vector-width"="512" {{'
        body, needed = scratch.placed("\n".join(self.root.lines), self._sizes)
        return "\n".join([*self._declarations, head, body, "ret void", "}", ""]), needed

    def argument(self, name: str, dtype: np.dtype = POINTER, lanes: int = 1) -> Value:
        return Value(f"%{name}", dtype, lanes, self.root)

    def constant(self, value: Any, dtype: np.dtype = INT) -> Value:
        x = np.asarray(value).astype(dtype)[()]
        return Value(_literal(x), dtype, 1, self.root, x)

    def emit(self, instruction: str, dtype: np.dtype, lanes: int, operands: Values) -> Value:
        """Returns the result of an instruction that has no effect, and cannot fault."""
        scope = self.deepest(operands)
        if (value := scope.known.get(instruction)) is None:
            value = scope.known[instruction] = self._fresh(dtype, lanes, scope)
            scope.lines.append(f"{value.name} = {instruction}")
        return value if value.dtype == dtype else value._replace(dtype=dtype)

    def deepest(self, values: Values, scope: Scope | None = None) -> Scope:
        scope = scope or self.root
        for x in values:
            if x.scope.depth > scope.depth:
                scope = x.scope
        return scope

    def name(self, x: Value, lanes: int) -> str:
        """Returns `x` as an operand with that many lanes."""
        if x.lanes == lanes:
            return x.name
        element, vector = ELEMENTS[x.dtype], type_of(x.dtype, lanes)
        if x.constant is not None:
            return f"splat ({element} {x.name})"
        first = self.emit(f"insertelement {vector} poison, {element} {x.name}, i32 0", BYTE, 1, [x])
        spread = f"shufflevector {vector} {first.name}, {vector} poison, <{lanes} x i32>"
        return self.emit(f"{spread} zeroinitializer", x.dtype, lanes, [x]).name

    def typed(self, x: Value, lanes: int = 0) -> str:
        return f"{type_of(x.dtype, lanes or x.lanes)} {self.name(x, lanes or x.lanes)}"

    def spread(self, x: Value) -> Value:
        """Returns `x` with an entry for each lane."""
        return Value(self.name(x, self.width), x.dtype, self.width, x.scope)

    def cast(self, how: str, x: Value, dtype: np.dtype) -> Value:
        return self.emit(f"{how} {self.typed(x)} to {type_of(dtype, x.lanes)}", dtype, x.lanes, [x])

    def call(self, result: str, intrinsic: str, arguments: Sequence[str]) -> str:
        """Returns the instruction that calls an intrinsic with these typed arguments."""
        types = (x[: x.index(">") + 1] if x[0] == "<" else x.split()[0] for x in arguments)
        self._declarations[f"declare {result} @llvm.{intrinsic}({', '.join(types)})"] = None
        return f"call {result} @llvm.{intrinsic}({', '.join(arguments)})"

    def any(self, mask: Value) -> Value:
        if mask.lanes == 1:
            return mask
        bits = self.emit(f"bitcast {self.typed(mask)} to i{mask.lanes}", BYTE, 1, [mask])
        return self.emit(f"icmp ne i{mask.lanes} {bits.name}, 0", BOOL, 1, [mask])

    # Control flow. A carried value keeps the lanes that it begins with.

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        """Write loops and stores into `scope`, which is open. They precede any open one in it."""
        usual, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = usual

    def loop(
        self, first: Values, going: Callable[[Values], Value], turn: Callable[[Values], Values]
    ) -> Values:
        """Returns `first` after each `turn` for which `going`, a value of one lane, holds."""
        at, body = f"loop{next(self._numbers)}", Scope(self.scope.depth + 1)
        carry = [self._fresh(x.dtype, x.lanes, body) for x in first]
        with self.within(body):
            test = going(carry).name
            body.lines += [f"br i1 {test}, label %{at}.body, label %{at}.end", f"{at}.body:"]
            phis = self._phis(at, carry, first, turn(carry))
        lines = [*_block(f"{at}.before"), *_block(at), *phis, *body.lines, *_block(f"{at}.after")]
        self.scope.lines += [*lines, f"br label %{at}", f"{at}.end:"]
        return [x._replace(scope=self.scope) for x in carry]

    def branch(self, taken: Value, otherwise: Values, body: Callable[[], Values]) -> Values:
        """Returns what `body` gives if `taken`, a value of one lane, holds."""
        at, inner = f"branch{next(self._numbers)}", Scope(self.scope.depth + 1)
        results = [self._fresh(x.dtype, x.lanes, self.scope) for x in otherwise]
        with self.within(inner):
            phis = self._phis(at, results, otherwise, body())
        lines = [*_block(f"{at}.before"), f"br i1 {taken.name}, label %{at}, label %{at}.end"]
        lines += [f"{at}:", *inner.lines, *_block(f"{at}.after"), *_block(f"{at}.end")]
        self.scope.lines += lines + phis
        return results

    def _phis(self, at: str, results: Values, before: Values, after: Values) -> list[str]:
        return [
            f"{x.name} = phi {type_of(x.dtype, x.lanes)} "
            f"[{self.name(old, x.lanes)}, %{at}.before], [{self.name(new, x.lanes)}, %{at}.after]"
            for x, old, new in zip(results, before, after, strict=True)
        ]

    def _fresh(self, dtype: np.dtype, lanes: int, scope: Scope) -> Value:
        return Value(f"%v{next(self._numbers)}", dtype, lanes, scope)

    # Memory. Every index that reaches these must be in range.

    def offset(self, pointer: Value, size: int, count: Value) -> Value:
        """Returns the address `count` times `size` bytes past `pointer`."""
        address = f"getelementptr [{size} x i8], ptr {pointer.name}, {self.typed(count)}"
        return self.emit(address, POINTER, count.lanes, [pointer, count])

    def allocate(self, dtype: np.dtype, cells: int) -> Buffer:
        """Returns memory that is written in this scope. Nothing reads it from further out."""
        number, pointer = len(self._sizes), self._fresh(POINTER, 1, self.scope)
        self._sizes.append(math.ceil(cells * self.width * dtype.itemsize / ALIGNMENT) * ALIGNMENT)
        address = f"getelementptr i8, ptr %scratch, i64 {scratch.PLACE.format(number)}"
        self.scope.lines.append(f"{pointer.name} = {address} {scratch.MADE} {number}")
        return Buffer(pointer, dtype, self.width, (number,))

    def table(self, constants: np.ndarray) -> Buffer:
        data = constants.tobytes() + bytes(INT.itemsize)  # a gather reads whole words
        if data not in self._tables:
            self._tables[data] = name = f"@table{len(self._tables)}"
            escaped = "\\" + data.hex("\\")
            line = f'{name} = private constant [{len(data)} x i8] c"{escaped}", align 8'
            self._declarations[line] = None
        return Buffer(Value(self._tables[data], POINTER, 1, self.root), constants.dtype, 1)

    def load(self, buffer: Buffer, index: Value, changing: bool = False) -> Value:
        """Returns a cell. Unless the buffer is still `changing`, the load may move or be shared."""
        stored, address = BYTE if buffer.dtype == BOOL else buffer.dtype, self._cell(buffer, index)
        lanes, wide = max(index.lanes, buffer.lanes), stored
        if index.lanes == 1:
            instruction = (
                f"load {type_of(stored, lanes)}, ptr {address.name}, align {stored.itemsize}"
            )
        else:
            wide = stored if stored.itemsize >= 4 else INT  # processors gather nothing narrower
            every, kind = self.typed(self.constant(True, BOOL), lanes), type_of(wide, lanes)
            arguments = [self.typed(address), "i32 1", every, f"{kind} poison"]
            name = f"masked.gather.{mangled(wide, lanes)}.v{lanes}p0"
            instruction = self.call(kind, name, arguments)
        instruction += _note(buffer)
        if changing:
            x = self._fresh(wide, lanes, self.scope)
            self.scope.lines.append(f"{x.name} = {instruction}")
        else:
            x = self.emit(instruction, wide, lanes, [buffer.pointer, index])
        return x if wide == buffer.dtype else self.cast("trunc", x, buffer.dtype)

    def store(self, buffer: Buffer, index: Value, x: Value) -> None:
        x = self.cast("zext", x, BYTE) if x.dtype == BOOL else x
        address, value = self._cell(buffer, index), self.typed(x, buffer.lanes)
        line = f"store {value}, ptr {address.name}, align {x.dtype.itemsize}"
        if (lanes := index.lanes) > 1:
            every = self.typed(self.constant(True, BOOL), lanes)
            name = f"masked.scatter.{mangled(x.dtype, lanes)}.v{lanes}p0"
            line = self.call("void", name, [value, self.typed(address), "i32 1", every])
        self.scope.lines.append(line + _note(buffer))

    def _cell(self, buffer: Buffer, index: Value) -> Value:
        size, lanes = buffer.dtype.itemsize, buffer.lanes
        if index.lanes == 1 or lanes == 1:
            return self.offset(buffer.pointer, size * lanes, index)
        row = f"mul {self.typed(index)}, splat (i32 {lanes})"
        columns = ", ".join(f"i32 {lane}" for lane in range(lanes))
        place = f"add {self.typed(self.emit(row, INT, lanes, [index]))}, <{columns}>"
        return self.offset(buffer.pointer, size, self.emit(place, INT, lanes, [index]))


def _note(buffer: Buffer) -> str:
    return " ".join(["", scratch.USED, *map(str, buffer.owners)]) if buffer.owners else ""


def _block(label: str) -> list[str]:
    return [f"br label %{label}", f"{label}:"]
