"""The original's scripted keeper.

A perfect maze has one route between two tiles, so water can cut it but never change it. Lantern
therefore searches once: it keeps each key's and each runner's *trunk*, the route from there to the
exit. The route between two tiles is where their trunks differ, plus the fork at which they join.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import Bits, all_of, any_of, select, way_into
from heistjax._xla.hints import materialize
from heistjax._xla.trees import stack, tree_where, unstack
from heistjax.core import Action, Policy, View
from heistjax.core.validation import checked_part
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.maze import offsets, routes

_NO_ROUTE = 1 << 20


class Place(NamedTuple):
    tile: Array  # negative for a key that is taken or a runner that has left
    trunk: Bits


class Notes(NamedTuple):
    runners: tuple[Place, ...]  # as on the last tick
    key_trunks: tuple[Bits, ...]
    waterline_sent: Array  # as the standing message's tick ended
    gate_was_open: Array
    survey: Any


class Lantern(Policy):
    """Deals keys to runners greedily, ignores the coming flood, and talks on every other tick.

    A subclass changes a part of that with the three methods below, and keeps the rest.
    """

    def survey(self, view: View) -> Any:
        """Returns any arrays to work out once, from the keeper's first `view`, for `assign`."""
        return ()

    def assign(self, survey: Any, view: View, usual: Array) -> Array:
        """Choose where each runner is sent. It is asked on every tick.

        Args:
            survey, view: What `survey` gave, and the keeper's view.
            usual: int32[3]: lantern's own choice, which pairs the nearest runner and key first.
        Returns:
            int32[3]: each runner's key from 0, or the number of keys for the exit. A key that is
            taken means the exit, and a runner with no dry route is told to hold.
        """
        return usual

    def speaks(self, view: View, orders: Array, usual: Array) -> Array:
        """Choose whether to transmit on this tick.

        Args:
            view, orders: The keeper's view, and int32[3]: the orders that it would send.
            usual: bool[]: lantern's own choice.
        Returns:
            bool[].
        """
        return usual

    def start(self, view: View) -> Notes:
        obs, (height, width) = view.obs, view.obs["map"].shape
        floor = Bits.pack(obs["map"].reshape(-1) != r.WALL)
        runners, keys = _tiles(obs["positions"], width), _tiles(obs["keys"], width)
        trunks = routes(floor, width, height, _tile(obs["exit"], width), runners + keys)
        places = tuple(map(Place, runners, trunks))
        first = obs["waterline"], obs["gate_open"], self.survey(view)
        return Notes(places, trunks[r.RUNNERS :], *first)

    def act(self, memory: Notes, view: View, random: Array) -> tuple[Notes, Action]:
        obs, width = view.obs, view.obs["map"].shape[1]
        water = obs["waterline"].astype(jnp.int32) * width
        runners = materialize(tuple(map(_walk, memory.runners, _tiles(obs["positions"], width))))
        keys = tuple(map(Place, _tiles(obs["keys"], width), memory.key_trunks))
        gate = _tile(obs["exit"], width)

        orders, matches = [], materialize(self._assigned(memory.survey, view, runners, keys, water))
        for runner, match in zip(runners, matches, strict=True):
            target = Place(gate, runner.trunk.only(gate))
            for index, key in enumerate(keys):
                target = tree_where(match == index, key, target)
            word = _word(runner, target, water, width)
            orders.append(jnp.where(runner.tile < 0, r.NO_ORDER, word + 1))

        orders = materialize(orders)

        sent = jnp.where(obs["message_age"] == 1, obs["waterline"], memory.waterline_sent)
        notes = memory._replace(runners=runners, waterline_sent=sent)
        action = dict(zip(r.ORDER_HEADS, orders, strict=True))
        speaks = self.speaks(view, stack(orders), _transmits(notes, obs, orders, water, width))
        action["transmit"] = checked_part("speaks", speaks, (), "b").astype(jnp.int32)
        return notes._replace(gate_was_open=obs["gate_open"]), action

    def intent(self, memory: Notes, view: View) -> dict[str, Array]:
        obs, width = view.obs, view.obs["map"].shape[1]
        keys = tuple(map(Place, _tiles(obs["keys"], width), memory.key_trunks))
        water = obs["waterline"].astype(jnp.int32) * width
        return {
            "target": jnp.stack(self._assigned(memory.survey, view, memory.runners, keys, water))
        }

    def _assigned(
        self, survey: Any, view: View, runners: Sequence[Place], keys: Sequence[Place], water: Array
    ) -> list[Array]:
        usual = stack(_match(runners, keys, water))
        chosen = checked_part("assign", self.assign(survey, view, usual), (r.RUNNERS,), "iu")
        left, each = [key.tile >= 0 for key in keys], unstack(chosen.astype(jnp.int32), r.RUNNERS)
        return [jnp.where(select(x, left, False), x, len(keys)) for x in each]


def _tile(pair: Array, width: int) -> Array:
    x, y = unstack(pair, 2)
    return y.astype(jnp.int32) * width + x


def _tiles(pairs: Array, width: int) -> list[Array]:
    return [_tile(pair, width) for pair in unstack(pairs, len(pairs))]


def _walk(place: Place, tile: Array) -> Place:
    """Returns `place` after a step to `tile`: its trunk loses the old tile or gains the new."""
    changed = jnp.where(place.trunk.has(tile), place.tile, tile)
    return Place(tile, place.trunk ^ place.trunk.only(jnp.where(tile == place.tile, -1, changed)))


def _dry_distance(a: Place, b: Place, water: Array) -> Array:
    # The fork needs no check: a route cannot have a single lowest tile between its ends.
    apart = a.trunk ^ b.trunk
    ends_dry = all_of((end.tile >= 0) & (end.tile < water) for end in (a, b))
    return jnp.where(ends_dry & ~(apart - apart.below(water)).any(), apart.count(), _NO_ROUTE)


def _match(runners: Sequence[Place], keys: Sequence[Place], water: Array) -> list[Array]:
    """Returns each runner's key, or the exit. Pairs are ranked by distance, runner and key."""
    ranks = {
        (i, k): _dry_distance(runner, key, water) << 6 | i << 3 | k
        for i, runner in enumerate(runners)
        for k, key in enumerate(keys)
    }
    ranks = materialize(ranks)
    matches = [jnp.int32(len(keys))] * len(runners)
    for _ in range(min(len(runners), len(keys))):
        best, *others = ranks.values()
        for rank in others:
            best = jnp.minimum(best, rank)
        runner, key = jnp.where(best >> 6 < _NO_ROUTE, best >> 3 & 7, -1), best & 7
        matches = [jnp.where(runner == i, key, match) for i, match in enumerate(matches)]
        ranks = {
            (i, k): jnp.where((runner == i) | (key == k), _NO_ROUTE << 6, rank)
            for (i, k), rank in ranks.items()
        }
    return matches


def _word(runner: Place, target: Place, water: Array, width: int) -> Array:
    """Returns the second step towards `target`, since the message arrives a tick late."""
    apart, shared = runner.trunk ^ target.trunk, runner.trunk & target.trunk
    route = apart | (apart.grow(width) & shared)
    steps = offsets(width)
    onward = runner.tile + select(way_into(route, runner.tile, steps, r.WAIT), steps)
    second = way_into(route - route.only(runner.tile), onward, steps, r.WAIT)
    return jnp.where(_dry_distance(runner, target, water) < _NO_ROUTE, second, r.WAIT)


def _transmits(
    notes: Notes, obs: dict[str, Array], orders: Sequence[Array], water: Array, width: int
) -> Array:
    standing, blocked = unstack(obs["orders"], r.RUNNERS), unstack(obs["blocked"], r.RUNNERS)
    changed = [old != new for old, new in zip(standing, orders, strict=True)]
    water_rose = obs["waterline"] != notes.waterline_sent
    urgent = any_of(
        (runner.tile >= 0)
        & (
            (standing[i] == r.NO_ORDER)
            | ((blocked[i] == 1) & changed[i])
            | (water_rose & (runner.tile + 2 * width >= water))
        )
        for i, runner in enumerate(notes.runners)
    )
    urgent |= obs["gate_open"] != notes.gate_was_open
    return (obs["message_age"] != 1) & ((obs["tick"] & 1 == 0) | (any_of(changed) & urgent))
