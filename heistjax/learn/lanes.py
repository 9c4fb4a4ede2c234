"""What one lane does while its networks are not running: reset, observe and step.

Each of the three may become one fused kernel, and passes its arrays as `Rows`.
"""

import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from heistjax._xla.nodes import Node
from heistjax._xla.rows import Rows
from heistjax._xla.trees import tree_index, tree_where
from heistjax.agents.population import Population, populations
from heistjax.core import Action, Game, Role, Team
from heistjax.learn.role_networks import ActorInput
from heistjax.learn.seating import Seating
from heistjax.runtime import rollouts
from heistjax.runtime.lane_kernels import fused


class Played(NamedTuple):
    """One tick of one lane."""

    joint_actions: dict[str, Action]
    teacher_actions: dict[str, Action]
    reward: Array  # [learning seats]
    live: Array  # false after the episode's end, and on a held-out board
    done: Array  # after the tick
    terminated: Array
    truncated: Array
    metrics: Array  # float32: the episode's so far, in the order of `metric_names`
    seed: Array
    partners: dict[str, Array]  # by role or seat with a population: who was drawn


class _Joined(Node):
    """Trees by role, with roles whose arrays are alike side by side on the axis of seats.

    A network that those roles share joins them in just that way, which XLA then does for free.
    """

    parts: list[Any]
    roles: tuple[tuple[Role, ...], ...] = struct.field(pytree_node=False)

    @classmethod
    def of(cls, roles: tuple[Role, ...], by_role: dict[str, Any], axis: int) -> "_Joined":
        def kind(role: Role) -> Any:
            leaves, structure = jax.tree.flatten(by_role[role.name])
            return structure, [(x.shape[axis + 1 :], x.dtype) for x in leaves]

        groups = tuple(tuple(alike) for _, alike in itertools.groupby(roles, kind))
        trees = ([by_role[role.name] for role in alike] for alike in groups)
        return cls([jax.tree.map(lambda *x: jnp.concatenate(x, axis), *x) for x in trees], groups)

    def split(self, axis: int) -> dict[str, Any]:
        by_role = {}
        for part, roles in zip(self.parts, self.roles, strict=True):
            start = 0
            for role in roles:
                seats = slice(start, start := start + len(role.seats))
                by_role[role.name] = tree_index(part, (*[slice(None)] * axis, seats))
        return dict(sorted(by_role.items()))  # as JAX leaves any dictionary


class Lanes(Node):
    """What all lanes share. Its methods take arrays [lanes, ...], but for `reset_one`."""

    game: Game
    scripted: Team
    seating: Seating = struct.field(pytree_node=False)

    def reset_one(self, seed: Array, number: Array) -> Rows:
        """Returns a new `Episode`, packed. Its `number` draws its partners."""
        return fused(Lanes._reset, self, (seed, number))

    def no_actions(self, lanes: int) -> Rows:
        """Returns the last actions of episodes that have not begun."""
        zeros = {
            role.name: {head.name: jnp.zeros((lanes, len(role.seats)), "i4") for head in role.heads}
            for role in self.seating.learning
        }
        return Rows.of(zeros, 1)

    def observe(self, episodes: Rows, last_actions: Rows) -> Rows:
        """Returns what `as_inputs` and `step` take."""
        return jax.vmap(lambda *own: fused(Lanes._observe, self, own))(episodes, last_actions)

    def step(
        self, episodes: Rows, seen: Rows, chosen: dict[str, Action], taken_over: Array | None = None
    ) -> tuple[Rows, Rows, Rows]:
        """Returns the next episodes, the learners' actions as they were played, and a `Played`.

        The `chosen` actions have a time axis of length 1, as a learner gives them.
        """
        actions = Rows.of(tree_index(_Joined.of(self.seating.learning, chosen, 2), 0), 1)
        given = episodes, seen, actions, taken_over
        return jax.vmap(lambda own: fused(Lanes._step, self, own))(given)

    def _reset(self, own: tuple[Array, Array]) -> Rows:
        episode = rollouts.begin(self.game, self.scripted, own[0])
        for seats, population in self._populations.values():
            for x in seats:
                episode.memories[x] = episode.memories[x]._replace(member=population.drawn(own[1]))
        return Rows.of(episode.packed(self.game))

    @property
    def _populations(self) -> dict[str, tuple[list[str], Population]]:
        """Each population with the seats that it holds, by its role or seat."""
        seats = {x: self.scripted.policy(role, x) for role in self.game.roles for x in role.seats}
        return {
            place: (held, population)
            for place, population in populations(self.scripted.policies).items()
            if (held := [seat for seat, policy in seats.items() if policy is population])
        }

    def _observe(self, own: tuple[Rows, Rows]) -> Rows:
        state, game, seating = own[0].unpack().state.unpack(), self.game, self.seating
        views, start = seating.split(game.observe(state, game.rules)), state.tick == 0
        previous = jax.tree.map(lambda x: jnp.where(start, -1, x), own[1].unpack())
        joined = _Joined.of((*seating.learning, *seating.fixed), views, 0)
        return Rows.of((joined, _Joined.of(seating.learning, previous, 0), start))

    def _step(self, own: tuple[Rows, Rows, Rows, Any]) -> tuple[Rows, Rows, Rows]:
        episode, game, seating = own[0].unpack().unpacked(), self.game, self.seating
        chosen, teacher_actions = own[2].unpack().split(0), dict[str, Action]()

        def overrule(scripted: dict[str, Action]) -> dict[str, Action]:
            parts = seating.split(scripted)
            teacher_actions.update({role: parts[role] for role in chosen})
            played = chosen if own[3] is None else tree_where(own[3], teacher_actions, chosen)
            whole = seating.join(parts | played)
            return {role: whole[role] for role in chosen}

        views = seating.join(as_inputs(own[1]).views)
        after, tick = rollouts.advance(game, self.scripted, episode, views, overrule)
        joint, outcome = seating.split(tick.actions), tick.outcome
        rewards = seating.split(outcome.reward)
        played = Played(
            joint,
            teacher_actions,
            jnp.concatenate([rewards[role.name] for role in seating.learning]),
            tick.live & ~game.held_out(episode.state),
            after.state.done,
            outcome.terminated,
            outcome.truncated,
            jnp.stack([outcome.metrics[name].astype(jnp.float32) for name in game.metric_names]),
            episode.state.seed,
            {k: episode.memories[x[0]].member for k, (x, _) in self._populations.items()},
        )
        actions = {role: joint[role] for role in chosen}
        return Rows.of(after.packed(game)), Rows.of(actions), Rows.of(played)


def as_inputs(seen: Rows) -> ActorInput:
    """Returns what `Lanes.observe` gave, with any leading axes that it has gained."""
    views, previous, start = seen.unpack()
    return ActorInput(views.split(start.ndim), previous.split(start.ndim), start)
