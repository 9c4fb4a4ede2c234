"""One episode with every frame, played by a team."""

import math
from typing import Any

from flax import struct

from heistjax import registry
from heistjax._xla.trees import tree_index
from heistjax.core import Game, Outcome, Team, View
from heistjax.errors import LAST_SEED, whole_number
from heistjax.hosted.host import Host
from heistjax.hosted.seats import HostedEpisode
from heistjax.replay.frames import by_lane
from heistjax.replay.traces import Trace, add_remarks, as_played
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.rollouts import Episode, Tick
from heistjax.runtime.runner import EpisodeRunner
from heistjax.teams import TeamSpec, make_team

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
