"""What sits in a compiled program for a policy that plays on the host."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from heistjax.agents.basic import Idle
from heistjax.core import Action, Game, Head, Policy, PrivilegedPolicy, Role, Team, View
from heistjax.core.policy import is_hosted
from heistjax.core.seating import act_seat, start_seat


class Shown(NamedTuple):
    """A puppet's memory."""

    action: Action  # what the host has given it to play, and afterwards what was played
    view: View
    random: Array
    script: Action  # what its understudy would play
    understudy: Any  # and that one's memory


class Puppet(PrivilegedPolicy):
    """Plays the action in its memory, and keeps there what it was shown.

    So a tick is run twice: to learn what the seat sees, whatever a job does to views, and to play.
    """

    understudy: Policy
    heads: tuple[Head, ...] = struct.field(pytree_node=False)

    def start_with(self, view: View, state: Any, rules: Any) -> Shown:
        idle = {head.name: jnp.int32(head.idle) for head in self.heads}
        return Shown(
            idle, view, jnp.uint32(0), idle, start_seat(self.understudy, view, state, rules)
        )

    def act_with(self, memory: Shown, view: View, random: Array, state: Any, rules: Any) -> Any:
        own, script = act_seat(self.understudy, memory.understudy, view, random, state, rules)
        script = {head.name: jnp.asarray(script[head.name], jnp.int32) for head in self.heads}
        shown = Shown(memory.action, view, random, script, own)
        return self.overruled(shown, memory.action), memory.action

    def overruled(self, memory: Shown, action: Action) -> Shown:
        played = {head: choice.astype(jnp.int32) for head, choice in action.items()}
        own = self.understudy.overruled(memory.understudy, played)
        return memory._replace(action=played, understudy=own)


class Taped(PrivilegedPolicy):
    """Plays again what a seat chose on the host."""

    seeds: Any  # uint32[episodes]
    tape: Any  # by head: int32[episodes, ticks]

    @property
    def privileged(self) -> bool:
        return False

    def act_with(self, memory: Any, view: View, random: Array, state: Any, rules: Any) -> Any:
        row = jnp.argmax(self.seeds == state.seed)
        return memory, {k: x.at[row, state.tick].get(mode="clip") for k, x in self.tape.items()}


def hosted_seats(game: Game, team: Team) -> Iterator[tuple[Role, str, Any]]:
    """Each with its policy."""
    for role in game.roles:
        for seat in role.seats:
            inner = jax.tree.leaves(team.policy(role, seat), is_leaf=is_hosted)
            yield from ((role, seat, policy) for policy in inner if is_hosted(policy))


def puppets(game: Game, team: Team) -> Team:
    """`team` as a program can hold it. One with no seat on the host stays as it is."""

    def puppet(role: Role, seat: str, policy: Any) -> Policy:
        scripted = getattr(policy, "_words", None) and policy.fallback == "script"
        script = next(iter(game.teams.values())).policy(role, seat) if scripted else None
        return Puppet(script or Idle(role.heads), role.heads)

    return _replaced(game, team, puppet) if team._hosted else team


def taped(game: Game, team: Team, episodes: Sequence[Any], rows: int) -> Team:
    """`team` as it played those `HostedEpisode`s, of which there are at most `rows`."""
    seeds = np.resize(np.array([episode.seed for episode in episodes], np.uint32), rows)

    def replayer(role: Role, seat: str, policy: Any) -> Policy:
        shape = rows, int(game.rules.max_ticks)
        tape = {head.name: np.full(shape, head.idle, np.int32) for head in role.heads}
        for row, episode in enumerate(episodes):
            for head, choices in tape.items():
                choices[row, : len(episode.chosen)] = [x[seat][head] for x in episode.chosen]
        return Taped(seeds, tape)

    return _replaced(game, team, replayer)


def _replaced(game: Game, team: Team, stand_in: Callable[[Role, str, Any], Policy]) -> Team:
    def seated(role: Role, seat: str) -> Policy:
        usual = team.policy(role, seat)
        return jax.tree.map(
            lambda x: stand_in(role, seat, x) if is_hosted(x) else x, usual, is_leaf=is_hosted
        )

    return Team("", {seat: seated(role, seat) for role in game.roles for seat in role.seats})
