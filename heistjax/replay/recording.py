"""Playing one episode and keeping every frame."""

import jax

from heistjax import registry, teams
from heistjax.core import Game
from heistjax.errors import LAST_SEED, whole_number
from heistjax.replay.frames import Batch, ended
from heistjax.replay.traces import Trace, as_played


def record(game: str | Game, seed: int, team: teams.TeamSpec = None) -> Trace:
    """The episode that `team` plays from `seed` in the JAX engine, as in a sweep."""
    game = registry.make(game)
    players = teams.make_team(game, team)
    seed = whole_number("a seed", seed, 0, LAST_SEED)
    batch = Batch(game, [seed])
    frames = batch.frames([0])
    while not ended(frames[-1]):
        batch.step(jax.device_get(batch.decide(players)))
        (frame,) = batch.frames([0])
        frames.append(frame | {"actions": as_played(game, frame["actions"])})
    return Trace(game, seed, players.label, players.settings, batch.boards[0], frames)
