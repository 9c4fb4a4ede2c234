"""The senses `reckoning`: a seat's own view, with a memory of its surroundings, for any game.

They read only a `Role`. A head with choices named for the four directions is taken to move the
seat, and a square of codes with a middle to be centred on it. A role with no such head gets only
its view. Shipped teams depend on every feature, so a change needs a new name.
"""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax.core import Action, Feature, Game, Head, Role, Senses, View

NAME = "reckoning"

_WORDS = (
    ("up", "north", "n"),
    ("down", "south", "s"),
    ("left", "west", "w"),
    ("right", "east", "e"),
)
_STEPS = ((0, -1), (0, 1), (-1, 0), (1, 0))  # x and y, in the order of `_WORDS`
_MIDDLE, _SIDE = 16, 32  # of a map, which has a word for each row and moves with the seat
_NEAR, _AROUND = 2, 7  # how far the features reach: of visits, and of what is unseen
_FARTHEST, _MOST_CODES, _MOST_VISITS = 15, 16, 3


class _Memory(NamedTuple):
    visits: tuple[Array, ...]  # maps of the tiles where it has stood at least once, twice and so on
    seen: Array  # a map
    window: Array
    open_ways: Array  # bool[4]: the moves that were legal
    masked: Array  # whether the game has ruled out a move, and so seems to allow none that fails
    found: Array  # bool[codes]
    offsets: tuple[Array, Array]  # int32[codes]: x and y, from here to where each was last seen


def senses_of(game: Game) -> dict[str, Senses]:
    """Returns the senses that a recipe may name: the game's own, and those for any game."""
    return {NAME: Reckoning()} | dict(game.senses)


class Reckoning(Senses):
    """Dead reckoning. `docs/training.md` says what the features and the bonuses are."""

    bonuses = ("novelty", "lingering")

    def features(self, role: Role) -> tuple[Feature, ...]:
        if not _moves(role):
            return role.features
        added = [Feature("visits", (2 * _NEAR + 1,) * 2, 0, _MOST_VISITS)]
        if window := _window(role):
            codes = (window.high - window.low + 1,)
            added += [
                Feature("unseen", (4,), 0, 16),
                Feature("bearings", codes, 0, 9, categorical=True),
                Feature("distances", codes, 0, _FARTHEST),
            ]
        return *role.features, *(dataclasses.replace(x, name=f"{NAME}.{x.name}") for x in added)

    def start(self, role: Role) -> _Memory | tuple[()]:
        if not _moves(role):
            return ()
        blank, window = jnp.zeros(_SIDE, jnp.uint32), _window(role)
        shape, codes = (window.shape, window.high - window.low + 1) if window else ((0, 0), 0)
        offsets = jnp.zeros(codes, jnp.int32), jnp.zeros(codes, jnp.int32)
        empty = jnp.zeros(shape, jnp.int8), jnp.zeros(4, bool), jnp.bool(False)
        return _Memory((blank,) * _MOST_VISITS, blank, *empty, jnp.zeros(codes, bool), offsets)

    def sense(
        self, role: Role, memory: _Memory, view: View, previous: Action
    ) -> tuple[_Memory, dict[str, Array], dict[str, Array]]:
        obs = {x.name: view.obs[x.name] for x in role.features if not x.name.startswith(f"{NAME}.")}
        if not (moves := _moves(role)):
            return memory, obs, dict.fromkeys(self.bonuses, jnp.float32(0))
        (head, choices), feature = moves, _window(role)
        window = (obs[feature.name] - feature.low).astype(jnp.int8) if feature else memory.window
        went = memory.open_ways & (previous[head.name] == np.array(choices))
        if feature:
            went &= memory.masked | ~_stood_still(memory.window, window)
        open_ways = jnp.stack([view.legal[head.name][x] for x in choices])

        before = [_moved(x, went) for x in memory.visits]
        count = functools.reduce(jnp.add, (_crop(x, _NEAR) for x in before))
        here = count[_NEAR, _NEAR]
        visits = tuple(x | jnp.where(here >= i, _square(0), 0) for i, x in enumerate(before))
        masked = memory.masked | view.active & ~open_ways.all()
        memory = memory._replace(visits=visits, window=window, open_ways=open_ways, masked=masked)
        added, new = {"visits": count}, here == 0
        if feature:
            seen = _moved(memory.seen, went)
            new = (_square(len(window) // 2) & ~seen).any()
            memory = _sighted(memory._replace(seen=seen | _square(len(window) // 2)), went)
            added |= _surroundings(memory)
        obs |= {f"{NAME}.{name}": x.astype(jnp.int8) for name, x in added.items()}
        bonuses = {"novelty": new, "lingering": -(here == _MOST_VISITS).astype(jnp.int32)}
        return memory, obs, {k: x.astype(jnp.float32) * view.active for k, x in bonuses.items()}


def _moves(role: Role) -> tuple[Head, list[int]] | None:
    """Returns the role's one head that names every direction, and its choice for each."""
    found = []
    for head in role.heads:
        words = [x.lower() for x in head.choices]
        choices = [words.index(x) for names in _WORDS for x in names if x in words]
        found += [(head, choices)] * (len(choices) == len(_WORDS))
    return found[0] if len(found) == 1 else None


def _window(role: Role) -> Feature | None:
    def fits(x: Feature) -> bool:
        square = len(x.shape) == 2 and x.shape[0] == x.shape[1] and x.shape[0] in range(3, 16, 2)
        return square and x.categorical and x.high - x.low < _MOST_CODES

    return next(filter(fits, role.features), None)


def _stood_still(before: Array, now: Array) -> Array:
    """Returns bool[4]: whether staying explains the change of the window better than each move."""
    size, results = len(now), []
    for dx, dy in _STEPS:
        new = slice(max(-dy, 0), size - max(dy, 0)), slice(max(-dx, 0), size - max(dx, 0))
        old = slice(max(dy, 0), size + min(dy, 0)), slice(max(dx, 0), size + min(dx, 0))
        results.append((now[new] != before[new]).sum() < (now[new] != before[old]).sum())
    return jnp.stack(results)


def _moved(rows: Array, went: Array) -> Array:
    """Returns a map as it lies after a step, which `went` marks if there was one."""
    padded = jnp.pad(rows, 1)
    return jnp.select(list(went), [padded[:-2], padded[2:], rows << 1, rows >> 1], rows)


def _box(rows: range, columns: range) -> np.ndarray:
    """Returns the map of a box, whose rows and columns count from the seat."""
    word = sum(1 << (_MIDDLE + x) for x in columns)
    return np.array([word * (y - _MIDDLE in rows) for y in range(_SIDE)], np.uint32)


@functools.cache
def _square(reach: int) -> np.ndarray:
    return _box(range(-reach, reach + 1), range(-reach, reach + 1))


def _crop(rows: Array, reach: int) -> Array:
    near = np.arange(_MIDDLE - reach, _MIDDLE + reach + 1, dtype=np.uint32)
    return (rows[near[0] : near[-1] + 1, None] >> near & 1).astype(jnp.int32)


def _sighted(memory: _Memory, went: Array) -> _Memory:
    """Note the nearest place of each code in the window, and move the others with the step."""
    side, codes = len(memory.window), np.arange(len(memory.found), dtype=np.int8)
    y, x = np.indices((side, side)).reshape(2, -1)
    ranks = ((abs(x - side // 2) + abs(y - side // 2)) << 8 | y << 4 | x).astype(np.int32)
    ranks[side * side // 2] = absent = 2**15  # the middle shows the seat, or what it stands on
    own = memory.window[side // 2, side // 2] == codes
    nearest = jnp.where(memory.window.ravel() == codes[:, None], ranks, absent).min(1)
    offsets = []
    for axis, old in enumerate(memory.offsets):
        step = sum(went[i] * way[axis] for i, way in enumerate(_STEPS))
        new = (nearest >> 4 * axis & 15) - side // 2
        offsets.append(jnp.where(own, 0, jnp.where(nearest < absent, new, old - step)))
    found = memory.found | own | (nearest < absent)
    return memory._replace(found=found, offsets=(offsets[0], offsets[1]))


def _surroundings(memory: _Memory) -> dict[str, Array]:
    across, back, on = range(-3, 4), range(-_AROUND, 0), range(1, _AROUND + 1)
    boxes = np.stack([_box(back, across), _box(on, across), _box(across, back), _box(across, on)])
    x, y = memory.offsets
    return {
        "unseen": jax.lax.population_count(boxes & ~memory.seen).astype(jnp.int32).sum(1) // 3,
        "bearings": jnp.where(memory.found, 3 * jnp.sign(y) + jnp.sign(x) + 4, 9),
        "distances": jnp.where(memory.found, (abs(x) + abs(y)).clip(max=_FARTHEST), 0),
    }
