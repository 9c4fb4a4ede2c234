"""The one runner: any number of episodes on this host's devices, a fixed-size chunk at a time."""

import functools
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jax.errors import JaxRuntimeError

from heistjax._fused.lowering import Unsupported
from heistjax._xla.loops import fixed_trip
from heistjax._xla.trees import concatenate, tree_index
from heistjax.agents.learned import Learned, unsensed
from heistjax.errors import InputError, Progress, checked_progress, whole_number
from heistjax.provenance.tracing import TraceHashes, cache_scope
from heistjax.runtime import devices, fusing
from heistjax.runtime.compilation import Program
from heistjax.runtime.fused_play import Players
from heistjax.runtime.jobs import EPISODES_PER_LANE, Job, Metrics, draw_boards
from heistjax.runtime.tally import Tally, tally

CPU_LANES = 2048  # on one device. More would fall out of a core's cache.
_CPU_BUSY_BYTES = 2**22  # so fewer, if the policies of that many would rewrite more than this
ACCELERATOR_LANES = 65_536
_LONG_JOB_LANES = 262_144  # there, for a job that fills a chunk of them. They hide the launches.
MOST_LANES = 2**20
_LONGER = 4  # times the usual chunk, for a long job on the fused engine, to spare the host
_SHORT_JOB_TICKS = 500_000  # at the tick limit. Optimising a kernel would take longer than these.

_DRAW = Program(lambda game, shard: draw_boards(game, shard[0], shard[1][0]), name="draw")
_PLAY = Program(lambda job, shard: job.play(shard[0], shard[1], shard[2][0]), name="play")
_TALLY = Program(lambda _, shard: tuple(tally(shard[0], shard[1][0])), name="tally")


class Weighted(NamedTuple):
    """Episodes in no order, of which equal ones may share a row."""

    metrics: list[Metrics]  # for each job
    weights: np.ndarray | None  # the episodes that each row stands for, unless it is always one
    seeds: np.ndarray  # the lowest of those


class Finished(NamedTuple):
    """Some episodes that the host has played."""

    places: np.ndarray  # among the seeds, in no order
    results: Any  # as `Job.on_host` gives them


class Host(Protocol):
    """What plays a job whose team has seats in Python."""

    def play(self, job: Job, seeds: np.ndarray, extra: Any, most_lanes: int) -> Iterator[Finished]:
        """Yields its episodes as they finish, a few at a time."""


class _Inputs(NamedTuple):
    seeds: np.ndarray  # uint32[episodes]
    extra: Any  # [episodes, ...]: what each begins with as its `Episode.extra`


class _Piece(NamedTuple):
    """As much of a request as falls in one chunk."""

    inputs: _Inputs
    is_last: bool


class _Chunk(NamedTuple):
    """One call to the devices, which may still be running."""

    jobs: tuple[Job, ...]
    pieces: list[_Piece]
    seeds: np.ndarray  # [devices, room]
    counts: np.ndarray  # uint32[devices]: the episodes on each
    results: Callable[[], tuple[list[Any], Any]]  # each job's outputs, and any tally of them


class EpisodeRunner:
    """Plays jobs on this host's devices, a chunk of episodes at a time.

    Chunks come in two sizes, one episode to a lane or many, so few counts of seeds compile.
    `batch_divisor` divides the usual lanes, for jobs whose episodes hold much. `progress` is told
    how many of `total` episodes are done. A team with seats in Python needs a `host`.
    `engine` is one of `fusing.ENGINES`, or None for the fused one wherever it applies.
    """

    def __init__(
        self,
        chunk: int | None = None,
        progress: Progress = None,
        total: int = 0,
        batch_divisor: int = 1,
        host: Host | None = None,
        engine: str | None = "xla",
    ) -> None:
        self._engine, self._players = fusing.checked_engine(engine), Players()
        self.engines: set[str] = set()  # those that have played
        self.lanes = (CPU_LANES if devices.on_cpu() else ACCELERATOR_LANES) // batch_divisor
        long = total >= _LONG_JOB_LANES * EPISODES_PER_LANE * devices.device_count()
        if long and batch_divisor == 1 and not devices.on_cpu():
            self.lanes = _LONG_JOB_LANES
        if chunk is not None:
            self.lanes = -(-whole_number("chunk", chunk, 1, MOST_LANES) // devices.device_count())
        self._chosen, self._progress = chunk is not None, checked_progress(progress)
        self._refills = False  # it stays true, so that a last, short request compiles nothing
        self.trace_hash: Callable[..., str] = TraceHashes()
        self._host = host
        self.done, self.total, self.compile_seconds = 0, total, 0.0

    def capacity(self, job: Job) -> int:
        """Returns the episodes in one chunk."""
        return self.lanes * job.episodes_per_lane * devices.device_count()

    def count_done(self, episodes: int) -> None:
        self.done += episodes
        self._progress(self.done, self.total)

    def play_one(self, job: Job, seeds: Any, extra: Any = ()) -> Any:
        return next(self.play([(job, seeds, extra)]))

    def play(self, requests: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """Yields the outputs for each request: a job, its seeds, and any extra for each.

        Neighbouring requests with one job share chunks, so that a large device stays full.
        """
        for hosted, group in itertools.groupby(requests, lambda x: bool(x[0].team._hosted)):
            play = (
                functools.partial(itertools.starmap, self._in_order) if hosted else self._compiled
            )
            yield from play(group)

    def hosted(self, job: Job, seeds: Any, extra: Any = ()) -> Iterator[Finished]:
        """Yields episodes as they finish, a few at a time, for a team on the host."""
        assert self._host, "the caller must hand the runner a host"
        self._decline(Unsupported("a seat that plays in Python"))
        most = self.lanes * devices.device_count()
        for finished in self._host.play(job, np.asarray(seeds, np.uint32), extra, most):
            yield finished
            self.count_done(len(finished.places))

    def _in_order(self, *request: Any) -> Any:
        batches = list(self.hosted(*request))
        places, results = concatenate(batches)
        return _keyed_like(batches[0].results, tree_index(results, np.argsort(places)))

    def _compiled(self, requests: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        held = []
        for chunk in _one_ahead(self._dispatch(requests, tallied=False)):
            outputs = concatenate(_shares(chunk.results()[0][0], chunk.counts))
            self.count_done(int(chunk.counts.sum()))
            for inputs, is_last in chunk.pieces:
                own, outputs = _cut(outputs, len(inputs.seeds))
                held.append(own)
                if is_last:
                    yield chunk.jobs[0].on_host(concatenate(held))
                    held = []

    def tally(self, requests: Iterable[tuple[tuple[Job, ...], range]]) -> Iterator[list[Weighted]]:
        """Yields tallies for each request: several jobs, and the seeds that they all play.

        Neighbouring requests with the same jobs may get each other's episodes.
        """
        held = []
        for chunk in _one_ahead(self._dispatch(requests, tallied=True)):
            outputs, found = chunk.results()
            found = found and Tally(*jax.device_get(found))
            if found and found.size.max() * len(found.size) <= len(found.weights):
                shares = _shares((found.rows, found.weights, found.places), found.size)
            else:
                shares = _shares((outputs, None, None), chunk.counts)
            for device in np.flatnonzero(chunk.counts):
                rows, weights, places = shares[device]
                seeds = chunk.seeds[
                    device, slice(chunk.counts[device]) if places is None else places
                ]
                metrics = [job.on_host(x) for job, x in zip(chunk.jobs, rows, strict=True)]
                held.append(Weighted(metrics, weights, seeds))
            self.count_done(int(chunk.counts.sum()) * len(chunk.jobs))
            for _ in filter(lambda piece: piece.is_last, chunk.pieces):
                yield held
                held = []

    def _dispatch(self, requests: Iterable[tuple[Any, ...]], tallied: bool) -> Iterator[_Chunk]:
        for _, group in itertools.groupby(requests, lambda request: id(request[0])):
            job, waiting = _job_and_inputs(group)
            jobs = job if tallied else (job,)
            self._fit_the_cache(jobs)
            # As many as show whether a lane will have to play a second episode.
            first = [next(waiting)]
            while not self._refills and (piece := next(waiting, None)):
                self._refills = _count(first) > self.lanes * devices.device_count()
                first.append(piece)
            start, size = self._compile(jobs, first, tallied)
            for pieces in _chunks(itertools.chain(first, waiting), size):
                inputs, counts = _padded(concatenate([x.inputs for x in pieces]), size)
                seeds = inputs.seeds.reshape(len(counts), -1)
                yield _Chunk(jobs, pieces, seeds, counts, start(inputs, counts))

    def _fit_the_cache(self, jobs: tuple[Job, ...]) -> None:
        busy = max(sum(x._busy_bytes for x in job.team.policies.values()) for job in jobs)
        while devices.on_cpu() and not self._chosen and self.lanes * busy > _CPU_BUSY_BYTES:
            self.lanes //= 2

    def _size(self, job: Job) -> int:
        return self.capacity(job) if self._refills else self.lanes * devices.device_count()

    def _compile(self, jobs: tuple[Job, ...], first: list[_Inputs], tallied: bool) -> Any:
        """Returns a function from a chunk's inputs and counts to its `results`, and its size.

        Both engines have caches, so this is quick unless a shape or a static setting is new.
        """
        began = time.perf_counter()
        self._refills |= _count(first) > self.lanes * devices.device_count()
        found = self._fused(jobs, first, tallied) or self._on_xla(jobs, first, tallied)
        self.compile_seconds += time.perf_counter() - began
        return found

    def _decline(self, why: Unsupported) -> None:
        """Leave the work to XLA, unless the fused engine was asked for."""
        if self._engine == "fused":
            raise fusing.refusal(why) from None
        self.engines.add("xla")

    def _fused(self, jobs: tuple[Job, ...], first: list[_Inputs], tallied: bool) -> Any:
        policies = (unsensed(x) for job in jobs for x in job.team.policies.values())
        # A network would be declined, but only after the time that it takes to trace it.
        # No card has run these kernels yet, so on one they are played only on request.
        unsuited = fixed_trip() or any(isinstance(x, Learned) for x in policies)
        if self._engine == "xla" or (self._engine is None and unsuited):
            return self.engines.add("xla")
        ticks = max(self.total, _count(first)) * max(job.game.rules.max_ticks for job in jobs)
        short, size = ticks <= _SHORT_JOB_TICKS, self._size(jobs[0])
        size *= _LONGER if not self._chosen and self.total >= 4 * _LONGER * size else 1
        blank, counts = _padded(_cut(first[0], 0)[0], size)
        try:
            hashes = (self.trace_hash(job.game, job.team) for job in jobs)
            pairs = zip(jobs, hashes, strict=True)
            players = [self._players.player(job, blank, x, short) for job, x in pairs]
        except Unsupported as error:
            return self._decline(error)
        self.engines.add("fused")
        reduce = None
        if tallied and self._refills and not short:
            reduce = _TALLY.lower(None, ([x.outputs for x in players], counts)).compile().run

        def start(inputs: _Inputs, counts: np.ndarray) -> Any:
            playing = [player.start(inputs, counts) for player in players]

            def results() -> tuple[list[Any], Any]:
                outputs = [wait() for wait in playing]
                return outputs, reduce((outputs, counts)) if reduce else None

            return results

        return start, size

    def _on_xla(self, jobs: tuple[Job, ...], first: list[_Inputs], tallied: bool) -> Any:
        fitting, memory = self.lanes, devices.memory()
        (seeds, extra), counts = _padded(_cut(first[0], 0)[0], self._size(jobs[0]))
        rows = (-1, self.lanes)
        try:
            with _threads() as meanwhile:
                compiling, outputs = [], []
                for job in jobs:
                    with cache_scope(self.trace_hash(job.game)):
                        drawing = _DRAW.lower(job.game, (seeds.reshape(rows), counts))
                    drawn = meanwhile.submit(drawing.compile)
                    with cache_scope(self.trace_hash(job.game, job.team)):
                        playing = _PLAY.lower(job, (drawing.outputs, extra, counts))
                    compiling.append((drawn, meanwhile.submit(playing.compile)))
                    outputs.append(playing.outputs)
                # So few episodes as fit the lanes are not worth another program.
                wanted = tallied and self._refills
                reduce = _TALLY.lower(None, (outputs, counts)).compile().run if wanted else None
            programs = [(draw.result(), play.result()) for draw, play in compiling]
            # Unless the user says otherwise, leave room for the next chunk beside the last.
            needed = max(x.memory + y.memory for x, y in programs) * (1 if self._chosen else 2)
            while memory and needed > memory:
                fitting, needed = fitting // 2, needed // 2
        except JaxRuntimeError as error:  # a TPU's compiler refuses what cannot fit
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            fitting //= 2

        def start(inputs: _Inputs, counts: np.ndarray) -> Any:
            seeds, extra = (inputs.seeds.reshape(rows), counts), inputs.extra
            outputs = [play.run((draw.run(seeds), extra, counts)) for draw, play in programs]
            results = outputs, reduce((outputs, counts)) if reduce else None
            return lambda: results

        if fitting == self.lanes:
            return start, self._size(jobs[0])
        if self._chosen or not fitting:
            raise InputError(
                f"{self.lanes:,} episodes at once do not fit in one device's memory: "
                "choose a smaller chunk, board or team"
            )
        self.lanes = fitting
        self._refills |= _count(first) > self.lanes * devices.device_count()
        return self._on_xla(jobs, first, tallied)


@contextmanager
def _threads() -> Iterator[ThreadPoolExecutor]:
    """Yields a thread pool that is not waited for, so that Ctrl-C need not see a compile out."""
    threads = ThreadPoolExecutor(2)
    try:
        yield threads
    finally:
        threads.shutdown(wait=False)


def _job_and_inputs(requests: Iterator[tuple[Any, ...]]) -> tuple[Any, Iterator[_Inputs]]:
    def inputs(job: Any, seeds: Any, extra: Any = ()) -> _Inputs:
        if isinstance(seeds, range):
            seeds = np.arange(seeds.start, seeds.stop, dtype=np.uint32)
        return _Inputs(seeds, extra)

    first = next(requests)
    return first[0], itertools.starmap(inputs, itertools.chain([first], requests))


def _keyed_like(usual: Any, outputs: Any) -> Any:
    """Returns `outputs` with keys in the order of `usual`, since JAX sorts them."""
    if isinstance(usual, dict):
        return {name: outputs[name] for name in usual}
    return tuple(map(_keyed_like, usual, outputs)) if type(usual) is tuple else outputs


def _count(requests: list[_Inputs]) -> int:
    return sum(len(inputs.seeds) for inputs in requests)


def _cut(tree: Any, count: int) -> tuple[Any, Any]:
    return tree_index(tree, slice(count)), tree_index(tree, slice(count, None))


def _chunks(requests: Iterable[_Inputs], size: int) -> Iterator[list[_Piece]]:
    """Yields chunks of `size` episodes, of which only the last may have fewer."""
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


def _padded(inputs: _Inputs, size: int) -> tuple[_Inputs, np.ndarray]:
    """Share the inputs evenly among `size` places. Returns them, and each device's count."""
    shards = devices.device_count()
    counts = np.diff(np.arange(shards + 1) * len(inputs.seeds) // shards).astype(np.uint32)
    if len(inputs.seeds) == size:
        return inputs, counts
    used = (np.arange(size // shards) < counts[:, None]).ravel()

    def padded(leaf: np.ndarray) -> np.ndarray:
        places = np.zeros((size, *leaf.shape[1:]), leaf.dtype)
        places[used] = leaf
        return places

    return jax.tree.map(padded, inputs), counts


def _shares(tree: Any, counts: Any) -> list[Any]:
    """Returns the first `counts` of each device's rows, on the host."""
    tree = jax.tree.map(
        lambda x: x.reshape(len(counts), len(x) // len(counts), *x.shape[1:]), jax.device_get(tree)
    )
    return [tree_index(tree, (device, slice(count))) for device, count in enumerate(counts)]


def _one_ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Yields each item once the next is made, so that devices work while the host does."""
    return (item for item, _ in itertools.pairwise(itertools.chain(items, [None])))
