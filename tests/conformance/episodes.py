"""Which ids the conformance suite compiles, and the digest of those that it does not."""

import jax
import numpy as np
import pytest

from heistjax.replay import frames
from heistjax.testing.seeds import DIGEST_SEEDS, hashed

# One id of each game stands for it where a check is about code that its ids share.
MAIN_IDS = ("lighthouse-v0", "heist32-v0", "heist32-static-v0", "heist-small-v0", "rendezvous-v0")
MAIN_IDS += ("heist-alarm-medium-v0",)


def grouped(ids):
    """`ids` as parameters, each on the worker that compiles that game."""
    return [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ids]


def reference_digest(game):
    """From the reference engine, in the JAX engine's types. Nothing compiles."""
    engines = [frames.ReferenceEpisode(game, seed) for seed in DIGEST_SEEDS]
    state = jax.eval_shape(lambda: game.reset(1, game.rules))
    snapshot, views = (jax.eval_shape(f, state, game.rules) for f in (game.snapshot, game.observe))
    kinds = {"state": snapshot, "views": {role: view._asdict() for role, view in views.items()}}

    def typed(kinds, plain):
        return jax.tree.map(lambda kind, x: np.array(x, kind.dtype).tolist(), kinds, plain)

    def step(actions):
        for engine, own in zip(engines, frames.by_lane(actions, range(len(engines))), strict=True):
            engine.step(own)
            yield typed(kinds, {part: engine.frame[part] for part in kinds})

    board = jax.eval_shape(game.describe_board, state)
    return hashed(game, [typed(board, engine.board) for engine in engines], step)
