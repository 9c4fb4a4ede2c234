"""Lantern and wallhug. The positions are on seed 7's board, drawn in `test_lighthouse_engine`."""

import pytest

from heistjax.reference.lighthouse import Engine
from heistjax.reference.lighthouse.codes import (
    DROWNED,
    EAST,
    FLOOR,
    NORTH,
    ORDER_HEADS,
    SELF,
    SOUTH,
    WAIT,
    WALL,
    WATER,
    WEST,
)
from heistjax.reference.lighthouse.teams import Lantern, Wallhug


def view_of(engine, role, seat=0):
    return {"obs": {name: each[seat] for name, each in engine.observe()[role]["obs"].items()}}


def corridor(open_sides, *, order=None, age=1, last_move=WAIT, closed=WALL):
    """What runner 2 sees, with the others told to wait."""
    n, e, s, w = (FLOOR if side in open_sides else closed for side in "NESW")
    obs = {
        "window": [[WALL, n, WALL], [w, SELF, e], [WALL, s, WALL]],
        "seat": 1,
        "orders": [WAIT + 1, 0 if order is None else order + 1, WAIT + 1],
        "message_age": age,
        "last_move": last_move,
    }
    return {"obs": obs}


def wallhug_move(*views):
    runner = Wallhug()
    return [runner.act(view)["move"] for view in views][-1]


@pytest.mark.parametrize("closed", [WALL, WATER])
def test_wallhug_tries_left_ahead_right_and_back(closed):
    moves = [wallhug_move(corridor(s, closed=closed)) for s in ("WNES", "NES", "ES", "S", "")]
    assert moves == [WEST, NORTH, EAST, SOUTH, WAIT]


def test_wallhug_tries_its_order_then_right_left_and_back():
    moves = [wallhug_move(corridor(s, order=EAST)) for s in ("ESNW", "SNW", "NW", "W", "")]
    assert moves == [EAST, SOUTH, NORTH, WEST, WAIT]


def test_wallhug_obeys_for_three_ticks():
    moves = [wallhug_move(corridor("NESW", order=WAIT, age=age)) for age in (1, 2, 3, 4)]
    assert moves == [WAIT, WAIT, WAIT, WEST]


def test_wallhug_keeps_the_heading_of_the_move_played_through_a_wait():
    assert wallhug_move(corridor("NESW", last_move=SOUTH), corridor("NESW")) == EAST


def words(*tiles, keys_left, clock=0):
    """Lantern's word for a runner on each of `tiles`; the rest have drowned."""
    engine = Engine(7)
    engine.keys_left, engine.clock = set(keys_left), clock
    for runner, tile in zip(engine.runners, tiles, strict=False):
        runner.position = tile
    for runner in engine.runners[len(tiles) :]:
        runner.leave(DROWNED)
    action = Lantern().act(view_of(engine, "keeper"))
    return [action[head] - 1 if action[head] else None for head in ORDER_HEADS]


def test_lantern_looks_one_step_ahead_and_skips_runners_that_have_left():
    assert words((2, 7), keys_left=[(3, 5)]) == [NORTH, None, None]
    assert words((3, 6), keys_left=[(3, 5)]) == [WAIT, None, None]


def test_lantern_gives_a_key_to_the_nearest_runner_and_the_exit_to_the_others():
    assert words((1, 3), (1, 5), keys_left=[(3, 5)]) == [NORTH, EAST, None]
    assert words((1, 3), (1, 3), keys_left=[(3, 5)]) == [SOUTH, NORTH, None]


def test_lantern_gives_up_a_key_that_water_has_cut_off():
    assert words((6, 5), keys_left=[(9, 5)], clock=23)[0] == SOUTH
    assert words((6, 5), keys_left=[(9, 5)], clock=24)[0] == NORTH


def test_lantern_holds_a_runner_with_no_dry_way_out():
    assert words((9, 5), keys_left=[], clock=24)[0] == WAIT


@pytest.mark.parametrize(
    ("earlier", "now", "transmits"),
    [
        ({}, {}, False),
        ({}, {"tick": 4}, True),
        ({}, {"tick": 4, "message_age": 1}, False),
        ({}, {"orders": [5, 0, 5]}, True),
        ({}, {"blocked": [1, 0, 0]}, True),
        ({}, {"blocked": [0, 0, 1], "orders": [5, 5, 1]}, False),
        ({"waterline": 8}, {}, True),
        ({"waterline": 8}, {"positions": [[1, 1], [2, 1], [3, 6]]}, False),
        ({}, {"gate_open": 1}, True),
        ({"gate_open": 1}, {"gate_open": 1}, False),
        ({}, {"gate_open": 1, "orders": [2, 2, 1]}, False),
    ],
    ids=[
        "odd tick",
        "even tick",
        "just spoke",
        "a runner has no order",
        "blocked with another word",
        "blocked with the same word",
        "the waterline changed near a runner",
        "the waterline changed far from all",
        "the gate just opened",
        "the gate was open before",
        "nothing new to say",
    ],
)
def test_when_lantern_transmits(earlier, now, transmits):
    obs = view_of(Engine(7), "keeper")["obs"] | {"orders": [5, 5, 5]}
    keeper = Lantern()
    keeper.act({"obs": obs | {"tick": 2, "message_age": 1} | earlier})
    action = keeper.act({"obs": obs | {"tick": 3, "message_age": 2} | now})
    assert action["transmit"] == transmits


@pytest.mark.parametrize(("seed", "score"), [(1, 26.0), (7, 38.88), (42, 37.64), (1234, 37.40)])
def test_the_team_scores_as_in_the_original(seed, score):
    engine, keeper, runners = Engine(seed), Lantern(), [Wallhug() for _ in range(3)]
    while not engine.ending:
        said = keeper.act(view_of(engine, "keeper"))
        assert said["transmit"] == (engine.tick % 2 == 0)
        moves = [one.act(view_of(engine, "runner", i))["move"] for i, one in enumerate(runners)]
        engine.step({"keeper": {head: [said[head]] for head in said}, "runner": {"move": moves}})
    assert round(engine.score, 2) == score
