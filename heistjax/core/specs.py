"""What passes between a game and its seats: roles, their views and actions, and outcomes."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

State = Any  # a game's own record; every one has `seed`, `tick` and `done`
Rules = Any  # a game's own traced settings; every one has `max_ticks`
Action = dict[str, Array]  # by head: one seat's choice, int32[]
Actions = Mapping[str, Mapping[str, Any]]  # by role and head: int32[seats]


@dataclasses.dataclass(frozen=True)
class Head:
    """One discrete choice that a seat makes on every tick."""

    name: str
    choices: tuple[str, ...]
    idle: int  #: the choice that does nothing; it is always legal, and stands in for an illegal one

    def _in_range(self, choice: Array) -> Array:
        """Returns int32[]: `choice`, or the idle one if there is no such choice."""
        wide = choice if choice.dtype.itemsize >= 4 else choice.astype(jnp.int32)
        valid = (wide >= 0) & (wide < len(self.choices))
        return jnp.where(valid, wide, self.idle).astype(jnp.int32)


@dataclasses.dataclass(frozen=True)
class Feature:
    """One array of a seat's observation, or of the state. Both bounds are inclusive."""

    name: str
    shape: tuple[int, ...]
    low: int
    high: int
    dtype: str = "int8"
    categorical: bool = False  #: its values are codes, whose order means nothing
    packed: bool = False  #: state only: its last axis is held in 32-bit words, lowest bit first

    @property
    def real(self) -> bool:
        """Whether it is declared as float32. Any other holds whole numbers."""
        return bool(np.dtype(self.dtype) == np.float32)


@dataclasses.dataclass(frozen=True)
class Role:
    """Seats that observe and act alike."""

    name: str
    seats: tuple[str, ...]
    heads: tuple[Head, ...]
    features: tuple[Feature, ...]


def seats_of(roles: Sequence[Role]) -> Iterator[tuple[Role, int, str]]:
    """Yields each seat's role, its place in that, and its name."""
    return ((role, index, seat) for role in roles for index, seat in enumerate(role.seats))


class View(NamedTuple):
    """All that a seat may know on a tick. From `Game.observe`, each array has a seat axis first."""

    obs: dict[str, Array]  #: by feature, in its declared shape and dtype
    legal: dict[str, Array]  #: by head: bool[choices]
    active: Array  #: bool[]: false once the seat has left the board


class Outcome(NamedTuple):
    """What a tick brought. `metrics` has the episode's totals so far, which `step` fills in."""

    reward: dict[str, Array]  #: by role: float32[seats]
    terminated: Array  #: bool[]: the rules ended the episode
    truncated: Array  #: bool[]: the tick limit cut it short; never true with `terminated`
    metrics: dict[str, Array] = None  # type: ignore[assignment]
