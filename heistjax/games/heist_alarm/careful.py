"""The team that plays fair: each agent charts what it sees, and its heading guides the search."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax import View, setting
from heistjax._xla.hints import materialize
from heistjax.core import Action
from heistjax.games.heist import charts, routes
from heistjax.games.heist.crew import Sprint
from heistjax.games.heist.routes import NOWHERE
from heistjax.games.heist.rules import EXTRACTOR, HACKER, INTERACT, MUSCLE, SIGHT, WAIT
from heistjax.games.heist.state import cell
from heistjax.games.heist_alarm import bearings
from heistjax.games.heist_alarm import rules as r


class _Memory(NamedTuple):
    charted: Any  # as `Sprint` keeps it
    bearing: bearings.Bearing
    last: Array
    finished: Array  # bool: the hacker's or the extractor's task
    tick: Array


class Careful(Sprint):
    """Reads its own view, with or without a compass. It knows the board's side."""

    roam: bool = setting(True, "the hacker goes on to open doors, until the loot is secured")
    recall: int = setting(
        60, "ticks after which the muscle searches anew, as guards move", low=1, high=r.MOST_TICKS
    )

    def start(self, view: View) -> Any:
        charted = super().start(view)
        return _Memory(charted, bearings.start(), jnp.int32(WAIT), jnp.bool(False), jnp.int32(0))

    def overruled(self, memory: Any, action: Action) -> Any:
        return memory._replace(last=action["action"].astype(jnp.int32))

    def act(self, memory: Any, view: View, random: Array) -> tuple[Any, Action]:
        bearing = bearings.follow(memory.bearing, self.seat, view, memory.last)
        legal, charted = view.legal["action"], memory.charted._replace(last=bearing.played)
        if self.seat == MUSCLE:
            stale = (memory.tick % self.recall == 0) & ~bearing.marked
            charted = charted._replace(chart=charted.chart.at[1].multiply(~stale))
        sight = self._look(view, bearing, memory.finished)
        charted, learned = self._note(charted, sight)

        at_task = (charted.task >= 0) & (
            charts.distance(self.side, charted.tile, charted.task) <= 1
        )
        ends = {HACKER: at_task & ~legal[INTERACT], EXTRACTOR: bearing.played == INTERACT}
        finished = memory.finished | ends.get(self.seat, False)
        roams = (self.seat == HACKER) & self.roam & finished & ~bearing.marked
        goal = jnp.where(finished, charted.exit, charted.task)
        if self.seat not in ends:
            goal = jnp.where(bearing.marked, charted.exit, NOWHERE)
        charted = self._plan(charted, materialize(jnp.where(roams, NOWHERE, goal)), learned)

        # It strikes out along its heading while that shows it something new. Else the chart leads.
        heading = bearings.heading(bearing, self.seat, view) * ~roams
        chasing = (self.seat == MUSCLE) & (sight.guards != 0)
        ventures = (charted.goal < 0) & (learned | chasing)
        costs = []
        for way, slope in enumerate(routes.slopes(charted.route, charted.tile)[1]):
            along = heading[0] * routes.DX[way] + heading[1] * routes.DY[way]
            onward = ventures & (along > 0.05) & (bearing.played != way ^ 1)
            costs.append(
                jnp.where(onward, -40, 16 * slope) - jnp.round(5 * along).astype(jnp.int32)
            )
        move = routes.cheapest(materialize(costs), legal, random)
        action = materialize(jnp.where(legal[INTERACT], INTERACT, move).astype(jnp.int32))
        return _Memory(charted, bearing, action, finished, memory.tick + 1), {"action": action}

    def _look(self, view: View, bearing: bearings.Bearing, finished: Array) -> charts.Sight:
        """Returns the window's middle, as in HEIST. A mark shows the exit even under an ally."""
        edge = r.SIGHT - SIGHT
        middle = view.obs["observation"][edge:-edge, edge:-edge]
        door = r.FLOOR if self.seat == HACKER else r.WALL
        sight = charts.look(jnp.where(middle == r.DOOR, door, middle))
        is_exit = bearing.marked & (finished | (self.seat not in (HACKER, EXTRACTOR)))
        near = is_exit & (abs(bearing.mark) <= SIGHT).all()
        return sight._replace(exit=jnp.where(near, 1 << cell(*bearing.mark), sight.exit))
