"""One episode with every frame: played by a team, or read from a file."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from heistjax import registry
from heistjax._util.files import describe
from heistjax._xla.loops import while_any
from heistjax._xla.trees import tree_index, tree_zeros
from heistjax.core import Game, Outcome, State, Team, View
from heistjax.errors import LAST_SEED, InputError, whole_number
from heistjax.replay import formats
from heistjax.replay.differences import Difference, Mismatch
from heistjax.replay.engines import Engines
from heistjax.replay.frames import ReferenceEpisode, by_lane, ended
from heistjax.replay.traces import Trace, add_remarks, as_played
from heistjax.runtime import rollouts, stand_ins, teams
from heistjax.runtime.host_seats import HostedEpisode, Hosting
from heistjax.runtime.jobs import MappedJob
from heistjax.runtime.rollouts import Episode
from heistjax.runtime.runner import EpisodeRunner

_LONGEST_NAME = 200
_MOST_SPARE_TICKS = 10_000


class _Recording(NamedTuple):
    episode: Episode
    frames: Any  # [ticks + 1, ...]
    tick: Array


class _Recorded(MappedJob):
    """Gives the board, room for the longest episode's frames, and the ticks that were played."""

    longest: int = struct.field(pytree_node=False)

    def output(self, state: State) -> tuple[Any, Any, Array]:
        game = self.game

        @jax.jit  # traced once, though it is asked for its shapes first
        def play(episode: Episode) -> tuple[Episode, Any]:
            after, tick = rollouts.advance(game, self.team, episode)
            views = {role: view._asdict() for role, view in tick.views.items()}
            frame = {"state": game.snapshot(episode.state, game.rules), "views": views}
            return after, frame | {"actions": tick.actions, "outcome": tick.outcome._asdict()}

        def record_tick(now: _Recording) -> _Recording:
            episode, frame = play(now.episode)
            frames = jax.tree.map(lambda x, y: x.at[now.tick].set(y), now.frames, frame)
            return _Recording(episode, frames, now.tick + 1)

        # One tick past the end, for the views that the episode ends on.
        episode = self.begin(state, ())
        blank = tree_zeros(jax.eval_shape(play, episode)[1], self.longest + 1)
        start = _Recording(episode, blank, jnp.int32(0))
        end = while_any(lambda now: now.tick <= now.episode.state.tick, record_tick, start, None)
        return game.describe_board(state), end.frames, end.episode.state.tick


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
    players, hosting = teams.make_team(game, team), Hosting()
    seed = whole_number("a seed", seed, 0, LAST_SEED)
    hosting.allow([(game, players, 1)])
    return record_setup(game, players, seed, explain, hosting)


def record_setup(game: Game, players: Team, seed: int, explain: bool, hosting: Hosting) -> Trace:
    rows, runner, hosted = [], EpisodeRunner(chunk=1), list[HostedEpisode]()
    if explain:
        from heistjax.analysis import explanations  # pyarrow costs start-up time

        explanations.explainer_of(game)
    runner.hosting, hosting.on_episode = hosting, hosted.append
    played = runner.play_one(_Recorded(game, players, _room(game)), range(seed, seed + 1))
    if explain:
        again = stand_ins.taped(game, players, hosted, 1) if hosted else players
        rows = explanations.explain(game, again, 1, first_seed=seed).read_all().to_pylist()
    kept, ticks = tree_index(played[1:], 0)
    kept = tree_index(kept, slice(ticks + 1))
    kept["outcome"]["metrics"] = game.refine(kept["outcome"]["metrics"])
    # A frame holds the action that led to it, and that action's outcome.
    frames, last = [], {"actions": None, "outcome": None}
    for tick, row in enumerate(by_lane(_in_order(kept), range(ticks + 1))):
        frames.append({"tick": tick, "actions": last["actions"], "state": row["state"]})
        frames[-1] |= {"views": row["views"], "outcome": last["outcome"]}
        last = row | {"actions": as_played(game, row["actions"])}
    for frame, remarks in zip(frames[1:], hosted[0].remarks if hosted else (), strict=False):
        add_remarks(frame, remarks)
    for row in rows:
        del row["seed"]
        notes = frames[row.pop("tick") + 1].setdefault("notes", {})
        notes.setdefault("explain", []).append(row)
    return Trace(game, seed, players.label, players.settings, by_lane(played[0], [0])[0], frames)


def _room(game: Game) -> int:
    """Ticks for any limit, so that one program serves all, unless there may be very many."""
    most = game.declared["max_ticks"].high if "max_ticks" in game.declared else math.inf
    return int(most if most <= _MOST_SPARE_TICKS else game.rules.max_ticks)


def _in_order(kept: dict[str, Any]) -> dict[str, Any]:
    """With its records back, since JAX has sorted the keys that stood for their fields."""
    views = {role: View(**view) for role, view in kept["views"].items()}
    return kept | {"views": views, "outcome": Outcome(**kept["outcome"])}


def load(path: str | Path, seed: int | None = None) -> Trace:
    """Read one episode. The reference engine plays it again, to fill in what the file lacks.

    Args:
        path, seed: A file of traces or replays, and which episode; by default the first.
            For a game of your own, write `FILE@module:attribute`.
    Returns:
        The `Trace`.
    Raises:
        InputError: If the file is unreadable, lacks the seed, or breaks the rules.
    """
    name = describe(Path(path))
    episode = next((x for x in formats.read(Path(path)) if seed in (None, x.seed)), None)
    if episode is None:
        raise InputError(f"{name} has no episode with seed {seed}: leave the seed out")
    unseeded = episode.engine() if isinstance(episode, formats.Unseeded) else None
    engine = ReferenceEpisode(
        episode.game, episode.seed, unseeded or Engines(episode.game)(episode.seed)
    )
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
