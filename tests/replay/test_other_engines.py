"""Traces of other engines: what `verify` and `watch` say of them, and their own boards and luck."""

import gzip
import json
import random
import runpy
from pathlib import Path

import pytest

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.replay import load, record, save, verify_file
from tests.support import pages

PAGE = pages.DOCS / "own-engine.md"
on_heist = pytest.mark.xdist_group("own engine")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "episodes.jsonl"


def test_every_field_that_differs_is_given_with_what_led_to_it(lines, verify):
    before, state = lines[3]["state"], lines[4]["state"]
    clock, state["clock"], state["positions"][1], state["mine"] = state["clock"], 99, [0, 0], 1
    found = verify(*lines).difference
    assert (found.tick, [(x.field, x.before, x.entries) for x in found.fields]) == (
        3,
        [
            ("state.clock", before["clock"], 1),
            ("state.positions[1][0]", before["positions"][1][0], 2),
            ("state.mine", ..., 1),
        ],
    )
    assert found.fields[0].values == {"the file": 99, "both engines": clock}
    assert found.actions["runner_2"] == {"move": "NESW"[lines[4]["actions"]["runner"]["move"][1]]}


def test_all_counts_first_differences_by_field_and_ignore_leaves_one_out(lines, verify, path):
    one, other = (json.loads(json.dumps(lines)) for _ in range(2))
    one[2]["state"]["clock"] = other[3]["state"]["clock"] = other[2]["state"]["waterline"] = 99
    assert verify(*one, *lines, *other, *one).differing == 1
    found = verify_file(path, every=True)
    assert (found.episodes, found.differing) == (1, 3)
    assert found.fields == {"state.clock": [7, 7], "state.waterline": [7]}
    assert verify_file(path, every=True, ignore="waterline").fields == {"state.clock": [7] * 3}
    assert verify_file(path, ignore=["water", "state.clo"]).difference
    found = verify_file(path, ignore=["state.clock", "waterline"])
    assert (found.episodes, found.difference, len(found.ignored)) == (4, None, 2)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("wrong", [False, True])
def test_a_cut_trace_is_checked_as_far_as_it_goes_and_never_passes(lines, path, zipped, wrong):
    lines[2]["state"]["clock"] += wrong
    whole = [json.dumps(line) + "\n" for line in lines]
    for text in ("".join(whole[:4]), "".join(whole[:5])[:-30], "".join(whole[:4] + whole)):
        path.write_bytes(gzip.compress(text.encode())[:-8] if zipped else text.encode())
        found = verify_file(path)
        assert "cut off after 3 frames" in found.cuts[0]
        assert found.difference.field == ("state.clock" if wrong else "end")
        assert main(["verify", str(path)]) == 1
        with pytest.raises(InputError):
            load(path)


def test_watch_sets_a_file_that_differs_beside_ours(lines, verify, path, capsys):
    usual, lines[3]["state"]["positions"][0] = lines[3]["state"]["positions"][0], [1, 1]
    lines[4]["state"]["positions"][0] = [900, "x"]
    verify(*lines)
    shown = heistjax.watch(path)
    places = [x.frames[2]["state"]["positions"][0] for x in (*shown.traces, *shown.against)]
    assert places == [[1, 1], usual]
    assert main(["watch", str(path), "--out", str(path.with_suffix(".html"))]) == 0
    assert main(["watch", str(path)]) == 0
    assert capsys.readouterr().out.count("differ at tick 2") == 2
    assert not heistjax.watch(path, ignore="positions").against


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """The manual's engine, which has written its two files."""
    monkeypatch.chdir(tmp_path)
    Path("engine.py").write_text(pages.saved(PAGE)["engine.py"])
    return runpy.run_path("engine.py")["episode"]


@on_heist
@pytest.mark.medium
def test_an_engine_with_pythons_random_is_checked_as_the_manual_shows(engine, capsys):
    assert main(["verify", "buggy.jsonl", "--ignore", "engine_build", "--all"]) == 1
    shown = capsys.readouterr().out
    for line in pages.blocks(PAGE, "text")[0].splitlines():
        assert line.removesuffix("; ...") in shown
    found = verify_file("mended.jsonl", ignore="engine_build")
    assert (found.episodes, found.difference) == (20, None)
    assert (
        heistjax.watch("buggy.jsonl", ignore="engine_build", seed=2).traces[0].board["rooms"] == 0
    )


@on_heist
@pytest.mark.medium
def test_the_stored_sample_agrees_until_its_guard_stands_still(verify, path):
    sample = Path(__file__).parent / "samples/unseeded.jsonl"
    assert verify_file(sample, ignore="engine_build").ticks == 6
    lines = list(map(json.loads, sample.read_text().splitlines()))
    lines[4]["state"]["guards"] = lines[3]["state"]["guards"]
    verify(*lines)
    found = verify_file(path, ignore="engine_build").difference
    assert (found.tick, found.field.partition("[")[0]) == (3, "state.guards")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda x: x[0]["board"].pop("exit"), "board.exit is missing"),
        (lambda x: x[0]["board"].update(loot=[2, 2]), "which is not floor"),
        (lambda x: x[0]["board"].update(floor=[[1] * 11] * 11), "wall it in"),
        (lambda x: x[0]["board"].update(starts=[[1, 1]]), r"whole numbers \[4, 2\]"),
        (lambda x: x[0].update(settings={"guards": 3}), "guards is 3, and 1 on the board"),
        (lambda x: x[2]["state"].pop("guards"), "frame 1 has no state.guards"),
    ],
)
def test_a_board_that_cannot_be_played_is_refused(engine, verify, edit, message):
    edit(lines := list(engine(1, 1)))
    with pytest.raises(InputError, match=message):
        verify(*lines)


def test_other_games_need_a_seed(lines, verify):
    with pytest.raises(InputError, match="leave out seeded"):
        verify(lines[0] | {"seeded": False}, *lines[1:])


@pytest.mark.medium
@pytest.mark.parametrize(
    "game",
    [pytest.param(x, marks=pytest.mark.xdist_group(x)) for x in ("heist32-v0", "heist-small-v0")],
)
def test_a_whole_trace_of_ours_needs_no_seed(game, verify, path):
    save(trace := record(game, seed=5), path)
    header, *rest = map(json.loads, path.read_text().splitlines())
    header |= {"seed": random.Random(0).randrange(2**32), "settings": {}}
    found = verify(header | {"seeded": False}, *rest)
    assert (found.difference, found.ticks, found.left_out) == (None, len(trace.frames) - 1, set())
    assert [x["state"] for x in load(path).frames] == [x["state"] for x in trace.frames]
    if game == "heist32-v0":
        header["board"]["first_steps"][0] ^= 1
        assert "patrols" in verify(header | {"seeded": False}, *rest).difference.field
