"""Both engines as sources of frames: plain data, in the layout that traces hold."""

import gc
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from heistjax import registry
from heistjax._fused.lowering import Unsupported
from heistjax._util.modes import standard_promotion
from heistjax.core import Action, Game, Plain, State, Team, View
from heistjax.core.specs import seats_of
from heistjax.hosted import seats
from heistjax.hosted.host import Host
from heistjax.hosted.language_model import models
from heistjax.provenance.tracing import TraceHashes, cache_scope
from heistjax.reference import Engine
from heistjax.replay.differences import rewards_size
from heistjax.replay.traces import as_played
from heistjax.runtime import fusing, jit_cache, rollouts

# Every batch is padded to this width, so one compilation of a board size serves every caller.
LANES = 128

JAX, REFERENCE = "the JAX engine", "the reference engine"


class JaxEpisodes:
    """Up to `LANES` episodes in the JAX engine. Only the current tick is kept."""

    def __init__(
        self, game: Game, seeds: Sequence[int], host: Host | None = None, engine: str = "xla"
    ) -> None:
        jit_cache.evict_if_full()
        self._host, self._count, self._engine = host or Host(), len(seeds), engine
        self.hosted: list[seats.HostedEpisode] = []  # by lane, for a team with seats on the host
        self._asked: list[int] = []
        self.game, self.tick = game, 0
        self.seeds = np.resize(np.array(seeds, np.uint32), LANES)
        self._trace_hash = TraceHashes()
        with self._cache_scope():
            self.state, boards = reset_all(game, self.seeds, engine=self._engine)
            self.snapshot, self.views = observe_all(game, self.state, engine=self._engine)
        self.boards = by_lane(boards, range(len(seeds)))
        self._actions: Any = None
        self.outcome: Any = None
        self._memories: Any = None

    def decide(self, team: Team, taken: Collection[str] = ()) -> dict[str, Action]:
        """Returns the actions of `team`. Call it once a tick, for one team: seats keep memory.

        A model is not asked for a seat that a person has `taken`.
        """
        if team._hosted:
            return self._decide_on_host(team, taken)
        with self._cache_scope(team):
            if self._memories is None:
                self._memories = _start(
                    self.game, team, self.state, self.views, engine=self._engine
                )
            episodes = rollouts.Episode(self.state, self._memories)
            self._memories, actions = _decide(
                self.game, team, episodes, self.views, engine=self._engine
            )
        return actions

    def overrule(self, team: Team, actions: Any) -> None:
        """Tell the seats that have just decided what will be played instead."""
        team = seats.with_fallbacks(self.game, team)
        with self._cache_scope(team):
            self._memories = _overrule(self.game, team, self._memories, actions)

    def step(self, actions: Any) -> None:
        """Play one tick. `actions` holds int32[LANES, seats] by role and head."""
        played = by_lane(actions, self._asked) if self._asked else []
        for lane, by_role in zip(self._asked, played, strict=True):
            self.hosted[lane].settle(_by_seat(self.game, as_played(self.game, by_role)))
        with self._cache_scope():
            self.state, outcome = step_all(self.game, self.state, actions, engine=self._engine)
            self.snapshot, self.views = observe_all(self.game, self.state, engine=self._engine)
        metrics = self.game.refine({k: np.asarray(v) for k, v in outcome.metrics.items()})
        self._actions, self.outcome = actions, outcome._replace(metrics=metrics)
        self.tick += 1

    def _decide_on_host(self, team: Team, taken: Collection[str]) -> dict[str, Action]:
        game, seeds = self.game, self.seeds[: self._count].tolist()
        self.hosted = self.hosted or [self._host.episode(game, team, seed) for seed in seeds]
        actions: Any = jax.tree.map(np.array, self.decide(seats.with_fallbacks(game, team)))
        shown = jax.device_get(_shown(game, self.state, self.views, actions))
        self._asked = np.flatnonzero(~np.asarray(self.state.done)[: self._count]).tolist()
        with ThreadPoolExecutor(min((x.requests for x in models(team)), default=1)) as threads:
            for lane in self._asked:
                self.hosted[lane].ask(shown, lane, threads, taken)
                answers = self.hosted[lane].answers()
                for role, seat, _ in seats.hosted_seats(game, team):
                    for head, choice in answers[seat].items():
                        actions[role.name][head][lane, role.seats.index(seat)] = choice
        return actions

    def _cache_scope(self, team: Team | None = None) -> Any:
        return cache_scope(self._trace_hash(self.game, team))

    def frames(self, lanes: Sequence[int]) -> list[Plain]:
        parts = {
            "tick": np.full(LANES, self.tick),
            "actions": self._actions,
            "state": self.snapshot,
            "views": self.views,
            "outcome": self.outcome,
        }
        return by_lane(parts, lanes)


class ReferenceEpisode:
    """One episode in the reference engine, or in the given one.

    A user's is spared what `Game` spares their JAX engine: choices out of range, ticks after the
    end, and a board or a snapshot that the game does not have.
    """

    def __init__(self, game: Game, seed: int, engine: Engine | None = None) -> None:
        self._engine = engine or registry.make_reference(game, seed)
        self._game, self.spared = game, not registry.reference_of(game)
        self.board: Plain = getattr(self._engine, "board", dict)()
        self.frame = self._frame(0, None, None)
        self.summed = 0.0  # the sizes of the rewards so far, which set how far float32 may round

    def step(self, actions: Plain) -> None:
        outcome = self._engine.step(as_played(self._game, actions) if self.spared else actions)
        self.frame = self._frame(self.frame["tick"] + 1, actions, outcome)
        self.summed += rewards_size(outcome)

    def _frame(self, tick: int, actions: Plain | None, outcome: Plain | None) -> Plain:
        return {
            "tick": tick,
            "actions": actions,
            "state": getattr(self._engine, "snapshot", dict)(),
            "views": self._engine.observe(),
            "outcome": outcome,
        }


def _by_seat(game: Game, actions: Plain) -> Plain:
    return {
        seat: {head: choices[index] for head, choices in actions[role.name].items()}
        for role, index, seat in seats_of(game.roles)
    }


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector inside the block.

    Frames are many small lists with no cycles, and searching for cycles doubles a run's time.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def ended(frame: Plain) -> bool:
    outcome = frame["outcome"]
    return outcome is not None and bool(outcome["terminated"] or outcome["truncated"])


def by_lane(tree: Any, lanes: Sequence[int]) -> list[Any]:
    """Returns a tree of batched arrays as plain data, one copy for each of `lanes`."""
    index = np.array(lanes, np.intp)

    def split(node: Any) -> list[Any]:
        if node is None:
            return [None] * len(index)
        node = node._asdict() if isinstance(node, tuple) else node  # type: ignore[attr-defined]
        if isinstance(node, dict):
            rows = zip(*map(split, node.values()), strict=True) if node else [()] * len(index)
            return [dict(zip(node, row, strict=True)) for row in rows]
        return np.asarray(node)[index].tolist()

    return split(tree)


class _OverLanes:
    """A function of one episode, for a batch. All lanes share its first `shared` arguments."""

    def __init__(self, function: Callable[..., Any], shared: int = 1) -> None:
        self._function, self._shared = standard_promotion(function), shared
        self._jitted = jax.jit(lambda same, own: jax.vmap(partial(self._function, *same))(*own))

    def __call__(self, *arguments: Any, engine: str = "xla") -> Any:
        same, own = arguments[: self._shared], arguments[self._shared :]
        if engine == "xla":
            return self._jitted(same, own)
        try:
            return fusing.mapped(self._function, same, own)
        except Unsupported as error:
            raise fusing.refusal(error) from None


@_OverLanes
def reset_all(game: Game, seed: Array) -> tuple[State, dict[str, Array]]:
    return (state := game.reset(seed, game.rules)), game.describe_board(state)


@_OverLanes
def observe_all(game: Game, state: State) -> tuple[dict[str, Array], dict[str, View]]:
    return game.snapshot(state, game.rules), game.observe(state, game.rules)


@_OverLanes
def step_all(game: Game, state: State, actions: Any) -> tuple[State, Any]:
    return game.step(state, actions, game.rules)


_start, _decide = (
    _OverLanes(rollouts.first_memories, shared=2),
    _OverLanes(rollouts.decide, shared=2),
)
_overrule = _OverLanes(rollouts.overruled, shared=2)
_shown = jax.jit(jax.vmap(standard_promotion(seats.shown), (None, 0, 0, 0)))
