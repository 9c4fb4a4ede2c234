"""From a seed to the original game's board, on the device. A tile is y * width + x."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import Bits, all_of, any_of, count_of, dead_ends, lowest_bit, select
from heistjax._xla.hints import materialize
from heistjax._xla.loops import while_any
from heistjax._xla.trees import tree_where
from heistjax.games.lighthouse import xoroshiro
from heistjax.games.lighthouse.maze import carve, offsets, rooms
from heistjax.games.lighthouse.rules import RUNNERS
from heistjax.games.lighthouse.xoroshiro import Generator
from heistjax.reference.lighthouse import notation

TRIES = 50
KEY_GAP = 6
POOL = 8


class Board(NamedTuple):
    floor: Bits  # the exit is floor too
    exit: Array
    starts: tuple[Array, ...]
    keys: tuple[Array, ...]  # in reading order


def make_board(seed: Array, width: int, height: int, key_count: int) -> Board:
    g, floor = carve(materialize(xoroshiro.start(seed, 7919, 17)), width, height)
    g, column = xoroshiro.pick(g, (width - 3) // 2)
    exit_tile = 1 + 2 * column
    floor = floor | floor.only(exit_tile)
    g, columns = _start_columns(g, width)
    starts = tuple((height - 2) * width + x for x in columns)
    return Board(floor, exit_tile, starts, _keys(g, floor, exit_tile, width, height, key_count))


def written_board(text: str, width: int, height: int) -> Board:
    """Returns the board of a text, which leaves nothing to the seed."""
    board = notation.parse(text)

    def tiles(pairs: Iterable[tuple[int, int]]) -> tuple[Array, ...]:
        return tuple(jnp.int32(y * width + x) for x, y in pairs)

    floor = Bits.of(width * height, (y * width + x for x, y in board.floor))
    return Board(floor, tiles([board.exit])[0], tiles(board.starts), tiles(board.keys))


def _ascending(values: Sequence[Array]) -> tuple[Array, ...]:
    items = list(values)
    for i, j in itertools.combinations(range(len(items)), 2):
        items[i], items[j] = jnp.minimum(items[i], items[j]), jnp.maximum(items[i], items[j])
    return tuple(items)


def _start_columns(g: Generator, width: int) -> tuple[Generator, list[Array]]:
    odd = range(1, width, 2)

    def attempt(_: int, now: tuple[Generator, Array]) -> tuple[Generator, Array]:
        g, accepted = now  # columns as the bits of a word; none until a try is accepted
        after, mixed = xoroshiro.shuffle(g, [1 << x for x in odd])
        columns = mixed[0] | mixed[1] | mixed[2]
        apart = columns & (columns << 2) == 0  # odd columns that are not neighbours are 4 apart
        return tree_where(accepted != 0, now, (after, jnp.where(apart, columns, 0)))

    g, columns = jax.lax.fori_loop(0, TRIES, attempt, (g, jnp.int32(0)))
    spread_out = sum(1 << x for x in (odd[0], odd[len(odd) // 2], odd[-1]))
    columns = jnp.where(columns == 0, spread_out, columns)
    ascending = []
    for _ in range(RUNNERS):
        ascending.append(lowest_bit(columns))
        columns &= columns - 1
    return g, ascending


def _keys(
    g: Generator, floor: Bits, exit_tile: Array, width: int, height: int, key_count: int
) -> tuple[Array, ...]:
    high_enough = Bits.of(width * height, range(width, (height - 3) * width))
    eligible = (floor & high_enough) - floor.only(exit_tile + width)
    depth = _depth(floor, exit_tile, width, height)
    # Only a room can be a dead end: every other floor tile but the exit joins two rooms.
    candidates = eligible & dead_ends(floor, width)
    in_dead_ends = _dead_end_keys(g, floor, candidates, depth, width, key_count)
    far_away = _fallback_keys(floor, eligible, depth, width, key_count)
    return _ascending(tree_where(candidates.count() >= key_count, in_dead_ends, far_away))


def _depth(floor: Bits, exit_tile: Array, width: int, height: int) -> tuple[Bits, ...]:
    """Returns maze distances from the exit: entry i is the tiles whose distance has bit i set."""
    longest = 2 * (width // 2) * (height // 2) - 1

    def four_waves(count: Array, now: tuple[Bits, Bits, tuple[Bits, ...]]) -> tuple:
        before, twos, higher = now
        near = materialize(spread(spread(before) | floor.only(exit_tile)))
        far = materialize(spread(spread(near)))
        higher = tuple(p | (far - before).when(count >> i & 1 == 1) for i, p in enumerate(higher))
        return far, twos | (far - near), higher

    def spread(tiles: Bits) -> Bits:
        return tiles.grow(width) & floor

    none = Bits.of(width * height)
    start = (none, none, (none,) * (longest.bit_length() - 2))
    _, twos, higher = jax.lax.fori_loop(0, longest // 4 + 1, four_waves, start)
    odd = Bits.of(width * height, rooms(width, height))
    return odd, twos, *higher


def _best(tiles: Bits, depth: Sequence[Bits], farthest: bool) -> Array:
    """Returns the tile farthest from the exit, or nearest to it. Ties go to reading order."""
    for plane in reversed(depth):
        better = tiles & plane if farthest else tiles - plane
        tiles = tree_where(better.any(), better, tiles)
    return materialize(tiles.first())


class _KeySearch(NamedTuple):
    generator: Generator
    places: tuple[Array, ...]
    tries: Array  # that are left


def _dead_end_keys(
    g: Generator, floor: Bits, candidates: Bits, depth: Sequence[Bits], width: int, key_count: int
) -> tuple[Array, ...]:
    """Returns keys among the dead ends nearest the exit. It is invalid if those are too few."""

    def rank(_: int, carry: tuple[Bits, tuple[Array, ...]]) -> tuple:
        left, ranked = carry
        tile = _best(left, depth, farthest=False)
        return left - floor.only(tile), (*ranked[1:], tile)

    pool = jax.lax.fori_loop(0, POOL, rank, (candidates, (jnp.int32(-1),) * POOL))[1]
    size = jnp.minimum(candidates.count(), POOL)

    # Two dead ends are less than KEY_GAP apart exactly when they open onto the same room.
    hubs = [
        tile + sum(jnp.where(floor.has(tile + step), 2 * step, 0) for step in offsets(width))
        for tile in pool
    ]
    repeats = [any_of(hubs[i] == hub for hub in hubs[:i]) & (i < size) for i in range(1, POOL)]
    # Skipping tries that cannot change the result is safe: nothing draws from `g` after the keys.
    worth_trying = (size > key_count) & (size - count_of(repeats) >= key_count)

    def attempt(now: _KeySearch) -> _KeySearch:
        g, places = xoroshiro.shuffle(now.generator, range(POOL), size)
        places = materialize(places[:key_count])
        pairs = itertools.combinations([select(i, hubs) for i in places], 2)
        apart = materialize(all_of([now.tries > 0, *(a != b for a, b in pairs)]))
        kept = tree_where(apart, tuple(places), now.places)
        return _KeySearch(g, kept, jnp.where(apart, 0, now.tries - 1))

    nearest = tuple(jnp.int32(i) for i in range(key_count))
    start = _KeySearch(g, nearest, jnp.int32(TRIES) * worth_trying)
    places = while_any(lambda now: now.tries > 0, attempt, start, TRIES).places
    return tuple(select(i, pool) for i in places)


def _fallback_keys(
    floor: Bits, eligible: Bits, depth: Sequence[Bits], width: int, key_count: int
) -> tuple[Array, ...]:
    """Place each key in turn on the farthest tile that keeps the widest gap still possible."""

    def place(_: int, now: tuple[Bits, tuple[Array, ...]]) -> tuple:
        taken, keys = now

        def widen(_: int, so_far: tuple[Bits, Bits]) -> tuple[Bits, Bits]:
            near, allowed = so_far
            near = near.grow(width) & floor
            return near, tree_where((eligible - near).any(), eligible - near, allowed)

        allowed = jax.lax.fori_loop(1, KEY_GAP, widen, (taken, eligible - taken))[1]
        tile = _best(allowed, depth, farthest=True)
        return taken | floor.only(tile), (*keys[1:], tile)

    return jax.lax.fori_loop(0, key_count, place, (floor - floor, (jnp.int32(-1),) * key_count))[1]
