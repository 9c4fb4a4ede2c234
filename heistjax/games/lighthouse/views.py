"""What the keeper and the runners see."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import narrowest
from heistjax._xla.hints import materialize
from heistjax._xla.trees import stack
from heistjax.core import View
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.rules import Rules
from heistjax.games.lighthouse.state import State


def coordinates(tiles: Iterable[Array], width: int) -> Array:
    """Returns int8[n, 2]: each tile as (x, y), or (-1, -1) if it is negative."""
    return stack([_pair(tile, width) for tile in tiles])


def _pair(tile: Array, width: int) -> Array:
    y = (tile.astype(jnp.uint32) // width).astype(jnp.int32)
    return _bytes(jnp.where(tile < 0, -1, axis) for axis in (tile - y * width, y))


def _bytes(values: Iterable[Array]) -> Array:
    return stack([value.astype(jnp.int8) for value in values])


def _as_int8(features: dict[str, Any]) -> dict[str, Array]:
    return {name: jnp.asarray(value).astype(jnp.int8) for name, value in features.items()}


def _key_tiles(state: State) -> list[Array]:
    pairs = zip(state.board.keys, state.keys_left, strict=True)
    return [jnp.where(left, tile, -1) for tile, left in pairs]


class _Marks(NamedTuple):
    """What is drawn on the floor, as tiles of the narrowest type that holds them."""

    keys: list[Array]
    water: Array  # the first flooded tile
    exit: Array
    runners: list[Array]
    gate: Array  # the exit's code


def _marks(state: State, width: int, height: int) -> _Marks:
    gate = jnp.where(state.gate_open, r.EXIT_OPEN, r.EXIT_SHUT)
    runners = [runner.tile for runner in state.runners]
    marks = _Marks(_key_tiles(state), state.waterline * width, state.board.exit, runners, gate)
    narrow = narrowest(width * height)
    return materialize(jax.tree.map(lambda x: x.astype(narrow), marks))


def _colour(tiles: Array, floor: Array, marks: _Marks) -> Array:
    """Returns the codes of `tiles`, given which are floor. Later layers cover earlier ones."""
    drawn = jnp.full(tiles.shape, r.FLOOR, jnp.int8)
    for key in marks.keys:
        drawn = jnp.where(tiles == key, r.KEY, drawn)
    drawn = jnp.where(tiles >= marks.water, r.WATER, drawn)
    drawn = jnp.where(tiles == marks.exit, marks.gate.astype(jnp.int8), drawn)
    for seat in reversed(range(r.RUNNERS)):
        drawn = jnp.where(tiles == marks.runners[seat], r.FIRST_RUNNER + seat, drawn)
    return jnp.where(floor, drawn, r.WALL)


def _known_to_all(state: State, rules: Rules) -> dict[str, Any]:
    return {
        "tick": state.tick,
        "max_ticks": rules.max_ticks,
        "gate_open": state.gate_open,
        "orders": _bytes(state.orders),
        "message_age": state.message_age,
    }


def _keeper_view(state: State, marks: _Marks, rules: Rules, width: int, height: int) -> View:
    runners = state.runners
    obs = {
        "map": state.board.floor.paint((height, width), _colour, marks),
        "exit": _pair(state.board.exit, width),
        "keys": coordinates(_key_tiles(state), width),
        "positions": coordinates((runner.tile for runner in runners), width),
        "status": _bytes(runner.status for runner in runners),
        "keys_held": _bytes(runner.keys_held for runner in runners),
        "last_move": _bytes(runner.last_move for runner in runners),
        "blocked": _bytes(runner.blocked for runner in runners),
        "waterline": state.waterline,
        "tide_delay": rules.tide_delay,
        "tide_period": rules.tide_period,
    }
    legal = {"transmit": jnp.ones(2, bool)}
    legal |= {head: jnp.ones(len(r.ORDERS), bool) for head in r.ORDER_HEADS}
    wide = {"clock": state.clock.astype(jnp.int16)}
    return View(_as_int8(obs | _known_to_all(state, rules)) | wide, legal, jnp.bool(True))


def _window(state: State, marks: _Marks, seat: int, width: int) -> Array:
    centre = state.runners[seat].tile
    starts = [centre + dy * width - 1 for dy in (-1, 0, 1)]
    floor = [jnp.where(centre < 0, 0, state.board.floor.word_at(start)) for start in starts]
    floor = materialize([row.astype(jnp.uint8) for row in floor])

    def cell(dx: int, dy: int) -> Array:
        if dx == dy == 0:
            return jnp.where(centre < 0, r.WALL, r.SELF)
        tile = marks.runners[seat] + (dy * width + dx)
        return _colour(tile, floor[dy + 1] & (1 << dx + 1) != 0, marks)

    cells = materialize([[cell(dx, dy).astype(jnp.int8) for dx in (-1, 0, 1)] for dy in (-1, 0, 1)])
    return stack([stack(row) for row in cells])


def _runner_views(state: State, marks: _Marks, rules: Rules, width: int) -> Sequence[View]:
    team = {"team_keys": state.keys_taken, "key_count": len(state.keys_left)}
    shared = _as_int8(team | _known_to_all(state, rules))
    views = []
    for seat, runner in enumerate(state.runners):
        active = runner.status == r.ACTIVE
        obs = {
            "window": _window(state, marks, seat, width),
            "seat": seat,
            "keys_held": runner.keys_held,
            "last_move": runner.last_move,
            "blocked": runner.blocked,
        }
        legal = {"move": stack([active | (move == r.WAIT) for move in range(len(r.MOVES))])}
        views.append(View(_as_int8(obs) | shared, legal, active))
    return views


def observe(state: State, rules: Rules, width: int, height: int) -> dict[str, Sequence[View]]:
    marks = _marks(state, width, height)
    return {
        "keeper": [_keeper_view(state, marks, rules, width, height)],
        "runner": _runner_views(state, marks, rules, width),
    }
