"""Playing a job whose team has seats on the host, a tick at a time.

Episodes go side by side, and each steps as soon as its own seats have answered.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from heistjax._util.modes import usual_promotion
from heistjax._xla.trees import tree_index, tree_where
from heistjax.errors import InputError
from heistjax.runtime import editions, headroom, stand_ins
from heistjax.runtime.host_seats import HostedEpisode, Hosting, model_metrics, models
from heistjax.runtime.jobs import Job, MappedJob
from heistjax.runtime.rollouts import Episode

LANES = 64
BATCH_SECONDS = 2.0  # for which a finished episode may wait to be handed over, and so to be saved


class Batch(NamedTuple):
    places: np.ndarray  # of its episodes among the seeds, in no order
    outputs: Any  # as `Job.on_host` gives them


class _Ended(NamedTuple):
    places: list[int]
    episodes: list[HostedEpisode]
    outputs: Any


class HostLoop:
    """`replay(job, seeds)` plays a compiled job of at most `lanes` episodes."""

    def __init__(
        self, job: Job, hosting: Hosting, lanes: int, edition: str, replay: Callable[..., Any]
    ) -> None:
        headroom.make_room()
        self._job, self._hosting, self._edition, self._replay = job, hosting, edition, replay
        team = stand_ins.puppets(job.game, job.team)
        # A mapped job has a loop of its own, so it is played afterwards, from a tape.
        self._stepped = (
            Job(job.game, team) if isinstance(job, MappedJob) else job.replace(team=team)
        )
        self._seats = [(role, seat) for role, seat, _ in stand_ins.hosted_seats(job.game, job.team)]
        self._requests = min((model.requests for model in models(job.team)), default=0)
        self._lanes = lanes

    def play(self, seeds: np.ndarray, extra: Any) -> Iterator[Batch]:
        """Every episode that finishes is yielded, even if another then raises."""
        held: list[_Ended] = []
        due, threads = time.monotonic() + BATCH_SECONDS, ThreadPoolExecutor(self._requests or 1)
        try:
            for ended in self._ticks(seeds, extra, threads):
                held += [ended] if ended else []
                if held and time.monotonic() >= due:
                    ready, held = held, []
                    yield self._batch(ready)
                    due = time.monotonic() + BATCH_SECONDS
        except (Exception, KeyboardInterrupt) as error:
            # Requests under way are paid for, so their replies are waited for and saved.
            threads.shutdown(wait=isinstance(error, Exception), cancel_futures=True)
            if held:
                yield self._batch(held)
            raise
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        if held:
            yield self._batch(held)

    def _ticks(self, seeds: np.ndarray, extra: Any, threads: Any) -> Iterator[_Ended | None]:
        lanes = _Lanes(self._stepped, self._seats, self._lanes, self._edition, seeds, extra)
        game, team, most = (
            self._job.game,
            self._job.team,
            min(self._requests or self._lanes, self._lanes),
        )
        playing: dict[int, tuple[int, HostedEpisode]] = {}  # by lane, with its place
        failure: InputError | None = None
        moved: list[int] = []
        while playing or lanes.begun < lanes.stop:
            for lane, place in lanes.refill([x for x in range(most) if x not in playing]):
                playing[lane] = place, HostedEpisode(game, team, int(seeds[place]), self._hosting)
                moved.append(lane)
            shown, done = lanes.look() if moved else ({}, [])
            over = {lane: playing.pop(lane) for lane in moved if done[lane]}
            places, episodes = [x[0] for x in over.values()], [x[1] for x in over.values()]
            yield _Ended(places, episodes, lanes.finish(list(over))) if over else None
            for lane in sorted(playing.keys() & moved, key=lambda lane: playing[lane][0]):
                try:
                    if lane in playing:
                        playing[lane][1].ask(shown, lane, threads)
                except InputError as error:
                    # Earlier seeds play on, so the first to fail is named at any count of lanes.
                    failure, lanes.stop = error, playing[lane][0]
                    playing = {k: x for k, x in playing.items() if x[0] < lanes.stop}
            answers = {lane: playing[lane][1].answers() for lane in _ready(playing)}
            for lane, played in lanes.step(answers).items():
                playing[lane][1].settle(played)
            moved = list(answers)
        if failure:
            raise failure

    def _batch(self, held: list[_Ended]) -> Batch:
        job, episodes = self._job, [episode for ended in held for episode in ended.episodes]
        for episode in episodes:
            self._hosting.on_episode(episode)
        if isinstance(job, MappedJob):
            groups = (episodes[i : i + self._lanes] for i in range(0, len(episodes), self._lanes))
            outputs = concatenate([self._replayed(group) for group in groups])
        else:
            outputs = job.on_host(concatenate([ended.outputs for ended in held]))
            if self._requests:
                outputs = job.with_metrics(outputs, model_metrics([x.counts for x in episodes]))
        return Batch(np.concatenate([ended.places for ended in held]), outputs)

    def _replayed(self, episodes: list[HostedEpisode]) -> Any:
        team = stand_ins.taped(self._job.game, self._job.team, episodes, self._lanes)
        return self._replay(self._job.replace(team=team), np.uint32([x.seed for x in episodes]))  # type: ignore[arg-type]


def _ready(playing: dict[int, tuple[int, HostedEpisode]]) -> list[int]:
    """The lanes whose seats have all answered, after a wait for one. A failure is raised."""
    futures = {lane: episode.waiting.values() for lane, (_, episode) in playing.items()}
    if not any(all(x.done() for x in own) for own in futures.values()):
        unanswered = [x for own in futures.values() for x in own if not x.done()]
        wait(unanswered, BATCH_SECONDS, FIRST_COMPLETED)
    for future in (x for own in futures.values() for x in own if x.done()):
        future.result()
    return [lane for lane, own in futures.items() if all(x.done() for x in own)]


class _Lanes:
    """The episodes on the device, and a pool of first states to refill them from."""

    def __init__(
        self, job: Job, seats: Any, width: int, edition: str, seeds: np.ndarray, extra: Any
    ) -> None:
        self._job, self._width, self._edition = jax.device_put(job), width, edition
        self._inputs, self.begun, self.stop = (seeds, extra), 0, len(seeds)
        self._given = {
            seat: {head.name: np.zeros(width, np.int32) for head in role.heads}
            for role, seat in seats
        }
        self._episodes: Any = None
        self._pool: Any = None

    def refill(self, free: list[int]) -> list[tuple[int, int]]:
        """Begin the next episodes in some of those lanes. Gives each lane with its place."""
        row = self.begun % self._width
        places = range(self.begun, min(self.stop, self.begun - row + self._width))
        if not (taken := list(zip(free, places, strict=False))):
            return []
        if not row:
            rows = np.minimum(self.begun + np.arange(self._width), len(self._inputs[0]) - 1)
            self._pool = self._call(_begin, *tree_index(self._inputs, rows))
        source = np.full(self._width, -1, np.int32)
        source[free[: len(taken)]] = row + np.arange(len(taken))
        self._episodes = _take(self._episodes or self._pool, self._pool, source)
        self.begun += len(taken)
        return taken

    def look(self) -> Any:
        """What each seat would be shown, and which episodes are done."""
        return jax.device_get(self._call(_advance, self._episodes, self._given, self._mask([]))[1:])

    def step(self, answers: dict[int, Any]) -> dict[int, Any]:
        """Play a tick in those lanes. Gives what was really played."""
        if not answers:
            return {}
        given = jax.tree.map(np.zeros_like, self._given)
        for lane, actions in answers.items():
            for seat, action in actions.items():
                for head, choice in action.items():
                    given[seat][head][lane] = choice
        self._episodes, shown, _ = self._call(_advance, self._episodes, given, self._mask(answers))
        played = {seat: {k: x.tolist() for k, x in shown[seat].action.items()} for seat in given}
        return {
            lane: {seat: {k: x[lane] for k, x in heads.items()} for seat, heads in played.items()}
            for lane in answers
        }

    def finish(self, lanes: list[int]) -> Any:
        return tree_index(jax.device_get(self._call(_finish, self._episodes)), np.array(lanes))

    def _mask(self, lanes: Any) -> np.ndarray:
        return np.isin(np.arange(self._width), list(lanes))

    def _call(self, function: Any, *arguments: Any) -> Any:
        with editions.playing(self._edition):
            return function(self._job, *arguments)


def concatenate(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)


@jax.jit
@usual_promotion
def _begin(job: Job, seeds: Array, extra: Any) -> Episode:
    return jax.vmap(lambda seed, x: job.begin(job.game.reset(seed, job.game.rules), x))(
        seeds, extra
    )


@jax.jit
@usual_promotion
def _take(episodes: Episode, pool: Episode, source: Array) -> Episode:
    return jax.vmap(tree_where)(source >= 0, tree_index(pool, source), episodes)


@jax.jit
@usual_promotion
def _advance(job: Job, episodes: Episode, given: Any, moving: Array) -> Any:
    """The episodes with the `moving` ones stepped, what each was shown, and which were done."""

    def one(episode: Episode, given: Any, moving: Array) -> Any:
        told = {seat: episode.memories[seat]._replace(action=x) for seat, x in given.items()}
        after = job.advance(episode._replace(memories=episode.memories | told))
        shown = {seat: after.memories[seat]._replace(understudy=()) for seat in given}
        return tree_where(moving, after, episode), shown, episode.state.done

    return jax.vmap(one)(episodes, given, moving)


@jax.jit
@usual_promotion
def _finish(job: Job, episodes: Episode) -> Any:
    return jax.vmap(job.finish)(episodes)
