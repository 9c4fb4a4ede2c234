"""How much of each role's policy gradient is signal, before any training."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import stdtrit

from heistjax.agents.encoding import encode_view
from heistjax.core import Game, Role, Team
from heistjax.runtime.rollouts import Tick, rollout
from heistjax.runtime.teams import make_team
from heistjax.sweeps.statistics import Estimate

BLOCKS = 20  # of seeds, for the jackknife
_CHUNK = 256


class Gradient(NamedTuple):
    """Of one episode's estimate g. Each has a 95% interval, by the jackknife."""

    signal: Estimate  # |E g|^2, with no bias, and so possibly below 0
    noise: Estimate  # E |g - E g|^2, with no bias
    ratio: Estimate  # the jackknife takes off the bias of order 1/n that dividing brings


def signal_to_noise(game: Game, seeds: int) -> dict[str, Gradient]:
    """REINFORCE's gradient, for a linear softmax policy on the encoded view, at zero weights.

    That policy is uniform over the legal choices, and a role's seats share it. Returns are not
    discounted. The baseline is each tick's mean return over the next `seeds // BLOCKS` seeds.

    Args:
        game, seeds: It plays seeds from 1: at least `BLOCKS`, and a multiple of that.
    Returns:
        A `Gradient` for each role.
    """
    size, ticks = seeds // BLOCKS, int(game.rules.max_ticks)
    team = make_team(game, "random")

    def block(number: int, baseline: Any) -> Any:
        first, total = 1 + number * size, None
        for start in range(first, first + size, _CHUNK):
            chunk = np.arange(start, start + _CHUNK, dtype=np.uint32)
            sums = _chunk_sums(game, team, chunk, chunk < first + size, baseline, ticks)
            sums = jax.tree.map(lambda x: np.asarray(x, np.float64), sums)
            total = jax.tree.map(np.add, total, sums) if total else sums
        return total

    baseline = {x.name: np.zeros((ticks, len(x.seats)), np.float32) for x in game.roles}
    for role, sums in block(BLOCKS, baseline).items():
        baseline[role] = (sums.returns / sums.acted.clip(min=1)).astype(np.float32)
    blocks = jax.tree.map(lambda *x: np.stack(x), *(block(i, baseline) for i in range(BLOCKS)))
    return {role: jackknifed(x.gradient, x.square, size) for role, x in blocks.items()}


def jackknifed(sums: np.ndarray, squares: np.ndarray, size: int) -> Gradient:
    """From each block's sums of g and of |g|^2, [blocks, weights] and [blocks], over `size` draws.

    The square of a mean of n draws is too large by noise / n, which would hide a weak signal. So
    the signal is the mean product of two different draws.
    """

    def moments(total: np.ndarray, square: Any, count: int) -> tuple[Any, Any]:
        signal = ((total**2).sum(-1) - square) / (count * (count - 1))
        return signal, square / count - signal

    blocks, total, square = len(sums), sums.sum(0), squares.sum()
    whole = moments(total, square, blocks * size)
    less_one = moments(total - sums, square - squares, (blocks - 1) * size)

    def estimate(statistic: Callable[[Any, Any], Any]) -> Estimate:
        pseudo = blocks * statistic(*whole) - (blocks - 1) * statistic(*less_one)
        mean, se = float(pseudo.mean()), float(pseudo.std(ddof=1) / blocks**0.5)
        margin = se * float(stdtrit(blocks - 1, 0.975))
        return Estimate(mean, se, mean - margin, mean + margin)

    return Gradient(estimate(lambda x, _: x), estimate(lambda _, x: x), estimate(np.divide))


class _Sums(NamedTuple):
    gradient: Array  # [weights]
    square: Array
    returns: Array  # [ticks, seats]: from each tick on, where the seat acted
    acted: Array  # [ticks, seats]


@jax.jit(static_argnames="ticks")
def _chunk_sums(
    game: Game, team: Team, seeds: Array, counted: Array, baseline: Any, ticks: int
) -> dict[str, _Sums]:
    def episode(seed: Array, counted: Array) -> dict[str, _Sums]:
        played = rollout(game, team, seed, ticks)
        played = played._replace(live=played.live & counted)
        return {x.name: _role_sums(x, played, baseline[x.name]) for x in game.roles}

    return jax.tree.map(lambda x: x.sum(0), jax.vmap(episode)(seeds, counted))


def _role_sums(role: Role, played: Tick, baseline: Array) -> _Sums:
    view, live = played.views[role.name], played.live[:, None]
    acted = live & view.active
    returns = jax.lax.cumsum(jnp.where(live, played.outcome.reward[role.name], 0), reverse=True)

    def score(head: str) -> Array:
        legal = view.legal[head]
        chosen = jax.nn.one_hot(played.actions[role.name][head], legal.shape[-1])
        return chosen - legal / legal.sum(-1, keepdims=True).clip(min=1)

    scores = jnp.concatenate([score(head.name) for head in role.heads], -1)
    scores *= jnp.where(acted, returns - baseline, 0)[..., None]
    gradient = jnp.einsum("tsc,tsf->cf", scores, encode_view(role, view)).ravel()
    return _Sums(gradient, gradient @ gradient, acted * returns, acted.astype(jnp.float32))
