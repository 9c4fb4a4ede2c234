import dataclasses
import json

import numpy as np
import pytest
from PIL import Image

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.replay import load, save, story
from heistjax.viewer import glyphs, poster, watching
from heistjax.viewer.display_frames import DisplayFrames
from tests.support import by_hand


def test_an_animation_has_a_frame_for_each_tick_asked_for(tmp_path):
    trace = by_hand.heist32(4)
    heistjax.watch(trace).save(tmp_path / "a.GIF", every=10)
    with Image.open(tmp_path / "a.GIF") as animation:
        assert animation.n_frames == len(trace.frames[:-1:10]) + 1
        animation.seek(2)
        found = np.array(animation.convert("RGB"), int)
    shared = story.crowds(DisplayFrames(trace).at(20).pieces)
    crowds = {tile: "".join(x.glyph for x in crowd) for tile, crowd in shared.items()}
    board = glyphs.paint(trace.game, trace.scene(20).board, poster.BOARD // 15, crowds)
    assert abs(found[poster._HEAD :, poster.MARGIN :][:308, :420] - board).max() < 30


def test_a_grid_plays_one_seed_under_each_setting():
    episodes = heistjax.watch("lighthouse", seed=7, grid={"tide_period": ["7", 2]})
    assert episodes.grid == {"tide_period": [7, 2]}
    assert [x.frames[-1]["outcome"]["metrics"]["success"] for x in episodes.traces] == [True, False]
    with pytest.raises(InputError, match="at most 100 episodes"):
        heistjax.watch("heist32", grid={"budget": range(101)})


def test_each_setting_goes_to_the_sides_that_have_it(monkeypatch):
    monkeypatch.setattr(
        watching, "record_setup", lambda game, team, *_: (game.settings | team.settings, set())
    )
    given = {"settings": {"stale_after": 4, "tide_delay": 5}}
    given["settings_against"] = {"stale_after": 2, "tide_delay": 6}
    grid = {"noise": [0, 1], "tidePeriod": [7, 3]}
    both = heistjax.watch("lighthouse", "idle", against="lantern", grid=grid, **given)
    assert both.grid == {"noise": [0, 1], "tide_period": [7, 3]}
    names = ("noise", "tide_period", "tide_delay", "stale_after")
    ours, theirs = (
        [tuple(map(x.get, names)) for x in side] for side in (both.traces, both.against)
    )
    assert ours == [(None, 7, 5, None), (None, 3, 5, None)] * 2
    assert theirs == [(0, 7, 6, 2), (0, 3, 6, 2), (1, 7, 6, 2), (1, 3, 6, 2)]
    with pytest.raises(InputError, match="at most 100 episodes"):
        heistjax.watch("heist32", against="solo", grid={"budget": range(51)})


def test_an_animation_shows_everyone_on_a_shared_tile(tmp_path):
    heistjax.watch(trace := by_hand.huddle()).save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as animation:
        found = np.array(animation.convert("RGB"), int)[poster._HEAD :, poster.MARGIN :]
    side = poster.BOARD // 11
    for glyph in "SHMX":
        colour = list(bytes.fromhex(glyphs.looks(trace.game)[glyph].colour))
        assert (abs(found[side : 2 * side, side : 2 * side] - colour).max(-1) < 12).sum() > 80


def test_a_file_is_loaded_whole_by_its_seed_unless_it_breaks_the_rules(tmp_path):
    traces = [by_hand.idle("heist-tiny", 2), by_hand.heist32(4)]
    for number, trace in enumerate(traces):
        save(trace, tmp_path / f"{number}.jsonl")
    text = "".join((tmp_path / f"{number}.jsonl").read_text() for number in range(2))
    (path := tmp_path / "both").write_text(text)
    assert json.dumps(load(path).frames) == json.dumps(traces[0].frames)
    assert heistjax.watch(str(path), seed=3).traces[0].scene(-1) == traces[1].scene(-1)
    with pytest.raises(InputError, match="no episode with seed 4"):
        load(path, 4)
    with pytest.raises(InputError, match="its own team"):
        heistjax.watch(path, "crew")
    path.write_text(text.replace('"hacks":0', '"hacks":1', 1))
    with pytest.raises(InputError, match="hacks is 1 in the file, 0 in the rules"):
        load(path)


@pytest.mark.parametrize("game", ["lighthouse", "heist32-timelock", "heist-small"])
def test_each_seats_view_is_drawn_from_the_legend_with_itself_in_the_middle(game):
    trace = by_hand.idle(game, 1)
    shown, glyphs = DisplayFrames(trace).at(1), "".join(trace.game.legend | trace.game.view_legend)
    assert set("".join(row for seat in shown.seats for row in seat.board)) <= set(glyphs)
    window = shown.seats[-1].board
    assert window[len(window) // 2][len(window) // 2] == "@"
    assert not any(done for _, done in shown.chain)


@pytest.mark.parametrize("notes", [{"messages": ["José: là"]}, {"explain": [{"a": 1}, {}, 2]}, [3]])
def test_a_recording_keeps_its_notes_and_its_teams_settings(tmp_path, notes):
    trace = dataclasses.replace(by_hand.idle("lighthouse", 1), team_settings={"margin": 9})
    trace.frames[1]["notes"] = notes
    save(trace, tmp_path / "a.jsonl")
    assert main(["watch", str(tmp_path / "a.jsonl"), "--out", str(tmp_path / "b.jsonl")]) == 0
    assert (tmp_path / "a.jsonl").read_bytes() == (tmp_path / "b.jsonl").read_bytes()


def test_orders_that_were_not_sent_are_not_shown():
    table = by_hand.Table(heistjax.make("lighthouse"), 1, None)
    table.step({0: {"order_1": 1}})
    shown = DisplayFrames(table.trace).at(1)
    assert (shown.seats[0].did, shown.messages) == ("wait", [])
