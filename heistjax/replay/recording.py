"""One episode with every frame: played by a team, or read from a file."""

import math
from pathlib import Path
from typing import Any

from flax import struct

from heistjax import registry
from heistjax._util.files import describe
from heistjax._xla.trees import tree_index
from heistjax.core import Game, Outcome, Team, View
from heistjax.errors import LAST_SEED, InputError, whole_number
from heistjax.hosted.host import Host
from heistjax.hosted.seats import HostedEpisode
from heistjax.replay import formats
from heistjax.replay.differences import Difference, Mismatch
from heistjax.replay.engines import Engines
from heistjax.replay.frames import ReferenceEpisode, by_lane, ended
from heistjax.replay.traces import Trace, add_remarks, as_played
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.rollouts import Episode, Tick
from heistjax.runtime.runner import EpisodeRunner
from heistjax.teams import TeamSpec, make_team

_LONGEST_NAME = 200
_MOST_SPARE_TICKS = 10_000


class _Recorded(Job):
    """Gives the board, the ticks played, room for the longest episode's frames, and the last frame.

    Beside them it gives what the job `also` would, so that no episode is played twice.
    """

    room: int = struct.field(pytree_node=False)
    also: type[Job] | None = struct.field(pytree_node=False)

    @property
    def ticks(self) -> int:
        return self.also(self.game, self.team).ticks if self.also else self.room

    @property
    def wants_intents(self) -> bool:  # type: ignore[override]
        return bool(self.also and self.also.wants_intents)

    def output(self, before: Episode, after: Episode, tick: Tick) -> Any:
        frame = self._frame(before, tick.views) | {
            "actions": tick.actions,
            "outcome": tick.outcome._asdict(),
        }
        return {"frames": frame} | (
            self.also(self.game, self.team).output(before, after, tick) if self.also else {}
        )

    def finish(self, episode: Episode, outputs: Any) -> Any:
        more = self.also(self.game, self.team).finish(episode, outputs) if self.also else ()
        frames = outputs["frames"], self._frame(episode, self.views(episode))
        return self.game.describe_board(episode.state), episode.state.tick, *frames, more

    def on_host(self, outputs: Any) -> Any:
        more = self.also(self.game, self.team).on_host(outputs[-1]) if self.also else ()
        return *outputs[:-1], more

    def with_metrics(self, outputs: Any, more: Metrics) -> Any:
        return outputs

    def _frame(self, episode: Episode, views: dict[str, View]) -> dict[str, Any]:
        plain = {role: view._asdict() for role, view in views.items()}
        return {"state": self.game.snapshot(episode.state, self.game.rules), "views": plain}


def record(
    game: str | Game, team: TeamSpec = None, seed: int = 1, *, explain: bool = False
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
    players, host = make_team(game, team), Host()
    seed = whole_number("a seed", seed, 0, LAST_SEED)
    host.allow([(game, players, 1)])
    return record_setup(game, players, seed, explain, host)[0]


def record_setup(
    game: Game, players: Team, seed: int, explain: bool, host: Host, engine: str | None = None
) -> tuple[Trace, set[str]]:
    """Returns the episode, and the engine that played it."""
    seeds, hosted, rows = range(seed, seed + 1), list[HostedEpisode](), []
    host.on_episode = hosted.append
    if explain:
        from heistjax.analysis import explanations  # pyarrow costs start-up time

        explanations.explainer_of(game)
        runner = explanations.Explained(game, players).runner(chunk=1, host=host, engine=engine)
        *played, more = runner.play_one(_Recorded(game, players, 0, explanations.Explained), seeds)
        rows = explanations.as_batch(game, seeds, more).to_pylist()
    else:
        job = _Recorded(game, players, _room(game), None)
        runner = EpisodeRunner(chunk=1, host=host, engine=engine)
        *played, _ = runner.play_one(job, seeds)
    ticks, kept = tree_index(played[1:3], 0)
    kept = tree_index(kept, slice(ticks))
    kept["outcome"]["metrics"] = game.refine(kept["outcome"]["metrics"])
    kept["outcome"] = Outcome(**kept["outcome"])
    # A frame holds the action that led to it, and that action's outcome.
    frames, last = [], {"actions": None, "outcome": None}
    for tick, row in enumerate(
        [*by_lane(_in_order(kept), range(ticks)), *by_lane(_in_order(played[3]), [0])]
    ):
        frames.append({"tick": tick, "actions": last["actions"], "state": row["state"]})
        frames[-1] |= {"views": row["views"], "outcome": last["outcome"]}
        last = row | ({"actions": as_played(game, row["actions"])} if tick < ticks else {})
    for frame, remarks in zip(frames[1:], hosted[0].remarks if hosted else (), strict=False):
        add_remarks(frame, remarks)
    for row in rows:
        del row["seed"]
        notes = frames[row.pop("tick") + 1].setdefault("notes", {})
        notes.setdefault("explain", []).append(row)
    board = by_lane(played[0], [0])[0]
    return Trace(game, seed, players.label, players.settings, board, frames), runner.engines


def _room(game: Game) -> int:
    """Returns the number of frames to make room for.

    It is the highest tick limit allowed, so that one program serves all, unless that is huge.
    """
    most = game.declared["max_ticks"].high if "max_ticks" in game.declared else math.inf
    return int(most if most <= _MOST_SPARE_TICKS else game.rules.max_ticks)


def _in_order(kept: dict[str, Any]) -> dict[str, Any]:
    """Returns `kept` with each view a `View` again, since JAX sorted the keys of its dict."""
    return kept | {"views": {role: View(**view) for role, view in kept["views"].items()}}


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
    frames, fault = [engine.frame], episode.check(engine.board, None, engine.frame, 0)
    for actions in episode.actions:
        if fault or ended(frames[-1]):
            break
        engine.step(actions)
        fault = episode.check(engine.board, frames[-1], engine.frame, engine.summed)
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
