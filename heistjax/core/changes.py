"""A change to a game's rules, and the game that has it."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.nodes import Node
from heistjax._xla.trees import stack
from heistjax.core.game import Game
from heistjax.core.hooks import Event, Plain, Scene
from heistjax.core.specs import Action, Feature, Head, Outcome, Role, Rules, State, View, seats_of
from heistjax.core.validation import require, require_names
from heistjax.core.wording import Wording
from heistjax.errors import quote

Named = dict[str, Any]  # arrays by name
MASK = "action_mask"  # the feature in which both HEISTs repeat their one head's mask


class Change(Node):
    """A change to a game's rules, for `derive`. A subclass defines any of the members below.

    Declare added settings with `heistjax.setting`. `self` also has the game's traced settings, such
    as `max_ticks`. A `state` is a dictionary of arrays: what `describe_board` and `snapshot` give.
    """

    features: ClassVar[dict[str, tuple[Feature, ...]]] = {}  #: that `observe` adds, by role

    def allows(self, seat: str, head: str, choice: str, state: Named) -> Any:
        """Put a further condition on a choice. One that fails it is masked, and idles.

        Args:
            seat, head, choice: Their names. It is never asked about a head's idle choice.
            state: Before the tick.
        Returns:
            bool[]: whether the seat may make that choice, if the game allows it too.
        """
        return True

    def reward(self, seat: str, before: Named, action: Named, after: Named, usual: Any) -> Any:
        """Change what a tick pays a seat.

        Args:
            seat, before, after: Its name, and the states around the tick.
            action: Its choice by head, as int32[]. A masked one is given as the idle one.
            usual: float32[]: what the game would pay.
        Returns:
            float32[]: the reward.
        """
        return usual

    def observe(self, seat: str, state: Named, usual: Named) -> Named:
        """Change what a seat sees.

        Args:
            seat, state: Its name, and the state.
            usual: The `obs` that the game would show it, with no seat axis.
        Returns:
            Its `obs`, with every feature of the game's and of `features`, in their shapes.
        """
        return usual


def allowed(change: Change, seat: str, head: Head, state: Named) -> list[Any]:
    """Returns what `change` says of each of a head's choices."""
    found = [
        number == head.idle or change.allows(seat, head.name, name, state)
        for number, name in enumerate(head.choices)
    ]
    for name, x in zip(head.choices, found, strict=True):
        if not (isinstance(x, bool) or (getattr(x, "dtype", None) == "bool" and not x.shape)):
            require(False, f"allows gives {quote(x)} for {name} by {seat}: always return one bool")
    return found


class Changed(Game):
    """Stands before a game's class. Its rules are a `Change` too, and its states are the game's."""

    wording = Wording()  # the game's own would tell a language model the wrong rules
    _changes: ClassVar[tuple[type, ...]] = ()  # the user's classes

    @property
    def roles(self) -> tuple[Role, ...]:
        def changed(role: Role) -> Role:
            every = (*role.features, *self.rules.features.get(role.name, ()))
            return dataclasses.replace(role, features=tuple({x.name: x for x in every}.values()))

        return tuple(map(changed, super().roles))  # type: ignore[safe-super]

    def _named(self, state: State, rules: Rules) -> Named:
        return self.describe_board(state) | self.snapshot(state, rules)

    def _usual_views(self, state: State, rules: Rules) -> dict[str, Sequence[View]]:
        return super()._observe(state, rules)  # type: ignore[safe-super]

    def _observe(self, state: State, rules: Rules) -> dict[str, Sequence[View]]:
        named, usual = self._named(state, rules), self._usual_views(state, rules)
        views: dict[str, Any] = {role.name: [] for role in self.roles}
        for role, index, seat in seats_of(self.roles):
            obs, legal, active = usual[role.name][index]
            masks = _masks(rules, role, seat, named)
            legal = {name: jnp.asarray(x) & masks[name] for name, x in legal.items()}
            if MASK in obs:
                obs = obs | {MASK: legal[role.heads[0].name].astype(obs[MASK].dtype)}
            obs = rules.observe(seat, named, dict(obs))
            require_names(f"what observe gives {seat}", obs, [x.name for x in role.features])
            obs = {x.name: _typed(obs[x.name], x) for x in role.features}
            views[role.name].append(View(obs, legal, active))
        return views

    def _step(
        self, state: State, actions: dict[str, Sequence[Action]], rules: Rules
    ) -> tuple[State, Outcome]:
        before, views = self._named(state, rules), self._usual_views(state, rules)
        played: dict[str, Any] = {role.name: [] for role in self.roles}
        for role, index, seat in seats_of(self.roles):
            masks = _masks(rules, role, seat, before)
            played[role.name].append(_admitted(role, actions[role.name][index], masks))
        following, outcome = super()._step(state, played, rules)  # type: ignore[safe-super]

        after, paid = self._named(following, rules), dict[str, Any]()
        for role, index, seat in seats_of(self.roles):
            usual = jnp.broadcast_to(jnp.float32(outcome.reward[role.name]), len(role.seats))
            action = _admitted(role, played[role.name][index], views[role.name][index].legal)
            own = rules.reward(seat, before, action, after, usual[index])
            require(
                own is not None and not np.shape(own),
                f"reward gives {quote(own)} for {seat}: always return one number",
            )
            paid.setdefault(role.name, []).append(jnp.float32(own))
        return following, outcome._replace(reward={k: stack(x) for k, x in paid.items()})

    def draw_view(self, role: str, obs: Plain) -> Scene:
        scene = super().draw_view(role, obs)
        added = {x.name: str(obs[x.name]) for x in self.rules.features.get(role, ())}
        return scene._replace(gauges=scene.gauges | added)

    def narrate(self, board: Plain, frames: Sequence[Plain]) -> list[Event]:
        played, refused = self._as_played(board, frames)
        return [*refused, *super().narrate(board, played)]

    def narrate_meters(self, board: Plain, frames: Sequence[Plain]) -> dict[str, Any]:
        return super().narrate_meters(board, self._as_played(board, frames)[0])

    def narrate_seats(self, board: Plain, frames: Sequence[Plain]) -> list[dict[str, Plain]]:
        return super().narrate_seats(board, self._as_played(board, frames)[0])

    def _as_played(self, board: Plain, frames: Sequence[Plain]) -> tuple[list[Plain], list[Event]]:
        """Returns the frames with each choice that the change refused idle, and an event for it."""
        played, refused, fixed = [frames[0]], [], jax.device_put(as_arrays(board))
        for before, frame in itertools.pairwise(frames):
            state = fixed | jax.device_put(as_arrays(before["state"]))
            actions = jax.tree.map(int, frame["actions"])
            for role, index, seat in seats_of(self.roles):
                for head in role.heads:
                    own = actions[role.name][head.name]
                    if own[index] == head.idle or own[index] not in range(len(head.choices)):
                        continue
                    name = head.choices[own[index]]
                    if not self.rules.allows(seat, head.name, name, state):
                        own[index], text = head.idle, f"chose {name}, which the change refused"
                        refused.append(Event(frame["tick"], "blocked", text, seat))
            played.append(frame | {"actions": actions})
        return played, refused


def as_arrays(plain: Plain) -> Named:
    """Returns a board or a snapshot as NumPy arrays."""
    return {name: np.array(values) for name, values in plain.items()}


def _masks(change: Change, role: Role, seat: str, state: Named) -> Named:
    return {
        head.name: stack([jnp.asarray(x) for x in allowed(change, seat, head, state)])
        for head in role.heads
    }


def _admitted(role: Role, action: Action, masks: Named) -> Action:
    return {
        x.name: jnp.where(jnp.asarray(masks[x.name])[action[x.name]], action[x.name], x.idle)
        for x in role.heads
    }


def _typed(values: Any, feature: Feature) -> Array:
    """Returns `values` in the feature's dtype. Reals are left for the usual check to refuse."""
    values = jnp.asarray(values)
    return values.astype(feature.dtype) if feature.real or values.dtype.kind != "f" else values
