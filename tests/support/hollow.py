"""A user's game with none of several things: its arrays are empty, and one seat sees nothing."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

import heistjax
from heistjax import Feature, Head, Outcome, Role, View, setting


class Rules(heistjax.Node):
    max_ticks: int = setting(3, "the tick limit", low=1, high=9)


class State(NamedTuple):
    seed: jax.Array
    tick: jax.Array
    done: jax.Array
    guards: jax.Array
    inbox: jax.Array


class Hollow(heistjax.Game):
    metric_names = ("ticks",)
    roles = (
        Role(
            "lookout",
            ("lookout",),
            (Head("stop", ("no", "yes"), 0),),
            (Feature("guards", (0, 2), 0, 9), Feature("inbox", (0,), 0, 3, categorical=True)),
        ),
        Role("sleeper", ("sleeper",), (Head("wait", ("wait",), 0),), ()),
    )
    state_features = (Feature("guards", (0, 2), 0, 9),)

    @property
    def silence(self):
        return {"lookout": {"inbox": 0}}

    def _reset(self, seed, rules):
        none = jnp.zeros((0, 2), "int8"), jnp.zeros(0, "int8")
        return State(seed, jnp.int32(0), jnp.bool(False), *none)

    def _observe(self, state, rules):
        obs = {"guards": state.guards, "inbox": state.inbox}
        return {
            "lookout": [View(obs, {"stop": jnp.ones(2, bool)}, ~state.done)],
            "sleeper": [View({}, {"wait": jnp.ones(1, bool)}, ~state.done)],
        }

    def _step(self, state, actions, rules):
        stops, late = actions["lookout"][0]["stop"] == 1, state.tick + 1 >= rules.max_ticks
        after = state._replace(tick=state.tick + 1, done=stops | late)
        return after, Outcome({"lookout": stops, "sleeper": stops}, stops, late & ~stops)

    def metrics(self, state, rules):
        return {"ticks": state.tick}

    def snapshot(self, state, rules):
        return {"guards": state.guards}


GAME = Hollow(id="hollow-v0", rules=Rules())
