"""Which seats learn. A role with some of its seats fixed is taken as two roles."""

import dataclasses
from collections.abc import Collection
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from heistjax._xla.trees import tree_index
from heistjax.core import Role


@dataclasses.dataclass(frozen=True)
class Seating:
    """Which seats learn. Its methods are for one lane, whose arrays are [seats, ...] by role."""

    roles: tuple[Role, ...]  # the game's
    fixed_seats: frozenset[str]

    @classmethod
    def of(cls, roles: tuple[Role, ...], fixed: Collection[str]) -> "Seating":
        seats = (seat for x in roles for seat in x.seats if x.name in fixed or seat in fixed)
        return cls(roles, frozenset(seats))

    @property
    def learning(self) -> tuple[Role, ...]:
        return self._narrowed(fixed=False)

    @property
    def fixed(self) -> tuple[Role, ...]:
        return self._narrowed(fixed=True)

    def split(self, by_role: dict[str, Any]) -> dict[str, Any]:
        """Split arrays by the game's roles into arrays by those of `learning` and `fixed`."""
        parts = {
            self._name(role, fixed): tree_index(by_role[role.name], self._places(role, fixed))
            for role in self._mixed
            for fixed in (False, True)
        }
        return by_role | parts

    def join(self, parts: dict[str, Any]) -> dict[str, Any]:
        """Undo `split`, which gives arrays by the game's roles."""
        whole = {role.name: parts[role.name] for role in self.roles}
        for role in self._mixed:
            order = np.argsort(np.r_[self._places(role, False), self._places(role, True)])
            both = parts[role.name], parts[self._name(role, True)]
            whole[role.name] = tree_index(jax.tree.map(lambda *x: jnp.concatenate(x), *both), order)
        return whole

    @property
    def _mixed(self) -> list[Role]:
        return [x for x in self.roles if 0 < len(self._places(x, True)) < len(x.seats)]

    def _places(self, role: Role, fixed: bool) -> np.ndarray:
        return np.flatnonzero([(seat in self.fixed_seats) == fixed for seat in role.seats])

    def _name(self, role: Role, fixed: bool) -> str:
        return f"{role.name}.fixed" if fixed and role in self._mixed else role.name

    def _narrowed(self, fixed: bool) -> tuple[Role, ...]:
        return tuple(
            dataclasses.replace(role, name=self._name(role, fixed), seats=seats)
            for role in self.roles
            if (seats := tuple(role.seats[place] for place in self._places(role, fixed)))
        )
