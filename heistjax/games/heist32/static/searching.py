"""How a scripted thief finds places that it can make out only from the next tile.

Thief 1 needs the keycard, switch B and the exit, and thief 2 switch A, the loot and the exit. Each
walks to the nearest room in which its next place may still lie.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import Bits, dead_ends, select
from heistjax._xla.hints import materialize
from heistjax._xla.trees import tree_where, unstack
from heistjax.games.heist32 import navigation, tiles
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.navigation import Chart, Obs
from heistjax.games.heist32.static import hints
from heistjax.games.heist32.static.rules import TIP_COUNT, TIPS

_NEEDS = ((r.CARD, r.SWITCH_B, r.EXIT), (r.SWITCH_A, r.LOOT, r.EXIT))  # by seat, in order


class Search(NamedTuple):
    chart: Chart
    searched: Bits  # where it would have made out a place
    hints: tuple[Array, ...]  # for each of the partner's tips


def tips(obs: Obs) -> list[list[Array]]:
    """Returns the x and y of each of the thief's tips."""
    return [unstack(tip, 2) for tip in unstack(obs["tips"].astype(jnp.int32), TIP_COUNT)]


def blank() -> Search:
    anywhere = (jnp.int32(hints.ANYWHERE),) * TIP_COUNT
    return Search(navigation.blank_chart(), Bits.of(r.SIZE), anywhere)


def begin(obs: Obs) -> Search:
    chart = navigation.blank_chart()
    places = list(chart.places)
    for seat, told in enumerate(TIPS):
        for place, (x, y) in zip(told, tips(obs), strict=True):
            places[place] = jnp.where(obs["seat"] == seat, y * r.WIDTH + x, -1)
    return blank()._replace(chart=chart._replace(places=tuple(places)))


def walk(search: Search, obs: Obs, has_time: Array) -> tuple[Search, Array, Array]:
    """Returns the search, the act that furthers it, and whether the thief is on its switch.

    While it `has_time`, thief 2 looks for the loot and the exit before it settles on A.
    """
    chart, here = navigation.look(search.chart, obs), tiles.only(navigation.position(obs))
    searched = materialize(search.searched | (tiles.around(here, 1) - chart.patrols.now) | here)
    search, first = Search(chart, searched, search.hints), obs["seat"] == 0

    known = [
        jnp.where(first, chart.places[a], chart.places[b]) for a, b in zip(*_NEEDS, strict=True)
    ]
    guesses = materialize(_guesses(search, first))
    stage = jnp.where(
        first, obs["has_card"] + obs["vault_open"], obs["vault_open"] + obs["has_loot"]
    )
    place = jnp.where(first, select(stage, _NEEDS[0]), select(stage, _NEEDS[1]))
    wanted = tree_where(stage == 0, guesses[0], tree_where(stage == 1, *guesses[1:]))
    wanted = materialize(wanted)
    # A false fact, or a text board with a place between rooms, can rule out every room.
    wanted = tree_where(wanted.any(), wanted, (chart.floor | navigation.unseen(chart)) - searched)

    vague = materialize([(known[i] < 0) & (guesses[i].count() > 1) for i in (1, 2)])
    loot, way_out = guesses[1].when(vague[0]), guesses[2].when(vague[1])
    scouts = materialize(has_time & ~first & (stage == 0) & (known[0] >= 0) & (vague[0] | vague[1]))
    goal = jnp.where(scouts, -1, select(stage, known))
    place, goal, wanted = materialize((place, goal, tree_where(scouts, loot | way_out, wanted)))
    chart, act, arrived, _ = navigation.head_for(chart, obs, place, goal, wanted)
    return search._replace(chart=chart), *materialize((act, arrived & (place <= r.SWITCH_B)))


def _guesses(search: Search, first: Array) -> list[Bits]:
    """Returns the rooms in which each place that the thief needs may lie."""
    chart = search.chart
    rooms = materialize(tiles.rooms() - search.searched - tiles.only(*chart.places))
    # B and the loot lie in dead ends, behind the door and the vault.
    gate = tiles.only(jnp.where(first, chart.places[r.DOOR], chart.places[r.VAULT]))
    gate = materialize(gate)
    ends = dead_ends(chart.floor | tiles.rooms(), r.WIDTH)
    ends -= ((search.searched & chart.floor) - gate).grow(r.WIDTH)
    ends = materialize(tree_where(gate.any(), ends & gate.grow(r.WIDTH), ends))
    options = (rooms, rooms & ends, rooms)
    return [own & hints.rooms(hint) for own, hint in zip(options, search.hints, strict=True)]
