"""Playing one episode and keeping every frame."""

import jax

from heistjax import registry, teams
from heistjax.core import Game
from heistjax.errors import LAST_SEED, whole_number
from heistjax.replay.frames import Batch, ended
from heistjax.replay.traces import Trace, as_played


def record(
    game: str | Game, seed: int, team: teams.TeamSpec = None, *, explain: bool = False
) -> Trace:
    """The episode that `team` plays from `seed` in the JAX engine, as in a sweep.

    With `explain`, each frame's notes hold the rows of `heistjax.explain` that led to it.
    """
    game = registry.make(game)
    players = teams.make_team(game, team)
    seed = whole_number("a seed", seed, 0, LAST_SEED)
    rows = []
    if explain:
        from heistjax import explanations  # pyarrow costs start-up time

        rows = explanations.explain(game, players, 1, first_seed=seed).read_all().to_pylist()
    batch = Batch(game, [seed])
    frames = batch.frames([0])
    while not ended(frames[-1]):
        batch.step(jax.device_get(batch.decide(players)))
        (frame,) = batch.frames([0])
        frames.append(frame | {"actions": as_played(game, frame["actions"])})
    for row in rows:
        del row["seed"]
        frames[row.pop("tick") + 1].setdefault("notes", {"explain": []})["explain"].append(row)
    return Trace(game, seed, players.label, players.settings, batch.boards[0], frames)
