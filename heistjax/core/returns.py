"""Each seat's sum of rewards, for a game of ours whose step a subclass has changed.

Our games work their `return_SEAT` metrics out from events, which holds only for their own rewards.
A state that has the field `returns` leaves it None, unless the sums must be kept in it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import jax.numpy as jnp
from jax import Array

from heistjax.core.specs import State

if TYPE_CHECKING:
    from heistjax.core.game import Game


def begun(game: Game, state: State) -> State:
    if not (game._sums_rewards and hasattr(state, "returns")):
        return state
    return state._replace(returns=jnp.zeros((2, len(_seats(game))), jnp.float32))


def added(game: Game, before: State, after: State, reward: dict[str, Array]) -> State:
    """Kahan's summation: the second row holds what rounding has taken from the first."""
    if not game._sums_rewards or getattr(before, "returns", None) is None:
        return after
    total, lost = before.returns
    paid = jnp.concatenate([reward[role.name] for role in game.roles]).astype(jnp.float32) + lost
    new = total + paid
    both = jnp.stack([new, paid - (new - total)])
    return after._replace(returns=jnp.where(before.done, before.returns, both))


def metrics(game: Game, state: State) -> dict[str, Any]:
    """Returns `return_SEAT` for each seat, or nothing if the game's own are right."""
    if not game._sums_rewards or getattr(state, "returns", None) is None:
        return {}
    return {f"return_{seat}": state.returns[0, i] for i, seat in enumerate(_seats(game))}


def _seats(game: Game) -> list[str]:
    return [seat for role in game.roles for seat in role.seats]
