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

LANES_PER_DEVICE = 4096
MOST_LANES = 2**18

Metrics = dict[str, np.ndarray]  # by name: bool, int64 or float64, one for each episode


def _play(setup: Setup, seeds: Array) -> dict[str, Array]:
    return play_out(setup.game, setup.team, seeds)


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
        for game, output, count, last in _one_ahead(self._dispatch(runs)):
            pieces.append({name: np.asarray(lanes)[:count] for name, lanes in output.items()})
            advance(count)
            if last:
                yield _joined(game, pieces)
                pieces = []

    def _dispatch(self, runs: Iterable[tuple[Setup, range]]) -> Iterator[tuple[Any, ...]]:
        offsets = np.arange(self.lanes, dtype=np.uint32)
        for setup, seeds in runs:
            start_chunk = self._compile(setup, offsets)
            for first in seeds[:: self.lanes]:
                count = min(self.lanes, seeds.stop - first)
                # Spare lanes repeat the last seed: they cannot pass 2**32 - 1, nor outlast it.
                output = start_chunk(np.minimum(offsets, count - 1) + np.uint32(first))
                yield setup.game, output, count, first + count == seeds.stop

    def _compile(self, setup: Setup, lanes: np.ndarray) -> Callable[[np.ndarray], Any]:
        """JAX caches every stage, so this is quick unless a shape or a static setting is new."""
        began = time.perf_counter()
        compiled = programs.compile_spread(_play, setup, lanes)
        self.compile_seconds += time.perf_counter() - began
        return compiled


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
