"""One episode from a file, played again, and where the file breaks the rules, its own beside it."""

import dataclasses
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from heistjax._util.files import describe
from heistjax.core import Plain
from heistjax.errors import InputError
from heistjax.replay import formats
from heistjax.replay.differences import ABSENT, Difference, Field, Ignored, Mismatch, by_field
from heistjax.replay.engines import Engines
from heistjax.replay.frames import ReferenceEpisode, ended
from heistjax.replay.recorded import Recorded
from heistjax.replay.traces import RecordedTrace, Trace

_LONGEST_NAME = 200
_OURS = "heistjax"

Faults = dict[int, list[Field]]  # by tick


def load(path: str | Path, seed: int | None = None) -> Trace:
    """Read one episode. The reference engine plays it again, to fill in what the file lacks.

    Args:
        path, seed: A file of traces or replays, and which episode; by default the first.
            For a game of your own, write `FILE@module:attribute`.
    Returns:
        The `Trace`.
    Raises:
        InputError: If the file is unreadable or cut off, lacks the seed, or breaks the rules.
    """
    episode = _episode(path, seed)
    trace, faults = _replayed(episode, Ignored(()), "the rules")
    _refuse(path, episode, faults)
    if episode.cut:
        raise InputError(f"{describe(Path(path))}: {episode.cut}: copy or record it again")
    return trace


def sides(path: Path, seed: int | None, ignore: str | Iterable[str]) -> list[Trace]:
    """Returns the episode as our rules play it. If a trace says otherwise, its own comes first."""
    episode = _episode(path, seed)
    ours, faults = _replayed(episode, Ignored(ignore), _OURS)
    if episode.cut:
        logging.getLogger("heistjax").warning(f"{describe(path)}: {episode.cut}")
    if not faults or not isinstance(episode, RecordedTrace):
        _refuse(path, episode, faults)
        return [ours]
    return [_files_own(episode, ours, faults), dataclasses.replace(ours, team=_OURS)]


def _episode(path: str | Path, seed: int | None) -> Recorded:
    episode = next((x for x in formats.read(Path(path)) if seed in (None, x.seed)), None)
    if episode is None:
        name = describe(Path(path))
        raise InputError(f"{name} has no episode with seed {seed}: leave the seed out")
    return episode


def _replayed(episode: Recorded, ignored: Ignored, side: str) -> tuple[Trace, Faults]:
    engine = episode.given_engine() or Engines(episode.game)(episode.seed)
    played = ReferenceEpisode(episode.game, episode.seed, engine)
    frames, faults = list[Plain](), Faults()
    for actions in [None, *episode.actions]:
        if actions:
            played.step(actions)
        before = frames[-1] if frames else None
        tick, wrong = episode.check(played.board, before, played.frame, played.summed)
        frames.append(played.frame)
        wrong = ignored.kept(wrong)
        if ended(played.frame) and len(frames) <= len(episode.actions):
            wrong.append(Mismatch("ticks", len(episode.actions), len(frames) - 1))
        if wrong:
            faults[tick] = by_field(wrong, side, lambda path: ABSENT)
        if ended(played.frame):
            break
    for tick, frame in enumerate(frames):
        frame |= {"notes": episode.notes[tick]} if tick in episode.notes else {}
    team = episode.team[:_LONGEST_NAME], episode.team_settings
    return Trace(episode.game, episode.seed, *team, played.board, frames), faults


def _refuse(path: str | Path, episode: Recorded, faults: Faults) -> None:
    for tick, (first, *_) in faults.items():
        wrong = Difference(episode.seed, tick, first.field, first.values, describe(Path(path)))
        raise InputError(f"{wrong}: copy or record it again")


def _files_own(episode: RecordedTrace, ours: Trace, faults: Faults) -> Trace:
    """Returns the file's frames, with our values for what it leaves out or that cannot be drawn."""
    game, lines = ours.game, {tick: list(map(str, fields)) for tick, fields in faults.items()}
    board, frames = ours.board, []
    for tick, own in enumerate(episode.frames):
        usual = ours.frames[min(tick, len(ours.frames) - 1)]
        usual = usual | {"tick": tick, "actions": episode.actions[tick - 1] if tick else None}
        parts = {x: _over(own.get(x), usual[x]) for x in ("state", "views", "outcome")}
        first = board if tick else _over(episode.start.get("board"), board)
        if _drawable(Trace(game, 0, "", {}, first, [usual | parts])):
            board, usual = first, usual | parts
        else:
            lines.setdefault(tick, []).append("This frame cannot be drawn, so ours is shown.")
        frames.append(usual)
    return dataclasses.replace(
        ours, team="the file", board=board, frames=frames, _differences=lines
    )


def _over(found: Any, usual: Any) -> Any:
    """Returns `usual`, with each array that `found` has in the same shape."""
    if isinstance(usual, dict):
        own = found if isinstance(found, dict) else {}
        return {name: _over(own.get(name), x) for name, x in usual.items()}
    try:
        given = np.array(found)
    except ValueError:
        return usual
    fits = given.dtype.kind in "biuf" and usual is not None and given.shape == np.shape(usual)
    return found if fits else usual


def _drawable(trace: Trace) -> bool:
    game, (frame,) = trace.game, trace.frames
    named: Plain = trace.board | frame["state"]
    ranged = [(x, named[x.name]) for x in game.state_features if not x.packed]
    for role in game.roles:
        ranged += [(x, frame["views"][role.name]["obs"][x.name]) for x in role.features]
    if not all(np.all((x.low <= np.array(y)) & (np.array(y) <= x.high)) for x, y in ranged):
        return False
    try:
        game.draw(trace.board, frame), game.draw_pieces(trace.board, frame), game.standing(frame)
        for role in game.roles:
            seen = frame["views"][role.name]["obs"]
            for index in range(len(role.seats)):
                game.draw_view(role.name, {name: x[index] for name, x in seen.items()})
    except (LookupError, TypeError, ValueError):  # a game draws only what its rules can give
        return False
    return True
