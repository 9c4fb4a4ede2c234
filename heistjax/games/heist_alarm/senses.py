"""The senses `scent`: an agent's view, turned to face its goal, with where it has already been.

They find no route. Shipped teams depend on every feature, so a change needs a new name.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax import Feature, Role, View
from heistjax._xla.hints import materialize
from heistjax.core import Action, Senses
from heistjax.games.heist.frames import Frame
from heistjax.games.heist.rules import ACTIONS, AGENTS, INTERACT, WAIT
from heistjax.games.heist_alarm import bearings
from heistjax.games.heist_alarm import rules as r
from heistjax.games.heist_alarm.rules import SIGHT, WINDOW

_SPAN = np.arange(-SIGHT, SIGHT + 1, dtype=np.int32)
_DEPOSIT = (SIGHT - np.maximum.outer(abs(_SPAN), abs(_SPAN))).astype(np.int16)  # left on each tick
_STRONGEST = 255
_STEPS = 32  # from 0 to 1, in a feature that stands for a real number
_NEW_GOAL = 0.7  # the cosine of a turn of the heading that no single step explains

_FEATURES = (
    Feature("ground", (WINDOW, WINDOW), 0, 2),  # open, in fog, blocked
    Feature("scent", (WINDOW, WINDOW), -_STEPS, _STEPS),  # beside that of its own tile
    Feature("amounts", (9,), -_STEPS, _STEPS),
    Feature("flags", (6,), 0, 1),
    Feature("last_move", (), 0, WAIT, categorical=True),
    Feature("order.action", (len(ACTIONS),), 0, INTERACT),
)


class _Memory(NamedTuple):
    scent: Array  # uint8[side, side]. It wraps round, since an agent does not know where it began
    place: Array  # int32[2]
    bearing: bearings.Bearing
    heading: Array  # float32[2]


class ScentSenses(Senses):
    """`docs/heist-alarm.md` says what the features and the bonuses are."""

    side: int = struct.field(pytree_node=False)

    bonuses = ("progress", "lingering")

    def features(self, role: Role) -> tuple[Feature, ...]:
        return _FEATURES

    def start(self, role: Role) -> _Memory:
        scent = jnp.zeros((self.side, self.side), jnp.uint8)
        return _Memory(scent, jnp.zeros(2, jnp.int32), bearings.start(), jnp.zeros(2, jnp.float32))

    def sense(
        self, role: Role, memory: _Memory, view: View, previous: Action
    ) -> tuple[_Memory, dict[str, Array], dict[str, Array]]:
        seat, window = AGENTS.index(role.name), view.obs["observation"]
        bearing = bearings.follow(memory.bearing, seat, view, previous["action"])
        heading, step = bearings.heading(bearing, seat, view), bearing.step
        aims, aimed = (heading != 0).any(), (memory.heading != 0).any()
        cosine = (heading * memory.heading).sum()
        afresh = aims & (cosine < _NEW_GOAL) | bearing.marked & ~memory.bearing.marked
        afresh, place = materialize((afresh, (memory.place + step) % self.side))

        ground = jnp.where((window == r.WALL) | (window == r.DOOR), 2, window == r.FOG)
        ground = jnp.where(window == r.MARKER, 1, ground).astype(jnp.int16)
        cells = (place[1] + _SPAN)[:, None] % self.side, (place[0] + _SPAN)[None] % self.side
        kept = jnp.where(afresh, 0, memory.scent)
        scent = materialize(kept.at[cells].get(mode="promise_in_bounds")).astype(jnp.int16)
        left = jnp.minimum(scent + _DEPOSIT * (ground == 0), _STRONGEST).astype(jnp.uint8)
        kept = kept.at[cells].set(left, mode="promise_in_bounds", unique_indices=True)

        works = view.legal["action"][INTERACT]
        home = ~aims & ~works & (bearing.marked | ("compass" in view.obs))
        strength = jnp.log1p(scent[SIGHT, SIGHT].astype(jnp.float32)) / np.float32(
            np.log1p(_STRONGEST)
        )
        bonuses = {
            "progress": jnp.where(aimed, (step * memory.heading).sum(), 0),
            "lingering": -strength * ~home,
        }

        frame = Frame.facing(*heading)
        guarded, guard = bearings.offset_of(window == r.GUARD)
        swerve = jnp.sqrt(((heading - memory.heading) ** 2).sum())  # it grows as the goal nears
        offsets = heading, guard / SIGHT, bearing.mark * bearing.marked / SIGHT
        amounts = [part for offset in offsets for part in frame.offset(*offset)]
        amounts += [2 * strength - 1, 4 * swerve - 1, 20 * swerve - 1]
        both = materialize(_turned(frame, scent << 2 | ground))
        own, scent, ground = scent[SIGHT, SIGHT], both >> 2, both & 3
        excess = (scent - own).astype(jnp.float32) / (scent + own + 4)
        flags = works, home, aims, guarded, bearing.marked, bearing.ringed
        obs = {
            "ground": ground,
            "scent": jnp.round(_STEPS * excess) * (ground == 0),
            "amounts": jnp.round(_STEPS * jnp.stack(amounts).clip(-1, 1)),
            "flags": jnp.stack(flags),
            "last_move": jnp.where(bearing.played < WAIT, frame.move(bearing.played), WAIT),
            "order.action": jnp.stack([*map(frame.move, range(WAIT)), WAIT, INTERACT]),
        }
        obs = {name: value.astype(jnp.int8) for name, value in obs.items()}
        return _Memory(kept, place, bearing, heading), obs, bonuses


def _turned(frame: Frame, square: Array) -> Array:
    square = jnp.where(frame.swaps, square.T, square)
    square = jnp.where(frame.flips_x, square[:, ::-1], square)
    return jnp.where(frame.flips_y, square[::-1], square)
