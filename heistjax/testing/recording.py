"""Recorded play for the checks, through the programs that parity compiles too."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from heistjax._util.modes import standard_promotion
from heistjax.core import Game, Outcome, State, View
from heistjax.core.game import by_seat
from heistjax.replay import frames
from heistjax.replay.frames import LANES, JaxEpisodes
from heistjax.teams import make_team

SEEDS = np.arange(1, LANES + 1, dtype=np.uint32)
MOST_TICKS = 1000


class Transition(NamedTuple):
    """One tick of every episode, as NumPy arrays whose first axis follows `SEEDS`."""

    tick: int
    state: State
    snapshot: dict[str, Any]
    views: dict[str, View]
    actions: dict[str, dict[str, Any]]
    after: State
    outcome: Outcome

    def at(self, lane: int) -> str:
        return f"on seed {SEEDS[lane]} at tick {self.tick}"


class Recording:
    """A game's episodes, which are played when a check first asks for them."""

    def __init__(self, game: Game) -> None:
        self.game = game
        # A new function, since JAX's caches cannot tell an edit to what the base class overrules.
        self._raw_step = jax.jit(jax.vmap(lambda *given: _raw_step(*given), (None, 0, 0)))

    @functools.cached_property
    def transitions(self) -> list[Transition]:
        """Up to two ticks past the last episode's end.

        A quarter of the lanes follow the default team, a quarter play blindly, and the rest mix.
        """
        batch, team = JaxEpisodes(self.game, SEEDS.tolist()), make_team(self.game)
        random, noise = np.random.default_rng(0), np.resize([0, 0.05, 0.3, 1], LANES)[:, None]
        transitions, spare = [], 2
        while spare and batch.tick < min(self.game.rules.max_ticks, MOST_TICKS) + 2:
            spare -= bool(np.all(batch.state.done))
            pick = functools.partial(np.where, random.random((LANES, 1)) < noise)
            actions = jax.tree.map(pick, blind_actions(self.game, random), batch.decide(team))
            before = batch.state, batch.snapshot, batch.views
            batch.step(actions)
            transition = Transition(batch.tick - 1, *before, actions, batch.state, batch.outcome)
            transitions.append(jax.device_get(transition))
        return transitions

    @functools.cached_property
    def boards(self) -> dict[str, Any]:
        return jax.device_get(frames.reset_all(self.game, SEEDS)[1])

    def some(self, count: int) -> list[Transition]:
        """Returns about `count` transitions, evenly spread from the first."""
        return self.transitions[:: max(1, len(self.transitions) // count)]

    def step(self, state: State, actions: Any) -> tuple[State, Any]:
        return jax.device_get(frames.step_all(self.game, state, actions))

    def observe(self, state: State) -> dict[str, View]:
        return jax.device_get(frames.observe_all(self.game, state)[1])

    def raw_step(self, transition: Transition, game: Game | None = None) -> tuple[State, Outcome]:
        """Returns what the game's own `_step` gives, before the base class repairs it."""
        return jax.device_get(
            self._raw_step(game or self.game, transition.state, transition.actions)
        )


@standard_promotion
def _raw_step(game: Game, state: State, actions: Any) -> tuple[State, Outcome]:
    after, outcome = game._step(state, by_seat(game, actions), game.rules)
    return after, Outcome({}, outcome.terminated, outcome.truncated)


def blind_actions(game: Game, random: np.random.Generator) -> dict[str, dict[str, Any]]:
    """Returns random choices in range for every lane, whatever the masks say."""
    return {
        role.name: {
            head.name: random.integers(len(head.choices), size=(LANES, len(role.seats)), dtype="i4")
            for head in role.heads
        }
        for role in game.roles
    }


def idle_actions(game: Game, *lanes: int) -> dict[str, dict[str, Any]]:
    return {
        role.name: {x.name: np.full((*lanes, len(role.seats)), x.idle, "i4") for x in role.heads}
        for role in game.roles
    }


def lanes(tree: Any, chosen: Any) -> Any:
    return jax.tree.map(lambda x: np.asarray(x)[chosen], tree)


def where(faulty: Any) -> Iterator[tuple[int, ...]]:
    """Returns an iterator over the index of each true entry."""
    return map(tuple, np.argwhere(faulty).tolist())


def named_leaves(tree: Any) -> dict[str, Any]:
    """Returns the leaves of `tree` by path, such as `state.place`."""
    paths = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): x for path, x in paths}


def differences(
    one: Any, other: Any, same: Callable[[Any, Any], Any] = np.equal
) -> Iterator[tuple[int, str]]:
    """Yields the lane and the field, wherever two batched trees differ. NaN equals itself."""
    theirs = named_leaves(other)
    for name, x in named_leaves(one).items():
        y = theirs[name]
        for lane, *_ in where(~(same(x, y) | (x != x) & (y != y))):
            yield lane, name


def parts(after: State, outcome: Outcome) -> dict[str, Any]:
    """Returns a tick's results, under the names that messages give them."""
    return {"state": after, **outcome._asdict()}
