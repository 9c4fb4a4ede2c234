"""Both engines side by side, on seeded boards or on any others, with no program of its own."""

import jax
import numpy as np

from heistjax import registry
from heistjax.games.heist import grids
from heistjax.games.heist.rules import AGENTS, STRIDE, WAIT
from heistjax.replay.differences import mismatch
from heistjax.replay.frames import LANES, JaxEpisodes


class Pair:
    """Every tick is played in both engines, and fails unless they agree."""

    def __init__(self, game, seeds):
        self.batch = JaxEpisodes(game, seeds)
        self.engines = [registry.make_reference(game, seed) for seed in seeds]
        self.lanes = range(len(seeds))
        assert self.batch.boards == [engine.board() for engine in self.engines]

    def stage(self, layouts):
        """Move each episode to a reference board, and play the wait that lifts its first fog."""
        for engine, layout in zip(self.engines, layouts, strict=True):
            engine.begin(layout)
        state = self.batch.state
        boards = [_board(state.board, layout) for layout in layouts]
        board = jax.tree.map(lambda *lanes: _padded(lanes), *boards)
        agents = zip(state.agents, board.starts, strict=True)
        guards = zip(state.guards, board.guard_starts, strict=True)
        self.batch.state = state._replace(
            board=board,
            revealed=np.zeros_like(board.floor),
            agents=tuple(agent._replace(tile=tile) for agent, tile in agents),
            guards=tuple(guard._replace(tile=tile) for guard, tile in guards),
        )
        return self.step(np.full((len(layouts), len(AGENTS)), WAIT))

    def step(self, choices):
        """Play int[episodes, agents], and return the JAX engine's frames."""
        columns = zip(AGENTS, _padded(np.int32(choices)).T, strict=True)
        self.batch.step({agent: {"action": column[:, None]} for agent, column in columns})
        frames = self.batch.frames(self.lanes)
        for engine, frame in zip(self.engines, frames, strict=True):
            outcome = engine.step(frame["actions"])
            expected = {"state": engine.snapshot(), "views": engine.observe(), "outcome": outcome}
            assert mismatch({part: frame[part] for part in expected}, expected) is None, engine.seed
        return frames


def _padded(lanes):
    return np.array(lanes)[np.arange(LANES) % len(lanes)]


def _board(like, layout):
    def tile(place):
        return np.int32(place[1] * STRIDE + place[0])

    floor = np.zeros(like.floor.shape[1:], np.uint32)
    x, y = np.array(list(layout.floor), np.uint32).T
    np.bitwise_or.at(floor, (y + grids.MARGIN, x // 32), 1 << x % 32)
    return like._replace(
        floor=floor,
        terminal=tile(layout.terminal),
        loot=tile(layout.loot),
        exit=tile(layout.exit),
        starts=tuple(map(tile, layout.starts)),
        guard_starts=tuple(map(tile, layout.guard_starts)),
        rooms=np.int32(layout.rooms),
    )
