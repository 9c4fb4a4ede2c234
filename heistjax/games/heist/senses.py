"""The senses `map`: what an agent has seen so far, as a few numbers for a network.

They say where things lie and what is risky, and choose nothing. Shipped teams depend on every
feature, so a change needs a new name.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax._xla.bitboards import select
from heistjax._xla.hints import materialize
from heistjax._xla.trees import stack, tree_where, unstack
from heistjax.core import Action, Feature, Role, Senses, View
from heistjax.games.heist import charts, risks, routes, sightings
from heistjax.games.heist import rules as r
from heistjax.games.heist.charts import Sight
from heistjax.games.heist.frames import Frame
from heistjax.games.heist.routes import DX, DY, NOWHERE

_WAVES = 3  # by which a trail grows on a tick
_MOST = 64  # of a count, which is then still one input
_TURNS = {"scout": 0, "hacker": 1, "extractor": 2}  # the tasks that are done before its own
_ALARM_COST = 10  # what a certain alarm costs in `caution`: as much as the standard penalty
_RISKS = (2.0, 16.0, risks.CERTAIN / 2)  # the tops of three scales

_FEATURES = (
    Feature("window", (4, r.WINDOW**2), 0, 1),  # walls, guards, guards knocked out, allies
    Feature("ways", (4, 4), 0, 1),  # the moves towards its goal, the chart's edge, task and exit
    Feature("risks", (len(_RISKS), 5), 0, _MOST),
    Feature("flags", (14,), 0, 1),
    Feature("counts", (11,), 0, _MOST),
    Feature("distances", (2,), -1, 3, categorical=True),  # to task and exit: unseen, up to 3
    Feature("stage", (), 0, 3, categorical=True),  # the tasks done
    Feature("last_move", (), 0, r.WAIT, categorical=True),
    Feature("order.action", (len(r.ACTIONS),), 0, r.INTERACT),
)


class _Memory(NamedTuple):
    chart: Array  # two planes: floor that it can walk to, and tiles that it has seen uncovered
    route: Array  # to the chart's edge
    trails: tuple[Array, ...]
    places: tuple[Array, ...]  # of its task and the exit, once seen
    tile: Array
    charted: Array  # the ticks on which the chart grew
    belief: Array
    guards: sightings.Sightings
    down: Array  # the ticks for which it has had a knocked-out guard in view
    legal: Array  # on the last tick, a bit for each move
    due: Array  # likewise for those that led to its goal, or -1 while it had none
    risks: Array  # on the last tick


class _Plan(NamedTuple):
    ways: list[Array]  # a bit for each move: to its goal, the chart's edge, its task and the exit
    gaps: list[Array]  # the distances to the last two, or -1
    has_goal: Array  # if not, the edge stands in
    arrived: Array
    stage: Array  # the tasks done
    turn: int


class MapSenses(Senses):
    """The extractor's task is the loot, and the others' the terminal.

    `docs/heist.md` says what the features and the bonuses are.
    """

    side: int = struct.field(pytree_node=False)
    guards: int = struct.field(pytree_node=False)

    bonuses = ("novelty", "progress", "caution", "guarding")

    def features(self, role: Role) -> tuple[Feature, ...]:
        return _FEATURES

    def start(self, role: Role) -> _Memory:
        chart, route, trail = (routes.blank(planes, self.side) for planes in (2, 4, 5))
        nowhere, zero = jnp.int32(NOWHERE), jnp.int32(0)
        mapped = chart, route, (trail,) * 2, (nowhere,) * 2, zero, zero
        watched = risks.start(), sightings.start(), zero
        return _Memory(*mapped, *watched, zero, nowhere, jnp.zeros(5, jnp.float32))

    def sense(
        self, role: Role, memory: _Memory, view: View, previous: Action
    ) -> tuple[_Memory, dict[str, Array], dict[str, Array]]:
        sight, legal = charts.look(view.obs["observation"]), unstack(view.legal["action"], 6)
        terminal, secured, _, tick = unstack(view.obs["global_state"].astype(jnp.int32), 4)
        last, before = previous["action"], memory
        last = materialize(jnp.where((last >= 0) & (memory.legal >> last & 1 == 1), last, r.WAIT))
        memory = self._watch(self._chart(role, memory, sight, last), sight, last)
        plan = self._plan(role, memory, terminal + secured, secured)
        due = jnp.where(plan.has_goal, plan.ways[0], -1)
        memory = memory._replace(
            legal=routes.move_bits(legal), due=due, risks=risks.by_way(memory.belief)
        )

        by_muscle = role.name == r.AGENTS[r.MUSCLE]
        guarding = (sight.stunned & charts.near(0, 0, r.MUSCLE_REACH) != 0) & by_muscle
        struck = guarding & (previous["action"] == r.INTERACT)
        risk = select(last, unstack(before.risks, 5)) / risks.CERTAIN
        followed = 2 * (before.due >> last & 1) - 1
        progress = jnp.where(before.due == 0, plan.arrived.astype(jnp.int32) - 1, followed)
        bonuses = {
            "novelty": (memory.charted > before.charted) & (before.due < 0),
            "progress": progress * ((last < r.WAIT) & (before.due >= 0)),
            "caution": -_ALARM_COST * risk.clip(max=1) * ~struck,
            "guarding": guarding & (secured == 0),
        }
        obs = self._shown(memory, sight, plan, last, legal[r.INTERACT], tick)
        return memory, {name: value.astype(jnp.int8) for name, value in obs.items()}, bonuses

    def _plan(self, role: Role, memory: _Memory, stage: Array, secured: Array) -> _Plan:
        """Returns the ways to its goal: its task, and then the exit.

        While the task is locked, it looks for the exit.
        """
        edge = routes.move_bits(
            [slope < 0 for slope in routes.slopes(memory.route, memory.tile)[1]]
        )
        task, way_out = (
            routes.move_bits(routes.around(x[:4], memory.tile)[:, -1]) for x in memory.trails
        )
        gaps = [
            jnp.where(place < 0, -1, charts.distance(self.side, memory.tile, place))
            for place in memory.places
        ]
        turn = _TURNS.get(role.name, -1)
        gap = jnp.where(stage > turn, gaps[1], gaps[0])
        has_goal = (gap >= 0) & ((stage == turn) | (gaps[1] >= 0))
        arrived = has_goal & (gap <= 1 - secured)  # on a tile, it would hide that from the others
        goal = jnp.where(has_goal, jnp.where(stage > turn, way_out, task) * ~arrived, edge)
        found = materialize(([goal, edge, task, way_out], gaps, has_goal, arrived))
        return _Plan(*found, stage, turn)

    def _shown(
        self, memory: _Memory, sight: Sight, plan: _Plan, last: Array, can_act: Array, tick: Array
    ) -> dict[str, Array]:
        frame, wait = self._frame(sight, plan.ways[0]), jnp.int32(r.WAIT)
        windows = [frame.window(x) for x in (sight.wall, sight.guards, sight.stunned, sight.allies)]
        sources = frame.by_move([jnp.int32(move) for move in range(r.WAIT)])
        by_way = stack(frame.by_move(unstack(memory.risks, 5)))
        (even, _), (odd, _) = memory.guards
        odd_last = (odd.age >= 0) & ((even.age < 0) | (odd.age < even.age))
        x, y = frame.offset(*tree_where(odd_last, odd, even)[:2])
        flags = [can_act, plan.has_goal, plan.arrived]
        flags += [plan.stage == plan.turn, plan.stage > plan.turn, tick & 2 != 0]
        flags += [sight.guards != 0, sight.stunned != 0, sight.allies != 0, sight.fog != 0]
        flags += [even.age >= 0, odd.age >= 0, odd_last, (even.age >= 0) & ~odd_last]
        counts = [4 * tick // self.side, 12 * memory.charted // self.side, 8 * memory.down]
        counts += [*plan.gaps, *_age_and_distance(even), *_age_and_distance(odd)]
        counts += [_MOST // 2 + 6 * x, _MOST // 2 + 6 * y]
        return {
            "window": materialize(stack(windows))[:, None] >> np.arange(25, dtype=np.int32) & 1,
            "ways": stack([stack(plan.ways) >> move & 1 for move in sources]).T,
            "risks": (by_way / np.array(_RISKS, np.float32)[:, None] * _MOST + 0.5).clip(max=_MOST),
            "flags": stack(flags),
            "counts": stack(counts).clip(0, _MOST),
            "distances": stack(plan.gaps).clip(max=3),
            "stage": plan.stage,
            "last_move": jnp.where(last < r.WAIT, frame.move(last), wait),
            "order.action": stack([*map(frame.move, range(r.WAIT)), wait, wait + 1]),
        }

    def _chart(self, role: Role, memory: _Memory, sight: Sight, last: Array) -> _Memory:
        """Add the last step and this view to the chart, and search the ways a little further."""
        tile = charts.beside(self.side, memory.tile, select(last, DX[:4]), select(last, DY[:4]))
        tile, floor = materialize((tile, charts.walkable(sight)))
        # What someone stands on is still to be seen, though not by standing there too.
        covered = (sight.allies | sight.guards | sight.stunned) & ~charts.near(0, 0, 0)
        seen = jnp.stack([floor, floor & ~covered | sight.wall])
        chart, grew = charts.stamp(memory.chart, tile, seen)

        sought = sight.loot if role.name == r.AGENTS[r.EXTRACTOR] else sight.terminal
        pairs = zip((sought, sight.exit), memory.places, strict=True)
        places = materialize([charts.spotted(self.side, tile, x & floor, old) for x, old in pairs])
        trails = [
            routes.spread(trail, chart[0], place, _WAVES)
            for trail, place in zip(memory.trails, places, strict=True)
        ]
        restart = grew | ~routes.covers(memory.route, tile)
        route = routes.search(memory.route, restart, chart[0], [jnp.int32(NOWHERE)], chart[1])
        chart = chart.at[1].set(jnp.where(routes.is_empty(route), 0, chart[1]))
        memory = memory._replace(chart=chart, route=route, tile=tile, charted=memory.charted + grew)
        return memory._replace(trails=tuple(trails), places=tuple(places))

    def _watch(self, memory: _Memory, sight: Sight, last: Array) -> _Memory:
        step, lone = (select(last, DX[:4]), select(last, DY[:4])), self.guards < 2
        seen = sightings.follow(memory.guards, step, last < r.WAIT, sight.guards, lone)
        return memory._replace(
            belief=risks.follow(memory.belief, last, sight, sightings.odds(seen, self.guards)),
            guards=seen,
            down=(memory.down + 1) * (sight.stunned != 0),
        )

    def _frame(self, sight: Sight, goal: Array) -> Frame:
        """Returns a frame that faces a guard in view, or else the goal, which also breaks ties."""
        seen = jnp.where(sight.guards != 0, sight.guards, sight.stunned)
        x, y = (jnp.where(seen != 0, 4 * part, 0) for part in charts.offset(seen))
        up, down, left, right = (goal >> move & 1 for move in range(r.WAIT))
        return Frame.facing(x + right - left, y + down - up)


def _age_and_distance(sighting: sightings.Sighting) -> list[Array]:
    """Returns how long ago and how far away a guard was seen, as scaled counts."""
    counts = 2 * sighting.age, 3 * sighting.far
    return [jnp.where(sighting.age < 0, _MOST, count) for count in counts]
