"""Playing a job whose team has seats on the host, a tick at a time.

Episodes go side by side, and each steps as soon as its own seats have answered.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np

from heistjax._xla.trees import concatenate
from heistjax.core import Game, Team
from heistjax.errors import InputError
from heistjax.hosted.lanes import Lanes
from heistjax.hosted.language_model import models
from heistjax.hosted.model_seat import model_metrics
from heistjax.hosted.seats import HostedEpisode
from heistjax.provenance.tracing import TraceHashes
from heistjax.runtime.jobs import Job
from heistjax.runtime.runner import Finished

BATCH_SECONDS = 2.0  # for which a finished episode may wait to be handed over, and so to be saved

Batch = tuple[Finished, list[HostedEpisode]]


class _Ended(NamedTuple):
    places: list[int]
    episodes: list[HostedEpisode]
    results: Any


class HostLoop:
    def __init__(
        self,
        job: Job,
        lanes: int,
        trace_hash: TraceHashes,
        begin: Callable[[Game, Team, int], HostedEpisode],
    ) -> None:
        self._job, self._lanes, self._trace_hash, self._begin = job, lanes, trace_hash, begin
        self._requests = min((model.requests for model in models(job.team)), default=0)

    def play(self, seeds: np.ndarray, extra: Any) -> Iterator[Batch]:
        """Yields episodes in batches. All that finish are yielded, even if another raises."""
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
        job, most = self._job, min(self._requests or self._lanes, self._lanes)
        lanes = Lanes(job, self._lanes, self._trace_hash, seeds, extra)
        playing: dict[int, tuple[int, HostedEpisode]] = {}  # by lane, with its place
        failure: InputError | None = None
        moved: list[int] = []
        while playing or lanes.begun < lanes.stop:
            for lane, place in lanes.refill([x for x in range(most) if x not in playing]):
                playing[lane] = place, self._begin(job.game, job.team, int(seeds[place]))
                moved.append(lane)
            shown, done = lanes.look() if moved else ({}, np.zeros(0, bool))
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
            moved = _ready(playing)
            for lane, played in lanes.step({x: playing[x][1].answers() for x in moved}).items():
                if job.wants_intents:
                    lanes.note_intents(lane, playing[lane][1].intents())
                playing[lane][1].settle(played)
        if failure:
            raise failure

    def _batch(self, held: list[_Ended]) -> Batch:
        episodes = [episode for ended in held for episode in ended.episodes]
        results = self._job.on_host(concatenate([ended.results for ended in held]))
        if self._requests:
            results = self._job.with_metrics(results, model_metrics([x.counts for x in episodes]))
        return Finished(np.concatenate([ended.places for ended in held]), results), episodes


def _ready(playing: dict[int, tuple[int, HostedEpisode]]) -> list[int]:
    """Wait for an answer, and return the lanes whose seats have all answered.

    A seat's failure is raised.
    """
    futures = {lane: episode.waiting.values() for lane, (_, episode) in playing.items()}
    if not any(all(x.done() for x in own) for own in futures.values()):
        unanswered = [x for own in futures.values() for x in own if not x.done()]
        wait(unanswered, BATCH_SECONDS, FIRST_COMPLETED)
    for future in (x for own in futures.values() for x in own if x.done()):
        future.result()
    return [lane for lane, own in futures.items() if all(x.done() for x in own)]
