"""The best that any team could do: runners who know the map, and a keeper who never speaks.

A maze has one route between two tiles, and the water only rises. So any play is matched or beaten
by walking straight to the same keys in the same order, and the best deal is the best play.
"""

import jax.numpy as jnp
from flax import struct
from jax import Array

from heistjax.core import Action, PrivilegedPolicy, View
from heistjax.games.lighthouse import deals, views
from heistjax.games.lighthouse.chart import Chart, survey, tiles_of
from heistjax.games.lighthouse.rules import Rules
from heistjax.games.lighthouse.state import State

Memory = tuple[Chart, Array]  # and this runner's errand


class Navigator(PrivilegedPolicy):
    """Each runner works out the same deal from the keeper's view, and walks its own errand."""

    width: int = struct.field(pytree_node=False)
    height: int = struct.field(pytree_node=False)

    def start_with(self, view: View, state: State, rules: Rules) -> Memory:
        obs = views.observe(state, rules, self.width, self.height)["keeper"][0].obs
        chart, now = survey(obs), deals.Position.of(obs)
        every = jnp.asarray(deals.every_deal(chart.key_count))
        best = deals.forecast(chart, now, deals.legs(chart, now, every)).argmax()
        return chart, every[view.obs["seat"], best]

    def act_with(
        self, memory: Memory, view: View, random: Array, state: State, rules: Rules
    ) -> tuple[Memory, Action]:
        chart, errand = memory
        left = sum(there.astype(jnp.int32) << key for key, there in enumerate(state.keys_left))
        places = views.coordinates((runner.tile for runner in state.runners), self.width)
        tile = tiles_of(places[view.obs["seat"]], self.width)
        target = deals.next_target(chart, errand, jnp.asarray(left))
        return memory, {"move": chart.at(target, tile).way}
