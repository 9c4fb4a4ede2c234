import json

import numpy as np
import pytest
from scipy import stats

from heistjax import InputError, compare, credit, make_team, sweep
from heistjax.analysis import credit as credit_module
from heistjax.runtime.jobs import Job
from heistjax.sweeps.statistics import correlation
from tests.support.errand import ERRAND

SEEDS = 6000  # a multiple of 3, 4 and 5, so that the shares are exact


@pytest.fixture(scope="module")
def result():
    return credit(ERRAND, seeds=SEEDS)


def test_shares_are_those_worked_out_by_hand(result):
    worker = result.roles["worker"]
    assert (result.success.value, worker.finished.value, worker.diluted.value) == (0.6, 0.75, 0.2)
    interval = stats.binomtest(900, 4500).proportion_ci(method="wilson")
    assert (worker.diluted.low, worker.diluted.high) == pytest.approx(interval)


def test_importance_is_the_drop_when_that_role_alone_is_hindered(result):
    # Half of the random actions are rests. The worker matters in every win, the guard in a third.
    for role, drop in {"worker": 0.1 * 0.6, "guard": 0.1 * 0.2}.items():
        x = result.roles[role].importance
        assert x.value == pytest.approx(drop, abs=3 * (drop / SEEDS) ** 0.5)
        assert x.high - x.low == pytest.approx(2 * 1.96 * (drop / SEEDS) ** 0.5, rel=0.15)
    assert result.roles["guard"].ability_importance.value == 0.2


def test_the_index_is_the_correlation_of_bonus_and_final_reward(result):
    seeds = np.arange(1, SEEDS + 1)
    finished = seeds % 4 != 0
    expected = stats.pearsonr(2.0 * finished, np.where(finished & (seeds % 5 != 0), 10, -10))
    assert result.roles["worker"].attribution.value == pytest.approx(expected.statistic)


def test_the_interval_of_a_correlation_has_the_width_of_its_sampling_spread():
    cells, chances = [(0, -10), (2, -10), (2, 0), (2, 10)], [0.05, 0.1, 0.05, 0.8]
    draws = np.random.default_rng(0).multinomial(4000, chances, size=1000)
    r, low, high = np.array([correlation(dict(zip(cells, row, strict=True))) for row in draws]).T
    assert 0.93 < np.mean((low < r.mean()) & (r.mean() < high)) < 0.97
    assert correlation({(0, 5): 3, (1, -5): 9}) == (-1, -1, -1)


@pytest.mark.parametrize(
    ("settings", "diluted", "attribution"),
    [
        ({"choice": 0}, "never finished", "bonus never varies"),
        ({"bonus": 0}, None, "bonus never varies"),
        ({"odds": 5}, None, None),
    ],
)
def test_undefined_measures_say_why(settings, diluted, attribution):
    result = credit(ERRAND, seeds=60, settings=settings)
    worker, guard = result.roles.values()
    assert (worker.diluted.undefined, worker.attribution.undefined) == (diluted, attribution)
    assert guard.finished == guard.diluted == guard.attribution
    assert (guard.finished.value, guard.finished.undefined) == (None, "no task")
    assert "nan" not in str(result) + json.dumps(result.to_dict(), allow_nan=False)


def test_a_bonus_that_outweighs_the_loss_is_not_diluted():
    assert credit(ERRAND, seeds=60, settings={"bonus": 10}).roles["worker"].diluted.value == 0


def test_parts_change_nothing_and_share_one_program(monkeypatch):
    result = credit(ERRAND, seeds=SEEDS)  # the fixture's program may have been evicted since
    monkeypatch.setattr(credit_module, "PART_SEEDS", 1700)
    monkeypatch.setattr(Job, "play", lambda *_: pytest.fail("it was traced again"))
    calls = []
    assert credit(ERRAND, seeds=SEEDS, progress=lambda *now: calls.append(now)) == result
    assert calls[-1] == (4 * SEEDS, 4 * SEEDS)


def test_a_privileged_policy_gets_the_state_and_is_labelled(result):
    seers = credit(ERRAND, "seers", SEEDS)
    assert seers.success == result.success
    assert (seers.privileged, result.privileged) == (True, False)
    assert "team seers (privileged)," in str(seers)
    assert make_team(ERRAND, "guard=seers").label == "guard=seers"
    assert make_team(ERRAND, "worker=seer").label == "worker=seer (privileged)"

    swept, paired = sweep(ERRAND, "seers", 60), compare(ERRAND, "eager", "seers", 60)
    assert swept.to_dict()["privileged"] is True
    assert "team seers (privileged)," in str(swept)
    assert paired.to_dict()["privileged"] == {"a": False, "b": True}
    assert "a: eager\nb: seers (privileged)\n" in str(paired)


def test_a_game_without_duties_is_refused():
    with pytest.raises(InputError, match=r"lighthouse-v0 has no tasks.*heist-tiny-v0"):
        credit("lighthouse")
