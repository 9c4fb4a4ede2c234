"""Random play on the fused engine, which writes every seat's view and reward on every tick."""

import time
from typing import Any

import jax
import numpy as np

from heistjax.core import Game, State, Team
from heistjax.runtime import benchmark
from heistjax.runtime.benchmark import Speed
from heistjax.runtime.jobs import Job
from heistjax.runtime.rollouts import Episode, Overrule
from heistjax.runtime.runner import EpisodeRunner

_FOREVER = 2**40  # episodes in all, so that the kernel is optimised


class _RandomPlay(Job):
    """Keeps what the seats receive in the episode's state, which each tick stores in memory."""

    def begin(self, state: State, extra: Any) -> Episode:
        rewards = {role.name: np.zeros(len(role.seats), np.float32) for role in self.game.roles}
        return Episode(state, {}, (self.game.observe(state), rewards))

    def advance(self, episode: Episode, overrule: Overrule | None = None) -> tuple[Episode, Any]:
        actions = benchmark.random_actions(self.game, episode.state.seed, episode.state.tick)
        state, outcome = self.game.step(episode.state, actions)
        return Episode(state, {}, (self.game.observe(state), outcome.reward)), None

    def finish(self, episode: Episode, outputs: Any) -> Any:
        return episode.state.tick, benchmark.checksum(
            jax.tree.map(lambda x: x[None], episode.extra)
        )[0]

    def on_host(self, outputs: Any) -> Any:
        return outputs


def measure(game: Game, batch: int, repeats: int, seconds: float) -> Speed:
    """Time calls of `16 * batch` episodes. The checksum is of the first call's last views."""
    benchmark.check_timing(repeats, seconds)
    job, runner = (
        _RandomPlay(game, Team("random", {})),
        EpisodeRunner(batch, total=_FOREVER, engine="fused"),
    )
    size, rates = runner.capacity(job), []
    checksum = float(runner.play_one(job, range(1, size + 1))[1].sum(dtype=np.float64))
    compile_seconds = runner.compile_seconds
    for _ in range(repeats):
        steps, began = 0, time.perf_counter()

        def calls(began: float = began) -> Any:
            first = 1
            while first == 1 or time.perf_counter() - began < seconds:
                yield job, np.arange(first, first := first + size).astype(np.uint32)

        for ticks, _ in runner.play(calls()):
            steps += int(ticks.sum(dtype=np.int64))
        rates.append(steps / (time.perf_counter() - began))
    return Speed(max(rates), min(rates), compile_seconds, batch, checksum)
