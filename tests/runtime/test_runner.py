import numpy as np
import pytest

import heistjax
from heistjax.cli import common
from heistjax.runtime import devices, runner
from heistjax.runtime.jobs import Job
from heistjax.runtime.runner import EpisodeRunner
from tests.support.dice import DICE, expected

JOB = Job(DICE, DICE.teams["greedy"])


def play(chunk, requests):
    """How many episodes each chunk held, and the lanes."""
    done = [0]
    player = EpisodeRunner(chunk, lambda episodes, total: done.append(episodes))
    played = player.play([(JOB, seeds) for seeds in requests])
    for seeds, metrics in zip(requests, played, strict=True):
        assert metrics["total"].tolist() == [expected(seed)["total"] for seed in seeds]
    return np.diff(done).tolist(), player.lanes


def test_short_runs_share_chunks_and_long_ones_span_them():
    runs = [range(5, 20), range(900, 901), range(30, 300), range(2**32 - 9, 2**32)]
    assert play(8, runs)[0] == [128, 128, 39]


@pytest.mark.parametrize(
    ("requests", "rows"),
    [([range(8)], [1]), ([range(3), range(5)], [1]), ([range(9)], [16]), ([range(5)] * 2, [16])],
)
def test_lanes_are_refilled_only_if_there_are_more_episodes_than_lanes(monkeypatch, requests, rows):
    def lower(job, shards, usual=runner._PLAY.lower):
        found.append(len(shards[0][0]))
        return usual(job, shards)

    found = []
    monkeypatch.setattr(runner._PLAY, "lower", lower)
    assert (play(8, requests)[0], found) == ([sum(map(len, requests))], rows)


def test_a_second_team_draws_its_boards_with_the_first_ones_program(monkeypatch):
    def draw(game, seeds, count, usual=runner.draw_boards):
        traced.append(game.id)
        return usual(game, seeds, count)

    traced = []
    monkeypatch.setattr(runner, "draw_boards", draw)
    for team in ("greedy", "random"):
        heistjax.sweep(DICE.replace(id="shared-v0"), team, 9, engine="xla")
    assert traced == ["shared-v0"]


def test_lanes_halve_until_they_fit_unless_the_user_chose_them(monkeypatch):
    monkeypatch.setattr(devices, "memory", lambda: 100_000)
    assert 16 <= play(None, [range(5000)])[1] <= 256
    with pytest.raises(heistjax.InputError, match="2,048 episodes at once do not fit"):
        play(2048, [range(5000)])


def test_lanes_halve_for_a_compiler_that_refuses_them(monkeypatch):
    def strict(job, shards, usual=runner._PLAY.lower):
        if shards[0][0].shape[1] > 8:
            raise runner.JaxRuntimeError("RESOURCE_EXHAUSTED: Ran out of memory")
        return usual(job, shards)

    monkeypatch.setattr(runner._PLAY, "lower", strict)
    assert play(None, [range(200)])[0] == [128, 72]


def test_two_sweeps_cannot_write_to_one_folder_at_once(tmp_path):
    def intrude(done, total):
        heistjax.sweep(DICE, seeds=9, first_seed=50, out=tmp_path)

    with pytest.raises(heistjax.InputError, match="another sweep is using"):
        heistjax.sweep(DICE, seeds=9, out=tmp_path, progress=intrude)
    assert heistjax.sweep(DICE, seeds=9, out=tmp_path).episodes_played == 9


def test_an_accelerator_gets_more_lanes(monkeypatch):
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    assert EpisodeRunner().lanes == runner.ACCELERATOR_LANES > runner.CPU_LANES


@pytest.mark.parametrize("hidden", [False, True])
def test_a_gpu_that_goes_unused_is_named(monkeypatch, tmp_path, capsys, hidden):
    monkeypatch.setattr(devices, "_DRIVERS", {tmp_path: devices._DRIVERS["/dev/nvidiactl"]})
    monkeypatch.setitem(devices.os.environ, "CUDA_VISIBLE_DEVICES", "" if hidden else "0")
    common.start_jax()
    assert ("fell back to the CPU: install heistjax's cuda" in capsys.readouterr().err) != hidden
    assert ("an NVIDIA GPU went unused" in str(heistjax.sweep(DICE, seeds=2))) != hidden
