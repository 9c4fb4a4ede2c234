"""What a thief sees."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.bitboards import Bits, any_of
from heistjax._xla.hints import lanes_last, materialize
from heistjax._xla.trees import stack
from heistjax.core import Role, View
from heistjax.games.heist32 import radio, tiles, timelock
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.rules import SIGHT, WIDTH, WINDOW, Rules
from heistjax.games.heist32.state import State, Thief


def _marks(state: State) -> list[tuple[Array, Array | int]]:
    """Returns what is drawn on the floor, as (tile, code). Later ones cover earlier ones."""
    changes = {
        r.CARD: (state.card_taken, r.FLOOR),
        r.DOOR: (state.door_open, r.OPEN_DOOR),
        r.VAULT: (state.vault_open, r.OPEN_VAULT),
        r.LOOT: (state.loot_taken, r.FLOOR),
    }
    codes = {
        i: jnp.where(*change, r.FIRST_PLACE + i).astype(jnp.int8) for i, change in changes.items()
    }
    # Tile 0 is wall, so an absent patrol put there is never drawn.
    spots = (*state.board.places, *(tile.clip(min=0) for tile in state.patrol_tiles))
    codes, spots = materialize((codes, tuple(tile.astype(jnp.uint8) for tile in spots)))
    fixed = [*range(r.FIRST_PLACE, r.FIRST_PLACE + len(r.PLACES)), *[r.PATROL] * r.PATROLS]
    return [(tile, codes.get(i, fixed[i])) for i, tile in enumerate(spots)]


def _floor_in_view(floor: Bits, centre: Array) -> Bits:
    """Returns the window's cells that are floor, in reading order."""
    x = tiles.coordinates(centre)[0].clip(min=0).astype(jnp.uint32)
    on_board = jnp.where(centre < 0, 0, (2**WIDTH - 1 << SIGHT) >> x & 2**WINDOW - 1)
    cells = Bits.of(WINDOW**2)
    for row in range(WINDOW):
        bits = floor.word_at(centre - r.CORNER + row * WIDTH) & on_board
        cells |= Bits((bits, jnp.uint32(0))).shift(row * WINDOW)
    return cells


def _window(floor: Bits, marks: Sequence[tuple[Array, Array | int]], centre: Array) -> Array:
    def colour(cells: Array, is_floor: Array, given: tuple[Array, Any]) -> Array:
        corner, marks = given
        # Bytes wrap round only for cells beyond the board, which are wall whatever is marked.
        spots = corner + (cells + cells // WINDOW * (WIDTH - WINDOW)).astype(jnp.uint8)
        drawn = jnp.int8(r.FLOOR)
        for tile, code in marks:
            drawn = jnp.where(spots == tile, code.astype(jnp.int8), drawn)
        return jnp.where(is_floor, drawn, r.WALL)

    corner = (centre - r.CORNER).astype(jnp.uint8)
    cells, corner = materialize((_floor_in_view(floor, centre), corner))
    return cells.paint((WINDOW, WINDOW), colour, (corner, marks))


def _legal(state: State, thief: Thief, rules: Rules) -> dict[str, Array]:
    active = thief.tile >= 0
    moves = [active & state.can_enter(thief.tile + step) for step in r.STEPS]
    *moves, usable = materialize([*moves, any_of(state.uses(thief))])
    highest = radio.highest_choices(jnp.where(active, thief.budget(rules), 0), state.tick)
    highest = materialize({k: last.clip(max=127).astype(jnp.int8) for k, last in highest.items()})
    choices = {head.name: np.arange(len(head.choices), dtype=np.int8) for head in r.HEADS[1:]}
    legal = {head: lanes_last(jnp.less_equal, x, highest[head]) for head, x in choices.items()}
    return legal | {"act": stack([*moves, jnp.bool(True), usable])}


def observe(state: State, rules: Rules, role: Role, locked: bool) -> list[View]:
    marks, views = _marks(state), []
    for seat, thief in enumerate(state.thieves):
        heard = state.thieves[1 - seat].sent
        obs = {
            "window": _window(state.board.floor, marks, thief.tile),
            "position": stack([x.astype(jnp.int8) for x in tiles.coordinates(thief.tile)]),
            "seat": jnp.int8(seat),
            "tick": state.tick,
            "has_card": thief.has_card,
            "has_loot": thief.has_loot,
            "budget": thief.budget(rules),
            "alarm": thief.alarm if locked else state.alarm,
            "vault_open": state.vault_open,
            "heard": heard.kind,
            "heard_column": heard.column,
            "heard_row": heard.row,
            "heard_tick": heard.tick,
        }
        if locked:
            coming = timelock.countdown(state.seed, state.extra_tick, state.tick, rules)
            obs["timelock"] = jnp.where(thief.tile == state.board.places[r.SWITCH_A], coming, -1)
        obs = {feature.name: obs[feature.name].astype(feature.dtype) for feature in role.features}
        views.append(View(obs, _legal(state, thief, rules), thief.tile >= 0))
    return views
