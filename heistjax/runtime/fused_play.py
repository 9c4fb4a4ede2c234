"""Playing a chunk of episodes on the fused engine: on every core of a CPU, or on each GPU."""

import functools
import itertools
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from heistjax._fused.lowering import Unsupported
from heistjax._xla.trees import tree_index
from heistjax.runtime import devices, fusing
from heistjax.runtime.compilation import Program
from heistjax.runtime.jobs import Job

_SLICE = 1024  # episodes. Lanes idle at the end of each call, so shorter ones waste more.


class Player(NamedTuple):
    outputs: Any  # the shapes of a chunk's
    # From a chunk's inputs and each device's count of them, to a function that awaits its outputs.
    start: Callable[[Any, np.ndarray], Callable[[], Any]]


class Players:
    """Makes a `Player` for each job. All stop once this is dropped, or a wait is interrupted."""

    def __init__(self) -> None:
        self._cores, self._stop = devices.usable_cores(), np.zeros(1, bool)
        self._threads = ThreadPoolExecutor(self._cores)
        weakref.finalize(self, self._stop.fill, True)

    def player(self, job: Job, blank: Any, hashed: str, short: bool) -> Player:
        """Returns one for chunks like `blank`, of seeds and extras, or raises `Unsupported`."""
        if not devices.on_cpu():
            return _on_gpu(job, blank, hashed)
        fused = fusing.fuse(job, blank[1], hashed, short)
        return Player(fused.outputs(len(blank[0])), functools.partial(self._start, fused, job))

    def _start(self, fused: fusing.Fused, job: Job, inputs: Any, counts: np.ndarray) -> Any:
        stop, outputs = self._stop, fused.outputs(size := len(inputs[0]))
        shared = list(map(np.asarray, jax.tree.leaves(job)))

        def play(some: slice) -> None:
            played = fused.play(shared, tree_index(inputs, some), stop)
            jax.tree.map(lambda whole, part: np.copyto(whole[some], part), outputs, played)

        threads, width = -(-self._cores // len(counts)), fused.kernel.plan.width
        shares = zip(range(0, size, size // len(counts)), counts.tolist(), strict=True)
        pieces = itertools.chain(*(_pieces(*share, threads, width) for share in shares))
        return functools.partial(
            self._wait, [self._threads.submit(play, x) for x in pieces], outputs
        )

    def _wait(self, playing: list[Future[None]], outputs: Any) -> Any:
        try:
            for future in playing:
                future.result()
        except BaseException:
            self._stop.fill(True)
            raise
        return outputs


def _pieces(start: int, count: int, threads: int, width: int) -> list[slice]:
    """Returns `count` episodes cut in up to four pieces for each thread, so none waits long."""
    pieces = threads * min(max(count // (threads * _SLICE), 1), 4)
    size, stop = width * max(-(-count // (pieces * width)), 1), start + count
    return [slice(x, min(x + size, stop)) for x in range(start, stop, size)]


def _on_gpu(job: Job, blank: Any, hashed: str) -> Player:
    if not devices.on_nvidia():
        raise Unsupported("on any accelerator but NVIDIA's")
    kernel, structure = fusing.fuse_for_gpu(job, blank[1], hashed)
    lowered = _gpu_program(kernel, structure).lower(jax.tree.leaves(job), blank)
    run = lowered.compile().run

    def start(inputs: Any, counts: np.ndarray) -> Any:
        outputs = run(inputs)
        return lambda: outputs

    return Player(lowered.outputs, start)


@functools.lru_cache(16)
def _gpu_program(kernel: Any, structure: Any) -> Program:
    return Program(lambda shared, x: structure.unflatten(kernel.play(shared, jax.tree.leaves(x))))
