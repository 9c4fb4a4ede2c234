"""Teams playing episodes on the device."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax import rng
from heistjax.core import (
    Action,
    Game,
    Memory,
    Outcome,
    Role,
    State,
    Team,
    View,
    act_seat,
    stack,
    start_seat,
    unstack,
)
from heistjax.errors import InputError, quote
from heistjax.lanes import Pool, refill
from heistjax.packing import Packed, pack


class Episode(NamedTuple):
    """An episode under way."""

    state: State
    memories: dict[str, Memory]  # by seat


class Tick(NamedTuple):
    """One tick of a rollout."""

    views: dict[str, View]  # what the seats chose from
    actions: dict[str, Action]  # by role and head: int32[seats]
    state: State  # after the tick
    outcome: Outcome
    live: Array  # bool: false for the padding after the episode's end


def seats(game: Game, views: dict[str, View]) -> Iterator[tuple[Role, str, View]]:
    """Each seat, with its role and its own view."""
    for role in game.roles:
        for seat, view in zip(role.seats, unstack(views[role.name], len(role.seats)), strict=True):
            yield role, seat, view


def first_memories(
    game: Game, team: Team, state: State, views: dict[str, View]
) -> dict[str, Memory]:
    memories = {
        seat: start_seat(team.policy(role, seat), view, state, game.rules)
        for role, seat, view in seats(game, views)
    }
    return jax.tree.map(_strongly_typed, memories)


def begin(game: Game, team: Team, seed: Any) -> Episode:
    state = game.reset(seed, game.rules)
    return Episode(state, first_memories(game, team, state, game.observe(state, game.rules)))


def _strongly_typed(leaf: Any) -> Array:
    array = jnp.asarray(leaf)
    return array.astype(array.dtype)


def _checked(action: Any, role: Role, seat: str) -> Action:
    heads = [head.name for head in role.heads]
    if isinstance(action, Mapping) and set(action) == set(heads):
        choices = {head: jnp.asarray(action[head]) for head in heads}
        if all(x.shape == () and x.dtype.kind in "biu" for x in choices.values()):
            return {head: choice.astype(jnp.int32) for head, choice in choices.items()}
    raise InputError(
        f"the policy of {seat} must return one whole number for each of {', '.join(heads)}, "
        f"in a dictionary, not {quote(action)}"
    )


def decide(
    game: Game, team: Team, episode: Episode, views: dict[str, View]
) -> tuple[dict[str, Memory], dict[str, Action]]:
    """Every seat's new memory and action, each from its own view alone unless it is privileged."""
    memories = {}
    chosen: dict[str, list[Action]] = {role.name: [] for role in game.roles}
    for index, (role, seat, view) in enumerate(seats(game, views)):
        random = rng.draw(episode.state.seed, rng.POLICY_STREAMS + index, episode.state.tick)
        memories[seat], action = act_seat(
            team.policy(role, seat), episode.memories[seat], view, random, episode.state, game.rules
        )
        chosen[role.name].append(_checked(action, role, seat))
    return memories, {role: stack(actions) for role, actions in chosen.items()}


def advance(game: Game, team: Team, episode: Episode) -> tuple[Episode, Tick]:
    """Observe, decide and step once."""
    views = game.observe(episode.state, game.rules)
    memories, actions = decide(game, team, episode, views)
    state, outcome = game.step(episode.state, actions, game.rules)
    return Episode(state, memories), Tick(views, actions, state, outcome, ~episode.state.done)


def rollout(game: Game, team: Team, seed: Any, ticks: int | None = None) -> Tick:
    """One episode, with a leading axis of `ticks` entries on every array.

    It is pure: `jit` and `vmap` it freely. `ticks` defaults to the game's tick limit, and must be
    given where the game itself is traced.
    """
    length = int(game.rules.max_ticks) if ticks is None else ticks
    episode = begin(game, team, seed)
    return jax.lax.scan(lambda now, _: advance(game, team, now), episode, length=length)[1]


class _Lane(NamedTuple):
    place: Array  # of its episode among the seeds
    state: Packed
    memories: dict[str, Memory]


def play_out(
    game: Game, team: Team, seeds: Array, count: Any = None, lanes: int | None = None
) -> tuple[dict[str, Array], Array]:
    """The final metrics for each of the first `count` of `seeds`, and how often the lanes stepped.

    `lanes` episodes run at once, and finished ones give way to the next seeds. By default every
    seed is played, each in a lane of its own.
    """
    room, lanes = len(seeds), lanes or len(seeds)
    count = jnp.asarray(room if count is None else count).astype(jnp.uint32)

    def fresh(index: Array) -> _Lane:
        state, memories = begin(game, team, jnp.asarray(seeds)[jnp.minimum(index, room - 1)])
        return _Lane(index, pack(state, game.spans), memories)

    def turn(lane: _Lane) -> _Lane:
        state, memories = advance(game, team, Episode(lane.state.unpack(), lane.memories))[0]
        return _Lane(lane.place, pack(state, game.spans), memories)

    def measure(lane: _Lane) -> dict[str, Array]:
        return game.metrics(lane.state.unpack(), game.rules)

    def live(batch: _Lane) -> Array:
        return (batch.place < count) & ~batch.state.unpack().done

    def stretch(now: tuple[_Lane, Pool, Any, Array]) -> tuple[_Lane, Pool, Any, Array]:
        batch, pool = refill(fresh, now[0], ~live(now[0]), now[1])
        # Refilling has a fixed cost, so it waits until an eighth of the lanes are idle.
        least = jnp.where(pool.next_seed < count, lanes * 7 // 8, 0)
        batch, turns = jax.lax.while_loop(
            lambda now: live(now[0]).sum() > least,
            lambda now: (jax.vmap(turn)(now[0]), now[1] + 1),
            (batch, now[3]),
        )
        # An unfinished episode's entry is written again when it has ended.
        metrics = jax.vmap(measure)(batch)
        results = {k: v.at[batch.place].set(metrics[k], mode="drop") for k, v in now[2].items()}
        return batch, pool, results, turns

    def blank(shapes: Any, size: int) -> Any:
        return jax.tree.map(lambda x: jnp.zeros((size, *x.shape), x.dtype), shapes)

    one = jax.eval_shape(fresh, jnp.uint32(0))
    empty = blank(one, lanes)._replace(place=jnp.full(lanes, room, jnp.uint32))
    pool = Pool(empty, jnp.int32(lanes), jnp.uint32(0))
    start = (empty, pool, blank(jax.eval_shape(measure, one), room), jnp.int32(0))
    return jax.lax.while_loop(
        lambda now: live(now[0]).any() | (now[1].next_seed < count), stretch, start
    )[2:]
