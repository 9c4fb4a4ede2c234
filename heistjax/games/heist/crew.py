"""The team that plays fair: each agent maps what it sees, does its task and goes to the exit.

A window is a whole number with a bit for each of the 25 cells, as `state.cell` lays them out.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.bitboards import lowest_bit, select
from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.trees import unstack
from heistjax.core import Action, Policy, View
from heistjax.games.heist import grids, routes
from heistjax.games.heist import rules as r
from heistjax.games.heist.routes import NOWHERE, WAYS
from heistjax.games.heist.rules import SIGHT, STRIDE, WINDOW
from heistjax.games.heist.state import cell

_SPAN = range(-SIGHT, SIGHT + 1)
_ALL = 2 ** (WINDOW**2) - 1
_LEFT, _RIGHT = (sum(1 << cell(x, y) for y in _SPAN) for x in (-SIGHT, SIGHT))
_CENTRE = 1 << cell(0, 0)
_EVEN = sum(1 << cell(x, y) for x in _SPAN for y in _SPAN if (x + y) % 2 == 0)
_KINDS = (r.FOG, r.WALL, r.TERMINAL, r.LOOT, r.EXIT, r.GUARD, r.KNOCKED_OUT)


def _near(dx: int, dy: int, reach: int) -> int:
    return sum(1 << cell(x, y) for x in _SPAN for y in _SPAN if abs(x - dx) + abs(y - dy) <= reach)


class _Sight(NamedTuple):
    """The window of each of `_KINDS`."""

    fog: Array
    wall: Array
    terminal: Array
    loot: Array
    exit: Array
    guards: Array
    stunned: Array


class _Memory(NamedTuple):
    chart: Array  # two planes: the floor that it can walk to, and that floor with the walls seen
    route: Array
    tile: Array  # on the chart, where it started at (0, 0)
    last: Array  # the action played from there
    task: Array  # the tile of its terminal or loot, once seen
    exit: Array
    goal: Array  # of the route, or NOWHERE while it explores
    met: Array  # bool: it has seen a guard
    odd: Array  # bool: its distance from the last one is odd


class Crew(Policy):
    """Plays from its own 5x5 view and memory, and knows the board's side."""

    seat: int = struct.field(pytree_node=False)
    side: int = struct.field(pytree_node=False)
    pause: int = setting(
        2, "steps between waits until it has seen a guard", low=1, high=r.MOST_TICKS
    )
    pin: bool = setting(True, "the muscle keeps a guard down until the loot is secured")

    @property
    def _busy_bytes(self) -> int:
        return 6 * self.side * grids.words(self.side) * 4

    def start(self, view: View) -> _Memory:
        nowhere, no = jnp.int32(NOWHERE), jnp.bool(False)
        planes = routes.blank(2, self.side), routes.blank(4, self.side)
        return _Memory(*planes, jnp.int32(0), jnp.int32(r.WAIT), nowhere, nowhere, nowhere, no, no)

    def overruled(self, memory: _Memory, action: Action) -> _Memory:
        return memory._replace(last=action["action"].astype(jnp.int32))

    def act(self, memory: _Memory, view: View, random: Array) -> tuple[_Memory, Action]:
        sight, legal = _look(view.obs["observation"]), view.legal["action"]
        terminal, secured, _, tick = unstack(view.obs["global_state"].astype(jnp.int32), 4)
        memory, learned = self._note(memory, sight)
        memory = self._plan(memory, self._goal(memory, terminal, secured), learned)

        # An ally hides the tile under it, so agents wait beside their goal. Once the loot is
        # secured they all step on the exit and off it again by the clock.
        gap = ((secured == 0) | (tick & 2 == 0)).astype(jnp.int32)
        arrived = (memory.goal >= 0) & (self._distance(memory.tile, memory.goal) <= 1)
        slopes = routes.slopes(memory.route, memory.tile)[1]
        threats = _neighbours(sight.guards) & ~sight.wall  # where a guard may be after this tick
        # While both move, an even distance stays even, and a guard comes into view at 2. From an
        # odd one it can be met unseen at 3, and a wait turns that even.
        waits = jnp.where(memory.met, memory.odd, tick % (self.pause + 1) == self.pause)
        if self.seat == r.MUSCLE:
            waits |= self.pin & (secured == 0) & (sight.stunned & _near(0, 0, r.MUSCLE_REACH) != 0)
        costs = []
        for way, slope in zip(WAYS, slopes, strict=True):
            off = abs(self._distance(self._beside(memory.tile, *way), memory.goal) - gap)
            room = jax.lax.population_count(_near(*way, 1) & ~sight.wall)
            risk = jax.lax.population_count(_near(*way, 1) & threats)
            detour = 2 * jnp.where(arrived, off, slope) - room * (sight.guards != 0)
            costs.append(64 * risk + 16 * (waits & (way != (0, 0))) + detour)
        safe = (self.seat == r.MUSCLE) | (threats & _near(0, 0, 1) == 0)
        move = routes.cheapest(costs, legal, random)
        action = jnp.where(legal[r.INTERACT] & safe, r.INTERACT, move)
        action = materialize(action.astype(jnp.int32))
        return memory._replace(last=action), {"action": action}

    def _beside(self, tile: Array, dx: Array | int, dy: Array | int) -> Array:
        x, y = grids.coordinates(tile)
        return (y + dy) % self.side * STRIDE + (x + dx) % (32 * grids.words(self.side))

    def _distance(self, a: Array, b: Array) -> Array:
        (ax, ay), (bx, by) = grids.coordinates(a), grids.coordinates(b)
        dx, dy = abs(ax - bx), abs(ay - by)
        return jnp.minimum(dx, 32 * grids.words(self.side) - dx) + jnp.minimum(dy, self.side - dy)

    def _note(self, memory: _Memory, sight: _Sight) -> tuple[_Memory, Array]:
        """The memory with the last step and this view in it, and whether the chart grew."""
        step = select(memory.last, routes.DX[:4]), select(memory.last, routes.DY[:4])
        tile = self._beside(memory.tile, *step)
        # Floor seen through a wall is left out, so that all charted floor can be walked to.
        floor = jnp.int32(_CENTRE)
        for _ in range(WINDOW):
            floor = (floor | _neighbours(floor)) & ~(sight.fog | sight.wall)
        tile, floor = materialize((tile, floor))

        def spotted(window: Array, before: Array) -> Array:
            row, column = divmod(lowest_bit((window & floor).astype(jnp.uint32)), WINDOW)
            there = self._beside(tile, column - SIGHT, row - SIGHT)
            return jnp.where(window & floor != 0, there, before)

        chart, learned = _stamp(memory.chart, tile, jnp.stack([floor, floor | sight.wall]))
        odd = memory.odd ^ (memory.last >= r.WAIT)
        sought = sight.loot if self.seat == r.EXTRACTOR else sight.terminal
        task = materialize(spotted(sought, memory.task))
        way_out = materialize(spotted(sight.exit, memory.exit))
        memory = memory._replace(chart=chart, tile=tile, task=task, exit=way_out)
        odd = jnp.where(sight.guards != 0, sight.guards & _EVEN == 0, odd)
        return memory._replace(met=memory.met | (sight.guards != 0), odd=odd), learned

    def _goal(self, memory: _Memory, terminal: Array, secured: Array) -> Array:
        """While its task is still locked, an agent looks for the exit."""
        if self.seat == r.MUSCLE:
            return memory.exit
        stage, turn = terminal + secured, (r.SCOUT, r.HACKER, r.EXTRACTOR).index(self.seat)
        due = jnp.where((stage == turn) | (memory.exit >= 0), memory.task, NOWHERE)
        return jnp.where(stage > turn, memory.exit, due)

    def _plan(self, memory: _Memory, goal: Array, learned: Array) -> _Memory:
        strayed = ~routes.covers(memory.route, memory.tile)
        restart = (goal != memory.goal) | (goal < 0) & learned | strayed
        floor, known = memory.chart
        route = routes.search(memory.route, restart, floor, [goal], known)
        # With nothing left to explore, what it seeks was hidden under someone: it starts again.
        chart = memory.chart.at[1].set(jnp.where(routes.is_empty(route), 0, known))
        return memory._replace(chart=chart, route=route, goal=goal)


def _look(observation: Array) -> _Sight:
    def windows(cells: Array, kinds: Array) -> Array:
        bits = ((x == kinds).astype(jnp.int32) << i for i, x in enumerate(materialize(cells)))
        return functools.reduce(jnp.bitwise_or, bits)

    found = lanes_last(windows, observation.reshape(-1), np.array(_KINDS, np.int8))
    return _Sight(*materialize(unstack(found, len(_KINDS))))


def _neighbours(window: Array) -> Array:
    across = (window & ~_RIGHT) << 1 | (window & ~_LEFT) >> 1
    return (across | window << WINDOW | window >> WINDOW) & _ALL


def _stamp(chart: Array, tile: Array, windows: Array) -> tuple[Array, Array]:
    """`chart` with a window around `tile` added to each plane, and whether that changed it."""
    x, y = grids.coordinates(tile)
    _, side, words = chart.shape
    rows, width = (y + np.array(_SPAN, np.int32)) % side, 32 * words
    lines = windows[:, None] >> WINDOW * np.arange(WINDOW, dtype=np.int32) & 2**WINDOW - 1
    shifts = (x - SIGHT - 32 * np.arange(words, dtype=np.int32)) % width
    seen = grids.shifted(lines[..., None], shifts) | grids.shifted(lines[..., None], shifts - width)
    old = chart.at[:, rows].get(mode="promise_in_bounds")
    new = chart.at[:, rows].set(old | seen, mode="promise_in_bounds", unique_indices=True)
    return new, (seen & ~old).any()
