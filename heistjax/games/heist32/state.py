"""A HEIST/32 episode's state, and what follows from it directly."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.packing import UNPACKED
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32 import tiles
from heistjax.games.heist32.boards import Board, Patrol
from heistjax.games.heist32.radio import Token


class Thief(NamedTuple):
    tile: Array  # -1 once it has left
    has_card: Array  # bool
    has_loot: Array  # bool
    press_alarm: Array
    patrol_alarm: Array
    fact_chars: Array
    control_chars: Array
    sent: Token  # on the last tick

    @property
    def alarm(self) -> Array:
        return self.press_alarm + self.patrol_alarm

    def budget(self, rules: r.Rules) -> Array:
        return rules.budget - self.fact_chars - self.control_chars


class State(NamedTuple):
    """Every leaf is a scalar, and an int32 unless marked."""

    seed: Array  # uint32
    board: Board
    extra_tick: Array  # see `timelock`
    orbit_ticks: Array  # see `orbits`
    orbit_hash: Array  # uint32
    thieves: tuple[Thief, ...]
    patrol_steps: tuple[Array, ...]
    # What can be seen of the building. A view never works these out from an inventory.
    card_taken: Array  # bool
    door_open: Array  # bool
    vault_open: Array  # bool
    loot_taken: Array  # bool
    tick: Array
    ending: Array

    @property
    def done(self) -> Array:
        return self.ending != r.RUNNING

    @property
    def truncated(self) -> Array:
        return self.ending == r.TIMEOUT

    @property
    def patrol_tiles(self) -> list[Array]:
        return [p.tile(s) for p, s in zip(self.board.patrols, self.patrol_steps, strict=True)]

    @property
    def alarm(self) -> Array:
        return self.thieves[0].alarm + self.thieves[1].alarm

    @property
    def both_out(self) -> Array:
        return (self.thieves[0].tile < 0) & (self.thieves[1].tile < 0)

    @property
    def milestones(self) -> tuple[Array, ...]:
        """Whether the event of each phase from 1 on has happened."""
        return self.card_taken, self.door_open, self.vault_open, self.loot_taken, self.both_out

    @property
    def phase(self) -> Array:
        phase = jnp.int32(0)
        for number, reached in enumerate(self.milestones, 1):
            phase = jnp.where(reached, number, phase)
        return phase

    def can_enter(self, tile: Array) -> Array:
        places = self.board.places
        shut = ((tile == places[r.DOOR]) & ~self.door_open) | (
            (tile == places[r.VAULT]) & ~self.vault_open
        )
        return self.board.floor.has(tile) & ~shut

    def uses(self, thief: Thief) -> tuple[Array, Array, Array]:
        """Returns whether `use` opens the door, presses a switch or leaves: at most one does."""
        places = self.board.places
        opens = thief.has_card & ~self.door_open & tiles.beside(thief.tile, places[r.DOOR])
        on_switch = (thief.tile == places[r.SWITCH_A]) | (thief.tile == places[r.SWITCH_B])
        leaves = (thief.tile == places[r.EXIT]) & self.vault_open
        return opens, on_switch & ~self.vault_open & ~opens, leaves & ~opens


def field_bounds() -> Any:
    """Returns the greatest value of each field."""
    tile, points, chars, ticks = r.SIZE, r.MOST_POINTS, r.MOST_BUDGET, r.MOST_TICKS
    token = Token._make([len(r.TOKENS), r.WIDTH - 1, r.HEIGHT, ticks + r.LONGEST_DELAY])
    thieves = (Thief._make([tile, 1, 1, points, points, chars, chars, token]),) * r.THIEVES
    board = Board._make([UNPACKED, tile, tile, (Patrol._make([tile, 14]),) * r.PATROLS])
    return State._make(
        [UNPACKED, board, ticks, 84, UNPACKED, thieves, 14, 1, 1, 1, 1, ticks, r.TIMEOUT]
    )
