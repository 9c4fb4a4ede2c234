"""One episode with every frame: played by a team, or read from a file."""

from pathlib import Path

import jax

from heistjax import registry
from heistjax._util.files import describe
from heistjax.core import Game
from heistjax.errors import LAST_SEED, InputError, whole_number
from heistjax.replay import formats
from heistjax.replay.differences import Difference, Mismatch
from heistjax.replay.frames import JaxEpisodes, ReferenceEpisode, ended
from heistjax.replay.traces import Trace, as_played
from heistjax.runtime import teams

_LONGEST_NAME = 200


def record(
    game: str | Game, team: teams.TeamSpec = None, seed: int = 1, *, explain: bool = False
) -> Trace:
    """Play one episode in the JAX engine, as a sweep does, and keep every frame.

    Args:
        game, team, seed: As `make`, `make_team` and `Game.reset` take them.
        explain: Whether each frame's notes hold the rows of `heistjax.explain` that led to it.
    Returns:
        The `Trace`.
    Raises:
        InputError: For an unknown game or team, or a seed out of range.
    """
    game = registry.make(game)
    players = teams.make_team(game, team)
    seed = whole_number("a seed", seed, 0, LAST_SEED)
    rows = []
    if explain:
        from heistjax.analysis import explanations  # pyarrow costs start-up time

        rows = explanations.explain(game, players, 1, first_seed=seed).read_all().to_pylist()
    batch = JaxEpisodes(game, [seed])
    frames = batch.frames([0])
    while not ended(frames[-1]):
        batch.step(jax.device_get(batch.decide(players)))
        (frame,) = batch.frames([0])
        frames.append(frame | {"actions": as_played(game, frame["actions"])})
    for row in rows:
        del row["seed"]
        frames[row.pop("tick") + 1].setdefault("notes", {"explain": []})["explain"].append(row)
    return Trace(game, seed, players.label, players.settings, batch.boards[0], frames)


def load(path: str | Path, seed: int | None = None) -> Trace:
    """Read one episode. The reference engine plays it again, to fill in what the file lacks.

    Args:
        path, seed: A file of traces or replays, and which episode; by default the first.
    Returns:
        The `Trace`.
    Raises:
        InputError: If the file is unreadable, lacks the seed, or breaks the rules.
    """
    name = describe(Path(path))
    episode = next((x for x in formats.read(Path(path)) if seed in (None, x.seed)), None)
    if episode is None:
        raise InputError(f"{name} has no episode with seed {seed}: leave the seed out")
    engine = ReferenceEpisode(episode.game, episode.seed)
    frames, fault = [engine.frame], episode.check(engine.board, None, engine.frame)
    for actions in episode.actions:
        if fault or ended(frames[-1]):
            break
        engine.step(actions)
        fault = episode.check(engine.board, frames[-1], engine.frame)
        frames.append(engine.frame)
    if len(frames) <= len(episode.actions) and not fault:
        fault = len(frames) - 1, Mismatch("ticks", len(episode.actions), len(frames) - 1)
    if fault:
        tick, (field, found, expected) = fault
        values = {"the file": found, "the rules": expected}
        wrong = Difference(episode.seed, tick, field, values, name)
        raise InputError(f"{wrong}: copy or record it again")
    for tick, notes in episode.notes.items():
        frames[tick]["notes"] = notes
    team = episode.team[:_LONGEST_NAME]
    return Trace(episode.game, episode.seed, team, episode.team_settings, engine.board, frames)
