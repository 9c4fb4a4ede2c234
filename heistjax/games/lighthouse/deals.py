"""Ways to deal the keys to the runners, and what each would score with perfect runners.

An *errand* is one runner's targets in order, three bits each and the first lowest, padded with the
exit. A *deal* is an errand for each runner. Arrays are [runner, deal], or [deal] for the team.
"""

import functools
import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.chart import NEVER, Chart, Obs, tiles_of
from heistjax.games.lighthouse.state import score


class Position(NamedTuple):
    """How an episode stands."""

    tiles: Array  # of no meaning for a runner who has left
    status: Array
    keys_left: Array  # a bit for each
    ticks_left: Array
    clock: Array

    @classmethod
    def of(cls, obs: Obs) -> "Position":
        """Returns the position in the keeper's view, as one column."""
        left = (obs["keys"][:, 0] >= 0) << np.arange(len(obs["keys"]), dtype=np.int32)
        tiles = tiles_of(obs["positions"], obs["map"].shape[1])
        ticks = obs["max_ticks"] - obs["tick"]
        parts = (tiles, obs["status"], left.sum(dtype=jnp.int32), ticks, obs["clock"])
        return cls(*(part.astype(jnp.int32)[..., None] for part in parts))


class Leg(NamedTuple):
    """A runner's way as far as one of its targets."""

    fetches: Array  # the target is a key that is still there
    ticks: Array
    spare: Array  # clock units that could be lost on the way, with the runner still dry


def _packed(keys: tuple[int, ...], key_count: int) -> int:
    padded = keys + (key_count,) * (key_count + 1 - len(keys))
    return sum(target << 3 * slot for slot, target in enumerate(padded))


@functools.cache
def every_deal(key_count: int) -> np.ndarray:
    """Returns every deal of the keys: 60 for three keys, and 2,520 for five."""
    cuts = list(itertools.combinations_with_replacement(range(key_count + 1), r.RUNNERS - 1))
    deals = [
        [_packed(keys[a:b], key_count) for a, b in itertools.pairwise([0, *cut, key_count])]
        for keys in itertools.permutations(range(key_count))
        for cut in cuts
    ]
    return np.array(deals, np.int32).T


def next_target(chart: Chart, errands: Array, keys_left: Array) -> Array:
    target = jnp.int32(chart.key_count)
    for slot in reversed(range(chart.key_count)):
        listed = errands >> 3 * slot & 7
        target = jnp.where(keys_left >> listed & 1 == 1, listed, target)
    return target


def legs(chart: Chart, now: Position, errands: Array) -> list[Leg]:
    """Returns a leg for each key's slot, then one to the exit. An empty slot adds no steps."""
    tile, ticks, spare, found = now.tiles, jnp.int32(0), jnp.int32(NEVER), []
    for slot in range(chart.key_count + 1):
        target = errands >> 3 * slot & 7
        fetches = now.keys_left >> target & 1 == 1
        goes, spot = fetches | (slot == chart.key_count), chart.at(target, tile)
        spare = jnp.where(goes, jnp.minimum(spare, spot.latest - now.clock - ticks), spare)
        ticks += jnp.where(goes, spot.distance, 0)
        for key in range(chart.key_count):
            tile = jnp.where(fetches & (target == key), chart.targets[key], tile)
        found.append(Leg(fetches, ticks, spare))
    return found


def points(chart: Chart, keys: Array, escaped: Array, clock: Array) -> Array:
    return score(keys, chart.key_count, escaped, clock, chart.at(0, jnp.int32(0)).flood)


def forecast(chart: Chart, now: Position, way: list[Leg], margin: Array | int = 0) -> Array:
    """Returns the score in silence, if a leg with less than `margin` to spare counts as lost."""
    made = [
        (now.status == r.ACTIVE) & (x.spare >= margin) & (x.ticks <= now.ticks_left) for x in way
    ]
    keys = chart.key_count - jnp.bitwise_count(now.keys_left).astype(jnp.int32)
    keys += sum((leg.fetches & done).sum(0) for leg, done in zip(way, made, strict=True))
    escaped = (made[-1] | (now.status == r.ESCAPED)).sum(0) * (keys == chart.key_count)
    return points(chart, keys, escaped, now.clock + jnp.where(made[-1], way[-1].ticks, 0).max(0))


def greedy_deal(chart: Chart, now: Position) -> Array:
    """Returns a deal that matches the nearest runner and key first.

    No runner takes a second key before every runner has one.
    """
    count, runners = chart.key_count, np.arange(r.RUNNERS, dtype=np.int32)[:, None]
    keys = np.arange(count, dtype=np.int32)
    errands = jnp.full((r.RUNNERS, 1), _packed((), count), jnp.int32)
    tiles, left, held = now.tiles, now.keys_left, jnp.zeros_like(errands)
    for _ in keys:
        rank = (
            (held << 8 | chart.at(jnp.asarray(keys), tiles).distance) << 2 | runners
        ) << 3 | keys
        free = (now.status == r.ACTIVE) & (left >> keys & 1 == 1)
        best = jnp.where(free, rank, 2**30).min()
        key, takes = best & 7, (best >> 3 & 3 == runners) & free.any()
        errands ^= jnp.where(takes, (key ^ count) << 3 * held, 0)
        tiles, left = jnp.where(takes, chart.targets[key], tiles), left & ~(1 << key)
        held += takes
    return errands
