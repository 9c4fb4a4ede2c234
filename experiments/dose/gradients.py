"""How much of each role's policy gradient is signal, before any training."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import stdtrit

from heistjax._xla.trees import stack
from heistjax.agents.encoding import encode_view
from heistjax.core import Game, Role
from heistjax.runtime.rollouts import Tick, rollout
from heistjax.sweeps.statistics import Estimate
from heistjax.teams import make_team

BLOCKS = 20  # of seeds, for the jackknife
_CHUNK = 256


class Gradient(NamedTuple):
    """Of one episode's estimate g. Each has a 95% interval, by the jackknife."""

    signal: Estimate  # |E g|^2, with no bias, and so possibly below 0
    noise: Estimate  # E |g - E g|^2, with no bias
    ratio: Estimate  # less the bias of order 1/n that dividing brings


class Lottery(NamedTuple):
    """Rewards to put in place of the game's, with luck that no action can change."""

    chances: Sequence[float]
    rewards: Callable[[Tick], Sequence[Mapping[str, Array]]]  # for each: [ticks, seats] by role


AS_PLAYED = Lottery([1.0], lambda played: [played.outcome.reward])


def signal_to_noise(
    game: Game, seeds: int, lotteries: Sequence[Lottery] = (AS_PLAYED,)
) -> list[dict[str, Gradient]]:
    """REINFORCE's gradient, for a linear softmax policy on the encoded view, at zero weights.

    That policy is uniform over the legal choices, and a role's seats share it. Returns are not
    discounted. The baseline is each tick's mean return over the next `seeds // BLOCKS` seeds.

    Args:
        game, seeds: It plays `BLOCKS` equal blocks of the seeds from 1.
        lotteries: Each with as many outcomes. Their luck is summed over and not drawn, so a rare
            prize needs no more seeds.
    Returns:
        For each lottery, a `Gradient` for each role.
    """
    size, ticks = seeds // BLOCKS, int(game.rules.max_ticks)
    team, chances = make_team(game, "random"), np.array([x.chances for x in lotteries], "f4")

    def episode(seed: Array) -> tuple[Tick, Any]:
        played = rollout(game, team, seed, ticks)
        return played, stack([stack(list(x.rewards(played))) for x in lotteries])

    @jax.jit
    def chunk(seeds: Array, counted: Array, baseline: Any) -> dict[str, _Sums]:
        played, rewards = jax.vmap(episode)(seeds)
        played = played._replace(live=played.live & counted[:, None])
        return {x.name: _sums(x, played, rewards[x.name], chances, baseline) for x in game.roles}

    def block(number: int, baseline: Any) -> Any:
        first, total = 1 + number * size, None
        for start in range(first, first + size, _CHUNK):
            own = np.arange(start, start + _CHUNK, dtype=np.uint32)
            sums = chunk(own, own < first + size, baseline)
            sums = jax.tree.map(lambda x: np.asarray(x, np.float64), sums)
            total = jax.tree.map(np.add, total, sums) if total else sums
        return total

    zeros = {x.name: np.zeros((len(chances), ticks, len(x.seats)), "f4") for x in game.roles}
    means = {
        k: np.float32(x.returns / x.acted.clip(min=1)) for k, x in block(BLOCKS, zeros).items()
    }
    blocks = jax.tree.map(lambda *x: np.stack(x, 1), *(block(i, means) for i in range(BLOCKS)))
    return [
        {role: jackknifed(x.gradient[i], x.square[i], size) for role, x in blocks.items()}
        for i in range(len(chances))
    ]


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
    """Over episodes, of the means over each lottery's luck."""

    gradient: Array  # [lotteries, weights]
    square: Array  # [lotteries]
    returns: Array  # [lotteries, ticks, seats]: from each tick on, where the seat acted
    acted: Array  # [ticks, seats]


def _sums(role: Role, played: Tick, rewards: Array, chances: Any, baseline: Any) -> _Sums:
    """`rewards` are [episodes, lotteries, outcomes, ticks, seats]. n and m count decisions."""
    view, live = played.views[role.name], played.live[..., None]
    acted = live & view.active
    returns = jax.lax.cumsum(jnp.where(live[:, None, None], rewards, 0), 3, reverse=True)
    advantages = jnp.where(acted[:, None, None], returns - baseline[role.name][:, None], 0)

    def score(head: str) -> Array:
        legal = view.legal[head]
        chosen = jax.nn.one_hot(played.actions[role.name][head], legal.shape[-1])
        return chosen - legal / legal.sum(-1, keepdims=True).clip(min=1)

    scores = jnp.concatenate([score(head.name) for head in role.heads], -1)
    scores, inputs = (jax.lax.collapse(x, 1, 3) for x in (scores, encode_view(role, view)))
    advantages = jax.lax.collapse(advantages, 3)
    weighted = jnp.einsum("lo,elon,enc->enlc", chances, advantages, scores)
    gradient = jnp.einsum("enlc,enf->lcf", weighted, inputs).reshape(len(chances), -1)
    # Each episode's |g|^2, with no need to form its g.
    products = (scores @ scores.mT) * (inputs @ inputs.mT)
    squares = (jnp.einsum("elon,enm->elom", advantages, products) * advantages).sum((0, 3))
    mean_returns = jnp.einsum("lo,elots,ets->lts", chances, returns, acted.astype(jnp.float32))
    return _Sums(gradient, (chances * squares).sum(1), mean_returns, acted.sum(0))
