import gc

import pytest

import heistjax
from heistjax.errors import InputError
from heistjax.games.lighthouse.game import Lighthouse
from heistjax.reference import heist_alarm
from heistjax.reference.lighthouse import POLICIES, Engine, engine
from heistjax.replay import check_parity, record
from heistjax.replay.frames import LANES


def test_the_engines_agree_and_every_kind_of_play_is_different():
    result = check_parity("lighthouse", seeds=24)
    assert result.difference is None
    for tally in result.plays.values():
        assert tally.episodes == tally.terminated + tally.truncated == 24
    scripted, random, mixed = result.plays.values()
    assert scripted.success > mixed.success >= random.success == 0
    assert scripted.choices > scripted.ticks > 0
    assert mixed.choices > mixed.ticks > 0
    assert gc.isenabled()


def test_scripted_play_is_the_teams_own_with_one_tick_more():
    tally = check_parity("lighthouse", seeds=1, first_seed=7, plays=["scripted"]).plays["scripted"]
    assert (tally.ticks, tally.success) == (len(record("lighthouse", seed=7).frames), 1)


def test_an_episode_does_not_depend_on_its_batch():
    game, steps = heistjax.make("lighthouse", tide_delay=0, tide_period=2), []

    def ticks(first_seed, seeds, **more):
        result = check_parity(game, seeds=seeds, first_seed=first_seed, plays=["random"], **more)
        return result.plays["random"].ticks

    whole = ticks(1, LANES + 9, progress=lambda *step: steps.append(step))
    assert whole == ticks(1, 50) + ticks(51, LANES - 41)
    assert steps == [(LANES, LANES + 9), (LANES + 9, LANES + 9)]


def test_a_bug_in_a_reference_rule_is_named(monkeypatch):
    monkeypatch.setattr(Engine, "_escape", lambda self: None)
    difference = check_parity("lighthouse", seeds=1, first_seed=7).difference
    frames = record("lighthouse", seed=7).frames
    first = next(frame["tick"] for frame in frames if 1 in frame["state"]["status"])
    assert str(difference) == (
        f"scripted play, seed 7, tick {first}: state.positions[0][0] is -1 in the JAX engine, "
        "9 in the reference engine"
    )


@pytest.mark.medium
def test_a_bug_in_a_jax_rule_is_named():
    class LateTide(Lighthouse):
        def _step(self, state, actions, rules):
            return super()._step(state, actions, rules.replace(tide_delay=rules.tide_delay + 1))

    game = LateTide("lighthouse-v0", heistjax.make("lighthouse").rules)
    difference = check_parity(game, seeds=1, team="keeper=idle,runner=idle").difference
    assert (difference.seed, difference.tick, difference.field) == (1, 17, "state.waterline")
    assert difference.values == {"the JAX engine": 9, "the reference engine": 8}


def test_a_bug_in_the_board_is_named(monkeypatch):
    board = Engine.board
    monkeypatch.setattr(Engine, "board", lambda self: board(self) | {"exit": [0, 0]})
    difference = check_parity("lighthouse", seeds=1).difference
    assert (difference.tick, difference.field) == (0, "board.exit[0]")


def test_a_bug_in_a_view_is_named(monkeypatch):
    monkeypatch.setattr(engine.codes, "SELF", 0)
    assert (
        check_parity("lighthouse", seeds=1).difference.field == "views.runner.obs.window[0][1][1]"
    )


def test_random_play_sends_choices_out_of_range(monkeypatch):
    monkeypatch.setattr(engine, "_choice", lambda chosen, count, idle: chosen % count)
    assert check_parity("lighthouse", seeds=4).difference.source == "random play"


def test_a_finished_episode_that_moves_on_is_caught(monkeypatch):
    step = Engine.step

    def restless(self, actions):
        self.clock += bool(self.ending)
        return step(self, actions)

    monkeypatch.setattr(Engine, "step", restless)
    difference = check_parity("lighthouse", seeds=1, first_seed=7).difference
    assert (difference.tick, difference.field) == (26, "state.clock")


def test_a_policy_that_differs_from_its_reference_is_named(monkeypatch):
    monkeypatch.setattr(POLICIES["wallhug"], "act", lambda self, view: {"move": 4})
    difference = check_parity("lighthouse", seeds=1).difference
    assert (difference.tick, difference.field) == (0, "policy.runner_1.move")


@pytest.mark.parametrize(("seeds", "plays"), [(0, ["random"]), (1, []), (1, ["randon"])])
def test_a_run_that_would_compare_nothing_is_refused(seeds, plays):
    with pytest.raises(InputError):
        check_parity("lighthouse", seeds=seeds, plays=plays)


@pytest.mark.xdist_group("heist-alarm-medium-v0")
def test_large_rewards_may_round_but_a_small_bug_in_them_is_caught(monkeypatch):
    large = {"task_reward": 100, "time_cost": 200, "homing_reward": 20, "alarm_cost": 1}
    game = heistjax.make("heist-alarm-medium", **large)
    assert check_parity(game, "compass", 6, plays=["scripted"]).difference is None

    def planted(seed, usual=heist_alarm.Engine, **settings):
        return usual(seed, **settings | {"homing_reward": 20.002})

    monkeypatch.setattr(heist_alarm, "Engine", planted)
    assert check_parity(game, "compass", 6, plays=["scripted"]).difference.field.startswith(
        "outcome"
    )
