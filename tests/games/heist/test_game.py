"""The JAX engine where seeded play seldom goes. `Pair` checks every tick against the reference."""

import random
from dataclasses import replace

import jax
import numpy as np
import pytest

import heistjax
from heistjax.games.heist.rules import AGENTS, FOG, INTERACT
from heistjax.reference.heist.board import Board, fixed_board
from heistjax.reference.heist.tiles import neighbours, rectangle
from heistjax.registry import make_reference
from heistjax.replay.frames import by_lane
from tests.games.heist.contract import CONTRACT
from tests.games.heist.staging import Pair

TASKS = {"scout": "tagged", "hacker": "hacks", "extractor": "secured"}


def sharing(game_id):
    """The game, run by the worker that compiles it for the conformance suite."""
    return pytest.param(game_id, marks=pytest.mark.xdist_group(game_id))


def on(*game_ids):
    return pytest.mark.parametrize("game_id", list(map(sharing, game_ids)))


def huddled(game, **changes):
    """Everyone on the exit in a small room, with the terminal above and the loot below."""
    room = frozenset(rectangle((3, 3), (5, 5)))
    places = {"floor": room, "terminal": (4, 3), "loot": (4, 5), "starts": ((4, 4),) * 4}
    return replace(fixed_board(game.side, game.guards), **places | changes)


def cluttered(game, dice):
    """Walls at random, with everyone close together at an edge, a corner or a word's end."""
    last, walls = game.side - 2, dice.uniform(0.05, 0.45)
    floor = {tile for tile in rectangle((1, 1), (last, last)) if dice.random() > walls}
    x, y = (dice.choice([1, last, min(31, last), dice.randint(1, last)]) for _ in "xy")
    around = rectangle((x - 6, y - 6), (x + 6, y + 6))
    roomy = [tile for tile in around if tile in floor and floor.intersection(neighbours(tile))]
    terminal, loot, way_out, *rest = dice.sample(roomy, 7 + game.guards)
    starts, guards = tuple(rest[:4]), tuple(rest[4:])
    return Board(game.side, frozenset(floor), terminal, loot, way_out, starts, guards, 1)


def eager_choices(dice, episodes):
    """Half are `interact`, whatever the masks say."""
    return dice.choice(6, (episodes, len(AGENTS)), p=[0.1] * 5 + [0.5])


def rewards(frame):
    return [frame["outcome"]["reward"][agent][0] for agent in AGENTS]


def mask(frame, agent):
    return frame["views"][agent]["legal"]["action"][0]


@on("heist-tiny-v0")
def test_all_four_act_on_the_masks_that_they_were_shown(game_id):
    game = heistjax.make(game_id)
    pair = Pair(game, [1])
    pair.stage([huddled(game)])
    states = [pair.step([[INTERACT] * 4])[0]["state"] for _ in range(5)]
    progress = [tuple(state[task] for task in TASKS.values()) for state in states]
    assert progress == [(1, 0, 0), (1, 1, 0), (1, 2, 0), (1, 3, 0), (1, 3, 1)]


@on("heist-tiny-v0")
def test_gates_hold_and_no_bonus_is_paid_twice_when_masks_are_ignored(game_id):
    game = heistjax.make(game_id, step_cost=0, win_reward=0, secure_bonus=4)
    pair, dice, paid = Pair(game, range(48)), np.random.default_rng(0), np.zeros((48, 4))
    frames = pair.stage([huddled(game)] * 48)
    for _ in range(25):
        choices = eager_choices(dice, 48)
        earlier, frames = frames, pair.step(choices)
        paid += list(map(rewards, frames))
        for chosen, old, new in zip(choices, earlier, frames, strict=True):
            before, after = old["state"], new["state"]
            for agent, task in TASKS.items():
                allowed = chosen[AGENTS.index(agent)] == INTERACT and mask(old, agent)[INTERACT]
                assert after[task] - before[task] == allowed
            assert after["hacks"] <= 3 * before["tagged"]
            assert after["secured"] <= (before["hacks"] == 3)
    done = [[f["outcome"]["metrics"][k] for k in ("tagged", "disabled", "secured")] for f in frames]
    assert (np.dot(done, [0.5, 2, 4]) == paid.T).all()
    assert set(paid.flat) >= {0.5, 2.5, 6.5}


@on("heist-small-v0")
def test_individual_rewards_go_to_the_doer_and_the_penalty_to_those_reached(game_id):
    amounts = {"step_cost": 1, "tag_bonus": 2, "disable_bonus": 4, "secure_bonus": 8}
    game = heistjax.make(game_id, shared_reward=False, win_reward=16, alarm_penalty=32, **amounts)
    # The guard starts at the dead end (7, 4), so its first move is to (6, 4).
    floor = huddled(game).floor | {(6, 4), (7, 4), (12, 12), (12, 13)}
    calm = huddled(game, floor=floor, guard_starts=((12, 12),))
    ambush = replace(calm, starts=((4, 4), (5, 4), (5, 3), (6, 4)), guard_starts=((7, 4),))
    pair = Pair(game, [1, 2])
    assert list(map(rewards, pair.stage([calm, ambush]))) == [[-1] * 4, [-1, -33, -1, -33]]
    assert [rewards(pair.step([[INTERACT] * 4] * 2)[0]) for _ in range(5)] == [
        [1, -1, -1, -1],
        [-1, -1, -1, -1],
        [-1, -1, -1, -1],
        [-1, 3, -1, -1],
        [15, 15, 15, 23],
    ]


def play_among_clutter(game):
    dice, choices = random.Random(0), np.random.default_rng(0)
    pair = Pair(game, range(96))
    frames = pair.stage([cluttered(game, dice) for _ in pair.lanes])
    for _ in range(6):
        frames = pair.step(eager_choices(choices, 96))
    windows = [frame["views"]["muscle"]["obs"]["observation"] for frame in frames]
    assert np.unique(windows).tolist() == list(range(FOG, 8))


@on("heist-small-v0", "heist-v0")
def test_the_engines_agree_on_fog_and_guards_among_clutter(game_id):
    play_among_clutter(heistjax.make(game_id))


@pytest.mark.slow
def test_the_engines_agree_at_the_greatest_size():
    game = heistjax.make("heist", **CONTRACT.other_size)
    pair, dice = Pair(game, range(24)), np.random.default_rng(0)
    for _ in range(20):
        pair.step(eager_choices(dice, 24))
    play_among_clutter(game)


@pytest.mark.medium
def test_the_engines_agree_on_boards_drawn_again_and_on_the_fixed_one():
    game = heistjax.make("heist", side=33, min_rooms=1, max_rooms=1, guards=2)
    draw = jax.jit(jax.vmap(lambda seed: game.describe_board(game.reset(seed, game.rules))))
    boards = draw(np.arange(128, dtype=np.uint32))
    engines = [make_reference(game, seed) for seed in range(128)]
    assert by_lane(boards, range(128)) == [engine.board() for engine in engines]
    assert {engine.layout == fixed_board(33, 2) for engine in engines} == {False, True}
    assert CONTRACT.sound(game, jax.device_get(boards)).all()


@pytest.mark.parametrize(("rooms", "side"), [(5, 16), (9, 16), (10, 21), (25, 26)])
def test_rooms_that_do_not_fit_are_refused(rooms, side):
    fitting = heistjax.make("heist", side=side, min_rooms=rooms, max_rooms=rooms)
    assert make_reference(fitting, 1).board()["rooms"] == rooms
    with pytest.raises(heistjax.InputError, match=f"{rooms} rooms need a side of {side}"):
        fitting.configure(side=side - 1)


def test_a_range_of_rooms_must_not_be_empty():
    with pytest.raises(heistjax.InputError, match="min_rooms is 8, above max_rooms, 3"):
        heistjax.make("heist", max_rooms=3)
