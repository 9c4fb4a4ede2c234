"""A job's episodes on the device, stepped from the host."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jax import Array

from heistjax._util.modes import standard_promotion
from heistjax._xla.trees import tree_index, tree_where
from heistjax.core import Action
from heistjax.core.seating import seats
from heistjax.errors import InputError, quote
from heistjax.hosted.seats import Choices, Shown, hosted_seats, shown, with_fallbacks
from heistjax.provenance.tracing import TraceHashes, cache_scope
from heistjax.runtime import jit_cache
from heistjax.runtime.jobs import Job
from heistjax.runtime.rollouts import Episode


class Lanes:
    """The episodes under way, with their ticks' outputs, and first states to refill them from."""

    def __init__(
        self, job: Job, width: int, trace_hash: TraceHashes, seeds: np.ndarray, extra: Any
    ) -> None:
        jit_cache.evict_if_full()
        self._given = {
            seat: {head.name: np.zeros(width, np.int32) for head in role.heads}
            for role, seat, _ in hosted_seats(job.game, job.team)
        }
        job = job.replace(team=with_fallbacks(job.game, job.team))
        self._job, self._width, self._room = jax.device_put(job), width, job.ticks
        self._scope = trace_hash(job.game, job.team)
        self._inputs, self.begun, self.stop = (seeds, extra), 0, len(seeds)
        self._episodes: Any = None
        self._pool: Any = None
        self._ticks = np.zeros(width, np.intp)
        self._outputs: Any = None  # [lanes, ticks, ...]
        self._intents: dict[str, dict[str, np.ndarray]] = {}  # likewise, by seat on the host

    def refill(self, free: list[int]) -> list[tuple[int, int]]:
        """Begin the next episodes in some of those lanes. Returns each lane with its place."""
        row = self.begun % self._width
        places = range(self.begun, min(self.stop, self.begun - row + self._width))
        if not (taken := list(zip(free, places, strict=False))):
            return []
        if not row:
            rows = np.minimum(self.begun + np.arange(self._width), len(self._inputs[0]) - 1)
            self._pool = self._call(_begin, *tree_index(self._inputs, rows))
        source = np.full(self._width, -1, np.int32)
        source[free[: len(taken)]] = row + np.arange(len(taken))
        self._episodes = _take(self._episodes or self._pool, self._pool, source)
        self._ticks[source >= 0] = 0
        self.begun += len(taken)
        return taken

    def look(self) -> tuple[dict[str, Shown], np.ndarray]:
        """Returns what each seat would be shown, and which episodes are done."""
        _, seen, done, _, outputs = self._advance(self._given, [])
        if self._outputs is None:
            self._outputs = jax.tree.map(lambda x: self._blank(x.shape[1:], x.dtype), outputs)
        return jax.device_get((seen, done))

    def step(self, answers: dict[int, Choices]) -> dict[int, Choices]:
        """Play a tick in those lanes. Returns what was really played."""
        if not answers:
            return {}
        given, lanes = jax.tree.map(np.zeros_like, self._given), list(answers)
        for lane, actions in answers.items():
            for seat, action in actions.items():
                for head, choice in action.items():
                    given[seat][head][lane] = choice
        self._episodes, _, _, played, outputs = self._advance(given, lanes)
        for kept, new in zip(*map(jax.tree.leaves, (self._outputs, outputs)), strict=True):
            kept[lanes, self._ticks[lanes]] = np.asarray(new)[lanes]
        self._ticks[lanes] += 1
        played = {seat: {k: x.tolist() for k, x in played[seat].items()} for seat in given}
        return {
            lane: {seat: {k: x[lane] for k, x in heads.items()} for seat, heads in played.items()}
            for lane in lanes
        }

    def note_intents(self, lane: int, by_seat: dict[str, Any]) -> None:
        """Add the hosted seats' intents to the output of the tick that `lane` just played."""
        for seat, intent in by_seat.items():
            arrays = (
                {k: np.asarray(x) for k, x in intent.items()}
                if isinstance(intent, Mapping)
                else None
            )
            if arrays is None or any(x.dtype.kind not in "biuf" for x in arrays.values()):
                raise InputError(
                    f"the intent of {seat} must be numbers by name, not {quote(intent)}"
                )
            blank = {k: (x.shape, x.dtype) for k, x in arrays.items()}
            if seat not in self._intents:
                self._intents[seat] = {name: self._blank(*kind) for name, kind in blank.items()}
            kept = self._intents[seat]
            if {k: (x.shape[2:], x.dtype) for k, x in kept.items()} != blank:
                raise InputError(
                    f"the intent of {seat} became {quote(intent)}: give the same names, shapes and "
                    "types on every tick"
                )
            for name, value in arrays.items():
                kept[name][lane, self._ticks[lane] - 1] = value

    def finish(self, lanes: list[int]) -> Any:
        outputs = self._outputs
        if self._intents:
            outputs = outputs | {"intents": outputs["intents"] | self._intents}
        return tree_index(
            jax.device_get(self._call(_finish, self._episodes, outputs)), np.array(lanes)
        )

    def _blank(self, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        return np.zeros((self._width, self._room, *shape), dtype)

    def _advance(self, given: Any, lanes: list[int]) -> Any:
        return self._call(_advance, self._episodes, given, np.isin(np.arange(self._width), lanes))

    def _call(self, function: Any, *arguments: Any) -> Any:
        with cache_scope(self._scope):
            return function(self._job, *arguments)


@jax.jit
@standard_promotion
def _begin(job: Job, seeds: Array, extra: Any) -> Episode:
    def begin(seed: Array, extra: Any) -> Episode:
        return job.begin(job.game.reset(seed, job.game.rules), extra)

    return jax.vmap(begin)(seeds, extra)


@jax.jit
@standard_promotion
def _take(episodes: Episode, pool: Episode, source: Array) -> Episode:
    return jax.vmap(tree_where)(source >= 0, tree_index(pool, source), episodes)


@jax.jit
@standard_promotion
def _advance(job: Job, episodes: Episode, given: Any, moving: Array) -> Any:
    """Show the seats their views and play their actions, in one program.

    Returns:
        The episodes with the `moving` ones stepped, what the seats in `given` were shown, which
        episodes were done, what was played in those seats, and the tick's outputs.
    """
    game = job.game

    def one(episode: Episode, given: dict[str, Action], moving: Array) -> Any:
        meant: dict[str, Action] = {}

        def overrule(actions: dict[str, Action]) -> dict[str, Action]:
            meant.update(actions)
            chosen: dict[str, Action] = {}
            for role, seat, _ in seats(game, actions):
                if seat in given:
                    own, place = chosen.get(role.name, actions[role.name]), role.seats.index(seat)
                    chosen[role.name] = {k: x.at[place].set(given[seat][k]) for k, x in own.items()}
            return chosen

        after, tick = job.advance(episode, overrule)
        seen = {
            k: x for k, x in shown(game, episode.state, tick.views, meant).items() if k in given
        }
        played = {seat: action for _, seat, action in seats(game, tick.actions) if seat in given}
        output = job.output(episode, after, tick) if job.ticks else ()
        return tree_where(moving, after, episode), seen, episode.state.done, played, output

    return jax.vmap(one)(episodes, given, moving)


@jax.jit
@standard_promotion
def _finish(job: Job, episodes: Episode, outputs: Any) -> Any:
    return jax.vmap(job.finish)(episodes, outputs)
