"""Getting past patrols cheaply, from what one thief has seen of them.

While thief and patrol both keep moving, their distance keeps its parity. At an even distance,
passing costs the one tick on which they share a tile. So a thief pauses once to make the distance
even, and steps back where it would otherwise walk along with the patrol. It never waits for a
patrol to go away, and so spends a point rather than fall into an orbit.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import Bits, select, way_into
from heistjax._xla.hints import materialize
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32 import tiles
from heistjax.games.heist32.rules import STEPS, WIDTH

_RETREAT_GAP = 5  # least ticks between two steps back, which leaves time to make headway


class Watch(NamedTuple):
    now: Bits  # the patrols in view
    before: Bits  # on the last tick
    beat: Bits  # wherever one has been
    ends: Bits  # wherever one has turned round
    paused: Array  # on the last tick
    since_retreat: Array


def blank_watch() -> Watch:
    none = Bits.of(r.SIZE)
    return Watch(none, none, none, none, jnp.bool(False), jnp.int32(_RETREAT_GAP))


def observe(watch: Watch, patrols: Bits) -> Watch:
    turned = watch.now & (patrols & watch.before).grow(WIDTH)
    beat, ends = watch.beat | patrols, watch.ends | turned
    return watch._replace(now=patrols, before=watch.now, beat=beat, ends=ends)


def dodge(watch: Watch, floor: Bits, here: Array, move: Array) -> tuple[Watch, Array]:
    """Returns the watch, and `move` or else a pause or a step back that avoids a patrol."""
    goal = here + select(move, STEPS)
    beside = materialize(tiles.next_to(tiles.only(goal), floor))
    second = materialize(tiles.next_to(beside, floor))
    odd, even = (second & watch.now).any(), (beside & watch.now).any()

    onward = tiles.next_to(watch.now - watch.ends, floor) - watch.before
    coming = materialize(onward | (tiles.next_to(watch.now & watch.ends, floor) & watch.beat))
    short = (beside & watch.ends).any()
    along = coming.has(goal) & jnp.where(
        watch.ends.has(goal), ~short & ~watch.now.has(here), watch.now.has(here)
    )
    way_back = way_into(floor - coming, here, STEPS, r.WAIT)
    retreat = along & (way_back != r.WAIT) & (watch.since_retreat >= _RETREAT_GAP)
    pause = odd & ~even & ~watch.paused
    retreat, pause = materialize((retreat & (move != r.WAIT), pause & (move != r.WAIT)))

    since_retreat = jnp.where(retreat, 0, watch.since_retreat + 1)
    watch = watch._replace(paused=pause, since_retreat=since_retreat)
    return watch, jnp.where(retreat, way_back, jnp.where(pause, r.WAIT, move))
