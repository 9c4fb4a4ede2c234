"""What every game, policy and team is made of.

A game is pure functions over fixed-shape arrays, written for one episode and batched by `vmap`.
Games, rules, policies and teams are pytrees: their traced settings are leaves, so passing them to
a jitted function compiles once for every value of those settings.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax import settings
from heistjax.errors import LAST_SEED, InputError, require_keys, whole_number
from heistjax.hints import lanes_last, once
from heistjax.nodes import Node
from heistjax.packing import WHOLE
from heistjax.settings import Setting, Value
from heistjax.tables import labelled

Tree = TypeVar("Tree")
State = Any  # a game's own record; every one has `seed`, `tick` and `done`
Rules = Any  # a game's own traced settings; every one has `max_ticks`
Memory = Any
Action = dict[str, Array]  # one seat's choice for each head
Actions = Mapping[str, Mapping[str, Any]]  # role -> head -> one choice for each seat
Word = dict[str, int]  # a choice for some of a role's heads; the others idle
Plain = dict[str, Any]  # JSON-like data: nested lists and Python numbers


@dataclasses.dataclass(frozen=True)
class Head:
    """One discrete choice that a seat makes on every tick."""

    name: str
    choices: tuple[str, ...]
    idle: int  # the choice that does nothing; it is always legal, and stands in for an illegal one


@dataclasses.dataclass(frozen=True)
class Feature:
    """One array of a seat's observation, or of the state. Both bounds are inclusive."""

    name: str
    shape: tuple[int, ...]
    low: int
    high: int
    dtype: str = "int8"
    categorical: bool = False  # its values are codes, whose order means nothing
    packed: bool = False  # state only: its last axis is held in 32-bit words, lowest bit first


@dataclasses.dataclass(frozen=True)
class Role:
    """Seats that observe and act alike."""

    name: str
    seats: tuple[str, ...]
    heads: tuple[Head, ...]
    features: tuple[Feature, ...]


class View(NamedTuple):
    """All that a seat may know on a tick. From `Game.observe`, each array has a seat axis first."""

    obs: dict[str, Array]  # by feature
    legal: dict[str, Array]  # by head: bool[choices]
    active: Array  # bool: false once the seat has left the board


class Outcome(NamedTuple):
    """What a tick brought."""

    reward: dict[str, Array]  # by role: float32[seats]
    terminated: Array  # bool: the rules ended the episode
    truncated: Array  # bool: the tick limit cut it short; never true with `terminated`
    metrics: dict[str, Array]  # the episode's totals so far


class Scene(NamedTuple):
    """A recorded frame as a person reads it."""

    board: list[str]  # one glyph for each tile
    gauges: dict[str, str]
    messages: list[str]  # what was said on the tick that led to this frame


class Standing(NamedTuple):
    """How far an episode has come at a recorded frame."""

    meters: Mapping[str, tuple[float, float]]  # a value, and the most that it can be
    chain: dict[str, bool]  # the steps to a win, in order, and whether each is done


class Speech(NamedTuple):
    """How a person types a role's messages."""

    hint: str
    parse: Callable[[str, int], Word]  # from the text and the tick. It raises `InputError`.


class Duty(NamedTuple):
    """What `credit` needs to know of a role, in terms of the game's metrics."""

    returned: str  # the metric that holds its return
    final: dict[str, float]  # what the episode's ending pays it, as a weight for each metric
    task: str | None = None  # the metric that says whether it finished its task
    bonus: float = 0.0  # what that task pays
    ability: tuple[str, str] | None = None  # a head, and a choice that it can be made to do without


class Explainer(NamedTuple):
    """How a game accounts for what the seats of one role did, for `explain`."""

    role: str
    columns: dict[str, tuple[str, ...] | None]  # each one's words, if it is no number; has "cause"
    # From every tick's views and the last, and each seat's intents: [tick, seat], or -1 for none.
    rows: Callable[[dict[str, View], dict[str, dict[str, Array]]], dict[str, Array]]


class Policy(Node):
    """How one seat plays. It is given its own view and memory, and nothing else.

    Subclasses are dataclasses. Declare options with `heistjax.setting`; any other field, such as a
    network's parameters, is traced too.
    """

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def privileged(self) -> bool:
        return False

    def start(self, view: View) -> Memory:
        """The memory to begin with, given the view that the first `act` will also get."""
        return ()

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        """The new memory and a choice for each head. `random` is a fresh uint32."""
        raise NotImplementedError

    def overruled(self, memory: Memory, action: Action) -> Memory:
        """The memory that `act` has just returned, given that `action` is played in the end."""
        return memory

    def intent(self, memory: Memory, view: View) -> dict[str, Array]:
        """What it means to do, for `explain`, given the memory that `act` has just returned."""
        return {}


class PrivilegedPolicy(Policy):
    """A policy that is also given the whole state and the rules, and is labelled for it."""

    @property
    def privileged(self) -> bool:
        return True

    def start_with(self, view: View, state: State, rules: Rules) -> Memory:
        """Called in place of `start`."""
        return ()

    def act_with(
        self, memory: Memory, view: View, random: Array, state: State, rules: Rules
    ) -> tuple[Memory, Action]:
        """Called in place of `act`."""
        raise NotImplementedError


def start_seat(policy: Policy, view: View, state: State, rules: Rules) -> Memory:
    """Any policy's first memory. Only a privileged one gets the state."""
    if isinstance(policy, PrivilegedPolicy):
        return policy.start_with(view, state, rules)
    return policy.start(view)


def act_seat(
    policy: Policy, memory: Memory, view: View, random: Array, state: State, rules: Rules
) -> tuple[Memory, Action]:
    """Any policy's next memory and action. Only a privileged one gets the state."""
    if isinstance(policy, PrivilegedPolicy):
        return policy.act_with(memory, view, random, state, rules)
    return policy.act(memory, view, random)


class Team(Node):
    """A policy for every role. An entry under a seat's name overrides its role's."""

    name: str = struct.field(pytree_node=False)
    policies: dict[str, Policy]

    def policy(self, role: Role, seat: str) -> Policy:
        return self.policies[seat if seat in self.policies else role.name]

    @property
    def privileged(self) -> bool:
        return any(policy.privileged for policy in self.policies.values())

    @property
    def label(self) -> str:
        return labelled(self.name, self.privileged)

    @property
    def declared(self) -> dict[str, Setting]:
        return {k: v for p in self.policies.values() for k, v in settings.declared(p).items()}

    @property
    def settings(self) -> dict[str, Value]:
        return {k: v for p in self.policies.values() for k, v in settings.values(p).items()}

    def configure(self, **changes: Any) -> Self:
        """This team with settings changed in every policy that has them."""
        changes = settings.canonical(changes, self.declared)
        policies = {key: settings.changed(p, changes) for key, p in self.policies.items()}
        return self.replace(policies=policies)


class Game(Node):
    """One game at one size. A subclass adds what sets its shapes as static settings."""

    id: str = struct.field(pytree_node=False)
    rules: Rules

    summary: ClassVar[str]
    legend: ClassVar[dict[str, str]]  # what each glyph of a `Scene` means
    view_legend: ClassVar[dict[str, str]] = {}  # the glyphs that only a seat's own view has
    metric_names: ClassVar[tuple[str, ...]]  # in the order that tables show them

    def reset(self, seed: Any, rules: Rules) -> State:
        """The state before the first tick. `seed` is from 0 to 2**32 - 1."""
        return _reset(self, as_seed(seed), rules)

    def observe(self, state: State, rules: Rules) -> dict[str, View]:
        """Each role's views, stacked in seat order."""
        return _observe(self, state, rules)

    def step(self, state: State, actions: Actions, rules: Rules) -> tuple[State, Outcome]:
        """Play one tick. A finished state stays as it is and pays nothing.

        A choice out of range is an error where its value is known, and idles where it is traced.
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
        """This game with sizes or rule values changed."""
        changes = settings.canonical(changes, self.declared)
        return settings.changed(self, changes).replace(rules=settings.changed(self.rules, changes))

    # What a game defines.

    @property
    def roles(self) -> tuple[Role, ...]:
        raise NotImplementedError

    @property
    def teams(self) -> dict[str, Team]:
        """The game's own teams. The first is the default."""
        raise NotImplementedError

    @property
    def duties(self) -> dict[str, Duty]:
        """By role, in a game where credit can be measured."""
        return {}

    @property
    def explainer(self) -> Explainer | None:
        return None

    @property
    def silence(self) -> dict[str, dict[str, int]]:
        """By role that listens: the features that carry messages, as they are before any."""
        return {}

    @property
    def speech(self) -> dict[str, Speech]:
        """By role that can talk, for `play`."""
        return {}

    def held_out(self, state: State) -> Array:
        """Whether training must pass over this board, in a game with so few that seeds repeat."""
        return jnp.bool(False)

    @property
    def spans(self) -> Any:
        """A state-shaped tree of each number's greatest value, by which loops pack states."""
        return WHOLE

    @property
    def state_features(self) -> tuple[Feature, ...]:
        """The shape and range of every field of `describe_board` and `snapshot`."""
        raise NotImplementedError

    def vocabulary(self, role: Role) -> list[Word]:
        """What each number means where a seat has one discrete action. An id's never changes."""
        names = [head.name for head in role.heads]
        choices = itertools.product(*(range(len(head.choices)) for head in role.heads))
        return [dict(zip(names, word, strict=True)) for word in choices]

    def _reset(self, seed: Array, rules: Rules) -> State:
        raise NotImplementedError

    def _observe(self, state: State, rules: Rules) -> dict[str, Sequence[View]]:
        """One view for each seat."""
        raise NotImplementedError

    def _step(
        self, state: State, actions: dict[str, Sequence[Action]], rules: Rules
    ) -> tuple[State, Outcome]:
        """`actions` has one entry for each seat, with every choice in range."""
        raise NotImplementedError

    def metrics(self, state: State, rules: Rules) -> dict[str, Array]:
        """The episode's totals so far. A bool metric is reported as a rate."""
        raise NotImplementedError

    def refine(self, metrics: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """On the host: `metrics`, with real values worked out again in 64 bits from whole ones."""
        return metrics

    def describe_board(self, state: State) -> dict[str, Array]:
        """What the seed fixed, unpacked as the reference engine and traces hold it."""
        raise NotImplementedError

    def snapshot(self, state: State, rules: Rules) -> dict[str, Array]:
        """What changes from tick to tick, unpacked likewise."""
        raise NotImplementedError

    def draw(self, board: Plain, frame: Plain) -> Scene:
        """A recorded frame for display."""
        raise NotImplementedError

    def draw_view(self, role: str, obs: Plain) -> Scene:
        """One seat's recorded observation for display."""
        return Scene([], {name: str(value) for name, value in obs.items()}, [])

    def standing(self, frame: Plain) -> Standing:
        return Standing({}, {})


def as_seed(seed: Any) -> Array:
    """`seed` as a uint32, checked if its value is known."""
    if not isinstance(seed, jax.core.Tracer):
        seed = np.uint32(whole_number("a seed", seed, 0, LAST_SEED))
    elif seed.shape != () or seed.dtype.kind not in "iu":
        raise InputError(f"a seed must be one whole number, not {seed.dtype} of shape {seed.shape}")
    return jnp.asarray(seed).astype(jnp.uint32)


def stack(items: Sequence[Tree]) -> Tree:
    """Like trees joined along a new first axis.

    Games and rollouts keep each seat in leaves of its own, which `vmap` turns into contiguous
    vectors. XLA cancels a `stack` against the `unstack` that follows it, so the seat axis of the
    public interface costs nothing inside a rollout.
    """
    return jax.tree.map(lambda *leaves: lanes_last(_join, *leaves), *items)


def _join(*leaves: Array) -> Array:
    return jnp.stack(jnp.broadcast_arrays(*leaves))


def unstack(tree: Tree, count: int) -> list[Tree]:
    def item(index: int) -> Tree:
        return jax.tree.map(lambda x: jax.lax.index_in_dim(x, index, keepdims=False), tree)

    return [item(index) for index in range(count)]


def choose(condition: Array, yes: Tree, no: Tree) -> Tree:
    """`where` over whole trees. Leaves that the two share are passed through untouched."""
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), yes, no)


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


def _in_range(head: Head, choice: Array) -> Array:
    wide = choice if choice.dtype.itemsize >= 4 else choice.astype(jnp.int32)
    return jnp.where((wide >= 0) & (wide < len(head.choices)), wide, head.idle).astype(jnp.int32)


@jax.jit
def _reset(game: Game, seed: Array, rules: Rules) -> State:
    return game._reset(seed, rules)


@jax.jit
def _observe(game: Game, state: State, rules: Rules) -> dict[str, View]:
    return {role: stack(views) for role, views in game._observe(state, rules).items()}


@jax.jit
def _step(
    game: Game, state: State, actions: dict[str, Action], rules: Rules
) -> tuple[State, Outcome]:
    by_seat: dict[str, Sequence[Action]] = {
        role.name: [
            {head.name: _in_range(head, action[head.name]) for head in role.heads}
            for action in unstack(actions[role.name], len(role.seats))
        ]
        for role in game.roles
    }
    return game._step(state, once(by_seat), rules)
