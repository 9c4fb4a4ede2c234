"""The search finds a plan where there is one, to the tick and to the point."""

import pytest

from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.plans import winning_plan


def small(rows, *routes):
    """The text of a board, given the rows inside its wall."""
    edge = "#" * (len(rows.split()[0]) + 2)
    patrols = [f"patrol {route}" for route in (*routes, "none", "none")[:2]]
    return "\n".join([edge, *(f"#{row}#" for row in rows.split()), edge, *patrols])


def won(seed=1, **settings):
    """The engine after its plan, or None if there is no plan."""
    engine = Engine(seed, **settings)
    plan = winning_plan(engine)
    assert engine.snapshot() == Engine(seed, **settings).snapshot()
    if plan is None:
        return None
    metrics = [engine.step(actions) for actions in plan][-1]["metrics"]
    assert (metrics["success"], metrics["ticks"], metrics["press_alarm"]) == (True, len(plan), 0)
    return engine


@pytest.mark.medium
@pytest.mark.parametrize("timelock", [False, True])
def test_drawn_boards_can_be_won(timelock):
    # Routes that were shorter, or that touched, would shut the last six for good.
    seeds = [*range(100), 1895, 4640, 9440, 13122, 15729, 49463]
    assert [seed for seed in seeds if not won(seed, timelock=timelock)] == []


@pytest.mark.parametrize(
    ("rows", "door_open"),
    [
        pytest.param("A+k12BEV$", True, id="A behind the door"),
        pytest.param("AB+k12EV$", True, id="both switches behind the door"),
        pytest.param("E+k12ABV$", True, id="the exit behind the door"),
        pytest.param("k12ABEV+$", True, id="the door behind the vault"),
        pytest.param("$+V.AB12E.k", True, id="the keycard fetched after the breach"),
        pytest.param("+.k12ABEV$", False, id="the door not needed"),
        pytest.param("+V$A12BEk", False, id="the loot lying outside the vault"),
        pytest.param(
            "+A##### Bk12$EV", True, id="the keycard unavoidable, both switches by the door"
        ),
        pytest.param("B+.k&AEV$", True, id="a shared start"),
    ],
)
def test_odd_boards_can_be_won(rows, door_open):
    assert won(board=small(rows)).door_open == door_open


def test_each_job_goes_to_the_thief_who_can_do_it_in_time():
    # Keycard 1, door 1, onto B 2, press 1; then loot 4, back to the exit 2 and out 1.
    for rows in ("B+k2.1A ####EV$", "B+k1.2A ####EV$"):
        board = small(rows)
        assert won(board=board, max_ticks=11).tick == 11
        assert won(board=board, max_ticks=10) is None


# A patrol that stands in the corridor costs 3 points to pass. One thief must pass it, twice.
GUARDED = small("B+k12AE....V$", "10,1")


def test_a_plan_spends_no_more_alarm_than_it_must():
    assert won(board=GUARDED).alarm == 6
    assert won(board=GUARDED, alarm_limit=7)
    assert won(board=GUARDED, alarm_limit=6) is None
    assert won(board=GUARDED, patrol_points=2) is None
    assert won(board=GUARDED, patrol_points=0, alarm_limit=1)


def test_loot_outside_the_vault_is_taken_on_the_way_in_if_that_is_quieter():
    assert won(board=small("$1....B2AEkV+", "4,1"), alarm_limit=4).alarm == 3


def test_a_plan_trades_alarm_for_time():
    board = small("B+k12AE.....$ ######.####.# #####V......#", "10,1")
    quiet = won(board=board)
    hurried = won(board=board, max_ticks=quiet.tick - 1)
    assert (quiet.alarm, hurried.alarm) == (0, 3)


def test_a_plan_waits_for_a_patrol_to_pass():
    rows = "B+k12AE....V$ #########.### #########.### #########.### #########.###"
    board = small(rows, "10,1 10,2 10,3 10,4 10,5")
    assert won(board=board, alarm_limit=1).alarm == 0


def test_a_plan_waits_for_the_timelock():
    board = small("B+k12AEV$")
    engine = won(board=board, timelock=True)
    assert engine.tick > won(board=board).tick
    assert won(board=board, timelock=True, max_ticks=engine.tick - 1) is None
