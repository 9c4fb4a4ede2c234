"""The base of every game: its public functions, and the hooks behind them."""

import abc
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax._util import forks, settings
from heistjax._util.modes import is_ours, standard_promotion, use_standard_promotion
from heistjax._util.settings import Setting, Value
from heistjax._xla.hints import materialize
from heistjax._xla.nodes import Node
from heistjax._xla.packing import UNPACKED
from heistjax._xla.trees import stack, unstack
from heistjax.core import returns, validation
from heistjax.core.hooks import (
    Channel,
    Duty,
    Event,
    Explainer,
    Piece,
    Plain,
    Scene,
    Sources,
    Speech,
    Standing,
    Word,
)
from heistjax.core.policy import Team
from heistjax.core.senses import Senses
from heistjax.core.specs import Action, Actions, Feature, Outcome, Role, Rules, State, View
from heistjax.core.tracer_errors import tracer_errors_explained
from heistjax.core.wording import Wording
from heistjax.errors import LAST_SEED, InputError, error_context, require_keys, whole_number

_STATIC = ". A setting that sets a shape needs static=True"


class Game(Node, abc.ABC):
    """One game at one size, from `make`: pure functions of one episode, to `jit` and `vmap`.

    `roles` says who plays. `rules` holds its traced settings, and those that set shapes are static.
    A game of your own defines `roles`, `metric_names`, `_reset`, `_observe`, `_step` and `metrics`.
    """

    id: str = struct.field(pytree_node=False)
    rules: Rules

    summary: ClassVar[str] = "A game of your own"
    legend: ClassVar[dict[str, str]] = {}  #: what each glyph of a `Scene` means
    view_legend: ClassVar[dict[str, str]] = {}  #: the glyphs that only a seat's own view has
    wording: ClassVar[Wording] = Wording()  #: the game as text, for language models
    reference_engine: ClassVar[Any] = None  #: a class in plain Python, for `parity`

    # Whether it has metrics for `core.returns` to keep true, and whether a subclass needs that.
    _reports_returns: ClassVar[bool] = False
    _sums_rewards: ClassVar[bool] = False
    # For `check_game`, in a game of ours. A subclass's state or views may be anything.
    _disguise: ClassVar[Any] = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        use_standard_promotion(
            cls, "metrics", "describe_board", "snapshot", "held_out", "knowledge"
        )
        if not is_ours(cls):
            cls._disguise = None
        # A mixin's hooks count as the class's own.
        own = {name for x in cls.__mro__ if not is_ours(x) for name in vars(x)}
        if own & {"_step", "step"} and cls._reports_returns:
            cls._sums_rewards = True
            if "step" in own:
                cls.step = _summing(cls.step)  # type: ignore[method-assign]

    def reset(self, seed: Any, rules: Rules = None) -> State:
        """Begin an episode.

        Args:
            seed: uint32[]. It decides everything that is random in the episode.
            rules: By default `game.rules`. Give a copy with other values to vary them under `vmap`.
        Returns:
            The state before the first tick. It has `seed`, `tick` and `done`, each a scalar.
        Raises:
            InputError: If the seed is not one whole number from 0 to 2**32 - 1.
        """
        forks.refuse_if_forked()
        return _reset(self, as_seed(seed), rules)

    def observe(self, state: State, rules: Rules = None) -> dict[str, View]:
        """Returns what each seat may know.

        Args:
            state, rules: As for `step`.
        Returns:
            A `View` by role, with every array [seats, ...].
        """
        return _observe(self, state, rules)

    def step(self, state: State, actions: Actions, rules: Rules = None) -> tuple[State, Outcome]:
        """Play one tick. A finished state stays as it is and pays nothing.

        Args:
            state, rules: From `reset` or `step`, and as for `reset`.
            actions: By role and head, int32[seats]. An illegal choice idles, unless an
                earlier seat has just made it legal, as can happen in `heist-alarm`.
        Returns:
            The next state, and the tick's `Outcome`.
        Raises:
            InputError: For a missing role or head, or a choice out of range. A traced one idles.
        """
        require_keys("role", actions, [role.name for role in self.roles])
        chosen = {role.name: _admit(role, actions[role.name]) for role in self.roles}
        return _step(self, state, chosen, rules)

    @property
    def declared(self) -> dict[str, Setting]:
        return settings.declared(self) | settings.declared(self.rules)

    @property
    def settings(self) -> dict[str, Value]:
        """Every size and rule value. With `id` and a seed, they fix an episode's board."""
        return settings.values(self) | settings.values(self.rules)

    @property
    def glyphs(self) -> dict[str, str]:
        """What every glyph means, on the board or in a seat's view."""
        return self.legend | self.view_legend

    def configure(self, **changes: Any) -> Self:
        """Returns this game with other settings.

        Args:
            changes: Sizes and rule values, by name.
        Returns:
            A new game.
        Raises:
            InputError: For an unknown setting, or a value out of range.
        """
        changes = settings.canonical(changes, self.declared)
        return settings.changed(self, changes).replace(rules=settings.changed(self.rules, changes))

    # What a game must define.

    @property
    @abc.abstractmethod
    def roles(self) -> tuple[Role, ...]:
        """The game's roles. A class attribute will do, unless a static setting changes them."""

    @property
    @abc.abstractmethod
    def metric_names(self) -> tuple[str, ...]:
        """The metrics' names, in the order that tables show them. Curves show the first.

        A class attribute will do.
        """

    @abc.abstractmethod
    def _reset(self, seed: Array, rules: Rules) -> State:
        """Returns the state before the first tick, with this `seed`, `tick` 0 and `done` false.

        If the rules can end an episode on its last tick, give it `truncated` too, false at first.
        The base class fills that in, and so knows how a finished state ended.
        """

    @abc.abstractmethod
    def _observe(self, state: State, rules: Rules) -> dict[str, Sequence[View]]:
        """Returns, by role, a list with one `View` for each seat."""

    @abc.abstractmethod
    def _step(
        self, state: State, actions: dict[str, Sequence[Action]], rules: Rules
    ) -> tuple[State, Outcome]:
        """Play one tick of an unfinished episode.

        Args:
            state, rules: As for `step`.
            actions: By role, a list with each seat's int32[] choice by head. All are in range.
        Returns:
            The next state, of the same types, with `tick` one higher and `done` true at the end.
            And an `Outcome`, in which one number may stand for all of a role's rewards.
        """

    @abc.abstractmethod
    def metrics(self, state: State, rules: Rules) -> dict[str, Array]:
        """Returns the episode's totals so far, each a scalar. A bool is reported as a rate."""

    # What it may define.

    @property
    def teams(self) -> dict[str, Team]:
        """The game's teams by name, the default first. `random` and `idle` are added."""
        return {}

    @property
    def senses(self) -> dict[str, Senses]:
        """Its `Senses`, by the name that recipes give. What a name computes must not change."""
        return {}

    @property
    def duties(self) -> dict[str, Duty]:
        """Each role's `Duty`, in a game where credit can be measured."""
        return {}

    @property
    def explainer(self) -> Explainer | None:
        return None

    @property
    def silence(self) -> dict[str, dict[str, int]]:
        """The features that carry messages, by listening role, with their values in silence."""
        return {}

    @property
    def channels(self) -> tuple[Channel, ...]:
        """Which head's choice reaches which feature of `silence`, for the learner `talk`."""
        return ()

    def knowledge(self, state: State, views: dict[str, View]) -> dict[str, dict[str, Array]]:
        """Returns what the senders know, which `evaluate` compares with their messages.

        Those are heard a tick later. By default, the senders know each feature of the other seats'
        views that carries no message.

        Args:
            state, views: A state, and what `observe` gives for it.
        Returns:
            By role that listens and by any name, whole numbers [seats, ...]: what each of its seats
            could be told. An array counts as one value, so those with few values measure best.
        """
        known: dict[str, dict[str, Array]] = {name: {} for name in self.silence}
        for listener, role in itertools.product(self.roles, self.roles):
            others = np.array(
                [[i for i, x in enumerate(role.seats) if x != seat] for seat in listener.seats]
            )
            if listener.name in known and others.size:
                for name, values in views[role.name].obs.items():
                    if name not in self.silence.get(role.name, {}):
                        known[listener.name][f"{role.name}.{name}"] = values[others]
        return known

    @property
    def speech(self) -> dict[str, Speech]:
        """The `Speech` of each role that can talk, for `play`."""
        return {}

    def optimum(self) -> Fraction | None:
        """Returns the most that any team can expect, in a game small enough to solve.

        It holds for the game's settings, and for seats that act on their own views and memories.

        Returns:
            The greatest mean of the first metric, exactly. None if it is not known.
        """
        return None

    def held_out(self, state: State) -> Array:
        """Returns whether training must skip this board, in a game where boards repeat."""
        return jnp.bool(False)

    @property
    def field_bounds(self) -> Any:
        """A state-shaped tree of each number's greatest value, by which loops pack states."""
        return UNPACKED

    @property
    def state_features(self) -> tuple[Feature, ...]:
        """The shape and range of every field of `describe_board` and `snapshot`."""
        return ()

    def vocabulary(self, role: Role) -> list[Word]:
        """Returns the choices that each number means, where `role` has one discrete action."""
        names = [head.name for head in role.heads]
        choices = itertools.product(*(range(len(head.choices)) for head in role.heads))
        return [dict(zip(names, word, strict=True)) for word in choices]

    def refine(self, metrics: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Returns `metrics` on the host, with reals recomputed in 64 bits from whole ones."""
        return metrics

    def describe_board(self, state: State) -> dict[str, Array]:
        """Returns what the seed fixed, by name, in the shapes of `state_features`."""
        return {}

    def snapshot(self, state: State, rules: Rules) -> dict[str, Array]:
        """Returns what changes from tick to tick, by name, in the shapes of `state_features`."""
        return {}

    def draw(self, board: Plain, frame: Plain) -> Scene:
        """Draw a recorded frame. By default it has no board, and its numbers are gauges.

        Args:
            board: What `describe_board` gave, as Python lists and numbers.
            frame: Likewise `tick`, `state` from `snapshot`, `views`, and the `actions` and
                `outcome` that led to it, which are None at first.
        Returns:
            A `Scene`, whose glyphs are those of `legend`.
        """
        numbers = frame["state"] | (frame["outcome"]["metrics"] if frame["outcome"] else {})
        shown = {k: f"{x:g}" if isinstance(x, float) else str(x) for k, x in numbers.items()}
        return Scene([], shown, [])

    def draw_view(self, role: str, obs: Plain) -> Scene:
        """Returns a `Scene` for the recorded `obs` of one seat of `role`."""
        return Scene([], {name: str(value) for name, value in obs.items()}, [])

    def draw_pieces(self, board: Plain, frame: Plain) -> list[Piece]:
        """Returns who stands where, so that displays can follow a seat and show shared tiles.

        By default, each seat whose name is the meaning of a glyph that `draw` shows once.

        Args:
            board, frame: As for `draw`.
        Returns:
            A `Piece` for each seat on the board, and for whatever else may share a tile.
        """
        seats = {seat.replace("_", " "): seat for role in self.roles for seat in role.seats}
        named = {g: seats.get(x.replace("_", " ")) for gs, x in self.legend.items() for g in gs}
        found = [
            Piece(glyph, x, y, named[glyph])
            for y, row in enumerate(self.draw(board, frame).board)
            for x, glyph in enumerate(row)
            if named.get(glyph)
        ]
        return [x for x in found if sum(x.seat == other.seat for other in found) == 1]

    def narrate(self, board: Plain, frames: Sequence[Plain]) -> list[Event]:
        """Returns the events of a recorded episode, for its timeline: by default, the ending.

        Args:
            board, frames: As for `draw`, with every frame from the first. They may stop early.
        Returns:
            A list of `Event`, with one `ending` at most.
        """
        outcome, tick = frames[-1]["outcome"], len(frames) - 1
        if not outcome or not (outcome["terminated"] or outcome["truncated"]):
            return []
        how = "The rules ended the episode" if outcome["terminated"] else "Time ran out"
        first = {name: outcome["metrics"][name] for name in self.metric_names[:4]}
        totals = ", ".join(
            f"{name} {('no', 'yes')[x]}" if isinstance(x, bool) else f"{name} {x:g}"
            for name, x in first.items()
        )
        return [Event(tick, "ending", f"{how} at tick {tick}, with {totals}.")]

    def narrate_meters(self, board: Plain, frames: Sequence[Plain]) -> dict[str, Sources]:
        """Returns what raised each meter of `standing`, for its chart.

        Args:
            board, frames: As for `narrate`.
        Returns:
            By meter and source, what that source has added by each frame. They sum to the meter.
        """
        return {}

    def narrate_seats(self, board: Plain, frames: Sequence[Plain]) -> list[dict[str, Plain]]:
        """Returns what each seat has learnt so far, which its card shows beside its view.

        Args:
            board, frames: As for `narrate`.
        Returns:
            For each frame, by seat, texts by their names. By default there are none.
        """
        return []

    @property
    def _sharp_sight(self) -> int | None:
        """How far a seat makes things out, if its view shows those farther off as floor."""
        return None

    def standing(self, frame: Plain) -> Standing:
        return Standing({}, {})


def as_seed(seed: Any) -> Array:
    """Returns `seed` as a uint32, checked if its value is known."""
    if not isinstance(seed, jax.core.Tracer):
        seed = np.uint32(whole_number("a seed", seed, 0, LAST_SEED))
    elif seed.shape != () or seed.dtype.kind not in "iu":
        raise InputError(f"a seed must be one whole number, not {seed.dtype} of shape {seed.shape}")
    return jnp.asarray(seed).astype(jnp.uint32)


def _admit(role: Role, given: Mapping[str, Any]) -> Action:
    require_keys("head", given, [head.name for head in role.heads])
    admitted = {}
    for head in role.heads:
        traced = any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(given[head.name]))
        choices = jnp.asarray(given[head.name]) if traced else np.asarray(given[head.name])
        if choices.shape != (len(role.seats),) or choices.dtype.kind not in "biu":
            raise InputError(
                f"{head.name} of {role.name} needs {len(role.seats)} whole number(s), one for each "
                f"seat, not {choices.dtype} of shape {choices.shape}"
            )
        if not traced:
            for seat, choice in zip(role.seats, choices.tolist(), strict=True):
                whole_number(f"{head.name} of {seat}", int(choice), 0, len(head.choices) - 1)
        admitted[head.name] = jnp.asarray(choices)
    return admitted


def _summing(step: Any) -> Any:
    """Wrap a subclass's own `step`, so that the returns count the rewards that it gives."""

    @functools.wraps(step)
    def summing(game: Game, state: State, actions: Actions, rules: Rules = None) -> Any:
        after, outcome = step(game, state, actions, game.rules if rules is None else rules)
        after = returns.added(game.roles, state, after, outcome.reward)
        return after, outcome._replace(metrics=outcome.metrics | returns.metrics(game.roles, after))

    return summing


def _jitted_if_ours(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `function` so that it is jitted for our games, and not for a user's.

    `jit` would go on playing a user's game as it was when first called, whatever they edit.
    """
    function = standard_promotion(function)
    jitted = jax.jit(function)

    @functools.wraps(function)
    def call(game: Game, *arguments: Any) -> Any:
        if arguments[-1] is None:  # the rules
            arguments = *arguments[:-1], game.rules
        if is_ours(type(game)):
            return jitted(game, *arguments)
        with tracer_errors_explained(f"game {game.id}", _STATIC), error_context(f"game {game.id}"):
            # As from `jit`: arrays throughout, and no two that share a buffer.
            return jax.tree.map(jnp.copy, function(*jax.tree.map(jnp.asarray, (game, *arguments))))

    return call


@_jitted_if_ours
def _reset(game: Game, seed: Array, rules: Rules) -> State:
    state = game._reset(seed, rules)
    return validation.first_state(returns.begun(game.roles, state) if game._sums_rewards else state)


@_jitted_if_ours
def _observe(game: Game, state: State, rules: Rules) -> dict[str, View]:
    views = validation.views(game.roles, game._observe(state, rules))
    return {role: stack(own) for role, own in views.items()}


@_jitted_if_ours
def _step(
    game: Game, state: State, actions: dict[str, Action], rules: Rules
) -> tuple[State, Outcome]:
    result = game._step(state, materialize(by_seat(game, actions)), rules)
    after, outcome = validation.finalize_step(game.roles, state, result, rules)
    if game._sums_rewards:
        after = returns.added(game.roles, state, after, outcome.reward)
    metrics = validation.metrics(game.metrics(after, rules), game.metric_names)
    return after, outcome._replace(metrics=metrics)


def by_seat(game: Game, actions: Actions) -> dict[str, Sequence[Action]]:
    """Returns `actions` as a game's `_step` takes them: a list by role, with all in range."""
    return {
        role.name: [
            {head.name: head._in_range(action[head.name]) for head in role.heads}
            for action in unstack(actions[role.name], len(role.seats))
        ]
        for role in game.roles
    }
