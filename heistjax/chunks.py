"""Playing any number of seeds on this host's devices, one fixed-size chunk at a time."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from jax import Array
from jax.errors import JaxRuntimeError

from heistjax import devices, programs
from heistjax.core import Game
from heistjax.errors import InputError, whole_number
from heistjax.plans import Setup
from heistjax.rollouts import play_out

CPU_LANES = 2048  # on one device. More would fall out of a core's cache.
ACCELERATOR_LANES = 65_536
MOST_LANES = 2**20
ROUNDS = 16  # episodes for each lane in one call to the device

Metrics = dict[str, np.ndarray]  # by name: bool, int64 or float64, one for each episode


class _Piece(NamedTuple):
    """As much of a run of seeds as falls in one chunk."""

    seeds: range
    ends_run: bool


def _play(setup: Setup, share: tuple[Array, Array]) -> dict[str, Array]:
    seeds, (count,) = share
    return play_out(setup.game, setup.team, seeds, count, len(seeds) // ROUNDS)[0]


class Player:
    """Plays runs of seeds. Every chunk has the same lanes, so no count of seeds compiles again."""

    def __init__(self, chunk: int | None = None) -> None:
        self._chosen = chunk is not None
        self.lanes = CPU_LANES if devices.on_cpu() else ACCELERATOR_LANES  # on each device
        if chunk is not None:
            self.lanes = -(-whole_number("chunk", chunk, 1, MOST_LANES) // devices.device_count())
        self.compile_seconds = 0.0

    def play(
        self, runs: Iterable[tuple[Setup, range]], advance: Callable[[int], object]
    ) -> Iterator[Metrics]:
        """The metrics of each run in turn. `advance` is told how many episodes each chunk held.

        Neighbouring runs of one `Setup` share chunks, so that a large device stays full.
        """
        held: list[Metrics] = []
        for game, pieces, used, output in _one_ahead(self._dispatch(runs)):
            metrics = {name: np.asarray(values)[used] for name, values in output.items()}
            advance(int(used.sum()))
            for seeds, ends_run in pieces:
                held.append({name: values[: len(seeds)] for name, values in metrics.items()})
                metrics = {name: values[len(seeds) :] for name, values in metrics.items()}
                if ends_run:
                    yield _joined(game, held)
                    held = []

    def _dispatch(self, runs: Iterable[tuple[Setup, range]]) -> Iterator[tuple[Any, ...]]:
        for _, group in itertools.groupby(runs, lambda run: id(run[0])):
            (setup, first), rest = next(group), (seeds for _, seeds in group)  # noqa: B031
            start_chunk = self._compile(setup)
            size = self._places()
            for pieces in _cut(itertools.chain([first], rest), size):
                *shares, used = _shares([piece.seeds for piece in pieces], size)
                yield setup.game, pieces, used, start_chunk(tuple(shares))

    def _places(self) -> int:
        return self.lanes * ROUNDS * devices.device_count()

    def _compile(self, setup: Setup) -> Callable[[Any], Any]:
        """JAX caches every stage, so this is quick unless a shape or a static setting is new."""
        began = time.perf_counter()
        try:
            program = programs.compile_spread(_play, setup, _shares([range(0)], self._places())[:2])
            # Unless the user says otherwise, leave room for the next chunk beside the last.
            needed = program.memory * (1 if self._chosen else 2)
            fitting = _lanes_that_fit(self.lanes, needed, devices.memory())
        except JaxRuntimeError as error:  # a TPU's compiler refuses what cannot fit
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            fitting = self.lanes // 2
        self.compile_seconds += time.perf_counter() - began
        if fitting == self.lanes:
            return program.run
        if self._chosen or not fitting:
            raise InputError(
                f"{self.lanes:,} episodes at once do not fit in one device's memory: "
                "choose a smaller chunk, board or team"
            )
        self.lanes = fitting
        return self._compile(setup)


def _lanes_that_fit(lanes: int, needed: int, memory: int | None) -> int:
    while memory and needed > memory:
        lanes, needed = lanes // 2, needed // 2
    return lanes


def _cut(runs: Iterable[range], size: int) -> Iterator[list[_Piece]]:
    """Chunks of `size` seeds, of which only the last may have fewer."""
    pieces, room = [], size
    for seeds in runs:
        while seeds:
            taken, seeds = seeds[:room], seeds[room:]
            pieces.append(_Piece(taken, not seeds))
            if not (room := room - len(taken)):
                yield pieces
                pieces, room = [], size
    if pieces:
        yield pieces


def _shares(runs: list[range], size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The seeds dealt evenly into `size` places, each device's count, and the places used."""
    count = devices.device_count()
    seeds = np.concatenate([np.arange(run.start, run.stop) for run in runs])
    counts = np.diff(np.arange(count + 1) * len(seeds) // count).astype(np.uint32)
    used = (np.arange(size // count) < counts[:, None]).ravel()
    places = np.zeros(size, np.uint32)
    places[used] = seeds
    return places, counts, used


def _one_ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Each item once the next has been made, so that the devices work while the host does."""
    held: list[Any] = []
    for item in items:
        yield from held
        held = [item]
    yield from held


def _joined(game: Game, pieces: list[Metrics]) -> Metrics:
    refined = game.refine({name: np.concatenate([p[name] for p in pieces]) for name in pieces[0]})
    metrics = {}
    for name in game.metric_names:
        wide = {"b": "bool", "i": "int64", "u": "int64"}.get(refined[name].dtype.kind, "float64")
        metrics[name] = refined[name].astype(wide)
        if not np.isfinite(metrics[name]).all():
            raise InputError(f"{game.id} gave a {name} that is not finite: check its settings")
    return metrics
