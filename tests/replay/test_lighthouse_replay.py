import gzip
import json

import pytest

import heistjax
from heistjax.errors import InputError
from heistjax.replay import lighthouse_replay, record, save, verify_file
from tests.support import shared_data


@pytest.mark.slow
def test_every_recorded_replay_verifies():
    verdict = verify_file(shared_data.path("lighthouse/replays.jsonl.gz"))
    assert (verdict.difference, verdict.episodes, verdict.unfinished) == (None, 60, 0)


def test_a_saved_replay_equals_the_original_byte_for_byte(episode, tmp_path):
    original = shared_data.path("lighthouse/one_replay.json")
    save(episode, tmp_path / "7.json")
    assert (tmp_path / "7.json").read_bytes() == original.read_bytes()
    assert verify_file(original).difference is None


def test_every_scripted_replay_is_written_byte_for_byte():
    packed = shared_data.path("lighthouse/replays.jsonl.gz").read_bytes()
    written = [lighthouse_replay.write(record("lighthouse", seed=seed)) for seed in range(1, 21)]
    assert written == gzip.decompress(packed).decode().splitlines()[:20]


def test_random_play_survives_the_trip_through_text(verify):
    game = heistjax.make("lighthouse", tide_delay=3, tide_period=12)
    played = [record(game, "random", seed) for seed in range(12)]
    replays = [json.loads(lighthouse_replay.write(trace)) for trace in played]
    verdict = verify(*replays)
    assert (verdict.difference, verdict.episodes) == (None, 12)
    assert any(event["kind"] == "drown" for event in replays[0]["events"])


def test_free_fields_and_other_wordings_change_nothing(replay, verify):
    replay["policyNames"][0] = replay["results"]["names"][0] = "</script>\x1b[31m"
    replay["events"][1]["text"] = "go! TINKER: right, gizmo -> east sprocket=up"
    replay["events"][2] |= {"notes": ["a", "", "b", ""], "scripted": [False] * 4}
    assert verify(replay).difference is None


def test_a_text_that_the_game_would_have_cut_is_a_difference(replay, verify):
    replay["events"][1]["text"] += "!" * 160
    assert verify(replay).difference.field == "events[1].text"


@pytest.mark.parametrize(("kept", "ticks", "clock", "messages"), [(1, 0, 0, 0), (4, 2, 3, 1)])
def test_a_deadline_may_stop_a_running_episode(replay, verify, kept, ticks, clock, messages):
    replay["events"][kept:] = [{"kind": "end", "tick": ticks, "text": "deadline"}]
    replay["results"] |= {"scores": [0.0] * 4, "teamScore": 0.0, "keys": 0, "escaped": 0}
    replay["results"] |= {"messages": messages, "ticks": ticks, "clock": clock}
    replay["results"]["reason"] = "deadline"
    verdict = verify(replay)
    assert (verdict.difference, verdict.ticks, verdict.unfinished) == (None, ticks, 1)
    replay["events"][-1]["text"] = replay["results"]["reason"] = "complete"
    assert verify(replay).difference.field == f"events[{kept}].text"


def test_a_finished_episode_cannot_end_by_deadline(replay, verify):
    replay["events"][-1]["text"] = replay["results"]["reason"] = "deadline"
    assert verify(replay).difference.values == {"the file": "deadline", "both engines": "complete"}


@pytest.mark.parametrize("kind", ["start", "say", "key", "escape", "tick", "end"])
def test_a_lost_or_repeated_event_is_a_difference(replay, verify, kind):
    events = replay["events"]
    at = max(index for index, event in enumerate(events) if event["kind"] == kind)
    assert verify(replay | {"events": events[:at] + events[at + 1 :]}).difference
    assert verify(replay | {"events": events[: at + 1] + events[at:]}).difference


def test_a_malformed_event_is_named(replay, verify):
    replay["events"][2]["moves"] = ["N"]
    with pytest.raises(InputError, match=r"line 1: events\[2\]: moves must be a list of 3"):
        verify(replay)
