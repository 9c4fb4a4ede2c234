"""Whole episodes in one call: four stages, and a loop that keeps their lanes busy.

`draw` and `begin` start a block of episodes at once. Each is copied into a lane when one is free,
`advance` steps all lanes, and `finish` gives the result of any that has ended.
"""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from heistjax._fused.arrays import Arrays
from heistjax._fused.ir import BOOL, INT, Buffer, Value, Values
from heistjax._fused.native import ENTRY, Loaded
from heistjax._fused.stages import Layout, Type, aligned

_STAGES = ("draw", "begin", "advance", "finish")
_BLOCKS = ("drawn", "fresh", "now", "spare", "result", "scratch")
_POINTERS = (*_STAGES, *_BLOCKS, "shared", "inputs", "outputs", "places", "stop")
_Function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(_POINTERS), ctypes.c_int32)

_MASK = np.dtype("u8")  # a bit for each lane


class Plan(NamedTuple):
    """What a kernel's stages take and give. A state's first array says whether it is done."""

    width: int
    scratch: int  # the most bytes that a stage needs
    shared: Sequence[Type]
    inputs: Sequence[Type]
    drawn: Sequence[Type]
    state: Sequence[Type]
    outputs: Sequence[Type]

    def layouts(self) -> list[Layout]:
        return [Layout(x, self.width) for x in (self.inputs, self.drawn, self.state, self.outputs)]


class _Loop(Arrays):
    """Writes the loop. Its own values are scalars, whatever the stages' width."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(1)
        self._lanes = plan.width
        self._inputs, _, self._state, self._outputs = plan.layouts()
        self._places = Buffer(self.argument("places"), INT, 1)
        self._none, self._all = self.constant(0, _MASK), self.constant(2**plan.width - 1, _MASK)
        self._count = self.argument("count", INT)
        first = [self.constant(0), self._none, self.argument("now"), self.argument("spare")]
        self.loop(first, self._going, self._turn)

    def _going(self, carry: Values) -> Value:
        stop = self.load(Buffer(self.argument("stop"), BOOL, 1), self.constant(0), changing=True)
        left = self.binary("or", self.compare("lt", carry[0], self._count), self._some(carry[1]))
        return self.where(stop, self.constant(False, BOOL), left)

    def _turn(self, carry: Values) -> Values:
        begun, live, now, spare = carry
        begun, live = self.loop([begun, live], self._can_seat, lambda x: self._seat(now, *x))
        # An episode may be over as it begins, so a turn either retires lanes or steps them.
        done = self.binary("and", self._done(now), live)
        self.branch(self._some(done), [], lambda: self._retire(now, done))

        def advance() -> Values:
            self._call("advance", now, spare, live)
            return spare, now

        blocks = self.branch(self.compare("eq", done, self._none), [now, spare], advance)
        return begun, self.binary("xor", live, done), *blocks

    def _can_seat(self, carry: Values) -> Value:
        left, room = (
            self.compare("lt", carry[0], self._count),
            self.compare("ne", carry[1], self._all),
        )
        return self.binary("and", left, room)

    def _seat(self, now: Value, begun: Value, live: Value) -> Values:
        drawn, fresh = self.argument("drawn"), self.argument("fresh")
        block, column = self._place("inputs", self._inputs, begun)

        def start() -> Values:
            self._call("draw", block, drawn, self._all)
            self._call("begin", drawn, fresh, self._all)
            return []

        self.branch(self.compare("eq", column, self.constant(0)), [], start)
        lane, bit = self._lowest(self.binary("xor", live, self._all))
        self._copy(self._state, fresh, column, now, lane)
        self.store(self._places, lane, begun)
        return self.plus(begun, 1), self.binary("or", live, bit)

    def _retire(self, now: Value, done: Value) -> Values:
        def write(left: Values) -> Values:
            lane, bit = self._lowest(left[0])
            place = self._place("outputs", self._outputs, self.load(self._places, lane, True))
            self._copy(self._outputs, self.argument("result"), lane, *place)
            return [self.binary("xor", left[0], bit)]

        self._call("finish", now, self.argument("result"), done)
        self.loop([done], lambda left: self._some(left[0]), write)
        return []

    def _done(self, now: Value) -> Value:
        flags = self.load(self._state.buffer(self, now, 0), self.constant(0), changing=True)
        bits = self.emit(f"bitcast {self.typed(flags)} to i{self._lanes}", BOOL, 1, [flags])
        return self.emit(f"zext i{self._lanes} {bits.name} to i64", _MASK, 1, [bits])

    def _copy(self, layout: Layout, source: Value, old: Value, target: Value, new: Value) -> None:
        """Copy the lane `old` of one block to the lane `new` of another."""
        for size, (start, cells) in layout.runs.items():
            ends = [
                Buffer(self.offset(x, 1, self.constant(start)), np.dtype(f"u{size}"), 1)
                for x in (source, target)
            ]

            def move(cell: Value, nothing: Values, ends: Any = ends) -> Values:
                x = self.load(ends[0], self.plus(old, cell, self._lanes), changing=True)
                self.store(ends[1], self.plus(new, cell, self._lanes), x)
                return nothing

            self.count(cells, [], move)

    def _place(self, blocks: str, layout: Layout, episode: Value) -> tuple[Value, Value]:
        """Returns an episode's block, and its lane there."""
        block, lane = map(self.index, self.unravel(episode, (0, self._lanes)))
        return self.offset(self.argument(blocks), layout.size, block), lane

    def _lowest(self, mask: Value) -> tuple[Value, Value]:
        place = self.intrinsic("cttz", mask, flag=("i1 true",))
        return self.convert(place, INT), self.binary("and", mask, self.negative(mask))

    def _some(self, mask: Value) -> Value:
        return self.compare("ne", mask, self._none)

    def _call(self, stage: str, source: Value, target: Value, active: Value) -> None:
        arguments = f"ptr %shared, ptr {source.name}, ptr {target.name}, ptr %scratch"
        self.scope.lines.append(f"call void %{stage}({arguments}, {self.typed(active)})")


def loop_text(plan: Plan) -> str:
    """Returns the module that plays `count` episodes, through pointers to the stages."""
    pointers = ", ".join(f"ptr %{name}" for name in _POINTERS)
    return _Loop(plan).text(f"void @{ENTRY}({pointers}, i32 %count)")[0]


class Kernel:
    """`code` is the machine code of the four stages, and then that of their loop."""

    def __init__(self, plan: Plan, code: Sequence[bytes]) -> None:
        self.plan, self.code = plan, code
        *self._stages, self._loop = map(Loaded, code)
        self._shared, self._layouts = Layout(plan.shared, 1, False), plan.layouts()

    def play(
        self, shared: Sequence[Any], inputs: Sequence[Any], stop: np.ndarray
    ) -> list[np.ndarray]:
        """Returns each episode's outputs. Any number of threads may call it at once.

        It ends within a tick, with no proper result, once `stop`, a bool[1], is set.
        """
        (source, drawn, state, result), count = self._layouts, len(inputs[0])
        sizes = drawn.size, *[state.size] * 3, result.size, self.plan.scratch
        common, packed = self._shared.packed(shared, 1), source.packed(inputs, count)
        outputs, places = aligned(len(packed), result.size), np.zeros(self.plan.width, np.int32)
        memory = [*(aligned(1, size) for size in sizes), common, packed, outputs, places, stop]
        addresses = [*(x.address for x in self._stages), *(x.ctypes.data for x in memory)]
        _Function(self._loop.address)(*addresses, count)
        return result.unpacked(outputs, count)
