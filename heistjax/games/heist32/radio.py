"""Tokens, what they cost, and which of them a budget allows."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from heistjax._xla.bitboards import select
from heistjax._xla.trees import tree_where
from heistjax.core import Action
from heistjax.games.heist32 import rules as r


class Token(NamedTuple):
    """A field that the kind lacks is 0."""

    kind: Array
    column: Array
    row: Array
    tick: Array

    @property
    def cost(self) -> Array:
        """The length of its text."""
        digits = 1 + (self.tick >= 10).astype(jnp.int32) + (self.tick >= 100)
        fact = 4 + (self.column >= 10).astype(jnp.int32)
        return select(self.kind, (0, 1, 2, 2, 2, 1 + digits), fact)


def silence() -> Token:
    return Token(*(jnp.int32(0),) * 4)


def say(token: Array | int = r.SILENCE, **heads: Array) -> Action:
    """Returns the radio's heads for a policy's action. Those that are not given idle."""
    blank = {head.name: jnp.int32(head.idle) for head in r.HEADS[2:]}
    return blank | {k: jnp.asarray(x, jnp.int32) for k, x in ({"token": token} | heads).items()}


def compose(action: Action, tick: Array) -> Token:
    """Returns the token that an action's heads spell."""
    kind, is_fact = action["token"], action["token"] >= r.FIRST_FACT
    column, row = (jnp.where(is_fact, action[head], 0) for head in ("column", "row"))
    token = Token(kind, column, row, jnp.where(kind == r.PRESS_AT, tick + action["delay"], 0))
    blank = (is_fact & ((column == 0) | (row == 0))) | (
        (kind == r.PRESS_AT) & (action["delay"] == 0)
    )
    return tree_where(blank, silence(), token)


def highest_choices(budget: Array, tick: Array) -> dict[str, Array]:
    """Returns each radio head's last choice that `budget` allows. Costs rise along a head."""
    delay = select(budget, (0, 0, 9 - tick, 99 - tick), r.LONGEST_DELAY).clip(min=0)
    control = jnp.where(delay > 0, r.PRESS_AT, r.HAVE_CARD)
    return {
        "token": select(budget, (r.SILENCE, r.READY, control, control), len(r.TOKENS) - 1),
        "column": select(budget, (0, 0, 0, 0, 9), r.WIDTH - 2),
        "row": jnp.where(budget >= 4, r.HEIGHT - 2, 0),
        "delay": delay,
    }
