"""The fifth puzzle, in which only credit assignment helps. It lasts one tick.

A worker earns the team 1 for naming a coin that it sees. A gambler, who plays at random and sees
nothing, wins or loses the team `stake` at the same time. No value of a state can take that out of
the worker's return, since it comes of a choice that is still to be made.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

import heistjax
from heistjax import Feature, Head, Outcome, Role, View, rng

HEADS, FEATURES = (Head("pick", ("0", "1"), 0),), (Feature("coin", (), 0, 1, categorical=True),)


class Rules(heistjax.Node):
    stake: float = heistjax.setting(100.0)
    max_ticks: int = 1


class State(NamedTuple):
    seed: jax.Array
    tick: jax.Array
    done: jax.Array
    right: jax.Array


class Gamble(heistjax.Game):
    roles = tuple(Role(name, (name,), HEADS, FEATURES) for name in ("worker", "gambler"))
    metric_names = ("success",)

    def _reset(self, seed, rules):
        return State(seed, 0, False, False)

    def _coin(self, state):
        return rng.below(rng.draw(state.seed, 0, 0), 2).astype(jnp.int8)

    def _observe(self, state, rules):
        seen = {"worker": self._coin(state), "gambler": jnp.int8(0)}
        return {k: [View({"coin": x}, {"pick": jnp.ones(2, bool)}, True)] for k, x in seen.items()}

    def _step(self, state, actions, rules):
        right = actions["worker"][0]["pick"] == self._coin(state)
        reward = right + rules.stake * (2 * actions["gambler"][0]["pick"] - 1)
        outcome = Outcome({"worker": reward, "gambler": reward}, True, False)
        return State(state.seed, 1, True, right), outcome

    def metrics(self, state, rules):
        return {"success": state.right}


GAMBLE = Gamble("gamble-v0", Rules())
