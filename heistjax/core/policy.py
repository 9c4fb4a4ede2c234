"""How one seat plays, and a team of such policies."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from flax import struct
from jax import Array

from heistjax._util import settings
from heistjax._util.modes import use_standard_promotion
from heistjax._util.settings import Setting, Value
from heistjax._util.tables import labelled
from heistjax._xla.nodes import Node
from heistjax.core.specs import Action, Role, Rules, State, View

Memory = Any  # a tree of arrays, with the same shapes on every tick


class Policy(Node):
    """How one seat plays. It is given its own view and memory, and nothing else.

    Subclasses are dataclasses. Declare options with `heistjax.setting`; any other field, such as a
    network's parameters, is traced too.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        use_standard_promotion(cls, "start", "act", "start_with", "act_with", "overruled", "intent")

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def privileged(self) -> bool:
        return False

    @property
    def _centralised(self) -> bool:
        """Whether its view's `obs` is to hold every seat's view too, under `seating.TEAM`."""
        return False

    @property
    def _busy_bytes(self) -> int:
        """The bytes of memory that each tick rewrites, if many. A CPU then uses fewer lanes."""
        return 0

    def start(self, view: View) -> Memory:
        """Returns the memory to begin with, given the `view` that the first `act` will also get."""
        return ()

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        """Choose an action for one tick.

        Args:
            memory: From `start`, or the last `act`.
            view: This seat's own, so its arrays have no seat axis.
            random: uint32[], fresh for each seed, seat and tick.
        Returns:
            The next memory, of the same shapes, and an int32[] choice by head.
        """
        raise NotImplementedError

    def overruled(self, memory: Memory, action: Action) -> Memory:
        """Returns the `memory` that `act` has just returned, given that `action` is played."""
        return memory

    def intent(self, memory: Memory, view: View) -> dict[str, Array]:
        """Say what it means to do, for `explain`.

        Args:
            memory, view: What `act` has just returned, and the view that it was given.
        Returns:
            Arrays by name, of the same shapes on every tick, or {}. Lighthouse reads a keeper's
            `target`, int32[3]: each runner's key from 0, or the number of keys for the exit. It
            reads a runner's `obeying`, bool[]: whether it takes its order to be in force.
        """
        return {}


class PrivilegedPolicy(Policy):
    """A policy that is also given the whole state and the rules, and is labelled for it."""

    @property
    def privileged(self) -> bool:
        return True

    def start_with(self, view: View, state: State, rules: Rules) -> Memory:
        """Returns the first memory as `start` does, given the `state` and `rules` too."""
        return ()

    def act_with(
        self, memory: Memory, view: View, random: Array, state: State, rules: Rules
    ) -> tuple[Memory, Action]:
        """Choose an action as `act` does, given the game's `state` and `rules` too."""
        raise NotImplementedError


class PythonPolicy(Policy):
    """A policy in plain Python, which plays on the host. It is never traced.

    `start` and `act` get NumPy views and a NumPy `random`, and the memory is any object. Several
    episodes take turns with one policy, so keep what belongs to an episode in its memory. A
    subclass may have an `__init__` of its own.
    """

    _metrics: ClassVar[dict[str, type]] = {}  # those that it adds to an episode's, with their types
    _default_seeds: ClassVar[int | None] = None  # if few, because each episode costs money

    def __init_subclass__(cls, **options: Any) -> None:
        inherits = "__init__" not in vars(cls) and not inspect.get_annotations(cls)
        super().__init_subclass__(**options)
        cls.__setattr__ = object.__setattr__  # type: ignore[method-assign]
        if inherits:
            del cls.__init__

    def _copy_with(self, values: dict[str, Any]) -> Self:
        other = copy.copy(self)
        vars(other).update(values)
        return other


def is_hosted(policy: Any) -> bool:
    return isinstance(policy, PythonPolicy)


class Team(Node):
    """A policy for every role. An entry under a seat's name overrides its role's.

    It is `privileged` if any policy is. `label` is its name as shown, and `settings` are theirs.
    """

    name: str = struct.field(pytree_node=False)
    policies: dict[str, Policy]
    # Settings that are reported for each entry, as `keeper.name`, even where the entries agree.
    _by_place: frozenset[str] = struct.field(pytree_node=False, default=frozenset(), repr=False)

    def policy(self, role: Role, seat: str) -> Policy:
        return self.policies[seat if seat in self.policies else role.name]

    @property
    def privileged(self) -> bool:
        return any(policy.privileged for policy in self.policies.values())

    @property
    def _centralised(self) -> bool:
        return any(policy._centralised for policy in self.policies.values())

    @property
    def _hosted(self) -> list[PythonPolicy]:
        """Its policies that play on the host."""
        return list(filter(is_hosted, self.policies.values()))  # type: ignore[arg-type]

    @property
    def label(self) -> str:
        return labelled(self.name, self.privileged)

    @property
    def declared(self) -> dict[str, Setting]:
        return self._reported(settings.declared)

    @property
    def settings(self) -> dict[str, Value]:
        """The policies' settings by name, or as `place.name` where roles or seats differ."""
        return self._reported(settings.values)

    def configure(self, **changes: Any) -> Self:
        """Returns this team with each setting changed in every policy, or `place.name` in one."""
        known = {place: settings.declared(x) for place, x in self.policies.items()}
        names = [x for place in known for name in known[place] for x in (name, f"{place}.{name}")]
        changes, policies = settings.canonical(changes, dict.fromkeys(names)), {}
        for place, policy in self.policies.items():
            own = {k: changes[f"{place}.{k}"] for k in known[place] if f"{place}.{k}" in changes}
            policies[place] = settings.changed(policy, changes | own)
        placed = {name.rpartition(".")[2] for name in changes if "." in name}
        return self.replace(policies=policies, _by_place=self._by_place | placed)

    def _reported(self, read: Callable[[Policy], dict[str, Any]]) -> dict[str, Any]:
        apart, first = set(self._by_place), dict[str, Any]()
        for policy in self.policies.values():
            for name, value in settings.values(policy).items():
                if first.setdefault(name, value) is not value and np.any(first[name] != value):
                    apart.add(name)
        return {
            f"{place}.{name}" if name in apart else name: found
            for place, policy in self.policies.items()
            for name, found in read(policy).items()
        }
