"""Where an agent has seen guards, kept by whether its distance from them would now be even.

A guard never stands still, so only a wait changes that. At an even distance a guard comes into
view in time, and at an odd one it may not.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.hints import materialize
from heistjax._xla.trees import tree_where
from heistjax.games.heist import charts

# Fitted to play on `heist-medium`. A guard keeps to its room for so long that the odds of meeting
# it again depend on where it was seen, and hardly on when.
_NEARBY_ODDS = 6.0  # the odds within `_ROOM` of that place
_ROOM = 3
_SPREAD = 16.0  # beyond it, they fall as a bell curve with half this as its variance
_ANOTHER = 8  # a guard seen further than this from the last is taken for another


class Sighting(NamedTuple):
    x: Array  # from here
    y: Array
    age: Array  # -1 before any

    @property
    def far(self) -> Array:
        return abs(self.x) + abs(self.y)


Pair = tuple[Sighting, Sighting]  # the nearer first
Sightings = tuple[Pair, ...]  # even, and odd


def start() -> Sightings:
    none = Sighting(jnp.int32(0), jnp.int32(0), jnp.int32(-1))
    return ((none, none),) * 2


def follow(
    before: Sightings, step: tuple[Array, Array], moved: Array, guards: Array, lone: bool
) -> Sightings:
    """Returns the sightings after the agent's `step`, with `guards` in its window.

    A `lone` guard is never taken for another.
    """

    def aged(old: Sighting) -> Sighting:
        return Sighting(old.x - step[0], old.y - step[1], old.age + (old.age >= 0))

    def noted(window: Array, first: Sighting, second: Sighting) -> Pair:
        first, second = tree_where(
            (second.age >= 0) & (second.far < first.far), (second, first), (first, second)
        )
        new = Sighting(*charts.offset(window), jnp.int32(0))
        apart = abs(new.x - first.x) + abs(new.y - first.y) > _ANOTHER
        second = tree_where((window != 0) & (first.age >= 0) & apart & (not lone), first, second)
        return tree_where(window != 0, new, first), second

    older = [[aged(x) for x in pair] for pair in before]
    even, odd = materialize(tree_where(moved, older, older[::-1]))
    return materialize((noted(guards & charts.EVEN, *even), noted(guards & ~charts.EVEN, *odd)))


def odds(seen: Sightings, guards: int) -> list[Array]:
    """Returns the odds of a guard just beyond reach, at an even distance and at an odd one.

    With no guard seen, both are 1.
    """
    known = [(first.age >= 0).astype(jnp.float32) for first, _ in seen]
    if guards < 2:  # wherever it is, an even distance is then safe
        return [1 - jnp.maximum(*known) + 2 * x for x in known]

    def nearby_odds(x: Sighting) -> Array:
        return _NEARBY_ODDS * (x.age >= 0) * jnp.exp(-((x.far - _ROOM).clip(min=0) ** 2) / _SPREAD)

    # A second of one kind may be the first again.
    found = sum(known) + sum(0.5 * (second.age >= 0) for _, second in seen)
    unseen = jnp.maximum(1 - found / guards, 0.1)
    return [unseen + nearby_odds(first) + nearby_odds(second) for first, second in seen]
