"""A HEIST episode's state, and what follows from it directly."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import any_of
from heistjax._xla.packing import UNPACKED
from heistjax._xla.trees import unstack
from heistjax.games.heist import grids
from heistjax.games.heist import rules as r
from heistjax.games.heist.boards import Board
from heistjax.games.heist.rules import SIGHT, WINDOW


class Agent(NamedTuple):
    tile: Array
    caught: Array  # bool
    # The two grids around it, a bit for each cell of its window. They are read once a tick.
    floor: Array
    revealed: Array


class Guard(NamedTuple):
    tile: Array
    stun: Array  # moves still to miss


class State(NamedTuple):
    """Every leaf but the two grids is a scalar, and an int32 unless marked."""

    seed: Array  # uint32
    board: Board
    revealed: Array  # a grid
    agents: tuple[Agent, ...]
    guards: tuple[Guard, ...]
    tagged: Array  # bool
    hacks: Array
    secured: Array  # bool
    knockouts: Array
    tick: Array
    ending: Array
    returns: Any = None  # see `core.returns`
    dice: Any = None  # each guard's coming draw, where a file gives those

    @property
    def done(self) -> Array:
        return self.ending != r.RUNNING

    @property
    def truncated(self) -> Array:
        return self.ending == r.TIMEOUT

    @property
    def disabled(self) -> Array:
        return self.hacks == r.HACKS

    @property
    def targets(self) -> list[Array]:
        """Whether the muscle could knock out each guard now."""
        muscle = self.agents[r.MUSCLE]

        def in_reach(guard: Guard) -> Array:
            (x, y), (from_x, from_y) = map(grids.coordinates, (guard.tile, muscle.tile))
            seen = muscle.revealed >> cell(x - from_x, y - from_y) & 1 == 1
            near = grids.distance(guard.tile, muscle.tile) <= r.MUSCLE_REACH
            return (guard.stun == 0) & near & seen

        return list(map(in_reach, self.guards))

    def legal(self, seat: int) -> list[Array]:
        """Returns whether this agent may take each action."""
        agent, board = self.agents[seat], self.board
        if seat == r.MUSCLE:
            interacts = any_of([jnp.bool(False), *self.targets])
        else:
            place, unlocked = {
                r.SCOUT: (board.terminal, ~self.tagged),
                r.HACKER: (board.terminal, self.tagged & ~self.disabled),
                r.EXTRACTOR: (board.loot, self.disabled & ~self.secured),
            }[seat]
            interacts = unlocked & (grids.distance(agent.tile, place) <= 1)
        moves = [agent.floor >> cell(*way) & 1 == 1 for way in ((0, -1), (0, 1), (-1, 0), (1, 0))]
        return [*moves, jnp.bool(True), interacts]


def cell(dx: Any, dy: Any) -> Any:
    """Returns a window's bit for the tile at this offset from its centre."""
    return (dy + SIGHT) * WINDOW + dx + SIGHT


def window_bits(square: Array) -> Array:
    """Returns the middle of a square from `grids.read`, as one number."""
    edge = len(square) // 2 - SIGHT
    rows = unstack(square[edge : edge + WINDOW], WINDOW)
    bits = ((row >> edge & 2**WINDOW - 1) << WINDOW * i for i, row in enumerate(rows))
    return functools.reduce(jnp.bitwise_or, bits).astype(jnp.int32)


def field_bounds(guards: int) -> Any:
    """Returns the greatest value of each field."""
    tile, window, ticks = r.STRIDE**2 - 2, 2 ** (WINDOW**2), r.MOST_TICKS
    board = Board._make([UNPACKED, tile, tile, tile, tile, tile, 25])
    agents = (Agent._make([tile, 1, window, window]),) * len(r.AGENTS)
    patrol = (Guard._make([tile, r.STUN]),) * guards
    progress = [1, r.HACKS, 1, ticks, ticks, r.TIMEOUT]
    return State._make([UNPACKED, board, UNPACKED, agents, patrol, *progress, *[UNPACKED] * 2])
