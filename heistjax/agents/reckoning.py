"""The senses `reckoning`: a seat's own view, with a memory of its surroundings, for any game.

They read only a `Role`. A head with choices named for the four directions is taken to move the
seat, and a square of codes with a middle to be centred on it. They do not know what any code means.
A role with no such head gets only its view. Shipped teams depend on every feature, so a change
needs a new name.
"""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax.agents.networks import PER_CHOICE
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
_AROUND, _SEARCHED = 7, 20  # how far it counts unseen tiles, and how many steps a route may have
_MOST_CODES, _MOST_VISITS = 16, 3
_BANDS = (1, 2, 3, 5, 9)  # the distances at which a code's category changes
_FOR_A_CODE, _FOR_A_MOVE = 4, 7  # how many of a choice's features there are


class _Memory(NamedTuple):
    visits: tuple[Array, ...]  # maps of the tiles where it has stood at least once, twice and so on
    seen: Array  # a map
    blocked: Array  # a map
    window: Array
    open_ways: Array  # bool[4]: the moves that were legal
    masked: Array  # whether the game has ruled out a move, and so seems to allow none that fails
    obstacles: Array  # a bit for each code that has stopped a move
    found: Array  # bool[codes]
    offsets: tuple[Array, Array]  # int32[codes]: x and y, from here to where each was last seen


def senses_of(game: Game) -> dict[str, Senses]:
    """Returns the senses that a recipe may name: the game's own, and those for any game."""
    return {NAME: Reckoning()} | dict(game.senses)


class Reckoning(Senses):
    """Dead reckoning. `docs/training.md` says what the features are."""

    def features(self, role: Role) -> tuple[Feature, ...]:
        if not (layout := _layout(role)):
            return role.features
        head, codes = layout.head, layout.codes
        return (
            *role.features,
            Feature(f"{NAME}.distances", (codes,), 0, len(_BANDS) + 1, categorical=True),
            Feature(f"{NAME}.visible", (codes,), 0, 1),
            Feature(f"{NAME}.visits", (), 0, _MOST_VISITS, categorical=True),
            Feature(PER_CHOICE + head.name, (len(head.choices), layout.columns), -16, 16),
        )

    def start(self, role: Role) -> _Memory | tuple[()]:
        if not (layout := _layout(role)):
            return ()
        blank, nowhere = jnp.zeros(_SIDE, jnp.uint32), jnp.zeros(layout.codes, jnp.int32)
        empty = jnp.zeros(layout.window.shape, jnp.int8), jnp.zeros(4, bool), jnp.bool(False)
        landmarks = jnp.zeros(layout.codes, bool), (nowhere, nowhere)
        return _Memory((blank,) * _MOST_VISITS, blank, blank, *empty, jnp.int32(0), *landmarks)

    def sense(
        self, role: Role, memory: _Memory, view: View, previous: Action
    ) -> tuple[_Memory, dict[str, Array], dict[str, Array]]:
        added = (f"{NAME}.", PER_CHOICE)
        obs = {x.name: view.obs[x.name] for x in role.features if not x.name.startswith(added)}
        if not (layout := _layout(role)):
            return memory, obs, {}
        window = (obs[layout.window.name] - layout.window.low).astype(jnp.int8)
        tried = previous[layout.head.name] == np.array(layout.moves)
        legal = jnp.stack([view.legal[layout.head.name][x] for x in layout.moves])
        memory, went = _followed(memory, window, tried, legal | ~view.active)

        visits = functools.reduce(jnp.add, (_crop(x, 1) for x in memory.visits))
        memory, visible = _sighted(_mapped(memory, visits[1, 1]), went)
        distances = abs(memory.offsets[0]) + abs(memory.offsets[1])
        bands = functools.reduce(jnp.add, ((distances >= x).astype(jnp.int32) for x in _BANDS))
        vectors = [obs[name] for name in layout.vectors]
        features = {
            f"{NAME}.distances": jnp.where(memory.found, bands, len(_BANDS) + 1),
            f"{NAME}.visible": visible,
            f"{NAME}.visits": visits[1, 1],
            PER_CHOICE + layout.head.name: _choices(layout, memory, visible, visits, went, vectors),
        }
        obs |= {name: x.astype(jnp.int8) for name, x in features.items()}
        return memory, obs, {}


def routes(role: Role, view: View) -> dict[str, Array]:
    """Returns bool[..., choices, landmarks] by head: whether a choice leads to or stays on each.

    The landmarks are the nearest unseen tile and each code. Without these senses it is empty.
    """
    layout = _layout(role)
    if not layout or (rows := view.obs.get(PER_CHOICE + layout.head.name)) is None:
        return {}
    return {layout.head.name: rows[..., : 1 + layout.codes] > 0}


@dataclasses.dataclass(frozen=True)
class _Layout:
    """What a role's heads and features are taken for."""

    head: Head
    moves: tuple[int, ...]  # its choice for each of `_STEPS`
    window: Feature
    vectors: tuple[str, ...]  # pairs of reals, which may point somewhere

    @property
    def codes(self) -> int:
        return self.window.high - self.window.low + 1

    @property
    def columns(self) -> int:
        return _FOR_A_CODE * self.codes + _FOR_A_MOVE + len(self.vectors)


def _layout(role: Role) -> _Layout | None:
    """Returns None unless the role has a window, and just one head that names every direction."""

    def is_window(x: Feature) -> bool:
        square = len(x.shape) == 2 and x.shape[0] == x.shape[1] and x.shape[0] in range(3, 16, 2)
        return square and x.categorical and x.high - x.low < _MOST_CODES

    heads = []
    for head in role.heads:
        words = [x.lower() for x in head.choices]
        moves = tuple(words.index(x) for names in _WORDS for x in names if x in words)
        heads += [(head, moves)] * (len(moves) == len(_WORDS))
    window = next(filter(is_window, role.features), None)
    vectors = tuple(x.name for x in role.features if x.real and x.shape == (2,))
    return _Layout(*heads[0], window, vectors) if len(heads) == 1 and window else None


def _followed(memory: _Memory, window: Array, tried: Array, legal: Array) -> tuple[_Memory, Array]:
    """Move the maps with the seat, and note what stops it. Also returns its step, as bool[4]."""
    tried &= memory.open_ways
    failed = tried & ~memory.masked & _stood_still(memory.window, window)
    went, middle, obstacles = tried & ~failed, len(window) // 2, memory.obstacles
    for way, (dx, dy) in enumerate(_STEPS):
        before, now = (
            1 << x[middle + dy, middle + dx].astype("i4") for x in (memory.window, window)
        )
        obstacles = obstacles & ~(before * went[way]) | now * (failed[way] | ~legal[way])
    visits, seen, blocked = jax.tree.map(lambda x: _moved(x, went), memory[:3])
    masked = memory.masked | ~legal.all()
    return _Memory(visits, seen, blocked, window, legal, masked, obstacles, *memory[-2:]), went


def _stood_still(before: Array, now: Array) -> Array:
    """Returns bool[4]: whether staying explains the change of the window better than each move."""
    size, results = len(now), []
    for dx, dy in _STEPS:
        new = slice(max(-dy, 0), size - max(dy, 0)), slice(max(-dx, 0), size - max(dx, 0))
        old = slice(max(dy, 0), size + min(dy, 0)), slice(max(dx, 0), size + min(dx, 0))
        results.append((now[new] != before[new]).sum() < (now[new] != before[old]).sum())
    return jnp.stack(results)


def _mapped(memory: _Memory, visits: Array) -> _Memory:
    """Write the window into the maps. The seat has stood here `visits` times before."""
    reach = len(memory.window) // 2
    stops = (memory.obstacles >> memory.window.astype(jnp.int32) & 1).astype(jnp.uint32)
    columns = np.arange(_MIDDLE - reach, _MIDDLE + reach + 1, dtype=np.uint32)
    rows = (stops << columns).sum(1, dtype=jnp.uint32)
    return memory._replace(
        visits=tuple(
            x | jnp.where(visits >= i, _square(0), 0) for i, x in enumerate(memory.visits)
        ),
        seen=memory.seen | _square(reach),
        blocked=memory.blocked & ~_square(reach) | jnp.pad(rows, (columns[0], _MIDDLE - reach - 1)),
    )


def _sighted(memory: _Memory, went: Array) -> tuple[_Memory, Array]:
    """Note the nearest place of each code in the window, and move the others with the step.

    Also returns which codes are in the window.
    """
    side, codes = len(memory.window), np.arange(len(memory.found), dtype=np.int8)
    y, x = np.indices((side, side)).reshape(2, -1)
    ranks = ((abs(x - side // 2) + abs(y - side // 2)) << 8 | y << 4 | x).astype(np.int32)
    nearest = jnp.where(memory.window.ravel() == codes[:, None], ranks, absent := 2**15).min(1)
    visible, offsets = nearest < absent, []
    for axis, old in enumerate(memory.offsets):
        step = sum(went[i] * way[axis] for i, way in enumerate(_STEPS))
        offsets.append(jnp.where(visible, (nearest >> 4 * axis & 15) - side // 2, old - step))
    return memory._replace(found=memory.found | visible, offsets=(offsets[0], offsets[1])), visible


def _routes(memory: _Memory) -> tuple[list[Array], Array]:
    """Search breadth first, taking unseen tiles for open.

    Returns a map for each move of the tiles that a shortest route from it leads to, and bool[4]:
    the moves that lead to the nearest unseen tile.
    """

    def widen(_: Array, now: tuple[list[Array], Array, Array]) -> tuple[list[Array], Array, Array]:
        regions, free, to_unseen = now
        regions = [x | functools.reduce(jnp.bitwise_or, _neighbours(x)) & free for x in regions]
        hit = jnp.stack([(x & ~memory.seen).max() > 0 for x in regions])
        free &= ~functools.reduce(jnp.bitwise_or, regions)
        return regions, free, jnp.where(to_unseen.any(), to_unseen, hit)

    first = [_box(range(y, y + 1), range(x, x + 1)) & ~memory.blocked for x, y in _STEPS]
    free = ~functools.reduce(jnp.bitwise_or, first, memory.blocked | _square(0))
    regions, _, to_unseen = jax.lax.fori_loop(
        1, _SEARCHED, widen, (first, free, jnp.zeros(4, bool))
    )
    return regions, to_unseen


def _choices(
    layout: _Layout,
    memory: _Memory,
    visible: Array,
    visits: Array,
    went: Array,
    vectors: list[Array],
) -> Array:
    """Returns [choices, columns]: what each choice leads to. Any that is no move stays put.

    A flag is 8, so that it weighs about as much as an amount.
    """
    (x, y), (regions, to_unseen) = memory.offsets, _routes(memory)
    on_map = (abs(x) < _MIDDLE) & (abs(y) < _MIDDLE)
    row, column = (y + _MIDDLE) % _SIDE, ((x + _MIDDLE) % _SIDE).astype(jnp.uint32)
    routed = [on_map & (region[row] >> column & 1 == 1) for region in regions]
    is_routed, distance = functools.reduce(jnp.logical_or, routed), abs(x) + abs(y)
    across, back, on = range(-3, 4), range(-_AROUND, 0), range(1, _AROUND + 1)
    ahead = _box(back, across), _box(on, across), _box(across, back), _box(across, on)

    def features(way: int | None) -> Array:
        dx, dy = (0, 0) if way is None else _STEPS[way]
        after = abs(x - dx) + abs(y - dy)
        towards = after == 0 if way is None else jnp.where(is_routed, routed[way], after < distance)
        of_codes = [memory.found & towards, *(visible & (after == i) for i in range(3))]
        of_move = [visits[1 + dy, 1 + dx] > i for i in (0, _MOST_VISITS - 1)]
        amounts = []
        if way is not None:
            unseen = jax.lax.population_count(ahead[way] & ~memory.seen).astype("i4").sum()
            of_move += [went[way], went[way ^ 1], jnp.bool(True)]
            amounts = [unseen // 4, *(16 * (dx * v[0] + dy * v[1]).clip(-1, 1) for v in vectors)]
        explores = jnp.bool(False) if way is None else to_unseen[way]
        parts = [8 * x.astype("i1") for x in (explores[None], *of_codes, jnp.stack(of_move))]
        whole = jnp.concatenate([*parts, *(x.astype("i1")[None] for x in amounts)])
        return jnp.pad(whole, (0, layout.columns - len(whole)))

    by_way = {way: features(way) for way in (None, *range(len(_STEPS)))}
    ways = {choice: way for way, choice in enumerate(layout.moves)}
    return jnp.stack([by_way[ways.get(i)] for i in range(len(layout.head.choices))])


def _neighbours(rows: Array) -> list[Array]:
    """Returns a map as it lies after each of `_STEPS`."""
    padded = jnp.pad(rows, 1)
    return [padded[:-2], padded[2:], rows << 1, rows >> 1]


def _moved(rows: Array, went: Array) -> Array:
    return jnp.select(list(went), _neighbours(rows), rows)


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
