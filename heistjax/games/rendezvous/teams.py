"""The best team, and the best one that has no radio."""

import jax.numpy as jnp
from jax import Array

from heistjax import Policy, View, setting
from heistjax.games.rendezvous import rules as r
from heistjax.games.rendezvous import search

Memory = tuple[Array, Array]  # the budget that it began with, and the first token that it heard


class Optimal(Policy):
    """Plays the search's plans for the budget in its first view. The search runs as it compiles."""

    assumed_static: float = setting(
        0.5, "the static that it plans for; by default the game's", low=0, high=1, static=True
    )

    def start(self, view: View) -> Memory:
        return view.obs["budget"], view.obs["heard"]

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, dict[str, Array]]:
        obs, (budget, first) = view.obs, memory
        radios = map(search.affordable, range(r.FULL_BUDGET + 1))
        plans = search.stacked([search.solve(x, self.assumed_static).plans for x in radios])
        opening, reply, guess = (jnp.asarray(x)[budget, obs["seat"], obs["watched"]] for x in plans)
        first = jnp.where(obs["tick"] == 1, obs["heard"], first)
        token = jnp.where(obs["tick"] == 0, opening, reply[first])
        return (budget, first), _action(view, token, guess[first, obs["heard"]])


class Silent(Policy):
    """The spies guess opposite sides, so that whenever one is right the other is too."""

    def act(self, memory: tuple, view: View, random: Array) -> tuple[tuple, dict[str, Array]]:
        return memory, _action(view, jnp.int32(r.SILENCE), view.obs["seat"])


def _action(view: View, token: Array, side: Array) -> dict[str, Array]:
    """Send `token` or, when it is time, go to the place that is safe if `side` is the partner's."""
    place = (view.obs["watched"].astype(jnp.int32) + 2 - side) % len(r.PLACES)
    leaving = view.obs["tick"] >= r.LAST_TICK
    return {
        "go": jnp.where(leaving, 1 + place, r.WAIT),
        "token": jnp.where(leaving, r.SILENCE, token),
    }
