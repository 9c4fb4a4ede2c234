"""The tick loop: teams playing episodes on the device."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import Array

from heistjax import rng
from heistjax._util.modes import standard_promotion
from heistjax._xla.packing import pack
from heistjax._xla.trees import stack
from heistjax.core import Action, Game, Memory, Outcome, State, Team, View
from heistjax.core.seating import act_checked, seats, shown, start_seat


class Episode(NamedTuple):
    """An episode under way. Loops carry it `packed`."""

    state: State
    memories: dict[str, Memory]  # by seat
    extra: Any = ()  # what a `Job` keeps beside them

    def packed(self, game: Game) -> "Episode":
        return self._replace(state=pack(self.state, game.field_bounds))

    def unpacked(self) -> "Episode":
        return self._replace(state=self.state.unpack())


class Tick(NamedTuple):
    """One tick of a rollout."""

    views: dict[str, View]  #: what the seats chose from
    actions: dict[str, Action]  #: by role and head: int32[seats]
    state: State  #: after the tick
    outcome: Outcome
    live: Array  #: bool[]: false for the padding after the episode's end


Overrule = Callable[[dict[str, Action]], dict[str, Action]]


def begin(game: Game, team: Team, seed: Any) -> Episode:
    state = game.reset(seed, game.rules)
    return Episode(state, first_memories(game, team, state, game.observe(state, game.rules)))


def random_word(state: State, seat: int) -> Array:
    """Returns the `random` that the seat of that number is given on this tick."""
    return seat_word(state.seed, seat, state.tick)


def seat_word(seed: Array, seat: Any, tick: Array) -> Array:
    return rng.draw(seed, rng.POLICY_STREAMS + seat, tick)


def first_memories(
    game: Game, team: Team, state: State, views: dict[str, View]
) -> dict[str, Memory]:
    return {
        seat: start_seat(team.policy(role, seat), view, state, game.rules)
        for role, seat, view in seats(game, views)
    }


def advance(
    game: Game,
    team: Team,
    episode: Episode,
    views: dict[str, View] | None = None,
    overrule: Overrule | None = None,
) -> tuple[Episode, Tick]:
    """Observe, decide and step once.

    The seats are shown `views` in place of the game's own, if given. `overrule` gets the team's
    actions, and returns those of the roles that play something else.
    """
    views = views or game.observe(episode.state, game.rules)
    memories, actions = decide(game, team, episode, views)
    instead = overrule(actions) if overrule else {}
    state, outcome = game.step(episode.state, actions := actions | instead, game.rules)
    after = Episode(state, overruled(game, team, memories, instead), episode.extra)
    return after, Tick(views, actions, state, outcome, ~episode.state.done)


def decide(
    game: Game, team: Team, episode: Episode, views: dict[str, View]
) -> tuple[dict[str, Memory], dict[str, Action]]:
    """Returns each seat's memory and action, from its own view alone unless so labelled."""
    memories = {}
    chosen: dict[str, list[Action]] = {role.name: [] for role in game.roles}
    for index, (role, seat, view) in enumerate(seats(game, views)):
        random = random_word(episode.state, index)
        view = shown(policy := team.policy(role, seat), role, seat, view, views)
        given = episode.memories[seat], view, random, episode.state, game.rules
        memories[seat], action = act_checked(policy, role, *given)
        chosen[role.name].append(action)
    return memories, {role: stack(actions) for role, actions in chosen.items()}


def overruled(
    game: Game, team: Team, memories: dict[str, Memory], played: dict[str, Action]
) -> dict[str, Memory]:
    """Returns `memories`, once the roles in `played` know what was played in their seats."""
    return memories | {
        seat: team.policy(role, seat).overruled(memories[seat], action)
        for role, seat, action in seats(game, played)
    }


@standard_promotion
def rollout(game: Game, team: Team, seed: Any, ticks: int | None = None) -> Tick:
    """Play one episode and keep every tick. It is pure: `jit` and `vmap` it freely.

    Args:
        game, team: From `make` and `make_team`.
        seed: uint32[].
        ticks: How many to keep; by default the tick limit. Needed where `game` is traced.
    Returns:
        `views`, `actions`, `state`, `outcome` and `live`, with every array [ticks, ...].
    Raises:
        InputError: For a seed out of range, or a policy that returns no proper action.
    """
    length = int(game.rules.max_ticks) if ticks is None else ticks
    start = begin(game, team, seed)
    return jax.lax.scan(lambda episode, _: advance(game, team, episode), start, length=length)[1]
