import numpy as np
import pytest

import heistjax
from heistjax import chunks, devices
from heistjax.chunks import Player
from heistjax.cli import common
from heistjax.plans import Setup
from heistjax.stats import Tally
from tests.dice import DICE, expected

SETUP = Setup(DICE, DICE.teams["greedy"])


def play(player, runs):
    sizes = []
    played = list(player.play([(SETUP, seeds) for seeds in runs], sizes.append))
    for seeds, metrics in zip(runs, played, strict=True):
        assert metrics["total"].tolist() == [expected(seed)["total"] for seed in seeds]
    return sizes, played


def test_short_runs_share_chunks_and_long_ones_span_them():
    runs = [range(5, 20), range(900, 901), range(30, 300), range(2**32 - 9, 2**32)]
    assert play(Player(8), runs)[0] == [128, 128, 39]


def test_lanes_halve_until_they_fit_unless_the_user_chose_them(monkeypatch):
    monkeypatch.setattr(devices, "memory", lambda: 100_000)
    play(fitted := Player(), [range(5000)])
    assert 16 <= fitted.lanes <= 256
    with pytest.raises(heistjax.InputError, match="2,048 episodes at once do not fit"):
        play(Player(2048), [range(5)])


def test_lanes_halve_for_a_compiler_that_refuses_them(monkeypatch):
    def strict(function, setup, shares, usual=chunks.programs.compile_spread):
        if len(shares[0]) > 8 * chunks.ROUNDS:
            raise chunks.JaxRuntimeError("RESOURCE_EXHAUSTED: Ran out of memory")
        return usual(function, setup, shares)

    monkeypatch.setattr(chunks.programs, "compile_spread", strict)
    assert play(Player(), [range(200)])[0] == [128, 72]


def test_two_sweeps_cannot_write_to_one_folder_at_once(tmp_path):
    def intrude(done, total):
        heistjax.sweep(DICE, seeds=9, first_seed=50, out=tmp_path)

    with pytest.raises(heistjax.InputError, match="another sweep is using"):
        heistjax.sweep(DICE, seeds=9, out=tmp_path, progress=intrude)
    assert heistjax.sweep(DICE, seeds=9, out=tmp_path).episodes_played == 9


def test_an_accelerator_gets_more_lanes(monkeypatch):
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    assert Player().lanes == chunks.ACCELERATOR_LANES > chunks.CPU_LANES


def test_totals_do_not_drift_over_a_trillion_episodes():
    part, whole = Tally(), Tally()
    part.add(np.array([0.1, 1e9, -1e9, 0.7]))
    whole.add_plain(part.to_plain())
    for _ in range(38):
        whole.add_plain(whole.to_plain())
    assert (whole.count, whole.estimate().mean) == (2**40, part.estimate().mean)


@pytest.mark.parametrize("hidden", [False, True])
def test_a_gpu_that_goes_unused_is_named(monkeypatch, tmp_path, capsys, hidden):
    monkeypatch.setattr(devices, "_DRIVERS", {tmp_path: devices._DRIVERS["/dev/nvidiactl"]})
    monkeypatch.setitem(devices.os.environ, "CUDA_VISIBLE_DEVICES", "" if hidden else "0")
    common.start_jax()
    assert ("fell back to the CPU: install heistjax's cuda" in capsys.readouterr().err) != hidden
    assert ("an NVIDIA GPU went unused" in str(heistjax.sweep(DICE, seeds=2))) != hidden
