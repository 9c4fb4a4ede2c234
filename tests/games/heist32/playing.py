"""Ways to play HEIST/32 that all go through `JaxEpisodes`, so that tests share their programs."""

import itertools

import jax
import numpy as np
import pytest

from heistjax.reference.heist32.codes import IDLE
from heistjax.replay.differences import mismatch
from heistjax.replay.frames import LANES, JaxEpisodes, ReferenceEpisode, ended
from heistjax.teams import configure_both

STANDARD, TIMELOCK, STATIC = "heist32-v0", "heist32-timelock-v0", "heist32-static-v0"

both_games = pytest.mark.parametrize(
    "game_id",
    [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in (STANDARD, TIMELOCK)],
)

# Each text board compiles the game again, so this one serves every test that plays on one.
CORRIDOR = """\
###########
#B+1k2AEV$#
####.######
####......#
###########
patrol 6,3 7,3 8,3
patrol none
"""


def action(**heads):
    return {"thief": {head: [idle, idle] for head, idle in IDLE.items()} | heads}


def script(first, second):
    """Each thief's acts, a letter a tick: n, s, e or w, a dot to wait, and u to use."""
    pairs = itertools.zip_longest(first, second, fillvalue=".")
    return [action(act=["nsew.u".index(letter) for letter in pair]) for pair in pairs]


def batched(actions):
    """One plain action for each lane, repeated to fill the batch."""
    heads = {head: np.int32([a["thief"][head] for a in actions]) for head in IDLE}
    return {"thief": {head: np.resize(x, (LANES, 2)) for head, x in heads.items()}}


def play_both(game, scripts, seeds=None):
    """Each script's frames, on which the engines must agree. The thieves idle once it runs out."""
    seeds = seeds or [1] * len(scripts)
    batch, engines = JaxEpisodes(game, seeds), [ReferenceEpisode(game, seed) for seed in seeds]
    assert mismatch(batch.boards, [engine.board for engine in engines]) is None
    played = [[engine.frame] for engine in engines]
    while lanes := [lane for lane, frames in enumerate(played) if not ended(frames[-1])]:
        batch.step(batched([s[batch.tick] if batch.tick < len(s) else action() for s in scripts]))
        for lane, frame in zip(lanes, batch.frames(lanes), strict=True):
            engines[lane].step(frame["actions"])
            assert mismatch(frame, engines[lane].frame) is None, (lane, batch.tick)
            played[lane].append(frame)
    return played


def play_team(game_id, team, seeds=LANES, frozen=None, **settings):
    """The final metrics of seeds 1 to `seeds`. The seat numbered `frozen` only ever idles."""
    game, players = configure_both(game_id, team, settings)
    idle, is_frozen, results = batched([action()]), np.arange(2) == frozen, []
    for first in range(1, seeds + 1, LANES):
        batch = JaxEpisodes(game, range(first, first + LANES))
        while not np.all(np.asarray(batch.state.ending)):
            meant = batch.decide(players)
            batch.step(jax.tree.map(lambda a, b: np.where(is_frozen, a, b), idle, meant))
        results.append(batch.outcome.metrics)
    return jax.tree.map(lambda *parts: np.concatenate(parts), *results)
