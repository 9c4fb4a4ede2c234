"""How every scripted thief gets about: its own map, its next goal, and the step towards it.

In `errand`, the thief with the keycard opens the door and takes switch B. The other takes A, and
afterwards the loot. That split needs no radio, since a thief sees that the keycard has gone.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.bitboards import Bits, lowest_bit, select, way_into
from heistjax._xla.hints import materialize
from heistjax._xla.loops import fixed_point
from heistjax._xla.trees import tree_where, unstack
from heistjax.games.heist32 import dodging, tiles
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.dodging import Watch
from heistjax.games.heist32.rules import SIGHT, STEPS, WIDTH, WINDOW

_BEAT_COST = 4  # a step where a patrol has been seen counts as about this many
# A turn of the search goes that many steps, or stops short before a tile of a beat.
_TURNS = r.SIZE // _BEAT_COST + 1 + r.PATROLS * r.LONGEST_ROUTE
_ALL = 0x1111111

Obs = dict[str, Array]


class Chart(NamedTuple):
    """What one thief has learnt."""

    seen: Bits
    floor: Bits
    patrols: Watch
    places: tuple[Array, ...]  # -1 until seen or heard of
    door_open: Array
    card_gone: Array
    loot_gone: Array


def blank_chart() -> Chart:
    none, no = Bits.of(r.SIZE), jnp.bool(False)
    return Chart(none, none, dodging.blank_watch(), (jnp.int32(-1),) * len(r.PLACES), no, no, no)


def position(obs: Obs) -> Array:
    x, y = unstack(obs["position"], 2)
    return y.astype(jnp.int32) * WIDTH + x


def _on_board(rows: list[Array], centre: Array) -> Bits:
    """Returns the window's rows of bits as board tiles. Only wall ever lies beyond the board."""
    local = none = Bits.of(WINDOW * WIDTH)
    for index, row in enumerate(rows):
        local |= Bits((row, *none.words[1:])).shift(index * WIDTH)
    local = materialize(local)
    words = tuple(local.word_at(at + r.CORNER - centre) for at in range(0, r.SIZE, 32))
    return materialize(Bits(words))


def look(chart: Chart, obs: Obs) -> Chart:
    """Returns the chart with this view added."""
    here, window = position(obs), obs["window"]
    shifted = window.astype(jnp.uint32) << 4 * np.arange(WINDOW, dtype=np.uint32)
    rows = materialize(unstack(shifted.sum(1, dtype=jnp.uint32), WINDOW))

    def showing(code: int) -> Array:
        """Returns the tile in view that shows `code`, or -1."""
        found = jnp.int32(-1)
        for index, row in enumerate(rows):
            cells = _cells(row, code)
            found = jnp.where(cells != 0, index * WIDTH + (lowest_bit(cells) >> 2), found)
        return jnp.where(found < 0, -1, here - r.CORNER + found)

    floor = _on_board([_squeeze(_cells(row, r.WALL) ^ _ALL) for row in rows], here)
    patrols = _on_board([_squeeze(_cells(row, r.PATROL)) for row in rows], here)
    in_view = materialize(tiles.around(tiles.only(here), SIGHT) - patrols)

    shown = [showing(r.FIRST_PLACE + place) for place in range(len(r.PLACES))]
    shown, open_door = materialize((shown, showing(r.OPEN_DOOR)))
    places = tuple(map(jnp.maximum, chart.places, shown))
    door_open = chart.door_open | (open_door >= 0)

    def vanished(place: int) -> Array:
        return in_view.has(places[place]) & (shown[place] < 0)

    chart = chart._replace(
        seen=chart.seen | in_view | tiles.only(here),  # a patrol cannot hide what is underfoot
        floor=chart.floor | floor,
        patrols=dodging.observe(chart.patrols, patrols),
        places=places,
        door_open=door_open,
        card_gone=chart.card_gone | vanished(r.CARD) | door_open,
        loot_gone=chart.loot_gone | vanished(r.LOOT),
    )
    return materialize(chart)


def _cells(row: Array, code: int) -> Array:
    """Returns the low bit of each cell that equals `code`, in a row of four bits to a cell."""
    differs = row ^ code * _ALL
    differs |= differs >> 1
    return ~(differs | differs >> 2) & _ALL


def _squeeze(cells: Array) -> Array:
    """Returns `cells` compacted from one bit in every four to one bit for each cell."""
    cells = (cells | cells >> 3) & 0x03030303
    cells = (cells | cells >> 6) & 0x000F000F
    return (cells | cells >> 12) & 0xFF


def way_to_b(chart: Chart) -> Array:
    """Returns the next place for a thief who has the keycard and wants the door open."""
    # B lies behind the door on a drawn board, so heading for B finds a door not yet seen.
    to_switch = chart.door_open | (
        (chart.places[r.DOOR] < 0) & ~chart.seen.has(chart.places[r.SWITCH_B])
    )
    return jnp.where(to_switch, r.SWITCH_B, r.DOOR)


def errand(chart: Chart, obs: Obs) -> Array:
    """Returns the place to go to next."""
    holder = way_to_b(chart)
    before = jnp.where(obs["has_card"], holder, jnp.where(chart.card_gone, r.SWITCH_A, r.CARD))
    after = jnp.where((obs["has_card"] == 1) | chart.loot_gone, r.EXIT, r.LOOT)
    return jnp.where(obs["vault_open"], after, before).astype(jnp.int32)


def walk(chart: Chart, obs: Obs) -> tuple[Chart, Array, Array]:
    """Returns the chart, the errand's next act, and whether the thief is on its switch."""
    return pursue(chart, obs, errand(chart, obs), unseen(chart))


def pursue(chart: Chart, obs: Obs, place: Array, guesses: Bits) -> tuple[Chart, Array, Array]:
    """Do as `walk` does, towards `place`, or the nearest of `guesses` while it is uncharted."""
    goal = materialize(select(place, chart.places, -1))
    chart, act, arrived, lost = head_for(chart, obs, place, goal, guesses)
    # With nowhere left to look, what is missing must be with the partner.
    chart = chart._replace(
        card_gone=chart.card_gone | (lost & (place == r.CARD)),
        loot_gone=chart.loot_gone | (lost & (place == r.LOOT)),
    )
    return chart, *materialize((act, arrived & (place <= r.SWITCH_B)))


def unseen(chart: Chart) -> Bits:
    return tiles.where(lambda x, y: True) - chart.seen


def head_for(
    chart: Chart, obs: Obs, place: Array, goal: Array, guesses: Bits
) -> tuple[Chart, Array, Array, Array]:
    """Choose an act towards `place`: to the tile `goal`, or if -1 to the nearest of `guesses`.

    Returns the chart, the act, whether the thief has arrived, and whether it has no way to go.
    """
    here = position(obs)
    shut_door = jnp.where(chart.door_open, -1, chart.places[r.DOOR])
    shut = tiles.only(
        jnp.where(obs["has_card"], -1, shut_door),
        jnp.where(obs["vault_open"], -1, chart.places[r.VAULT]),
    )
    goals = tree_where(goal >= 0, tiles.only(goal), guesses).when(here >= 0)
    move = _first_step(here, goals, (chart.floor | unseen(chart)) - shut, chart.patrols.beat)

    ahead, arrived = here + select(move, STEPS), (here == goal) & (here >= 0)
    meant = jnp.where(arrived, r.WAIT, move)
    watch, act = dodging.dodge(chart.patrols, chart.floor - shut, here, meant)
    act = jnp.where(((ahead == shut_door) & ~arrived) | (arrived & (place == r.EXIT)), r.USE, act)
    lost = (move == r.WAIT) & ~arrived
    return chart._replace(patrols=watch), act.astype(jnp.int32), arrived, lost


def _first_step(here: Array, goals: Bits, passable: Bits, beat: Bits) -> Array:
    """Returns the move towards the nearest goal, or WAIT if none can be reached.

    Waves spread from the goals, and enter a patrol's beat only on every fourth turn. When a tile is
    reached does not depend on the thief, so each step is progress and no walk can loop.
    """
    near, passable, quiet = materialize((tiles.only(here).grow(WIDTH), passable, passable - beat))

    def waves(before: Bits) -> tuple[Bits, Array]:
        reached = before
        for allowed in (passable, *[quiet] * (_BEAT_COST - 1)):
            far = materialize(~(reached & near).any())
            reached = materialize(reached | (reached.grow(WIDTH) & allowed).when(far))
        return reached, (reached - before).any()

    return materialize(way_into(fixed_point(waves, goals, _TURNS), here, STEPS, r.WAIT))
