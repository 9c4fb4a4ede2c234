"""Playing held-out seeds in the midst of training, for its curves.

The episodes are those that `evaluate` would play with the saved team, up to the networks' rounding.
They reuse training's kernels, and so cost little to compile.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._xla.loops import TICKS_PER_SYNC, fixed_trip, repeat
from heistjax._xla.rows import Rows
from heistjax._xla.trees import tree_index
from heistjax.agents.learned import choose
from heistjax.learn.lanes import Lanes, as_inputs
from heistjax.learn.role_networks import Hidden, RoleNetworks
from heistjax.runtime.rollouts import seat_word


class _Playing(NamedTuple):
    tick: Array
    episodes: Rows
    last_actions: Rows
    hidden: Hidden
    done: Array
    metrics: Array


def play(lanes: Lanes, networks: RoleNetworks, params: Any, seeds: Array, greedy: bool) -> Array:
    """Returns float32[seeds, metrics], from one whole episode of each seed."""
    game, count = lanes.game, len(seeds)
    numbers = {seat: i for i, seat in enumerate(x for role in game.roles for x in role.seats)}

    def turn(now: _Playing) -> _Playing:
        seen = lanes.observe(now.episodes, now.last_actions)
        hidden, output = networks.apply(params, now.hidden, as_inputs(tree_index(seen, None)))
        chosen = {}
        for role in networks.roles:
            seats = jnp.array([numbers[seat] for seat in role.seats])
            words = seat_word(seeds[:, None], seats, now.tick)
            chosen[role.name] = choose(role, output.logits[role.name], words, greedy)
        episodes, actions, packed = lanes.step(now.episodes, seen, chosen)
        played = packed.unpack()
        return _Playing(now.tick + 1, episodes, actions, hidden, played.done, played.metrics)

    first = _Playing(
        jnp.int32(0),
        jax.vmap(lanes.reset_one)(seeds, seeds),
        lanes.no_actions(count),
        networks.initial_hidden(count),
        jnp.zeros(count, bool),
        jnp.zeros((count, len(game.metric_names)), jnp.float32),
    )
    ticks = TICKS_PER_SYNC if fixed_trip() else 1
    last = jax.lax.while_loop(lambda x: ~x.done.all(), lambda x: repeat(ticks, turn, x), first)
    return last.metrics
