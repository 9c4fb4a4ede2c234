"""The one runner: any number of episodes on this host's devices, a fixed-size chunk at a time."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.errors import JaxRuntimeError

from heistjax._xla.trees import tree_index
from heistjax.errors import InputError, Progress, checked_progress, whole_number
from heistjax.runtime import devices
from heistjax.runtime.compilation import Program
from heistjax.runtime.jobs import Job, draw_boards

CPU_LANES = 2048  # on one device. More would fall out of a core's cache.
ACCELERATOR_LANES = 65_536
MOST_LANES = 2**20

_DRAW = Program(lambda game, shard: draw_boards(game, shard[0], shard[1][0]), name="draw")
_PLAY = Program(lambda job, shard: job.play(shard[0], shard[1], shard[2][0]), name="play")


class _Inputs(NamedTuple):
    seeds: np.ndarray  # uint32[episodes]
    extra: Any  # [episodes, ...]: what each begins with as its `Episode.extra`


class _Piece(NamedTuple):
    """As much of a request as falls in one chunk."""

    inputs: _Inputs
    is_last: bool


class EpisodeRunner:
    """Chunks come in two sizes, one episode to a lane or many, so few counts of seeds compile.

    `thinning` divides the usual lanes, for jobs whose episodes hold much. `progress` is told how
    many of `total` episodes are done.
    """

    def __init__(
        self, chunk: int | None = None, progress: Progress = None, total: int = 0, thinning: int = 1
    ) -> None:
        self.lanes = (CPU_LANES if devices.on_cpu() else ACCELERATOR_LANES) // thinning
        if chunk is not None:
            self.lanes = -(-whole_number("chunk", chunk, 1, MOST_LANES) // devices.device_count())
        self._chosen, self._progress = chunk is not None, checked_progress(progress)
        self._refills = False  # it stays true, so that a last, short request compiles nothing
        self.done, self.total, self.compile_seconds = 0, total, 0.0

    def capacity(self, job: Job) -> int:
        """The episodes in one chunk."""
        return self.lanes * job.episodes_per_lane * devices.device_count()

    def count_done(self, episodes: int) -> None:
        self.done += episodes
        self._progress(self.done, self.total)

    def play_one(self, job: Job, seeds: Any, extra: Any = ()) -> Any:
        return next(self.play([(job, seeds, extra)]))

    def play(self, requests: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """The outputs for each request in turn: a job, its seeds, and any extra for each.

        Neighbouring requests with one job share chunks, so that a large device stays full.
        """
        held = []
        for job, pieces, used, outputs in _one_ahead(self._dispatch(requests)):
            outputs = tree_index(jax.device_get(outputs), used)
            self.count_done(int(used.sum()))
            for inputs, is_last in pieces:
                own, outputs = _cut(outputs, len(inputs.seeds))
                held.append(own)
                if is_last:
                    yield job.on_host(_concatenate(held))
                    held = []

    def _dispatch(self, requests: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
        for _, group in itertools.groupby(requests, lambda request: id(request[0])):
            job, waiting = _job_and_inputs(group)
            # As many as show whether a lane will have to play a second episode.
            first = [next(waiting)]
            while not self._refills and (piece := next(waiting, None)):
                self._refills = _count(first) > self.lanes * devices.device_count()
                first.append(piece)
            start = self._compile(job, first)
            size = self._size(job)
            for pieces in _chunks(itertools.chain(first, waiting), size):
                inputs, counts, used = _padded(_concatenate([x.inputs for x in pieces]), size)
                yield job, pieces, used, start(inputs, counts)

    def _size(self, job: Job) -> int:
        return self.capacity(job) if self._refills else self.lanes * devices.device_count()

    def _compile(self, job: Job, first: list[_Inputs]) -> Callable[[_Inputs, np.ndarray], Any]:
        """JAX caches every stage, so this is quick unless a shape or a static setting is new."""
        began, fitting, memory = time.perf_counter(), self.lanes, devices.memory()
        self._refills |= _count(first) > self.lanes * devices.device_count()
        (seeds, extra), counts, _ = _padded(_cut(first[0], 0)[0], self._size(job))
        rows = (-1, self.lanes)
        try:
            drawing = _DRAW.lower(job.game, (seeds.reshape(rows), counts))
            with ThreadPoolExecutor(1) as meanwhile:
                drawn = meanwhile.submit(drawing.compile)
                boards = devices.as_sharded(drawing.lowered.out_info)
                play = _PLAY.lower(job, (boards, extra, counts)).compile()
            draw = drawn.result()
            # Unless the user says otherwise, leave room for the next chunk beside the last.
            needed = (draw.memory + play.memory) * (1 if self._chosen else 2)
            while memory and needed > memory:
                fitting, needed = fitting // 2, needed // 2
        except JaxRuntimeError as error:  # a TPU's compiler refuses what cannot fit
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            fitting //= 2
        self.compile_seconds += time.perf_counter() - began
        if fitting == self.lanes:
            return lambda x, n: play.run((draw.run((x.seeds.reshape(rows), n)), x.extra, n))
        if self._chosen or not fitting:
            raise InputError(
                f"{self.lanes:,} episodes at once do not fit in one device's memory: "
                "choose a smaller chunk, board or team"
            )
        self.lanes = fitting
        return self._compile(job, first)


def _job_and_inputs(requests: Iterator[tuple[Any, ...]]) -> tuple[Job, Iterator[_Inputs]]:
    def inputs(job: Job, seeds: Any, extra: Any = ()) -> _Inputs:
        if isinstance(seeds, range):
            seeds = np.arange(seeds.start, seeds.stop, dtype=np.uint32)
        return _Inputs(seeds, extra)

    first = next(requests)
    return first[0], itertools.starmap(inputs, itertools.chain([first], requests))


def _count(requests: list[_Inputs]) -> int:
    return sum(len(inputs.seeds) for inputs in requests)


def _cut(tree: Any, count: int) -> tuple[Any, Any]:
    return tree_index(tree, slice(count)), tree_index(tree, slice(count, None))


def _concatenate(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)


def _chunks(requests: Iterable[_Inputs], size: int) -> Iterator[list[_Piece]]:
    """Chunks of `size` episodes, of which only the last may have fewer."""
    pieces, room = [], size
    for inputs in requests:
        while len(inputs.seeds):
            taken, inputs = _cut(inputs, room)
            pieces.append(_Piece(taken, not len(inputs.seeds)))
            if not (room := room - len(taken.seeds)):
                yield pieces
                pieces, room = [], size
    if pieces:
        yield pieces


def _padded(inputs: _Inputs, size: int) -> tuple[_Inputs, np.ndarray, np.ndarray]:
    """The inputs shared evenly among `size` places, each device's count, and the places used."""
    shards = devices.device_count()
    counts = np.diff(np.arange(shards + 1) * len(inputs.seeds) // shards).astype(np.uint32)
    used = (np.arange(size // shards) < counts[:, None]).ravel()

    def padded(leaf: np.ndarray) -> np.ndarray:
        places = np.zeros((size, *leaf.shape[1:]), leaf.dtype)
        places[used] = leaf
        return places

    return jax.tree.map(padded, inputs), counts, used


def _one_ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Each item once the next has been made, so that the devices work while the host does."""
    return (item for item, _ in itertools.pairwise(itertools.chain(items, [None])))
