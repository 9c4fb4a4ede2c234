"""Each seat's sum of rewards, for a game of ours whose step a subclass has changed.

Our games work their `return_SEAT` metrics out from events, which holds only for their own rewards.
A state that has the field `returns` leaves it None, unless the sums must be kept in it.
"""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from heistjax.core.specs import Role, State


def begun(roles: Sequence[Role], state: State) -> State:
    """Returns `state` with sums of 0, if it has a place for them."""
    zeros = jnp.zeros((2, len(_seats(roles))), jnp.float32)
    return state._replace(returns=zeros) if hasattr(state, "returns") else state


def added(roles: Sequence[Role], before: State, after: State, reward: dict[str, Array]) -> State:
    """Returns `after` with `reward` added. Kahan's summation keeps what rounding lost in row 1."""
    if getattr(before, "returns", None) is None:
        return after
    total, lost = before.returns
    paid = jnp.concatenate([reward[role.name] for role in roles]).astype(jnp.float32) + lost
    new = total + paid
    both = jnp.stack([new, paid - (new - total)])
    return after._replace(returns=jnp.where(before.done, before.returns, both))


def metrics(roles: Sequence[Role], state: State) -> dict[str, Array]:
    """Returns `return_SEAT` for each seat, or nothing if the game's own are right."""
    if getattr(state, "returns", None) is None:
        return {}
    return {f"return_{seat}": state.returns[0, i] for i, seat in enumerate(_seats(roles))}


def _seats(roles: Sequence[Role]) -> list[str]:
    return [seat for role in roles for seat in role.seats]
