"""A game with nothing optional, whose roles differ in every way that a table must cope with.

The stored sample in samples/export-v1 was made with these rules and with `Haggler` as it is.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from heistjax import Feature, Game, Head, Node, Outcome, Policy, Role, View, setting


class Rules(Node):
    max_ticks: int = setting(4, "most ticks", low=1, high=9)
    stock: int = setting(300, "what the seller holds at first", low=0, high=99_999)


class State(NamedTuple):
    seed: jax.Array
    tick: jax.Array
    done: jax.Array


class Haggler(Policy):
    step: int = setting(1, "how its bid moves", low=1, high=2)

    def act(self, memory, view, random):
        bid = view.obs["price"].sum() * self.step
        return memory, {head: bid % len(legal) for head, legal in view.legal.items()}


class Market(Game):
    """Seed s lasts s % 6 ticks, unless the limit comes first. The second buyer leaves after one."""

    metric_names = ("ticks",)
    roles = (
        Role(
            "buyer",
            ("buyer_1", "buyer_2"),
            (Head("bid", ("low", "high"), 0),),
            (Feature("price", (), 0, 20), Feature("shelf", (2, 2), -9, 9)),
        ),
        Role(
            "seller",
            ("seller",),
            (Head("bid", ("low", "fair", "high"), 0), Head("shout", ("no", "yes"), 0)),
            (
                Feature("price", (3,), 0, 999, "int16"),
                Feature("shelf", (1,), 0, 255, "uint8"),
                Feature("stock", (), -9, 999, "int16"),
            ),
        ),
    )

    def _reset(self, seed, rules):
        return State(seed, jnp.int32(0), seed % 6 == 0)

    def _observe(self, state, rules):
        tick, price = state.tick, (state.seed % 7).astype(jnp.int32) + state.tick
        buyers = [
            View(
                {"price": price + seat, "shelf": jnp.array([[1, 2], [3, seat]]) - tick},
                {"bid": jnp.array([True, tick % 2 == seat])},
                tick * seat == 0,
            )
            for seat in range(2)
        ]
        obs = {"price": price + jnp.array([0, 300, 600]), "shelf": 200 + tick[None]}
        legal = {"bid": jnp.ones(3, bool), "shout": jnp.array([True, tick > 0])}
        seller = View(obs | {"stock": rules.stock - tick}, legal, jnp.bool(True))
        return {"buyer": buyers, "seller": [seller]}

    def _step(self, state, actions, rules):
        over = state.tick + 1 >= (state.seed % 6).astype(jnp.int32)
        bids = jnp.stack([action["bid"] for action in actions["buyer"]])
        reward = {"buyer": -0.5 * bids, "seller": bids.sum() + 0.25}
        return State(state.seed, state.tick + 1, over), Outcome(reward, over, False)

    def metrics(self, state, rules):
        return {"ticks": state.tick}


MARKET = Market(id="market-v0", rules=Rules())
