"""The one runner: any number of episodes on this host's devices, a fixed-size chunk at a time."""

import itertools
import operator
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.errors import JaxRuntimeError

from heistjax._xla.trees import tree_index
from heistjax.errors import InputError, Progress, checked_progress, whole_number
from heistjax.runtime import devices
from heistjax.runtime.compilation import Program
from heistjax.runtime.jobs import Job, count_inputs

CPU_LANES = 2048  # on one device. More would fall out of a core's cache.
ACCELERATOR_LANES = 65_536
MOST_LANES = 2**20

_PLAY = Program(lambda job, shard: job.play(shard[0], shard[1][0]), name="play")


class _Piece(NamedTuple):
    """As much of a request as falls in one chunk."""

    inputs: Any
    is_last: bool


class EpisodeRunner:
    """Every chunk has the same lanes, so no count of seeds compiles again.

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
        self.done, self.total, self.compile_seconds = 0, total, 0.0

    def capacity(self, job: Job) -> int:
        """The episodes in one chunk."""
        return self.lanes * job.episodes_per_lane * devices.device_count()

    def count_done(self, episodes: int) -> None:
        self.done += episodes
        self._progress(self.done, self.total)

    def play_one(self, job: Job, inputs: Any) -> Any:
        return next(self.play([(job, inputs)]))

    def play(self, requests: Iterable[tuple[Job, Any]]) -> Iterator[Any]:
        """The outputs of each job in turn, for its inputs: a range of seeds, or [episodes, ...].

        Neighbouring requests with one job share chunks, so that a large device stays full.
        """
        held = []
        for job, pieces, used, outputs in _one_ahead(self._dispatch(requests)):
            outputs = tree_index(jax.device_get(outputs), used)
            self.count_done(int(used.sum()))
            for inputs, is_last in pieces:
                own, outputs = _cut(outputs, count_inputs(inputs))
                held.append(own)
                if is_last:
                    yield job.on_host(_concatenate(held))
                    held = []

    def _dispatch(self, requests: Iterable[tuple[Job, Any]]) -> Iterator[tuple[Any, ...]]:
        for _, group in itertools.groupby(requests, lambda request: id(request[0])):
            (job, first), rest = next(group), map(operator.itemgetter(1), group)  # noqa: B031
            start = self._compile(job, _cut(_as_arrays(first), 0)[0])
            size = self.capacity(job)
            for pieces in _chunks(map(_as_arrays, itertools.chain([first], rest)), size):
                shards, used = _padded(_concatenate([piece.inputs for piece in pieces]), size)
                yield job, pieces, used, start(shards)

    def _compile(self, job: Job, no_inputs: Any) -> Callable[[Any], Any]:
        """JAX caches every stage, so this is quick unless a shape or a static setting is new."""
        began, fitting, memory = time.perf_counter(), self.lanes, devices.memory()
        try:
            compiled = _PLAY.compile(job, _padded(no_inputs, self.capacity(job))[0])
            # Unless the user says otherwise, leave room for the next chunk beside the last.
            needed = compiled.memory * (1 if self._chosen else 2)
            while memory and needed > memory:
                fitting, needed = fitting // 2, needed // 2
        except JaxRuntimeError as error:  # a TPU's compiler refuses what cannot fit
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            fitting //= 2
        self.compile_seconds += time.perf_counter() - began
        if fitting == self.lanes:
            return compiled.run
        if self._chosen or not fitting:
            raise InputError(
                f"{self.lanes:,} episodes at once do not fit in one device's memory: "
                "choose a smaller chunk, board or team"
            )
        self.lanes = fitting
        return self._compile(job, no_inputs)


def _as_arrays(inputs: Any) -> Any:
    return np.arange(inputs.start, inputs.stop, dtype="u4") if isinstance(inputs, range) else inputs


def _cut(tree: Any, count: int) -> tuple[Any, Any]:
    return tree_index(tree, slice(count)), tree_index(tree, slice(count, None))


def _concatenate(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)


def _chunks(requests: Iterable[Any], size: int) -> Iterator[list[_Piece]]:
    """Chunks of `size` episodes, of which only the last may have fewer."""
    pieces, room = [], size
    for inputs in requests:
        while count_inputs(inputs):
            taken, inputs = _cut(inputs, room)
            pieces.append(_Piece(taken, not count_inputs(inputs)))
            if not (room := room - count_inputs(taken)):
                yield pieces
                pieces, room = [], size
    if pieces:
        yield pieces


def _padded(inputs: Any, size: int) -> tuple[Any, np.ndarray]:
    """The inputs shared evenly among `size` places with each device's count; the places used."""
    shards = devices.device_count()
    counts = np.diff(np.arange(shards + 1) * count_inputs(inputs) // shards).astype(np.uint32)
    used = (np.arange(size // shards) < counts[:, None]).ravel()

    def padded(leaf: np.ndarray) -> np.ndarray:
        places = np.zeros((size, *leaf.shape[1:]), leaf.dtype)
        places[used] = leaf
        return places

    return (jax.tree.map(padded, inputs), counts), used


def _one_ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Each item once the next has been made, so that the devices work while the host does."""
    return (item for item, _ in itertools.pairwise(itertools.chain(items, [None])))
