"""The senses `map`: what an agent has seen so far, as a few numbers for a network.

They say where things lie, and never what to do. Shipped teams depend on every feature.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax._xla.bitboards import select
from heistjax._xla.hints import materialize
from heistjax._xla.trees import stack, unstack
from heistjax.core import Action, Feature, Role, Senses, View
from heistjax.games.heist import charts, routes
from heistjax.games.heist import rules as r
from heistjax.games.heist.routes import DX, DY, NOWHERE

_WAVES = 3  # by which a trail grows on a tick
_FAR, _LONG_AGO, _PERIOD = 6, 16, 8
_TURNS = {"scout": 0, "hacker": 1, "extractor": 2}  # the tasks that are done before its own

_FEATURES = (
    Feature("window", (4, r.WINDOW**2), 0, 1),  # walls, guards, guards knocked out, allies
    Feature("legal", (len(r.ACTIONS),), 0, 1),
    Feature("ways", (3, 4), 0, 1),  # the moves towards the chart's edge, its task and the exit
    Feature("distances", (2,), -1, 3, categorical=True),  # to those two: unseen, up to 3 or more
    Feature("stage", (), 0, 3, categorical=True),  # the tasks done
    Feature("beat", (), 0, 3, categorical=True),  # the tick, modulo 4
    Feature("time", (), 0, 64),  # the tick, in periods
    Feature("guard", (2,), -_FAR, _FAR),  # where it last saw one, from here
    Feature("guard_age", (), 0, _LONG_AGO),
    Feature("guard_parity", (), -1, 1, categorical=True),  # of its distance, if it walked on
)


class _Memory(NamedTuple):
    chart: Array  # two planes: floor that it can walk to, and tiles that it has seen uncovered
    route: Array  # to the chart's edge
    trails: tuple[Array, ...]
    places: tuple[Array, ...]  # of its task and the exit, once seen
    tile: Array
    legal: Array  # on the last tick, a bit for each move
    due: Array  # likewise for those that made progress, or -1 with nothing due
    guard: tuple[Array, ...]  # x and y from here, and its age, which is -1 before any


class MapSenses(Senses):
    """The extractor's task is the loot, and the others' the terminal.

    `docs/heist.md` says what the features and the bonuses are.
    """

    side: int = struct.field(pytree_node=False)

    bonuses = ("novelty", "progress")

    def features(self, role: Role) -> tuple[Feature, ...]:
        return _FEATURES

    def start(self, role: Role) -> _Memory:
        chart, route, trail = (routes.blank(planes, self.side) for planes in (2, 4, 5))
        nowhere, zero = jnp.int32(NOWHERE), jnp.int32(0)
        return _Memory(
            chart, route, (trail,) * 2, (nowhere,) * 2, zero, zero, nowhere, (zero, zero, nowhere)
        )

    def sense(
        self, role: Role, memory: _Memory, view: View, previous: Action
    ) -> tuple[_Memory, dict[str, Array], dict[str, Array]]:
        sight, legal, last = (
            charts.look(view.obs["observation"]),
            view.legal["action"],
            previous["action"],
        )
        last = jnp.where((last >= 0) & (memory.legal >> last & 1 == 1), last, r.WAIT)
        dx, dy = select(last, DX[:4]), select(last, DY[:4])
        tile, floor = materialize(
            (charts.beside(self.side, memory.tile, dx, dy), charts.walkable(sight))
        )
        # What someone stands on is still to be seen, though not by standing there too.
        covered = (sight.allies | sight.guards | sight.stunned) & ~charts.near(0, 0, 0)
        chart, grew = charts.stamp(
            memory.chart, tile, jnp.stack([floor, floor & ~covered | sight.wall])
        )

        sought = sight.loot if role.name == r.AGENTS[r.EXTRACTOR] else sight.terminal
        pairs = zip((sought, sight.exit), memory.places, strict=True)
        places = materialize([charts.spotted(self.side, tile, x & floor, old) for x, old in pairs])
        trails = [
            routes.spread(x, chart[0], y, _WAVES)
            for x, y in zip(memory.trails, places, strict=True)
        ]
        restart = grew | ~routes.covers(memory.route, tile)
        route = routes.search(memory.route, restart, chart[0], [jnp.int32(NOWHERE)], chart[1])
        chart = chart.at[1].set(jnp.where(routes.is_empty(route), 0, chart[1]))

        seen, (x, y, age) = sight.guards | sight.stunned, memory.guard
        older = (x - dx, y - dy, age + (age >= 0))
        pairs = zip((*charts.offset(seen), jnp.int32(0)), older, strict=True)
        x, y, age = guard = materialize(tuple(jnp.where(seen != 0, *pair) for pair in pairs))

        terminal, secured, _, tick = unstack(view.obs["global_state"].astype(jnp.int32), 4)
        edge = stack([slope < 0 for slope in routes.slopes(route, tile)[1][:4]])
        windows = stack([sight.wall, sight.guards, sight.stunned, sight.allies])
        distances = [charts.distance(self.side, tile, place).clip(max=3) for place in places]
        obs = {
            "window": windows[:, None] >> np.arange(r.WINDOW**2, dtype=np.int32) & 1,
            "legal": legal,
            "ways": stack(
                [edge, *(routes.around(trail[:4], tile)[:, -1] == 1 for trail in trails)]
            ),
            "distances": jnp.where(stack(places) < 0, -1, stack(distances)),
            "stage": terminal + secured,
            "beat": tick & 3,
            "time": (tick // _PERIOD).clip(max=64),
            "guard": jnp.where(age < 0, 0, stack([x, y]).clip(-_FAR, _FAR)),
            "guard_age": jnp.where(age < 0, _LONG_AGO, age.clip(max=_LONG_AGO)),
            "guard_parity": jnp.where(age < 0, -1, x + y + age & 1),
        }
        own_turn = (places[0] >= 0) & (terminal + secured == _TURNS.get(role.name, -1))
        known = jnp.where(secured == 1, places[1] >= 0, own_turn)
        due = jnp.where(known, _bits(jnp.where(secured == 1, obs["ways"][2], obs["ways"][1])), -1)
        progress = (2 * (memory.due >> last & 1) - 1) * ((last < r.WAIT) & (memory.due >= 0))
        bonuses = {"novelty": grew & (memory.due < 0), "progress": progress}
        memory = _Memory(chart, route, tuple(trails), tuple(places), tile, _bits(legal), due, guard)
        return memory, {name: value.astype(jnp.int8) for name, value in obs.items()}, bonuses


def _bits(by_move: Array) -> Array:
    return sum((by_move[move].astype(jnp.int32) << move for move in range(r.WAIT)), jnp.int32(0))
