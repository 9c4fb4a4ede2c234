import functools
import itertools
import statistics

import jax
import numpy as np
import pytest

from heistjax import InputError, Policy, compare, sweep
from heistjax.runtime import fusing
from heistjax.runtime.jobs import Job
from heistjax.sweeps import scheduler
from tests.support.dice import DICE, Dice, Rules, expected


def column(name, seeds, **settings):
    return [expected(seed, **settings)[name] for seed in seeds]


def assert_describes(estimate, values):
    assert estimate.mean == statistics.mean(values)
    assert estimate.se == pytest.approx(statistics.stdev(values) / len(values) ** 0.5, rel=1e-12)


def test_a_sweep_gives_the_exact_mean_of_its_seeds():
    result = sweep(DICE, "choosy", 500, first_seed=40, settings={"target": "9"})
    (row,) = result.rows
    assert row.settings == {"faces": 6, "target": 9, "max_ticks": 5, "least": 3}
    assert (row.episodes, result.episodes_played, result.team) == (500, 500, "choosy")
    assert list(row.metrics) == ["score", "success", "ticks", "total"]
    assert [name for name, estimate in row.metrics.items() if estimate.rate] == ["success"]
    for name, estimate in row.metrics.items():
        assert_describes(estimate, column(name, range(40, 540), target=9, least=3))


@pytest.mark.parametrize(("chunk", "part"), [(1, 2**18), (7, 100), (64, 64), (1000, 33)])
def test_results_are_bit_identical_for_any_chunk_and_part(monkeypatch, chunk, part):
    usual = sweep(DICE, seeds=301).rows
    monkeypatch.setattr(scheduler, "PART_SEEDS", part)
    assert sweep(DICE, seeds=301, chunk=chunk).rows == usual


@pytest.mark.parametrize("first", [0, 2**31 - 2, 2**32 - 3])
def test_seeds_reach_both_ends_of_their_range(first):
    (row,) = sweep(DICE, seeds=3, first_seed=first).rows
    assert_describes(row.metrics["score"], column("score", range(first, first + 3)))


def test_a_grid_is_the_product_of_game_and_team_settings():
    result = sweep(DICE, seeds=50, grid={"faces": [6, 4], "least": np.arange(1, 4)})
    points = list(itertools.product([6, 4], [1, 2, 3]))
    assert [(row.settings["faces"], row.settings["least"]) for row in result.rows] == points
    for row in result.rows:
        assert_describes(row.metrics["score"], column("score", range(1, 51), **row.settings))


def test_only_static_settings_compile_again(monkeypatch):
    def play(job, *arguments, usual=Job.play):
        traced.append(job.game.faces)
        return usual(job, *arguments)

    game, traced = Dice(id="uncompiled-v0", rules=Rules()), []
    sweep_on_xla = functools.partial(sweep, engine="xla")
    monkeypatch.setattr(Job, "play", play)
    sweep_on_xla(game, seeds=5000, grid={"target": [5, 6], "faces": [6, 4], "least": [1, 2]})
    sweep_on_xla(game, seeds=20_001, first_seed=77, settings={"max_ticks": 3})
    assert traced == [6, 4]
    for seeds in (10, 2048):  # these have a lane each
        sweep_on_xla(game, seeds=seeds, grid={"target": [5, 6]})
    assert traced == [6, 4, 6]


def test_progress_counts_up_to_the_total():
    calls = []
    sweep(DICE, seeds=100, grid={"least": [1, 2]}, chunk=4, progress=lambda *x: calls.append(x))
    assert calls[0][0] < 100
    assert calls == sorted(set(calls))
    assert calls[-1] == (200, 200)


def test_a_policys_own_arrays_are_traced():
    class Table(Policy):
        takes: jax.Array

        def act(self, memory, view, random):
            return memory, {"take": self.takes[view.obs["die"]]}

        def __post_init__(self):
            object.__setattr__(self, "takes", jax.numpy.asarray(self.takes))

    takes = jax.device_put(np.arange(7) >= 3, jax.devices()[0])
    ours, theirs = sweep(DICE, Table(takes), 90), sweep(DICE, "choosy", 90)
    assert ours.rows[0].metrics == theirs.rows[0].metrics


def test_a_comparison_pairs_episodes_by_seed(monkeypatch):
    monkeypatch.setattr(scheduler, "PART_SEEDS", 128)
    result = compare(DICE, "greedy", "choosy", 300, grid={"target": [8, 14]})
    for row, target in zip(result.rows, [8, 14], strict=True):
        for name, difference in row.difference.items():
            a, b = (column(name, range(1, 301), target=target, least=n) for n in (1, 3))
            assert_describes(row.a.metrics[name], a)
            assert_describes(row.b.metrics[name], b)
            assert_describes(difference, [x - y for x, y in zip(a, b, strict=True)])
            assert difference.rate == (name == "success")


def test_a_team_can_be_compared_with_itself_under_other_settings():
    own = {"settings_a": {"target": 7}, "settings_b": {"least": 4}}
    (row,) = compare(DICE, "greedy", "greedy", 60, settings={"max_ticks": 9}, **own).rows
    assert_describes(row.a.metrics["ticks"], column("ticks", range(1, 61), max_ticks=9, target=7))
    assert_describes(row.b.metrics["ticks"], column("ticks", range(1, 61), max_ticks=9, least=4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seeds": 0}, "number of seeds must be"),
        ({"seeds": 2.5}, "number of seeds must be"),
        ({"first_seed": -1}, "first seed must be"),
        ({"first_seed": 2**32 - 1, "seeds": 2}, "past the last seed"),
        ({"chunk": 0}, "chunk must be"),
        ({"progress": True}, "progress must be a function"),
        ({"team": "gredy"}, "did you mean greedy"),
        ({"settings": {"leest": 2}}, "did you mean least"),
        ({"settings": ["target=3"]}, "dictionaries by name"),
        ({"grid": {"target": [5, 100]}}, "target must be a whole number from 1 to 99"),
        ({"grid": {"target": [5, "5.0"]}}, "target=5 twice"),
        ({"grid": {"target": []}}, "no values for target"),
        ({"grid": {"target": 5}}, "list of values"),
        ({"grid": {"target": "56"}}, "list of values"),
        ({"grid": {"target": itertools.count(1)}}, "at most 10,000 points"),
        (
            {"grid": {"target": range(1, 99), "max_ticks": range(1, 20), "least": range(1, 9)}},
            "at most 10,000 points",
        ),
        ({"grid": {"max_ticks": [3]}, "settings": {"maxTicks": 4}}, "both set and in the grid"),
    ],
)
def test_bad_input_is_refused_before_compiling(arguments, message):
    Dice.traces.clear()
    with pytest.raises(InputError, match=message):
        sweep(Dice(id="refused-v0", rules=Rules()), **arguments)
    assert not Dice.traces


def test_a_comparison_names_the_side_at_fault():
    with pytest.raises(InputError, match="side b: unknown setting 'least'"):
        compare(DICE, "greedy", "random", settings={"least": 2})
    with pytest.raises(InputError, match="side a: target is set for both sides and for this"):
        compare(DICE, "greedy", "greedy", settings={"target": 2}, settings_a={"target": 3})


def test_a_metric_that_is_not_finite_is_refused():
    class Broken(Dice):
        def refine(self, metrics):
            return metrics | {"score": metrics["score"] * np.nan}

    with pytest.raises(InputError, match="score that is not finite"):
        sweep(Broken(id="broken-v0", rules=Rules()), seeds=2)


def test_only_static_settings_are_fused_again(monkeypatch):
    def stages(job, extra, usual=fusing.stages):
        traced.append(job.game.faces)
        return usual(job, extra)

    game, traced = Dice(id="unfused-v0", rules=Rules()), []
    monkeypatch.setattr(fusing, "stages", stages)
    sweep(game, seeds=100_000, grid={"target": [5, 6], "faces": [6, 4], "least": [1, 2]})
    sweep(game, seeds=10, first_seed=77, settings={"max_ticks": 3})
    assert traced == [6, 4]
