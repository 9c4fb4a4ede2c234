"""A user's own code, on the public names of release e654a0c.

The stored work holds digests of this file's code, so it never changes.
"""

import json
import zlib
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

import heistjax
from heistjax import Feature, Head, Outcome, Role, View, rng, setting
from heistjax.learn import PPO, encode

SHIFTS = np.array([2, 1])


class Shifter(heistjax.Policy):
    talks: int = setting(1, "the token to send", low=0, high=2)

    def act(self, memory, view, random):
        place = (view.obs["watched"] + jnp.array(SHIFTS)[view.obs["seat"]]) % 3
        return memory, {"go": 1 + place, "token": self.talks}


class Drifter(heistjax.PythonPolicy):
    def __init__(self, config):
        self.config = config

    def start(self, view):
        return int(view.obs["watched"])

    def act(self, watched, view, random):
        shift = self.config["shifts"][int(view.obs["seat"])]
        return watched, {"go": 1 + (watched + shift) % 3, "token": int(random) % 2}


def answer(system, user):
    dice = zlib.crc32(f"{system}{user}".encode())
    return json.dumps({"go": "ABC"[dice % 3], "token": ("silence", "x")[dice // 3 % 2]})


class Oracle(heistjax.LanguageModel):
    def reply(self, system, user):
        return answer(system, user)


class Rules(heistjax.Node):
    max_ticks: int = setting(3, "the tick limit", low=1, high=9)


class State(NamedTuple):
    seed: jax.Array
    tick: jax.Array
    done: jax.Array
    card: jax.Array
    hint: jax.Array
    won: jax.Array


PICKS = ("none", "one", "two", "three")


class Cards(heistjax.Game):
    metric_names = ("success", "ticks")
    roles = (
        Role("dealer", ("dealer",), (Head("hint", PICKS, 0),), (Feature("card", (), 1, 3),)),
        Role("player", ("player",), (Head("call", PICKS, 0),), (Feature("hint", (), 0, 3),)),
    )

    def _reset(self, seed, rules):
        card = 1 + rng.below(rng.draw(seed, 0, 0), 3).astype("int8")
        return State(seed, jnp.int32(0), jnp.bool(False), card, jnp.int8(0), jnp.bool(False))

    def _observe(self, state, rules):
        every = jnp.ones(4, bool)
        return {
            "dealer": [View({"card": state.card}, {"hint": every}, ~state.done)],
            "player": [View({"hint": state.hint}, {"call": every}, ~state.done)],
        }

    def _step(self, state, actions, rules):
        call, hint = actions["player"][0]["call"], actions["dealer"][0]["hint"].astype("int8")
        over, late, won = call > 0, state.tick + 1 >= rules.max_ticks, call == state.card
        after = state._replace(tick=state.tick + 1, done=over | late, hint=hint, won=won)
        return after, Outcome({"dealer": won, "player": won}, over, late & ~over)

    def metrics(self, state, rules):
        return {"success": state.won, "ticks": state.tick}


GAME = Cards(id="cards-v0", rules=Rules())


class Honest(heistjax.Policy):
    def act(self, memory, view, random):
        return memory, {"hint": view.obs["card"]}


class Small(nn.Module):
    role: Role
    width: int = 4

    @nn.compact
    def __call__(self, state, view, previous_action):
        x = nn.tanh(nn.Dense(self.width)(encode(self.role.features, view.obs)))
        logits = {h.name: nn.Dense(len(h.choices), name=h.name)(x) for h in self.role.heads}
        return state, logits, nn.Dense(1, name="value")(x)


class Damped(PPO):
    damping: float = setting(0.5, "what the loss is multiplied by", low=0, high=1)

    def loss(self, *arguments):
        loss, logged = super().loss(*arguments)
        return self.damping * loss, logged
