"""What teams and random play seldom reach, scripted through both engines."""

import itertools

import pytest

import heistjax
from heistjax.games.heist32 import rules as r
from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.plans import winning_plan
from heistjax.reference.heist32.timelock import Timelock
from heistjax.replay.differences import mismatch
from heistjax.replay.frames import JaxEpisodes, ReferenceEpisode
from tests.games.heist32.playing import (
    CORRIDOR,
    STANDARD,
    TIMELOCK,
    action,
    batched,
    play_both,
    script,
)

on_the_corridor = pytest.mark.xdist_group(STANDARD)

BREAK_IN = script("ewuwwu", "e....u")
ESCAPE = BREAK_IN + script("eeeeeeu", "eeewwu")
EMPTY_HANDED = BREAK_IN + script("eeeeeeu", "eu")
ENDINGS = ("success", "empty_handed", "busted", "timeout_orbit", "timeout_other")


def play(actions, **settings):
    return play_both(heistjax.make(STANDARD, board=CORRIDOR, **settings), [actions])[0]


@on_the_corridor
@pytest.mark.parametrize(
    ("actions", "max_ticks", "ending", "ticks"),
    [
        pytest.param(ESCAPE, 400, "success", 13, id="escape"),
        pytest.param(ESCAPE, 13, "success", 13, id="escape on the last tick"),
        pytest.param(ESCAPE, 12, "timeout_other", 12, id="one tick short"),
        pytest.param(EMPTY_HANDED, 13, "empty_handed", 13, id="empty-handed on the last tick"),
        pytest.param(ESCAPE[:-1], 80, "timeout_orbit", 80, id="the loot leaves alone"),
        pytest.param(script("", "euuu"), 4, "busted", 4, id="bust on the last tick"),
        pytest.param(script("eeeuu", "e..uu"), 400, "busted", 5, id="both on one switch"),
        pytest.param(script("essee", ""), 400, "busted", 19, id="standing on a route"),
        pytest.param([], 64, "timeout_orbit", 64, id="standing still"),
        pytest.param([], 63, "timeout_other", 63, id="too short to tell"),
        pytest.param(script("ew" * 40, ""), 80, "timeout_orbit", 80, id="pacing in time"),
        pytest.param(script("ew." * 30, ""), 80, "timeout_other", 80, id="pacing out of time"),
        pytest.param(script("", "." * 16 + "e"), 80, "timeout_orbit", 80, id="a step just before"),
        pytest.param(script("", "." * 17 + "e"), 80, "timeout_other", 80, id="a step just within"),
    ],
)
def test_endings(actions, max_ticks, ending, ticks):
    outcome = play(actions, max_ticks=max_ticks)[-1]["outcome"]
    assert [name for name in ENDINGS if outcome["metrics"][name]] == [ending]
    assert outcome["metrics"]["ticks"] == ticks
    assert outcome["truncated"] == ending.startswith("timeout")


@on_the_corridor
def test_a_bust_outranks_an_escape():
    """Nobody earns points on the tick that the last thief leaves, so the limit is lowered there."""
    game = heistjax.make(STANDARD, board=CORRIDOR)
    batch, reference = JaxEpisodes(game, [1]), ReferenceEpisode(game, 1)
    actions = script("ewuwwu", "eu...u") + ESCAPE[len(BREAK_IN) :]
    for chosen in actions:
        if batch.tick == len(actions) - 1:
            batch.game, reference._engine.alarm_limit = game.configure(alarm_limit=5), 5
        batch.step(batched([chosen]))
        reference.step(chosen)
    assert mismatch(batch.frames([0])[0], reference.frame) is None
    assert (reference.frame["state"]["phase"], reference.frame["state"]["ending"]) == (5, r.BUSTED)
    assert reference.frame["outcome"]["reward"]["thief"] == [0, 0]


@on_the_corridor
@pytest.mark.parametrize(
    ("actions", "item", "holders"),
    [
        (script("e", "w"), "has_card", [True, False]),
        (script(".e", "w"), "has_card", [False, True]),
        (BREAK_IN + script("e" * 8, ".....eee"), "has_loot", [True, False]),
        (BREAK_IN + script("e" * 8, "....eee"), "has_loot", [False, True]),
    ],
)
def test_an_item_goes_to_the_first_thief_on_it_and_to_thief_1_on_a_tie(actions, item, holders):
    state = play(actions, max_ticks=len(actions))[-1]["state"]
    assert state["positions"][0] == state["positions"][1]
    assert state[item] == holders


@on_the_corridor
@pytest.mark.parametrize("budget", range(6))
def test_a_token_costs_its_text_or_is_dropped_free(budget):
    said = [(0, text, {"token": r.TOKENS.index(text)}) for text in ("R", "?d", "!d", "!k")]
    said += [(0, f"A{x},9", {"token": r.FIRST_FACT, "column": x, "row": 9}) for x in (1, 9, 10, 13)]
    said += [
        (tick - delay, f"P{tick}", {"token": r.PRESS_AT, "delay": delay})
        for tick, delay in itertools.product((9, 10, 11, 99, 100, 101), (1, 9))
    ]
    scripts = [
        [action()] * tick + [action(**{head: [x, 0] for head, x in heads.items()})]
        for tick, _, heads in said
    ]
    game = heistjax.make(STANDARD, board=CORRIDOR, budget=budget, max_ticks=102)
    for (tick, text, heads), frames in zip(said, play_both(game, scripts), strict=True):
        cost = len(text) if len(text) <= budget else 0
        before, after, later = (f["views"]["thief"]["obs"] for f in frames[tick : tick + 3])
        assert after["budget"] == [budget - cost, budget], text
        heard = [obs["heard"][1] for obs in (before, after, later)]
        assert heard == [0, heads["token"] if cost else 0, 0], text


BONUSES = {
    "keycard_bonus": 0.5,
    "door_bonus": 2,
    "vault_bonus": -4,
    "loot_bonus": 8,
    "out_bonus": 16,
    "escape_reward": 64,
}
# Each gate is tried too early, and each deed is done twice.
BLUNDERING = script("uwewewuuwwu.uu", "eeuew.......uu") + script("eeeeeeuu", "eeewewwuu")


@on_the_corridor
@pytest.mark.parametrize(
    ("actions", "paid"),
    [
        pytest.param(ESCAPE, {1: 0.5, 3: 2, 6: -4, 9: 8, 13: 80}, id="direct"),
        pytest.param(EMPTY_HANDED, {1: 0.5, 3: 2, 6: -4, 13: 16}, id="empty-handed"),
        pytest.param(BLUNDERING, {3: 0.5, 7: 2, 13: -4, 17: 8, 22: 80}, id="blundering"),
    ],
)
def test_each_bonus_is_paid_once_on_the_tick_of_its_event(actions, paid):
    rewards = {f["tick"]: f["outcome"]["reward"]["thief"] for f in play(actions, **BONUSES)[1:]}
    assert {t: x for t, x in rewards.items() if any(x)} == {t: [x, x] for t, x in paid.items()}


@pytest.mark.xdist_group(TIMELOCK)
def test_the_added_tick_is_previewed_and_opens_the_vault():
    seeds = list(itertools.islice((s for s in range(5000) if Timelock(s).extra_tick > 130), 3))
    scripts = []
    for seed in seeds:
        plan, engine = winning_plan(Engine(seed)), Engine(seed)
        press = next(t for t, a in enumerate(plan) if engine.step(a)["metrics"]["breached"])
        waits = [action()] * (Timelock(seed).extra_tick - 1 - press)
        scripts.append(plan[:press] + waits + script("uu", "uu"))
    game = heistjax.make(TIMELOCK, alarm_limit=30, max_ticks=290)
    for seed, frames in zip(seeds, play_both(game, scripts, seeds), strict=True):
        tick = Timelock(seed).extra_tick
        previews = [
            max(f["views"]["thief"]["obs"]["timelock"]) for f in frames[tick - 4 : tick + 1]
        ]
        assert previews == [-1, 3, 2, 1, 0]
        assert [f["state"]["vault_open"] for f in frames[tick : tick + 2]] == [False, True]
        assert frames[-1]["state"]["press_alarm"] == [5, 5]
