"""What one device does with its share of the seeds: it draws their boards, and then plays them.

Those are two programs, so that every team shares the first and both compile at once.
"""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.loops import TICKS_PER_SYNC, chunked_map, fixed_trip, repeat
from heistjax._xla.nodes import Node
from heistjax._xla.packing import Packed, pack
from heistjax._xla.trees import tree_index, tree_zeros
from heistjax.core import Game, State, Team, View
from heistjax.errors import InputError
from heistjax.runtime import rollouts
from heistjax.runtime.reset_pool import ResetPool, fill_pool, refill, take
from heistjax.runtime.rollouts import Episode, Overrule, Tick

Metrics = dict[str, np.ndarray]  # by name: bool, int64 or float64 [episodes]
Boards = tuple[Array, ...]  # the words of packed first states: [rows, lanes, ...]

EPISODES_PER_LANE = 16  # in one call to the device
_REFILL_TICKS = 4  # between two refills on an accelerator, where one costs about as much as a tick


class Job(Node):
    """Plays each episode to its end, and gives its metrics. A subclass changes any step of that.

    Every job that plays a team has this one form, written for one episode: `begin`, then `advance`
    until it is done, with an `output` for each tick if it wants one, and then `finish`.
    """

    game: Game
    team: Team

    wants_intents: ClassVar[bool] = False  # whether `output` has an entry "intents", by seat

    @property
    def ticks(self) -> int:
        """The room for ticks' outputs: no less than the longest episode, or 0 to keep none."""
        return 0

    @property
    def episodes_per_lane(self) -> int:
        return 1 if self.ticks else EPISODES_PER_LANE

    def begin(self, state: State, extra: Any) -> Episode:
        episode = Episode(state, {}, extra)
        first = rollouts.first_memories(self.game, self.team, state, self.views(episode))
        return episode._replace(memories=first)

    def views(self, episode: Episode) -> dict[str, View]:
        """Returns what the seats are shown."""
        return self.game.observe(episode.state, self.game.rules)

    def advance(self, episode: Episode, overrule: Overrule | None = None) -> tuple[Episode, Tick]:
        """Play a tick. Seats on the host give their actions through `overrule`."""
        return rollouts.advance(self.game, self.team, episode, self.views(episode), overrule)

    def output(self, before: Episode, after: Episode, tick: Tick) -> Any:
        return ()

    def finish(self, episode: Episode, outputs: Any) -> Any:
        """Returns an episode's result. `outputs` are [ticks, ...], and anything past its end."""
        return self.game.metrics(episode.state, self.game.rules)

    def play(self, boards: Boards, extra: Any, count: Array) -> Any:
        """Play the boards, given `extra` [episodes, ...]. Returns results of the same axis.

        Only the first `count` are read.
        """
        if len(boards[0]) > 1:
            return play_out(self, boards, extra, count)[0]
        return _play_side_by_side(self, tree_index(boards, 0), extra, count)

    def with_metrics(self, outputs: Any, more: Metrics) -> Any:
        """Returns what `on_host` gave, with `more` among its metrics."""
        return outputs | more

    def on_host(self, outputs: Any) -> Any:
        """Returns the outputs as the caller gets them."""
        refined, metrics = self.game.refine(outputs), {}
        for name in self.game.metric_names:
            wide = {"b": bool, "i": np.int64, "u": np.int64}.get(refined[name].dtype.kind, float)
            metrics[name] = refined[name].astype(wide)
            if not np.isfinite(metrics[name]).all():
                raise InputError(
                    f"{self.game.id} gave a {name} that is not finite: check its settings"
                )
        return metrics


class _Lanes(NamedTuple):
    place: Array  # uint32[lanes]: of each episode among the boards
    episode: Episode  # packed

    def live(self, count: Array) -> Array:
        return (self.place < count) & ~self.episode.state.unpack().done

    def advance(self, job: Job) -> "_Lanes":
        step = jax.vmap(lambda episode: job.advance(episode.unpacked())[0].packed(job.game))
        return _Lanes(self.place, step(self.episode))

    def finish(self, job: Job) -> Any:
        return jax.vmap(job.finish)(self.episode.unpacked(), ())


class _Playing(NamedTuple):
    lanes: _Lanes
    pool: ResetPool
    outputs: Any  # [episodes, ...]
    ticks: Array  # int32[]: how often the lanes have stepped


def draw_boards(game: Game, seeds: Array, count: Any) -> Boards:
    """Draw boards for seeds [rows, lanes]. A CPU draws only the rows that `count` reaches."""
    rows, lanes = seeds.shape

    def reset(seed: Array) -> Boards:
        return pack(game.reset(seed, game.rules), game.field_bounds).words

    def draw_row(row: Array, boards: Boards) -> Boards:
        new = jax.vmap(reset)(jnp.asarray(seeds)[row])
        return jax.tree.map(
            lambda x, y: jax.lax.dynamic_update_index_in_dim(x, y, row, 0), boards, new
        )

    if rows == 1:
        return tree_index(jax.vmap(reset)(seeds[0]), None)
    if fixed_trip():
        boards = chunked_map(reset, jnp.ravel(seeds))
        return jax.tree.map(lambda x: x.reshape(rows, lanes, *x.shape[1:]), boards)
    needed = -(-jnp.asarray(count).astype(jnp.int32) // lanes)
    blank = tree_zeros(jax.eval_shape(reset, jnp.uint32(0)), rows, lanes)
    return jax.lax.fori_loop(jnp.int32(0), needed, draw_row, blank)


def packed_state(game: Game, words: Boards) -> Packed:
    layout = jax.eval_shape(lambda: pack(game.reset(0, game.rules), game.field_bounds))
    return layout.replace(words=words)


def _begin(job: Job, place: Array, words: Boards, extra: Any) -> _Lanes:
    state = packed_state(job.game, words)
    return _Lanes(place, job.begin(state.unpack(), extra)._replace(state=state))


def _play_side_by_side(job: Job, words: Boards, extra: Any, count: Array) -> Any:
    """Play one episode in each lane, with no refill, which is most of a program's kernels."""
    width = len(words[0])

    def each(function: Callable[..., Any]) -> Callable[..., Any]:
        if width > 1:
            return jax.vmap(function)
        # `vmap` would double the time to trace it.
        return lambda *lanes: tree_index(function(*tree_index(lanes, 0)), None)

    @jax.jit  # traced once, though it is asked for its shapes first
    @each
    def advance(episode: Episode) -> tuple[Episode, Any]:
        after, tick = job.advance(before := episode.unpacked())
        return after.packed(job.game), job.output(before, after, tick) if job.ticks else ()

    def tick(now: tuple[Array, _Lanes, Any]) -> tuple[Array, _Lanes, Any]:
        index, lanes, outputs = now
        episodes, new = advance(lanes.episode)
        outputs = jax.tree.map(lambda x, y: x.at[index].set(y, mode="drop"), outputs, new)
        return index + 1, _Lanes(lanes.place, episodes), outputs

    first = each(functools.partial(_begin, job))(jnp.arange(width, dtype=jnp.uint32), words, extra)
    blank = tree_zeros(jax.eval_shape(advance, first.episode)[1], job.ticks) if job.ticks else ()
    _, lanes, outputs = jax.lax.while_loop(
        lambda now: now[1].live(count).any(),
        functools.partial(repeat, TICKS_PER_SYNC if fixed_trip() else 1, tick),
        (jnp.int32(0), first, blank),
    )
    outputs = jax.tree.map(lambda x: x.swapaxes(0, 1), outputs)
    return each(job.finish)(lanes.episode.unpacked(), outputs)


def play_out(job: Job, boards: Boards, extra: Any, count: Any) -> tuple[Any, Array]:
    """Play the first `count` boards. Returns their outputs, and how often lanes stepped."""
    (rows, width), count = boards[0].shape[:2], jnp.asarray(count).astype(jnp.uint32)
    inputs = jax.tree.map(lambda x: x.reshape(rows * width, *x.shape[2:]), boards), extra

    def reset(place: Array) -> _Lanes:
        # Idle lanes repeat the last episode, since what lies beyond it may be no board.
        return _begin(job, place, *tree_index(inputs, jnp.minimum(place, count - 1)))

    def tick(now: _Playing) -> _Playing:
        return now._replace(lanes=now.lanes.advance(job), ticks=now.ticks + 1)

    def write(now: _Playing) -> _Playing:
        """Write each lane's result. An unfinished one is written again when it ends."""

        def entered(outputs: Array, latest: Array) -> Array:
            return outputs.at[now.lanes.place].set(latest, mode="drop")

        return now._replace(outputs=jax.tree.map(entered, now.outputs, now.lanes.finish(job)))

    def refill_and_play(now: _Playing) -> _Playing:
        lanes, pool = refill(reset, now.lanes, ~now.lanes.live(count), now.pool)
        # Refilling has a fixed cost, so it waits until an eighth of the lanes are idle.
        least = jnp.where(pool.next_seed < count, width * 7 // 8, 0)
        now = now._replace(lanes=lanes, pool=pool)
        return write(jax.lax.while_loop(lambda now: now.lanes.live(count).sum() > least, tick, now))

    def take_and_play(now: _Playing) -> _Playing:
        lanes, pool = take(now.lanes, ~now.lanes.live(count), now.pool)
        return write(repeat(_REFILL_TICKS, tick, now._replace(lanes=lanes, pool=pool)))

    def unfinished(now: _Playing) -> Array:
        return now.lanes.live(count).any() | (now.pool.next_seed < count)

    one = jax.eval_shape(reset, jnp.uint32(0))
    outputs = tree_zeros(
        jax.eval_shape(lambda x: job.finish(x.unpacked(), ()), one.episode), rows * width
    )
    empty = tree_zeros(one, width)._replace(place=jnp.full(width, rows * width, jnp.uint32))
    if fixed_trip():
        pool = fill_pool(reset, jnp.uint32(0), rows * width)
        play: Any = functools.partial(repeat, TICKS_PER_SYNC // _REFILL_TICKS, take_and_play)
    else:
        pool, play = ResetPool(empty, jnp.int32(width), jnp.uint32(0)), refill_and_play
    end = jax.lax.while_loop(unfinished, play, _Playing(empty, pool, outputs, jnp.int32(0)))
    return end.outputs, end.ticks
