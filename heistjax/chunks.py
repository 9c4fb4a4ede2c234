"""Playing any number of seeds, one fixed-size chunk at a time."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from jax import Array

from heistjax import devices, programs
from heistjax.core import Game
from heistjax.errors import InputError, whole_number
from heistjax.plans import Setup
from heistjax.rollouts import play_out

LANES_PER_DEVICE = 2048
MOST_LANES = 2**18
ROUNDS = 16  # episodes for each lane in one call to the device

Metrics = dict[str, np.ndarray]  # by name: bool, int64 or float64, one for each episode


def _play(setup: Setup, share: tuple[Array, Array]) -> dict[str, Array]:
    seeds, (count,) = share
    return play_out(setup.game, setup.team, seeds, count, len(seeds) // ROUNDS)


class Player:
    """Plays runs of seeds. Every chunk has the same lanes, so no count of seeds compiles again."""

    def __init__(self, chunk: int | None = None) -> None:
        count = devices.device_count()
        default = min(LANES_PER_DEVICE * count, MOST_LANES)
        wanted = whole_number("chunk", default if chunk is None else chunk, 1, MOST_LANES)
        self.lanes = -(-wanted // count) * count
        self.compile_seconds = 0.0

    def play(
        self, runs: Iterable[tuple[Setup, range]], advance: Callable[[int], None]
    ) -> Iterator[Metrics]:
        """The metrics of each run in turn. `advance` is told how many episodes each chunk held."""
        pieces = []
        for game, output, played, last in _one_ahead(self._dispatch(runs)):
            pieces.append({name: np.asarray(values)[played] for name, values in output.items()})
            advance(int(played.sum()))
            if last:
                yield _joined(game, pieces)
                pieces = []

    def _dispatch(self, runs: Iterable[tuple[Setup, range]]) -> Iterator[tuple[Any, ...]]:
        size = self.lanes * ROUNDS
        for setup, seeds in runs:
            start_chunk = self._compile(setup, _shares(range(0), size)[:2])
            for first in seeds[::size]:
                stop = min(first + size, seeds.stop)
                *shares, played = _shares(range(first, stop), size)
                yield setup.game, start_chunk(tuple(shares)), played, stop == seeds.stop

    def _compile(self, setup: Setup, shares: Any) -> Callable[[Any], Any]:
        """JAX caches every stage, so this is quick unless a shape or a static setting is new."""
        began = time.perf_counter()
        compiled = programs.compile_spread(_play, setup, shares)
        self.compile_seconds += time.perf_counter() - began
        return compiled


def _shares(seeds: range, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`seeds` dealt evenly into `size` places, each device's count, and the places used."""
    count = devices.device_count()
    counts = np.diff(np.arange(count + 1) * len(seeds) // count).astype(np.uint32)
    used = (np.arange(size // count) < counts[:, None]).ravel()
    places = np.zeros(size, np.uint32)
    places[used] = np.arange(seeds.start, seeds.stop)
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
