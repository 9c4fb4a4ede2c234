import json
import runpy
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import jax
import numpy as np
import pandas
import polars
import pyarrow.parquet as pq
import pytest

import heistjax
from heistjax import InputError, registry
from heistjax._util.files import locked
from heistjax.cli import main
from heistjax.datasets import exporting
from heistjax.provenance import tracing
from tests.support.dice import DICE
from tests.support.market import MARKET, Haggler

ROOT = Path(__file__).parents[2]
SAMPLE = Path(__file__).parent / "samples" / "export-v1"
SEEDS, PART = 37, 8


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Into `tmp_path`, in small parts."""
    monkeypatch.setattr(exporting, "batch_seeds", lambda game: PART)
    usual = {"game": MARKET, "team": Haggler(), "seeds": SEEDS, "out": tmp_path, "chunk": 5}
    usual["first_seed"] = 1
    return lambda **changes: heistjax.export(**usual | changes)


def header(path):
    return json.loads(pq.read_metadata(path).metadata[b"heistjax"])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def saved(folder):
    """Each row without its nulls, and with each value as a list."""
    rows = pq.read_table(folder).to_pylist()
    return [{k: np.ravel(x).tolist() for k, x in row.items() if x is not None} for row in rows]


def expected(game, seed, tick, views, actions, outcome, after):
    """One tick's rows, from plain dictionaries by role."""
    for role in game.roles:
        for index, seat in enumerate(role.seats):
            ends = {name: outcome[name] for name in ("terminated", "truncated")}
            row = {"seed": seed, "tick": tick, "seat": seat, "role": role.name, **ends}
            row |= {f"action_{k}": x[index] for k, x in actions[role.name].items()}
            row["reward"] = np.float32(outcome["reward"][role.name][index])
            for prefix, view in {"": views, "last_": any(ends.values()) and after}.items():
                if own := view and view[role.name]:
                    row[f"{prefix}active"] = own["active"][index]
                    for kind in ("obs", "legal"):
                        row |= {f"{prefix}{kind}_{k}": x[index] for k, x in own[kind].items()}
            yield {name: np.ravel(value).tolist() for name, value in row.items()}


def from_rollouts(game, team, seeds):
    longer = int(game.rules.max_ticks) + 1
    play = jax.jit(jax.vmap(lambda seed: heistjax.rollout(game, team, seed, longer)))
    played = jax.device_get(play(np.array(seeds, np.uint32)))

    def at(episode, tick):
        x = jax.tree.map(lambda leaf: leaf[episode, tick], played._replace(state=None))
        return {k: view._asdict() for k, view in x.views.items()}, x.actions, x.outcome._asdict()

    return [
        row
        for episode, tick in zip(*np.nonzero(played.live), strict=True)
        for row in expected(
            game, seeds[episode], tick, *at(episode, tick), at(episode, tick + 1)[0]
        )
    ]


@pytest.mark.parametrize(
    ("game", "team", "first"), [(MARKET, Haggler(), 2**32 - SEEDS), (DICE, "random", 0)]
)
def test_rows_are_those_of_rollouts(export, tmp_path, game, team, first):
    result = export(game=game, team=team, first_seed=first)
    rows = from_rollouts(game, heistjax.make_team(game, team), range(first, first + SEEDS))
    assert saved(tmp_path) == rows
    assert (result.rows_written, result.rows_found) == (len(rows), 0)
    assert {(*x["terminated"], *x["truncated"]) for x in rows} == {(0, 0), (0, 1), (1, 0)}


@pytest.mark.medium
@pytest.mark.parametrize(
    "name",
    [
        pytest.param("lighthouse-v0", marks=pytest.mark.xdist_group("lighthouse-v0")),
        *(
            pytest.param(name, marks=[pytest.mark.xdist_group(name), pytest.mark.slow])
            for name in ("heist32-v0", "heist-small-v0")
        ),
    ],
)
def test_the_reference_engine_gives_the_same_rows_for_the_saved_actions(tmp_path, name):
    game = heistjax.make(name, max_ticks=40)
    heistjax.export(game, seeds=6, first_seed=1, out=tmp_path, chunk=4)
    found, rows = saved(tmp_path), []
    by_place = {(*x["seed"], *x["tick"], *x["seat"]): x for x in found}
    for seed in range(1, 7):
        engine = registry.make_reference(game, seed)
        for tick in range(40):
            actions = {
                role.name: {
                    x.name: [
                        by_place[seed, tick, seat][f"action_{x.name}"][0] for seat in role.seats
                    ]
                    for x in role.heads
                }
                for role in game.roles
            }
            views, outcome = engine.observe(), engine.step(actions)
            rows += expected(game, seed, tick, views, actions, outcome, engine.observe())
            if outcome["terminated"] or outcome["truncated"]:
                break
    rewards = [[row.pop("reward")[0] for row in each] for each in (found, rows)]
    assert found == rows
    assert rewards[0] == pytest.approx(rewards[1], abs=1e-5)


def test_every_library_reads_one_table_even_where_a_part_is_empty(export, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "batch_seeds", lambda game: 1)
    export(seeds=7, first_seed=6)  # the first and the last are over as they begin
    table = pq.read_table(tmp_path)
    assert len(table) == 3 * (1 + 2 + 3 + 4 + 4)
    assert polars.read_parquet(tmp_path).to_dicts() == table.to_pylist()
    frame = pandas.read_parquet(tmp_path)
    assert frame.shape == table.shape
    assert [x.tolist() for x in frame.obs_price[:3]] == [[0], [1], [0, 300, 600]]
    assert frame.obs_stock[:3].isna().tolist() == [True, True, False]
    assert export(seeds=7, first_seed=6).rows_found == len(table)


def test_only_what_is_missing_is_played_and_the_files_come_out_the_same(export, tmp_path):
    rows, whole, told = export().rows_written, contents(tmp_path), []
    lost = [tmp_path / name for name in sorted(whole)[1::3]]
    count = sum(pq.read_metadata(path).num_rows for path in lost)
    for path in lost:
        path.unlink()
    (tmp_path / f".{'a' * 32}.tmp").write_text("half a part")
    result = export(chunk=16, progress=lambda *pair: told.append(pair))
    assert (result.rows_written, result.rows_found) == (count, rows - count)
    assert (told[0], told[-1]) == ((SEEDS - PART - 5, SEEDS), (SEEDS, SEEDS))
    assert contents(tmp_path) == whole


KILLED = """
import sys
from heistjax.cli import main
from heistjax.datasets import exporting
from tests.support.toys import plant
exporting.batch_seeds = lambda game: 8
plant(*sys.argv[1:3])
sys.exit(main(sys.argv[3:]))
"""


@pytest.mark.medium
@pytest.mark.parametrize(("fault", "code"), [("SIGKILL", -9), ("ENOSPC", 2)])
def test_an_export_cut_short_and_resumed_equals_an_unbroken_one(export, tmp_path, fault, code):
    game, broken = "tests.support.market:MARKET", tmp_path / "broken"
    command = ["export", game, "--team", "random", "--seeds", str(SEEDS), "--out", broken]
    command += ["--first-seed", "1"]
    ended = subprocess.run(
        [sys.executable, "-c", KILLED, fault, "3", *command], cwd=ROOT, capture_output=True
    )
    assert (ended.returncode, len(list(broken.glob("part-*")))) == (code, 2), ended.stderr
    assert export(game=game, team="random", out=broken).rows_found > 0
    export(game=game, team="random", out=tmp_path / "whole")
    assert pq.read_table(broken) == pq.read_table(tmp_path / "whole")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"team": "random"}, "team is 'haggler' there and 'random' here"),
        ({"settings": {"stock": 5}}, "stock is 300 there and 5 here"),
        ({"settings": {"step": 2}}, "step is 1 there and 2 here"),
        ({"seeds": 38}, "seeds is 37 there and 38 here"),
        ({"game": DICE, "team": None}, "game is 'market-v0' there and 'dice-v0' here"),
    ],
)
def test_another_export_is_refused_and_changes_nothing(export, tmp_path, changes, words):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    with pytest.raises(InputError, match=f"holds a different export .{words}"):
        export(**changes)
    assert contents(tmp_path) == contents(SAMPLE)


def test_an_edited_policy_is_refused(export, tmp_path, monkeypatch):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(
        Haggler, "act", lambda _, x, view, random: (x, dict.fromkeys(view.legal, 0))
    )
    with pytest.raises(InputError, match="code or parameters differ"):
        export()


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize("edit", ["_observe", "_step"])
def test_an_edited_game_is_refused(export, monkeypatch, upgraded, edit):
    export()
    usual = getattr(type(MARKET), edit)

    def observe(*given):
        return usual(*given) | {"buyer": usual(*given)["buyer"][::-1]}

    def step(*given):
        state, outcome = usual(*given)
        return state, outcome._replace(reward=jax.tree.map(lambda x: -x, outcome.reward))

    monkeypatch.setattr(type(MARKET), edit, {"_observe": observe, "_step": step}[edit])
    if upgraded:
        monkeypatch.setattr(tracing, "toolchain_hash", lambda *_: "newer")
    with pytest.raises(InputError, match="stored seeds differently" if upgraded else "its code or"):
        export()


def test_the_stored_sample_resumes_with_the_same_columns(export, tmp_path):
    first, *_, last = sorted(shutil.copytree(SAMPLE, tmp_path / "old").iterdir())
    last.unlink()
    assert export(out=first.parent).rows_written == pq.read_metadata(SAMPLE / last.name).num_rows
    assert pq.read_table(first.parent) == pq.read_table(SAMPLE)
    assert header(last).keys() == header(first).keys()
    assert (header(last)["format"], header(last)["version"]) == ("heistjax.export", 1)
    assert header(last)["export"]["roles"]["buyer"]["features"]["shelf"]["shape"] == [2, 2]


def test_a_damaged_newer_or_foreign_part_is_refused(export, tmp_path):
    path = min(shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True).iterdir())
    whole, page = path.read_bytes(), pq.read_metadata(path).row_group(0).column(5)
    place = page.dictionary_page_offset + page.total_compressed_size - 1
    swept = min((ROOT / "tests/sweeps/samples/sweep-v1").iterdir())
    for data, words in [
        (whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :], "is damaged"),
        (whole[:-9], "is damaged"),
        (whole.replace(b'"version": 1', b'"version": 2'), "version 2 of the export format"),
        (swept.read_bytes(), "not part of a heistjax export"),
    ]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=words):
            export()


def test_a_folder_in_use_or_no_folder_is_refused(export, tmp_path):
    with locked(tmp_path, ""), pytest.raises(InputError, match="another export is using"):
        export()
    with pytest.raises(InputError, match="out must name a folder"):
        export(out=None)


def test_a_view_that_its_type_cannot_hold_is_refused(export, tmp_path):
    with pytest.raises(InputError, match="obs_stock of seller was 40000, which its declared int16"):
        export(settings={"stock": 40_000})
    assert not contents(tmp_path)


@pytest.mark.medium
def test_memory_does_not_grow_with_the_seeds(tmp_path, monkeypatch):
    monkeypatch.setattr("heistjax.sweeps.parts._WRITERS", 1)  # so that a short run fills the queue

    def peak(parts):
        tracemalloc.start()
        heistjax.export(MARKET, "idle", 2048 * parts, out=tmp_path / str(parts))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(3)  # compiles
    limit = 2 * peak(20)  # one run may catch a table of Python's own as it doubles, but not two
    assert any(peak(parts) < limit for parts in (200, 201))


def test_the_command_takes_the_usual_options(tmp_path, capsys):
    command = "export tests.support.market:MARKET --team idle --seeds 3 --first-seed 3 --chunk 5"
    arguments = [*command.split(), "--set", "max_ticks=2", "--out", str(tmp_path)]
    assert main(arguments) == 0
    assert "holds 18 rows." in " ".join(capsys.readouterr().out.split())
    assert main([*arguments, "--json"]) == 0
    output, notices = capsys.readouterr()
    facts = {"team": "idle", "first_seed": 3, "rows_written": 0, "rows_found": 18}
    assert json.loads(output).items() >= facts.items()
    assert "found 3 of 3 episodes" in notices
    assert main(command.split()) == 2
    assert "--out" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.optimised
def test_the_clone_of_crew_does_far_better_than_random(tmp_path, monkeypatch):
    heistjax.export("heist-tiny", "crew", 5000, out=tmp_path)
    results, sweep = [], heistjax.sweep
    monkeypatch.setattr(heistjax, "sweep", lambda *x, **y: results.append(sweep(*x, **y)))
    monkeypatch.setattr(sys, "argv", ["clone_crew.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples/clone_crew.py"), run_name="__main__")
    results.append(sweep("heist-tiny", "random", 2000, first_seed=results[0].first_seed))
    cloned, random = (x.rows[0].metrics["success"].mean for x in results)
    assert cloned > 0.5
    assert random < 0.02


@pytest.mark.parametrize("wrong", [-1, 2, 2**31 - 1])
def test_a_choice_out_of_range_is_exported_as_the_idle_one_that_was_played(tmp_path, wrong):
    class Wild(heistjax.Policy):
        def act(self, memory, view, random):
            return memory, {"take": np.int32(wrong)}

    heistjax.export(DICE, Wild(), 3, out=tmp_path / "rows")
    assert set(pq.read_table(tmp_path / "rows")["action_take"].to_pylist()) == {0}
    heistjax.export(DICE, Wild(), 3, out=tmp_path / "chats", format="chat")
    lines = map(json.loads, (tmp_path / "chats" / "train.jsonl").read_text().splitlines())
    assert {x["completion"][0]["content"] for x in lines} == {'{"take": "no"}'}
