"""Clone HEIST's `crew` from an export, with Flax and Optax alone.

heistjax export heist-tiny --team crew --seeds 5000 --out crew-data
python examples/clone_crew.py crew-data
"""

import sys
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pyarrow.compute as pc
import pyarrow.parquet as pq

import heistjax

WAIT = 4


class Network(nn.Module):
    @nn.compact
    def __call__(self, window: Any, news: Any, before: Any, legal: Any) -> Any:
        # The news is the terminal's stage, the loot, the alarm and the tick, by which crew moves.
        codes = [nn.one_hot(window + 1, 9), nn.one_hot(news % 4, 4), nn.one_hot(before, 6)]
        x = jnp.concatenate([code.ravel() for code in codes])
        for units in (128, 128):
            x = nn.relu(nn.Dense(units)(x))
        return jnp.where(legal, nn.Dense(6)(x), -1e9)


class Clone(heistjax.Policy):
    params: Any

    def start(self, view: heistjax.View) -> Any:
        return jnp.int32(WAIT)  # the memory: its previous action

    def act(self, memory: Any, view: heistjax.View, random: Any) -> Any:
        seen = view.obs["observation"], view.obs["global_state"], memory, view.legal["action"]
        logits: Any = Network().apply(self.params, *seen)
        action = jax.random.categorical(jax.random.key(random), 2 * logits).astype(jnp.int32)
        return action, {"action": action}


def load(folder: str, seat: str) -> tuple[list[Any], Any]:
    """One seat's inputs and actions, in order of seed and tick."""
    rows = pq.read_table(folder, filters=pc.field("seat") == seat)
    window, news, legal = (
        pc.list_flatten(rows[name]).to_numpy().reshape(len(rows), -1)
        for name in ("obs_observation", "obs_global_state", "legal_action")
    )
    actions = rows["action_action"].to_numpy()
    before = np.where(rows["tick"].to_numpy() == 0, WAIT, np.roll(actions, 1))
    return [window, news, before, legal], actions


def clone(folder: str, steps: int = 3000) -> dict[str, Clone]:
    """A policy for each seat, which `sweep` takes as a team."""
    adam, key = optax.adam(optax.cosine_decay_schedule(3e-3, steps)), jax.random.key(0)

    def loss(params: Any, seen: Any, actions: Any) -> Any:
        logits: Any = jax.vmap(lambda *row: Network().apply(params, *row))(*seen)
        return optax.softmax_cross_entropy_with_integer_labels(logits, actions).mean()

    @jax.jit
    def step(params: Any, moments: Any, batch: Any) -> Any:
        updates, moments = adam.update(jax.grad(loss)(params, *batch), moments)
        return optax.apply_updates(params, updates), moments

    team = {}
    for seat in ("scout", "hacker", "muscle", "extractor"):
        seen, actions = load(folder, seat)
        params = Network().init(key, *(x[0] for x in seen))
        moments = adam.init(params)
        for rows in np.random.default_rng(0).integers(len(actions), size=(steps, 256)):
            params, moments = step(params, moments, ([x[rows] for x in seen], actions[rows]))
        team[seat] = Clone(params)
    return team


if __name__ == "__main__":
    print(heistjax.sweep("heist-tiny", clone(sys.argv[1]), seeds=2000))
