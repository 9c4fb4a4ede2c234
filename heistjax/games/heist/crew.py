"""The teams that play fair: each agent maps what it sees, does its task and goes to the exit."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.bitboards import select
from heistjax._xla.hints import materialize
from heistjax._xla.trees import unstack
from heistjax.core import Action, Policy, View
from heistjax.games.heist import charts, grids, routes
from heistjax.games.heist import rules as r
from heistjax.games.heist.charts import EVEN, Sight, look, near, neighbours, stamp
from heistjax.games.heist.routes import NOWHERE, WAYS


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


class Sprint(Policy):
    """Heads straight for each task, from its own 5x5 view and memory. It knows the board's side."""

    seat: int = struct.field(pytree_node=False)
    side: int = struct.field(pytree_node=False)

    _wary: ClassVar[bool] = False  # whether it steps out of a guard's way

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
        sight, legal = look(view.obs["observation"]), view.legal["action"]
        terminal, secured, _, tick = unstack(view.obs["global_state"].astype(jnp.int32), 4)
        memory, learned = self._note(memory, sight)
        memory = self._plan(memory, self._goal(memory, terminal, secured), learned)

        # An ally hides the tile under it, so agents wait beside their goal. Once the loot is
        # secured they all step on the exit and off it again by the clock.
        gap = ((secured == 0) | (tick & 2 == 0)).astype(jnp.int32)
        arrived = (memory.goal >= 0) & (charts.distance(self.side, memory.tile, memory.goal) <= 1)
        slopes = routes.slopes(memory.route, memory.tile)[1]
        threats = neighbours(sight.guards) & ~sight.wall  # where a guard may be after this tick
        waits, costs = self._waits(memory, sight, secured, tick), []
        for way, slope in zip(WAYS, slopes, strict=True):
            there = charts.beside(self.side, memory.tile, *way)
            off = abs(charts.distance(self.side, there, memory.goal) - gap)
            room = jax.lax.population_count(near(*way, 1) & ~sight.wall)
            risk = jax.lax.population_count(near(*way, 1) & threats)
            detour = 2 * jnp.where(arrived, off, slope) - room * (sight.guards != 0) * self._wary
            costs.append(64 * risk * self._wary + 16 * (waits & (way != (0, 0))) + detour)
        safe = (self.seat == r.MUSCLE) | (threats & near(0, 0, 1) == 0) | (not self._wary)
        move = routes.cheapest(costs, legal, random)
        action = jnp.where(legal[r.INTERACT] & safe, r.INTERACT, move)
        action = materialize(action.astype(jnp.int32))
        return memory._replace(last=action), {"action": action}

    def _waits(self, memory: _Memory, sight: Sight, secured: Array, tick: Array) -> Array:
        return jnp.bool(False)

    def _note(self, memory: _Memory, sight: Sight) -> tuple[_Memory, Array]:
        """Returns the memory with the last step and this view, and whether the chart grew."""
        step = select(memory.last, routes.DX[:4]), select(memory.last, routes.DY[:4])
        tile = charts.beside(self.side, memory.tile, *step)
        tile, floor = materialize((tile, charts.walkable(sight)))
        chart, learned = stamp(memory.chart, tile, jnp.stack([floor, floor | sight.wall]))
        odd = memory.odd ^ (memory.last >= r.WAIT)
        sought = sight.loot if self.seat == r.EXTRACTOR else sight.terminal
        task = materialize(charts.spotted(self.side, tile, sought & floor, memory.task))
        way_out = materialize(charts.spotted(self.side, tile, sight.exit & floor, memory.exit))
        memory = memory._replace(chart=chart, tile=tile, task=task, exit=way_out)
        odd = jnp.where(sight.guards != 0, sight.guards & EVEN == 0, odd)
        return memory._replace(met=memory.met | (sight.guards != 0), odd=odd), learned

    def _goal(self, memory: _Memory, terminal: Array, secured: Array) -> Array:
        """Returns the tile to head for. While its task is locked, an agent seeks the exit."""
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


class Crew(Sprint):
    """The same, with safety before progress."""

    pause: int = setting(
        2, "steps between waits until it has seen a guard", low=1, high=r.MOST_TICKS
    )
    pin: bool = setting(True, "the muscle keeps a guard down until the loot is secured")

    _wary = True

    def _waits(self, memory: _Memory, sight: Sight, secured: Array, tick: Array) -> Array:
        # While both move, an even distance stays even, and a guard comes into view at 2. From an
        # odd one it can be met unseen at 3, and a wait turns that even.
        waits = jnp.where(memory.met, memory.odd, tick % (self.pause + 1) == self.pause)
        if self.seat == r.MUSCLE:
            waits |= self.pin & (secured == 0) & (sight.stunned & near(0, 0, r.MUSCLE_REACH) != 0)
        return waits
