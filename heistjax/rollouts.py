"""Teams playing episodes on the device."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax import rng
from heistjax.core import Action, Game, Memory, Outcome, Role, State, Team, View, stack, unstack
from heistjax.errors import InputError, quote
from heistjax.hints import once
from heistjax.packing import pack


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


def _seats(game: Game, views: dict[str, View]) -> Iterator[tuple[Role, str, View]]:
    for role in game.roles:
        for seat, view in zip(role.seats, unstack(views[role.name], len(role.seats)), strict=True):
            yield role, seat, view


def first_memories(game: Game, team: Team, views: dict[str, View]) -> dict[str, Memory]:
    seats = _seats(game, views)
    memories = {seat: team.policy(role, seat).start(view) for role, seat, view in seats}
    return jax.tree.map(_strongly_typed, memories)


def begin(game: Game, team: Team, seed: Any) -> Episode:
    state = game.reset(seed, game.rules)
    return Episode(state, first_memories(game, team, game.observe(state, game.rules)))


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
    """Every seat's new memory and action, each from its own view alone."""
    memories = {}
    chosen: dict[str, list[Action]] = {role.name: [] for role in game.roles}
    for index, (role, seat, view) in enumerate(_seats(game, views)):
        random = rng.draw(episode.state.seed, rng.POLICY_STREAMS + index, episode.state.tick)
        memories[seat], action = team.policy(role, seat).act(episode.memories[seat], view, random)
        chosen[role.name].append(once(_checked(action, role, seat)))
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


def play_out(game: Game, team: Team, seeds: Array) -> dict[str, Array]:
    """The final metrics of one episode for each of `seeds`. It stops when the last one ends."""

    def packed(episode: Episode) -> Episode:
        return episode._replace(state=pack(episode.state, game.spans))

    def turn(episode: Episode) -> Episode:
        return packed(advance(game, team, episode._replace(state=episode.state.unpack()))[0])

    episodes = jax.lax.while_loop(
        lambda now: ~now.state.unpack().done.all(),
        jax.vmap(turn),
        jax.vmap(lambda seed: packed(begin(game, team, seed)))(seeds),
    )
    return jax.vmap(lambda state: game.metrics(state, game.rules))(episodes.state.unpack())
