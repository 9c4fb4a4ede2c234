"""What the keeper and the runners see."""

from collections.abc import Iterable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax.core import View
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.rules import Rules
from heistjax.games.lighthouse.state import State

_CENTRE = 4


def coordinates(tiles: Iterable[Array], width: int) -> Array:
    """int8[n, 2]: each tile as (x, y), or (-1, -1) if it is negative."""
    pairs = []
    for tile in tiles:
        y = (tile.astype(jnp.uint32) // width).astype(jnp.int32)
        pairs += [jnp.where(tile < 0, -1, axis) for axis in (tile - y * width, y)]
    return _bytes(pairs).reshape(-1, 2)


def _bytes(values: Iterable[Array]) -> Array:
    return jnp.stack([value.astype(jnp.int8) for value in values])


def _as_int8(features: dict[str, Any]) -> dict[str, Array]:
    return {name: jnp.asarray(value).astype(jnp.int8) for name, value in features.items()}


def _key_tiles(state: State) -> list[Array]:
    pairs = zip(state.board.keys, state.keys_left, strict=True)
    return [jnp.where(left, tile, -1) for tile, left in pairs]


def _draw(state: State, tiles: Any, floor: Array, width: int) -> Array:
    """The codes of `tiles`, given which of them are floor. Later layers cover earlier ones."""

    def narrow(value: Array) -> Array:
        return value.astype(tiles.dtype)

    drawn = jnp.full(tiles.shape, r.FLOOR, jnp.int8)
    for key in _key_tiles(state):
        drawn = jnp.where(tiles == narrow(key), r.KEY, drawn)
    drawn = jnp.where(tiles >= narrow(state.waterline * width), r.WATER, drawn)
    gate = jnp.where(state.gate_open, r.EXIT_OPEN, r.EXIT_SHUT).astype(jnp.int8)
    drawn = jnp.where(tiles == narrow(state.board.exit), gate, drawn)
    for seat in reversed(range(r.RUNNERS)):
        drawn = jnp.where(tiles == narrow(state.runners[seat].tile), r.FIRST_RUNNER + seat, drawn)
    return jnp.where(floor, drawn, r.WALL)


def _known_to_all(state: State, rules: Rules) -> dict[str, Any]:
    return {
        "tick": state.tick,
        "max_ticks": rules.max_ticks,
        "gate_open": state.gate_open,
        "orders": _bytes(state.orders),
        "message_age": state.message_age,
    }


def keeper_view(state: State, rules: Rules, width: int, height: int) -> View:
    size, runners = width * height, state.runners
    tiles = np.arange(size, dtype=np.int8 if size < 128 else np.int16)
    obs = {
        "map": _draw(state, tiles, state.board.floor.unpack(size), width).reshape(height, width),
        "exit": coordinates([state.board.exit], width)[0],
        "keys": coordinates(_key_tiles(state), width),
        "positions": coordinates((runner.tile for runner in runners), width),
        "status": _bytes(runner.status for runner in runners),
        "keys_held": _bytes(runner.keys_held for runner in runners),
        "last_move": _bytes(runner.last_move for runner in runners),
        "blocked": _bytes(runner.blocked for runner in runners),
        "clock": state.clock,
        "waterline": state.waterline,
        "tide_delay": rules.tide_delay,
        "tide_period": rules.tide_period,
    }
    legal = {"transmit": jnp.ones(2, bool)}
    legal |= {head: jnp.ones(len(r.ORDERS), bool) for head in r.ORDER_HEADS}
    return View(_as_int8(obs | _known_to_all(state, rules)), legal, jnp.bool(True))


def _window(state: State, centre: Array, width: int) -> Array:
    cells = []
    for dy in (-1, 0, 1):
        left = centre + dy * width - 1
        row = jnp.where(centre < 0, 0, state.board.floor.word_at(left))
        cells += [_draw(state, left + dx, row >> dx & 1 == 1, width) for dx in range(3)]
    cells[_CENTRE] = jnp.where(centre < 0, r.WALL, r.SELF)
    return _bytes(cells).reshape(3, 3)


def runner_views(state: State, rules: Rules, width: int) -> Sequence[View]:
    views = []
    for seat, runner in enumerate(state.runners):
        active = runner.status == r.ACTIVE
        obs = {
            "window": _window(state, runner.tile, width),
            "seat": seat,
            "keys_held": runner.keys_held,
            "team_keys": state.keys_taken,
            "key_count": len(state.keys_left),
            "last_move": runner.last_move,
            "blocked": runner.blocked,
        }
        legal = {"move": active | (np.arange(len(r.MOVES)) == r.WAIT)}
        views.append(View(_as_int8(obs | _known_to_all(state, rules)), legal, active))
    return views
