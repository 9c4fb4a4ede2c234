"""Steps a second under random play. `docs/speed.md` gives the method."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax._xla.loops import TICKS_PER_SYNC, fixed_trip, repeat
from heistjax._xla.trees import stack, tree_index
from heistjax.core import Game, Head, Role
from heistjax.errors import InputError, whole_number
from heistjax.runtime import devices
from heistjax.runtime.autoreset import AutoResetState, BulkReset
from heistjax.runtime.compilation import Program

BATCHES = (1024, 4096)
ACCELERATOR_BATCHES = (4096, 65_536)
SCAN = 32  # ticks in one call


class Workload(NamedTuple):
    """One device's share of a benchmark, for any simulator."""

    start: Callable[[Array], Any]  # from the device's number to its carry
    tick: Callable[[Any], tuple[Any, Any]]  # the next carry, and what agents receive in each lane
    prepare: Callable[[Any], Any] = lambda carry: carry  # for an accelerator's next 16 ticks


Build = Callable[[int], Workload]  # from the lanes on one device


class Carry(NamedTuple):
    state: Any
    checksum: Array  # float32[lanes]


class Speed(NamedTuple):
    steps_per_s: float  # the best repeat
    worst_steps_per_s: float
    compile_seconds: float
    batch: int
    checksum: float  # after the first call, so the same on every run


def usual_batches() -> Sequence[int]:
    return BATCHES if devices.on_cpu() else ACCELERATOR_BATCHES


def checksum(received: Any) -> Array:
    """Returns a sum over all that each lane received, so that XLA can drop no work."""
    leaves = jax.tree.leaves(received)
    sums = [x.sum(tuple(range(1, x.ndim)), dtype=jnp.float32) for x in leaves]
    return sum(sums[1:], sums[0])


def random_actions(game: Game, seed: Array, tick: Array) -> dict[str, dict[str, Array]]:
    streams = iter(range(rng.POLICY_STREAMS, 2**32))

    def by_seat(role: Role, head: Head) -> Array:
        random = (rng.draw(seed, next(streams), tick) for _ in role.seats)
        return stack([rng.below(word, len(head.choices)) for word in random])

    return {role.name: {h.name: by_seat(role, h) for h in role.heads} for role in game.roles}


def random_play(game: Game, lanes: int) -> Workload:
    """Returns a workload of uniform choices, with auto-reset and every view and reward."""
    env = BulkReset(game, lanes)
    choices = functools.partial(random_actions, game)

    def tick(batch: AutoResetState) -> tuple[AutoResetState, Any]:
        batch, moved = env.step(batch, jax.vmap(choices)(batch.states.seed, batch.states.tick))
        return batch, (moved.views, moved.outcome.reward)

    spacing = np.uint32((2**32 - 1) // devices.device_count())
    return Workload(lambda device: env.reset(1 + device * spacing)[0], tick, env.prepare)


def scan(workload: Workload, carry: Carry) -> Carry:
    """Play `SCAN` ticks of `workload`."""

    def one(carry: Carry) -> Carry:
        state, received = workload.tick(carry.state)
        return Carry(state, carry.checksum + checksum(received))

    def several(carry: Carry) -> Carry:
        return repeat(TICKS_PER_SYNC, one, carry._replace(state=workload.prepare(carry.state)))

    return (
        repeat(SCAN // TICKS_PER_SYNC, several, carry) if fixed_trip() else repeat(SCAN, one, carry)
    )


def compile_workload(workload: Workload, lanes: int) -> tuple[Any, Any]:
    """Returns the compiled scan over all devices, and its first carry."""

    def on_each_device(function: Callable[[Any], Any]) -> Any:
        def on_device(_: None, carry: Any) -> Any:
            result = function(tree_index(carry, 0))
            return jax.tree.map(lambda x: x[None].astype(x.dtype), result)

        return on_device

    start = on_each_device(lambda device: Carry(workload.start(device), jnp.zeros(lanes, "f4")))
    carry = devices.sharded_jit(start)(None, np.arange(devices.device_count(), dtype=np.uint32))
    ticks = Program(on_each_device(lambda carry: scan(workload, carry)))
    return ticks.lower(None, carry).compile().run, carry


class _Stopwatch:
    """A workload, compiled at one batch and warmed up."""

    def __init__(self, build: Build, lanes: int) -> None:
        began = time.perf_counter()
        self.scan, carry = compile_workload(build(lanes), lanes)
        self.compile_seconds = time.perf_counter() - began
        self.batch, self.carry = lanes * devices.device_count(), self.scan(carry)
        self.checksum = float(np.asarray(self.carry.checksum).sum(dtype=np.float64))
        self.rates: list[float] = []

    def repeat(self, seconds: float) -> None:
        calls, began = 0, time.perf_counter()
        while not calls or time.perf_counter() - began < seconds:
            self.carry, calls = jax.block_until_ready(self.scan(self.carry)), calls + 1
        self.rates.append(calls * SCAN * self.batch / (time.perf_counter() - began))

    def speed(self) -> Speed:
        best, worst = max(self.rates), min(self.rates)
        return Speed(best, worst, self.compile_seconds, self.batch, self.checksum)


def check_timing(repeats: int, seconds: float) -> None:
    whole_number("repeats", repeats, 1, 1000)
    if not 0 < seconds <= 3600:
        raise InputError(f"seconds must be above 0 and at most 3600, not {seconds}")


def measure_together(
    trials: Sequence[tuple[Build, int]], repeats: int, seconds: float
) -> list[Speed]:
    """Time each workload at its batch. A repeat lasts at least `seconds`.

    They take turns, so that a slow minute on the machine does not fall on one of them alone.
    """
    count = devices.device_count()
    check_timing(repeats, seconds)
    shares = [(x, -(-whole_number("a batch", batch, 1, 2**20) // count)) for x, batch in trials]

    watches = [_Stopwatch(build, lanes) for build, lanes in shares]
    for _ in range(repeats):
        for watch in watches:
            watch.repeat(seconds)
    return [watch.speed() for watch in watches]


def measure(
    build: Build, batches: Sequence[int] = BATCHES, repeats: int = 3, seconds: float = 1.0
) -> list[Speed]:
    return measure_together([(build, batch) for batch in batches], repeats, seconds)
