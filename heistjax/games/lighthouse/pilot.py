"""A keeper that plans for the tide, and says as little as it can. It has its own view alone.

It follows a *plan* by predicting the runners. To choose one, it forecasts every deal, and then
rehearses the best few: it plays each out in its head, by the very steps that it will really take.
Arrays are [runner, plan], or [plan] for the team. In real play there is one plan.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.bitboards import any_of, select
from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.loops import if_any, while_any
from heistjax._xla.trees import tree_where
from heistjax.core import Action, View
from heistjax.games.lighthouse import deals
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.chart import NEVER, Chart, Obs, Spot, survey
from heistjax.games.lighthouse.deals import Position
from heistjax.games.lighthouse.maze import offsets
from heistjax.games.lighthouse.wallhug import Habits, turned

_SIGHT = 3  # steps ahead by which orders are compared
_DETOUR = 2  # ticks that a wrong step costs
_LEASHES = np.array([_DETOUR, 6, NEVER], np.int32)  # those rehearsed
_LEAST_GAIN = 0.25  # points by which a forecast must beat the plan in hand


class Plan(NamedTuple):
    errands: Array
    leash: Array  # a runner with less than this to spare, of time or tide, is kept on its route


class Play(NamedTuple):
    """An episode, real or rehearsed."""

    now: Position
    headings: Array
    orders: Array
    age: Array
    messages: Array


class Notes(NamedTuple):
    chart: Chart
    plan: Plan
    expected: Play  # on the coming tick


class Pilot(Habits):
    foresee: bool = setting(True, "plan for the tide")
    margin: int = setting(2, "clock units that a route must have to spare", low=0, high=40)
    search: bool = setting(True, "weigh every deal of the keys, not just the greedy one")
    rehearsals: int = setting(4, "deals played out in advance", low=0, high=60, static=True)
    thrift: bool = setting(True, "let a runner stray while it has time to spare")
    chatter: int = setting(0, "also speak once a message is this old; 0 for never", low=0, high=100)
    most_messages: int = setting(100, "most messages in an episode", low=0, high=100)
    replan: bool = setting(True, "deal again when a runner strays")
    full_replan: bool = setting(False, "search and rehearse on every tick", static=True)

    def start(self, view: View) -> Notes:
        chart, zero = survey(view.obs, self.foresee), jnp.zeros(1, jnp.int32)
        play = _seen(view.obs, jnp.full((r.RUNNERS, 1), r.NORTH, jnp.int32), zero)
        return Notes(chart, self._choose(chart, play), play)

    def act(self, memory: Notes, view: View, random: Array) -> tuple[Notes, Action]:
        chart, plan, expected = memory
        play = materialize(_seen(view.obs, expected.headings, expected.messages))
        now = play.now
        strayed = (now.status == r.ACTIVE) & (now.tiles != expected.now.tiles)
        anew = (self.replan & strayed.any() | self.full_replan) & (now.ticks_left[0] > 0)

        def replanned(plan: Plan) -> Plan:
            method = self._choose if self.full_replan else self._mend
            return tree_where(anew, method(chart, play, plan), plan)

        plan = if_any(anew, replanned, plan)
        after = self._tick(chart, plan, play)
        speaks = after.messages[0] - play.messages[0]
        orders = dict(zip(r.ORDER_HEADS, after.orders[:, 0] * speaks, strict=True))
        # The headings are brought up to date from the next view, which shows what was really done.
        notes = Notes(chart, plan, after._replace(headings=play.headings))
        return notes, {"transmit": speaks} | orders

    def intent(self, memory: Notes, view: View) -> dict[str, Array]:
        chart, left = memory.chart, Position.of(view.obs).keys_left
        return {"target": deals.next_target(chart, memory.plan.errands, left)[:, 0]}

    def _forecasts(self, chart: Chart, play: Play, errands: Array) -> tuple[Array, Array]:
        """Returns each deal's worth with the margin and without, after the moves already due."""
        now = materialize(self._moved(chart, play).now)
        way = materialize(deals.legs(chart, now, errands))
        bold, safe = (deals.forecast(chart, now, way, margin) for margin in (0, self.margin))
        # Among deals of one score, those with less walking need fewer orders.
        return safe + bold / 64 - way[-1].ticks.sum(0) / 2**14, bold

    def _choose(self, chart: Chart, play: Play, *old: Plan) -> Plan:
        """Returns the best plan, which may be an `old` one."""
        every = jnp.asarray(deals.every_deal(chart.key_count))
        (worth, bold), picks = self._forecasts(chart, play, every), []
        for number in range(min(max(self.rehearsals, 1), len(worth))):
            # A rehearsal shows whether a route with no margin holds, so every other pick is bold.
            picks.append(best := (worth + 64 * bold * (number % 2)).argmax())
            worth = jnp.where(np.arange(len(worth)) == best, -jnp.inf, worth)
        greedy = deals.greedy_deal(chart, play.now)
        errands = jnp.where(self.search, every[:, jnp.stack(picks)], greedy)
        if not self.rehearsals:
            return Plan(errands, jnp.where(self.thrift, _LEASHES[1:2], NEVER))

        leashes = jnp.where(self.thrift, np.repeat(_LEASHES, len(picks)), NEVER)
        plans = Plan(jnp.tile(errands, len(_LEASHES)), leashes)
        plans = jax.tree.map(lambda *each: jnp.concatenate(each, -1), *old, plans)
        best = lanes_last(Pilot._rehearse, self, chart, materialize(plans), play).argmax()
        return jax.tree.map(lambda x: x[..., best, None], plans)

    def _mend(self, chart: Chart, play: Play, old: Plan) -> Plan:
        """Returns `old`, unless a forecast is clearly better with a wider margin for strays."""
        greedy = deals.greedy_deal(chart, play.now)
        others = jnp.where(self.search, deals.every_deal(chart.key_count), greedy)
        errands = jnp.concatenate([old.errands, others], 1)
        wary = self.replace(margin=self.margin + 2 * _DETOUR)
        worth = sum(wary._forecasts(chart, play, errands)) / 2
        best = (worth + _LEAST_GAIN * (np.arange(errands.shape[1]) == 0)).argmax()
        return old._replace(errands=errands[:, best, None])

    def _rehearse(self, chart: Chart, plans: Plan, play: Play) -> Array:
        def running(play: Play) -> Array:
            return (play.now.status == r.ACTIVE).any(0) & (play.now.ticks_left > 0)

        def tick(play: Play) -> Play:
            return tree_where(running(play), self._tick(chart, plans, play), play)

        parts = (*jax.tree.leaves(self), plans.leash, plans.errands[0], play.now.clock)
        zeros = jnp.zeros(jnp.broadcast_shapes(*map(jnp.shape, parts)), jnp.int32)
        copies = jax.tree.map(zeros.__add__, play)
        end = while_any(lambda play: running(play).any(), tick, copies, most=None)
        keys = chart.key_count - jnp.bitwise_count(end.now.keys_left).astype(jnp.int32)
        escaped = (end.now.status == r.ESCAPED).sum(0)
        return deals.points(chart, keys, escaped, end.now.clock) - end.messages / 2**10

    def _tick(self, chart: Chart, plan: Plan, play: Play) -> Play:
        """Returns the play a tick later, with a message if one is needed.

        A message is first heard after the runners' next moves, so it is about the ones after.
        """
        quiet = materialize(self._moved(chart, play))
        orders, errs = materialize(self._best_orders(chart, plan, quiet))
        overdue = (self.chatter > 0) & ((play.age >= self.chatter) | (play.age < 0))
        urgent = materialize(errs & self._must_keep_on(chart, plan, quiet.now))
        speaks = any_of(urgent) | overdue
        speaks = materialize(speaks & (play.messages < self.most_messages))

        now = quiet.now._replace(clock=quiet.now.clock + 1)
        said = Play(now, quiet.headings, orders, jnp.ones_like(play.age), play.messages + 1)
        after = tree_where(speaks, said, quiet)
        now = after.now
        drowns = (now.status == r.ACTIVE) & (now.clock >= chart.at(0, now.tiles).flood)
        return after._replace(now=now._replace(status=jnp.where(drowns, r.DROWNED, now.status)))

    def _moved(self, chart: Chart, play: Play) -> Play:
        """Returns the play after a silent tick, before anyone drowns."""
        now, active = play.now, play.now.status == r.ACTIVE
        spot = materialize(chart.at(0, now.tiles))
        move = self._move(chart, spot, now.clock, play.headings, play.orders, play.age)
        tiles = materialize(now.tiles + jnp.where(active, select(move, offsets(chart.width)), 0))
        found = jnp.where(active, chart.keys_on(tiles), 0)
        left = now.keys_left & ~(found[0] | found[1] | found[2])
        escapes = active & (left == 0) & (tiles == chart.targets[-1])
        status = jnp.where(escapes, r.ESCAPED, now.status)
        now = Position(tiles, status, left, now.ticks_left - 1, now.clock + 1)
        age = jnp.where(play.age < 0, -1, play.age + 1)
        return play._replace(now=now, headings=turned(play.headings, move), age=age)

    def _move(self, chart: Chart, spot: Spot, clock: Array, *runner: Any) -> Array:
        water = chart.water(spot, clock)
        return self.move(spot.sides ^ water, water, *runner)

    def _best_orders(self, chart: Chart, plan: Plan, play: Play) -> tuple[Array, Array]:
        """Returns the orders that keep each runner on route longest, and who strays unaided."""
        tiles, left, heading, ahead = play.now.tiles, play.now.keys_left, play.headings, []
        for _ in range(_SIGHT):
            spot = materialize(chart.at(deals.next_target(chart, plan.errands, left), tiles))
            ahead.append((spot, heading))
            tiles += select(spot.way, offsets(chart.width))
            left, heading = left & ~chart.keys_on(tiles), turned(heading, spot.way)

        def keeps(step: int, order: Any, age: Any) -> Array:
            (spot, heading), clock = ahead[step], play.now.clock + 1 + step
            return self._move(chart, spot, clock, heading, order, age) == spot.way

        best = jnp.int32(0)
        for order in range(len(r.ORDERS)):
            kept, steps = jnp.bool(True), jnp.int32(0)
            for step in range(_SIGHT):
                kept &= keeps(step, jnp.int32(order), step + 1)
                steps += kept
            best = jnp.maximum(best, steps << 3 | 7 - order)
        spot, heading = ahead[0]
        unaided = self._move(chart, spot, play.now.clock, heading, play.orders, play.age)
        orders = jnp.where(play.now.status == r.ACTIVE, 7 - (best & 7), r.NO_ORDER)
        return orders, unaided != spot.way

    def _must_keep_on(self, chart: Chart, plan: Plan, now: Position) -> Array:
        """Returns the runners who are still of use, and cannot afford a wrong step."""
        way = deals.legs(chart, now, plan.errands)
        useful, spare = jnp.bool(False), jnp.int32(NEVER)
        for number, leg in enumerate(way):
            made = (leg.spare >= 0) & (leg.ticks <= now.ticks_left)
            made &= leg.fetches | (number == chart.key_count)
            useful |= made
            spare = jnp.where(made, leg.spare - self.margin, spare)
        useful &= now.status == r.ACTIVE
        useful, spare, ticks = materialize((useful, spare, way[-1].ticks))
        finish = materialize(jnp.minimum(jnp.where(useful, ticks, 0).max(0), now.ticks_left))
        return useful & (jnp.minimum(spare, finish - ticks) < plan.leash)


def _seen(obs: Obs, headings: Array, messages: Array) -> Play:
    orders, age = (obs[name].astype(jnp.int32)[..., None] for name in ("orders", "message_age"))
    headings = turned(headings, obs["last_move"][:, None])
    return Play(Position.of(obs), headings, orders, age, messages)
