"""Recorded play for the conformance checks, through the programs that parity compiles too."""

import hashlib
import json
from typing import NamedTuple

import jax
import numpy as np
import pytest

import heistjax
from heistjax.replay import frames
from heistjax.replay.frames import LANES, JaxEpisodes

# One id of each game stands for it where a check is about code that its ids share.
MAIN_IDS = ("lighthouse-v0", "heist32-v0", "heist-small-v0")

step = frames.step_all


def grouped(ids):
    """`ids` as parameters, each on the worker that compiles that game."""
    return [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ids]


class Moment(NamedTuple):
    state: object
    views: dict
    actions: dict
    after: object
    outcome: object


def observe(game, states):
    return frames.observe_all(game, states)[1]


def blind_actions(game, random):
    """Any choice in range, whatever the masks say."""
    return {
        role.name: {
            head.name: random.integers(len(head.choices), size=(LANES, len(role.seats)), dtype="i4")
            for head in role.heads
        }
        for role in game.roles
    }


def record(game, first_seed=1):
    """Every tick of `LANES` episodes, and two ticks past the last one's end.

    A quarter of the lanes follow the default team, a quarter play blindly, and the rest mix both.
    """
    batch, team = JaxEpisodes(game, range(first_seed, first_seed + LANES)), heistjax.make_team(game)
    random, noise = np.random.default_rng(0), np.resize([0, 0.05, 0.3, 1], LANES)[:, None]
    moments, spare = [], 2
    while spare:
        spare -= bool(np.all(batch.state.done))
        strays = random.random((LANES, 1)) < noise
        actions = jax.tree.map(
            lambda meant, blind, strays=strays: np.where(strays, blind, meant),
            batch.decide(team),
            blind_actions(game, random),
        )
        state, views = batch.state, batch.views
        batch.step(actions)
        moments.append(jax.device_get(Moment(state, views, actions, batch.state, batch.outcome)))
        assert len(moments) <= game.rules.max_ticks + 2, "an episode outlasts the tick limit"
    return moments


DIGEST_SEEDS = [0, *range(1, 15), 2**32 - 1]


def _fixed_actions(game, tick):
    return {
        role.name: {
            head.name: np.int32(
                (np.arange(LANES * len(role.seats)) * 7 + tick * tick // 3 + place)
                % len(head.choices)
            ).reshape(LANES, -1)
            for place, head in enumerate(role.heads)
        }
        for role in game.roles
    }


def _digest(boards, step):
    """A hash of boards, states and views under fixed actions. No policy has a say in it."""
    hashed = hashlib.sha256(json.dumps(boards, sort_keys=True).encode())
    for tick in range(40):
        for frame in step(tick):
            hashed.update(json.dumps([frame["state"], frame["views"]], sort_keys=True).encode())
    return hashed.hexdigest()[:16]


def digest(game):
    batch = JaxEpisodes(game, DIGEST_SEEDS)

    def step(tick):
        batch.step(_fixed_actions(game, tick))
        return batch.frames(range(len(DIGEST_SEEDS)))

    return _digest(batch.boards, step)


def reference_digest(game):
    """The same from the reference engine, in the JAX engine's types. Nothing compiles."""
    engines = [frames.ReferenceEpisode(game, seed) for seed in DIGEST_SEEDS]
    state = jax.eval_shape(lambda: game.reset(1, game.rules))
    snapshot, views = (jax.eval_shape(f, state, game.rules) for f in (game.snapshot, game.observe))
    kinds = {"state": snapshot, "views": {role: view._asdict() for role, view in views.items()}}

    def typed(kinds, plain):
        return jax.tree.map(lambda kind, x: np.array(x, kind.dtype).tolist(), kinds, plain)

    def step(tick):
        for engine, actions in zip(
            engines, frames.by_lane(_fixed_actions(game, tick), range(len(engines))), strict=True
        ):
            engine.step(actions)
            yield typed(kinds, {part: engine.frame[part] for part in kinds})

    board = jax.eval_shape(game.describe_board, state)
    return _digest([typed(board, engine.board) for engine in engines], step)
