import gzip
import json
from pathlib import Path

import pytest

import heistjax
from heistjax.agents.basic import Idle
from heistjax.errors import InputError
from heistjax.replay import record, save, traces, verify_file


def test_version_1_stays_readable(sample):
    verdict = verify_file(sample)
    assert (verdict.difference, verdict.episodes, verdict.ticks) == (None, 1, 4)
    assert not verdict.left_out


def test_what_is_written_is_version_1(lines):
    written = traces.write(record(heistjax.make("lighthouse", max_ticks=4), seed=7))
    settings = heistjax.make_team(heistjax.make("lighthouse")).settings
    lines[0] |= {"heistjax": heistjax.__version__, "team_settings": settings}
    assert [json.loads(line) for line in written.splitlines()] == lines


@pytest.mark.medium
def test_a_recording_is_the_episode_that_a_rollout_plays():
    game = heistjax.make("lighthouse")
    frames = record(game, "random", 2**32 - 1).frames[1:]
    ticks = heistjax.rollout(game, heistjax.make_team(game, "random"), 2**32 - 1)
    moves = ticks.actions["runner"]["move"][ticks.live].tolist()
    assert [frame["actions"]["runner"]["move"] for frame in frames] == moves


def test_a_choice_out_of_range_is_recorded_as_it_was_played(tmp_path):
    class Wild(Idle):
        def act(self, memory, view, random):
            return memory, {"move": -1}

    save(record("lighthouse", {"keeper": "idle", "runner": Wild(())}, 1), tmp_path / "a.jsonl")
    assert verify_file(tmp_path / "a.jsonl").difference is None


def test_gzip_holds_the_same_text(episode, tmp_path):
    save(episode, tmp_path / "a.jsonl")
    save(episode, tmp_path / "a.jsonl.gz")
    packed = (tmp_path / "a.jsonl.gz").read_bytes()
    assert gzip.decompress(packed) == (tmp_path / "a.jsonl").read_bytes()


def test_another_engine_may_write_little_and_is_told_what_went_unchecked(lines, verify):
    header = {key: lines[0][key] for key in ("format", "version", "game", "seed")}
    frames = [
        {"tick": f["tick"], "actions": f["actions"], "state": {"clock": f["state"]["clock"]}}
        for f in lines[2:-1]
    ]
    verdict = verify(header, {"tick": 0, "notes": {"why": [1]}}, *frames, lines[-1])
    assert (verdict.difference, verdict.ticks, verdict.unfinished) == (None, 4, 1)
    assert {"board", "views", "outcome", "state.positions"} < verdict.left_out
    assert "state.clock" not in verdict.left_out


def test_an_unknown_field_is_a_difference(lines, verify):
    lines[3]["state"]["clokc"] = lines[3]["state"].pop("clock")
    assert "tick 2: state.clokc is 3 in the file, absent in both" in str(verify(*lines).difference)


@pytest.mark.parametrize("rest", [{}, {"state": {}}, {"state": {"tick": 2}, "outcome": None}])
def test_a_frame_with_nothing_to_check_is_refused(lines, verify, rest):
    lines[3] = {"tick": 2, "actions": lines[3]["actions"], **rest}
    with pytest.raises(InputError, match="line 4: the frame has nothing to check"):
        verify(*lines)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2, "new": 1}, "version 2.*upgrade heistjax"),
        ({"version": "1"}, "version must be"),
        ({"format": "other"}, "starts no trace or replay .format is 'other'"),
        ({"bord": {}}, "did you mean board"),
        ({"game": "lighthose-v0"}, "did you mean lighthouse-v0"),
        ({"settings": {"width": 10}}, "width must be odd"),
        ({"seed": -1}, "seed must be a whole number from 0"),
    ],
)
def test_bad_headers(lines, verify, change, cause):
    with pytest.raises(InputError, match=f"episodes.jsonl': line 1.*{cause}"):
        verify(lines[0] | change, *lines[1:])


@pytest.mark.parametrize("more", [0, 1])
def test_a_trace_cut_between_lines_never_passes(lines, verify, more):
    with pytest.raises(InputError, match="starts on line 1 is cut off"):
        verify(lines[0], *lines * more)
    for kept in range(2, len(lines)):
        found = verify(*lines[:kept], *lines * more)
        assert (found.episodes, found.difference.field) == (more, "end")


def test_a_lost_line_is_refused(lines, verify):
    with pytest.raises(InputError, match="lines are lost"):
        verify(*lines[:-2], lines[-1])


def test_a_trace_of_no_ticks_is_refused(lines, verify):
    with pytest.raises(InputError, match="nothing to check"):
        verify(*lines[:2], lines[-1] | {"frames": 1})


def test_playing_on_after_the_end_is_a_difference(lines, verify):
    difference = verify(*lines[:-1], lines[-2] | {"tick": 5}, lines[-1] | {"frames": 6}).difference
    assert (difference.field, difference.values) == ("ticks", {"the file": 5, "both engines": 4})


def test_an_episode_has_a_size_limit(lines, verify, monkeypatch):
    monkeypatch.setattr(traces, "EPISODE_LIMIT", 2**20)
    with pytest.raises(InputError, match="longer than 1 MiB"):
        verify(lines[0], *[lines[2]] * 1000)


def test_the_documented_example_verifies(verify):
    page = (Path(__file__).parents[2] / "docs" / "traces.md").read_text()
    example = page.partition("```json\n")[2].partition("```")[0]
    verdict = verify(*map(json.loads, example.splitlines()))
    assert (verdict.difference, verdict.ticks) == (None, 1)
