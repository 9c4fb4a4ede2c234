"""Playing a team with some of its choices replaced by random ones, or taken away."""

import jax.numpy as jnp

from heistjax import rng
from heistjax._xla.trees import stack, tree_where
from heistjax.agents.basic import Random
from heistjax.core import Action, View
from heistjax.core.seating import seats
from heistjax.runtime import rollouts
from heistjax.runtime.jobs import Job
from heistjax.runtime.rollouts import Episode, Overrule, Tick

_STRAY, _CHANCE = 2**31, 2**31 + 1  # splits of a seat's random word that no policy would take


class Hindered(Job):
    """A job with noisy or barred choices. With neither, it plays exactly as the team does."""

    noise: dict[str, float]  # by role: the chance of a random legal action on each tick
    barred: dict[str, dict[str, int]]  # by role and head: a choice that is made illegal, or -1

    def views(self, episode: Episode) -> dict[str, View]:
        views = super().views(episode)
        for role, own in self.barred.items():
            legal = views[role].legal
            left = {k: legal[k] & (jnp.arange(legal[k].shape[-1]) != x) for k, x in own.items()}
            views[role] = views[role]._replace(legal=legal | left)
        return views

    def advance(self, episode: Episode, overrule: Overrule | None = None) -> tuple[Episode, Tick]:
        game, views = self.game, self.views(episode)

        def hindered(meant: dict[str, Action]) -> dict[str, Action]:
            meant = meant | (overrule(meant) if overrule else {})
            played: dict[str, list[Action]] = {role.name: [] for role in game.roles}
            both = zip(seats(game, views), seats(game, meant), strict=True)
            for number, ((role, _, view), (_, _, action)) in enumerate(both):
                random = rollouts.random_word(episode.state, number)
                stray = Random().act((), view, rng.split(random, _STRAY))[1]
                strays = rng.chance(rng.split(random, _CHANCE), self.noise[role.name])
                action, barred = tree_where(strays, stray, action), self.barred.get(role.name, {})
                for head in (head for head in role.heads if head.name in barred):
                    chosen = action[head.name]
                    action[head.name] = jnp.where(chosen == barred[head.name], head.idle, chosen)
                played[role.name].append(action)
            return {role: stack(own) for role, own in played.items()}

        return rollouts.advance(game, self.team, episode, views, hindered)
