"""Both engines, and the boards, against the original's recordings."""

import copy
import functools
import json

import numpy as np
import pytest
from scipy import stats

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.reference.heist_alarm.board import Room, make_board, make_rooms
from heistjax.reference.tiles import manhattan
from heistjax.replay import formats, load
from heistjax.replay.alarm_recording import RecordedAlarm
from heistjax.replay.reading import JsonObject
from tests.support import shared_data

FILE = "heist-alarm/episodes.jsonl.gz"
STAGES = [f"heist-alarm{size}" for size in ("-tiny", "-small", "-medium", "-large", "")]
recorded = functools.cache(lambda: shared_data.json_lines(FILE))


def saved(folder, *episodes):
    (path := folder / "episodes.jsonl").write_text("\n".join(map(json.dumps, episodes)))
    return path


@pytest.fixture
def eventful():
    """A short one with a camera, a door, and a guard's pick on its fourth tick."""
    fit = (x for x in recorded() if x["stage"] == 2 and x["board"]["doors"] and len(x["ticks"]) > 9)
    fit = (x for x in fit if x["ticks"][3]["picks"])
    return copy.deepcopy(min(fit, key=lambda x: len(x["ticks"])))


@pytest.mark.parametrize("stage", range(5))
def test_the_reference_engine_replays_some_of_each_stage(tmp_path, stage):
    for episode in [x for x in recorded() if x["stage"] == stage][::10]:
        assert len(load(saved(tmp_path, episode)).frames) == len(episode["ticks"]) + 1


@pytest.mark.slow
def test_both_engines_replay_them_all_and_a_change_exits_with_1(tmp_path, eventful, capsys):
    assert main(["verify", str(shared_data.path(FILE))]) == 0
    assert "both engines agree with 250 episodes, 21,132 ticks\n" in capsys.readouterr().out
    eventful["ticks"][3]["hacks"] = 7
    assert main(["verify", str(saved(tmp_path, recorded()[0], eventful))]) == 1
    said = f"episode on line 2, seed {eventful['seed']}, tick 4: ticks[3].hacks is 7 in the file"
    assert said in capsys.readouterr().out


def changed(value):
    if isinstance(value, list):
        return [*value[:-1], changed(value[-1])]
    if isinstance(value, str):
        return value[:-1] + "10"[value[-1] == "1"]
    return not value if isinstance(value, bool) else value + (1 if type(value) is int else 2e-5)


def test_a_change_to_any_field_is_named(tmp_path, eventful):
    tick, board = eventful["ticks"][3], eventful["board"]
    places = [(tick, name, rf"tick 4: ticks\[3\]\.{name}") for name in tick.keys() - {"actions"}]
    places += [(eventful, name, name) for name in ("start_windows", "ending")]
    places += [(board, "grid", "tick 0: board.grid"), (board, "rooms", "tick 0: board.rooms")]
    places += [(eventful["start"], "countdown", "tick 0: start.countdown")]
    for holder, name, said in places:
        usual, holder[name] = holder[name], changed(holder[name])
        if name == "picks":  # another choice is another episode, which differs in where it leads
            holder[name] = [[*usual[0][:2], usual[0][2] + 1, usual[0][3]], *usual[1:]]
        if name == "rooms":
            holder[name] = usual[:2]
        with pytest.raises(InputError, match=said):
            load(saved(tmp_path, eventful))
        holder[name] = usual


@pytest.mark.parametrize(
    ("part", "change", "said"),
    [
        ("config", lambda _: {"guards": 9}, "config.guards is 9"),
        ("config", lambda _: {"alarm_limit": "125"}, "config.alarm_limit"),
        ("board", lambda _: {"rooms": 0}, "board.rooms"),
        ("board", lambda board: {"loot": board["exit"]}, "two sites share a tile"),
    ],
)
def test_nothing_in_the_setting_goes_unheeded(tmp_path, eventful, part, change, said):
    eventful[part] |= change(eventful[part])
    with pytest.raises(InputError, match=said):
        load(saved(tmp_path, eventful))


def test_the_meter_has_no_tolerance_and_rewards_have_some(tmp_path, eventful):
    eventful["ticks"][3]["rewards"][0] += 5e-6
    load(saved(tmp_path, eventful))
    eventful["ticks"][3]["alarm"] += 1e-7
    with pytest.raises(InputError, match=r"ticks\[3\]\.alarm"):
        load(saved(tmp_path, eventful))


def test_a_recording_is_never_saved_as_a_trace_that_could_not_be_read(tmp_path, eventful):
    with pytest.raises(InputError, match="no seed gives the board"):
        formats.save(load(saved(tmp_path, eventful)), tmp_path / "trace.jsonl")


def measures(board, rooms):
    start, indoors = board.starts[0], set().union(*(room.tiles for room in rooms))
    quiet = [x for x in rooms if not x.tiles.intersection(board.sites)]
    assert set(board.cameras) <= indoors
    assert not indoors.intersection(board.doors)
    assert any(room.tiles.issuperset(board.starts) for room in quiet or rooms)
    found = {"floor": len(board.floor), "rooms": len(rooms), "doors": len(board.doors)}
    found |= rooms[0]._asdict() | {"right": max(x.left + x.width for x in rooms)}
    found |= {"in corridors": sum(x not in indoors for x in board.sites[:3]), "y": board.loot[1]}
    found |= {"to exit": manhattan(start, board.exit), "apart": manhattan(*board.starts[:2])}
    gaps = [manhattan(x, y) for x in board.posts for y in board.starts]
    return found | {"nearest guard": min(gaps, default=0)}


def p_values(count, side=0):
    """Where each recorded board ranks among ours of its stage is even, if the two are alike."""
    random, ranks = np.random.default_rng(0), {}
    for stage, name in enumerate(STAGES):
        game = heistjax.make(name)
        size = game.side + side, game.guards, game.cameras, game.doors
        seeds = range(count * stage, count * (stage + 1))
        ours = [measures(make_board(x, *size), make_rooms(x, size[0])) for x in seeds]
        for episode in (x for x in recorded() if x["stage"] == stage):
            board = RecordedAlarm(JsonObject(1, 0, episode | {"ticks": []})).board
            for key, value in measures(
                board, [Room(*x) for x in episode["board"]["rooms"]]
            ).items():
                values = np.array([x[key] for x in ours])
                below = (values < value).sum() + random.random() * ((values == value).sum() + 1)
                ranks.setdefault(key, []).append(below / (len(values) + 1))
    return {key: stats.kstest(x, "uniform").pvalue for key, x in ranks.items()}


@pytest.mark.medium
def test_our_boards_are_distributed_as_the_originals_and_slightly_larger_ones_are_not():
    assert min(p_values(100, side=2).values()) < 1e-4 < 1e-3 < min(p_values(500).values())
