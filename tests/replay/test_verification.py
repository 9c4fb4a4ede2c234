import json

import pytest

import heistjax
from heistjax.errors import InputError
from heistjax.reference.lighthouse import Engine
from heistjax.replay import formats, lighthouse_replay, record, verification
from heistjax.replay.differences import Ignored
from heistjax.replay.frames import LANES


def leaves(node, path=""):
    """The holder, key and path of every single value."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        here = f"{path}[{key}]" if isinstance(key, int) else f"{path}.{key}".lstrip(".")
        if isinstance(value, dict | list):
            yield from leaves(value, here)
        else:
            yield node, key, here


def altered(value):
    if value is None or isinstance(value, bool):
        return not value
    return value + ("x" if isinstance(value, str) else 1 if isinstance(value, int) else 1e-4)


def differences(objects, places, tmp_path):
    """What is found when each of `places` is altered alone, with an episode for each."""
    path = tmp_path / "altered.jsonl"
    with path.open("w") as file:
        for holder, key, _ in places:
            kept, holder[key] = holder[key], altered(holder[key])
            print(*map(json.dumps, objects), file=file)
            holder[key] = kept
    found = []
    for block in verification._blocks(formats.read(path)):
        own = verification._differences(block, "", Ignored(()), verification.Verdict())
        found += [own.get(id(episode)) for episode in block]
    return found


def test_every_altered_value_in_a_trace_is_named(lines, tmp_path):
    parts = [(0, {"board": lines[0]["board"]}), (0, lines[1]), (4, lines[5] | {"actions": {}})]
    places = [(tick, leaf) for tick, part in parts for leaf in leaves(part) if leaf[2] != "tick"]
    found = differences(lines, [leaf for _, leaf in places], tmp_path)
    assert len(found) > 600
    assert [d and (d.seed, d.tick, d.field) for d in found] == [
        (7, tick, leaf[2]) for tick, leaf in places
    ]


def test_every_altered_action_and_tick_is_caught_on_its_tick(lines, tmp_path):
    places = [*leaves(lines[4]["actions"]), (lines[4], "tick", "tick")]
    assert [d and d.tick for d in differences(lines, places, tmp_path)] == [3] * 8


def test_a_choice_out_of_range_is_a_difference(lines, verify):
    lines[3]["actions"]["keeper"]["transmit"] = [7]
    difference = verify(*lines).difference
    assert (difference.tick, difference.field) == (2, "actions.keeper.transmit[0]")


def test_every_altered_value_in_a_replay_is_named(tmp_path):
    replay = json.loads(lighthouse_replay.write(record("lighthouse", seed=1)))
    events = replay["events"]
    last = {event["kind"]: index for index, event in enumerate(events)}
    assert set(last) == {"start", "say", "key", "escape", "drown", "tick", "end"}
    inputs = ("protocol", "seed", "maxTicks", "width", "height", "tideDelay", "tidePeriod")
    free = ("policyNames", "results.names", ".notes", ".scripted", f"[{last['say']}].text")
    places = [*leaves(replay | {"events": {}})]
    places += [leaf for i in last.values() for leaf in leaves(events[i], f"events[{i}]")]
    places = [
        (holder, key, path)
        for holder, key, path in places
        if not any(name in path for name in free)
        and not (path != "results.maxTicks" and key in inputs)
        and path != "config.keyCount"
    ]
    found = differences([replay], places, tmp_path)
    assert len(found) > 90
    for (_, key, path), difference in zip(places, found, strict=True):
        assert difference, path
        if key != "kind" and ".moves" not in path:  # those change what is played
            assert difference.field == path


@pytest.mark.parametrize("name", ["seed", "maxTicks", "tideDelay", "tidePeriod"])
def test_an_altered_setting_of_a_replay_is_caught(replay, verify, name):
    replay["config"][name] += 1
    assert verify(replay).difference


def test_a_file_may_mix_formats_and_settings_beyond_one_batch(lines, replay, verify):
    fast = heistjax.make("lighthouse", tide_delay=0, tide_period=1)
    other = json.loads(lighthouse_replay.write(record(fast, seed=3)))
    objects = [*lines, other] * LANES + [replay]
    verdict = verify(*objects)
    assert (verdict.difference, verdict.episodes) == (None, 2 * LANES + 1)
    replay["results"]["clock"] = 0
    assert f"line {len(objects)}, seed 7, tick 25: results.clock" in str(
        verify(*objects).difference
    )


def test_an_engine_that_disagrees_alone_is_named(lines, verify, monkeypatch):
    monkeypatch.setattr(Engine, "_advance_clock", lambda self, message: None)
    assert verify(*lines).difference.values == {"the file": 2, "the reference engine": 0}


def test_the_jax_engine_is_checked_too(lines, verify, monkeypatch):
    game = type(heistjax.make("lighthouse"))
    monkeypatch.setattr(game, "refine", lambda self, m: m | {"keys": m["keys"] + 1})
    assert verify(*lines).difference.values == {"the file": 0, "the JAX engine": 1}


def test_whole_numbers_may_be_written_with_a_point(lines, replay, verify):
    verdict = verify(*json.loads(json.dumps([*lines, replay]), parse_int=float))
    assert (verdict.difference, verdict.episodes) == (None, 2)


def test_an_empty_file_is_refused(verify):
    with pytest.raises(InputError, match="it is empty"):
        verify()
