import numpy as np
import pytest

from experiments.dose.gradients import Lottery, jackknifed, signal_to_noise
from tests.support.gamble import GAMBLE


@pytest.mark.parametrize("stake", [0.0, 2.0])
def test_a_game_whose_gradient_is_known(stake):
    """The worker's score is +-1/2 on two choices, times three features of which two are 1.

    So its square is 1, and E|g|^2 is the reward's variance, 1/4 + stake^2. For each side of the
    coin, the mean gradient is +-1/8 on each choice, and the two sides cancel in `active`.
    The gambler's is +-stake/2 on each choice, for two features.
    """
    (found,) = signal_to_noise(GAMBLE.configure(stake=stake), 100_000)
    for role, signal in {"worker": 1 / 16, "gambler": stake**2}.items():
        noise = 1 / 4 + stake**2 - signal
        for x, known in zip(found[role], (signal, noise, signal / noise), strict=True):
            assert x.mean == pytest.approx(known, abs=4 * x.se + 0.01 * known)
            assert x.se < 0.05 * known + 1e-3


def test_a_lottery_adds_its_variance_to_the_noise_and_leaves_the_signal():
    def rare(chance):
        """A mean of 0, and a variance of (1 - chance) / chance."""

        def rewards(played):
            prizes = (1 - chance) / chance, -1
            return [{k: x + prize for k, x in played.outcome.reward.items()} for prize in prizes]

        return Lottery([chance, 1 - chance], rewards)

    found = signal_to_noise(GAMBLE.configure(stake=0), 20_000, [rare(0.5), rare(1e-4)])
    for x, variance in zip(found, (1, 9999), strict=True):
        assert x["worker"].signal.mean == pytest.approx(1 / 16, rel=0.03)
        assert x["worker"].noise.mean == pytest.approx(3 / 16 + variance, rel=0.003)


def test_a_signal_far_below_the_noise_of_its_mean_is_not_overstated():
    """Squaring the mean of these 200 draws would give a ratio of 0.006."""
    dice, found = np.random.default_rng(0), []
    for _ in range(2000):
        draws = dice.normal(0.001**0.5, 1, (20, 10, 30))
        found.append(jackknifed(draws.sum(1), (draws**2).sum((1, 2)), 10))
    signal, noise, ratio = np.mean([[x.mean for x in each] for each in found], 0)
    assert (signal, ratio) == pytest.approx((0.03, 0.001), rel=0.1)
    assert noise == pytest.approx(30, rel=0.002)
    assert np.mean([x.ratio.low < 0.001 < x.ratio.high for x in found]) > 0.93
