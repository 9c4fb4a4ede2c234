import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from heistjax import InputError, Team, __version__, compare, setting, sweep
from heistjax.agents.basic import Idle
from heistjax.sweeps import scheduler
from tests.support.dice import DICE, Picky, expected

SAMPLE = Path(__file__).parent / "samples" / "sweep-v1"
USUAL = {"team": "greedy", "seeds": 100, "grid": {"target": [8, 12]}}


class Named(Picky):
    total: float = setting(0.5, "shares its name with a metric")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(scheduler, "PART_SEEDS", 40)


@pytest.fixture
def out(tmp_path):
    folder = tmp_path / "runs" / "café one"
    sweep(DICE, **USUAL, out=folder)
    return folder


def files(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def rewrite(path, change=lambda table: table, **header):
    table = pq.read_table(path)
    header = json.loads(table.schema.metadata[b"heistjax"]) | header
    pq.write_table(change(table).replace_schema_metadata({"heistjax": json.dumps(header)}), path)


def assert_refused(folder, message, **changes):
    before = files(folder)
    with pytest.raises(InputError, match=message) as caught:
        sweep(**{"game": DICE} | USUAL | changes, out=folder)
    assert "\n" not in str(caught.value)
    assert files(folder) == before


def test_the_folder_is_one_table_with_a_row_for_each_episode(out):
    fixed = {"game": "dice-v0", "team": "greedy", "faces": 6, "max_ticks": 5, "least": 1}
    assert pq.read_table(out).to_pylist() == [
        {"seed": seed, "target": target} | fixed | expected(seed, target=target)
        for target in (8, 12)
        for seed in range(1, 101)
    ]


def test_each_part_says_what_reproduces_it(out):
    header = json.loads(pq.read_schema(out / "part-0001-0000000041.parquet").metadata[b"heistjax"])
    assert (header["version"], header["heistjax"]) == (1, __version__)
    said = header["sweep"]
    (side,) = said["sides"]
    again = sweep(
        DICE,
        side["team"],
        said["seeds"],
        first_seed=said["first_seed"],
        settings=side["settings"],
        grid=dict(said["grid"]),
        out=out,
    )
    assert (said["game"], again.episodes_read) == ("dice-v0", 200)


def test_the_same_sweep_reads_and_rewrites_nothing(out):
    before = files(out)
    again = sweep(DICE, **USUAL, settings={"max_ticks": "5"}, chunk=7, out=str(out))
    assert (again.episodes_played, again.episodes_read, again.compile_seconds) == (0, 200, 0)
    assert again.rows == sweep(DICE, **USUAL).rows
    assert files(out) == before


def test_an_interrupted_sweep_resumes_to_the_same_bytes(out, tmp_path, monkeypatch):
    def interrupt(done, total):
        if done > 120:
            raise KeyboardInterrupt

    broken = tmp_path / "broken"
    with pytest.raises(KeyboardInterrupt):
        sweep(DICE, **USUAL, out=broken, progress=interrupt)
    (broken / "part-0000-0000000041.parquet").unlink()
    (broken / f".{'a7' * 16}.tmp").write_bytes(b"PAR1")
    monkeypatch.setattr(scheduler, "PART_SEEDS", 1000)
    resumed = sweep(DICE, **USUAL, out=broken, chunk=7)
    assert (resumed.episodes_read, resumed.episodes_played) == (60, 140)
    assert resumed.rows == sweep(DICE, **USUAL).rows
    assert files(broken).keys() == files(out).keys()
    assert all((broken / part.name).read_bytes() == part.read_bytes() for part in out.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"game": DICE.replace(id="dice-v1")}, "game is 'dice-v0' there and 'dice-v1' here"),
        ({"seeds": 200}, "seeds is 100 there and 200 here"),
        ({"first_seed": 2}, "first_seed is 1 there"),
        ({"team": "choosy"}, "team is 'greedy' there"),
        ({"settings": {"faces": 4}}, "faces is 6 there and 4 here"),
        ({"grid": {"target": [12, 8]}}, "grid is"),
        ({"team": Team("greedy", {"thrower": type("Picky", (Picky,), {"x": 1})()})}, "team's code"),
    ],
)
def test_a_different_sweep_is_refused(out, changes, message):
    assert_refused(out, f"holds a different sweep .*{message}", **changes)


def flip_a_value(path):
    data = bytearray(path.read_bytes())
    last = pq.read_metadata(path).row_group(0).column(pq.read_schema(path).names.index("total"))
    data[last.dictionary_page_offset + last.total_compressed_size - 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-20]), "is damaged"),
        (flip_a_value, "is damaged"),
        (lambda path: path.rename(path.with_name("part-copy.parquet")), "damaged or renamed"),
        (lambda path: rewrite(path, lambda table: table.slice(1)), "is damaged"),
        (lambda path: rewrite(path, lambda table: table.sort_by("score")), "is damaged"),
        (lambda path: rewrite(path, lambda table: table.drop_columns("ticks")), "is damaged"),
        (lambda path: rewrite(path, part=[]), "is damaged"),
        (lambda path: rewrite(path, version=4), "version 4 of the sweep format, .* upgrade"),
        (lambda path: pq.write_table(pa.table({"seed": [1]}), path), "not part of a heistjax"),
        (lambda path: path.with_name("notes.txt").write_text("mine"), "not part of a heistjax"),
    ],
)
def test_a_bad_file_is_refused_before_a_missing_part_is_played(out, spoil, message):
    (out / "part-0000-0000000001.parquet").unlink()
    spoil(out / "part-0001-0000000081.parquet")
    assert_refused(out, message)


@pytest.mark.parametrize("name", ["file", "file/below"])
def test_a_file_is_no_folder(tmp_path, name):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="a folder"):
        sweep(DICE, out=tmp_path / name)
    assert (tmp_path / "file").read_text() == "mine"


def test_a_comparison_stores_both_sides_under_the_same_columns(tmp_path):
    first = compare(DICE, "random", Named(), 50, out=tmp_path)
    rows = pq.read_table(tmp_path).to_pylist()
    assert [(row["side"], row["seed"], row["setting_total"]) for row in rows] == [
        (side, seed, total) for side, total in (("a", None), ("b", 0.5)) for seed in range(1, 51)
    ]
    assert rows[-1]["total"] == expected(50)["total"]
    again = compare(DICE, "random", Named(), 50, out=tmp_path)
    assert (again.rows, again.episodes_played) == (first.rows, 0)
    assert_refused(tmp_path, "command is 'compare' there")


def test_a_folder_in_the_first_format_still_opens_and_resumes(tmp_path):
    out = shutil.copytree(SAMPLE, tmp_path / "sample")
    arguments = {"team": "choosy", "seeds": 12, "grid": {"target": [8, 12]}}
    result = sweep(DICE, **arguments, out=out)
    assert (result.episodes_read, result.episodes_played) == (12, 12)
    assert result.rows == sweep(DICE, **arguments).rows
    assert len({pq.read_schema(path).remove_metadata() for path in out.iterdir()}) == 1


def test_a_folder_outlives_a_new_setting_of_its_team(tmp_path, monkeypatch):
    def team(*fields):
        # As heistjax's own policies do, this one counts by its name and its fields.
        body = {"__module__": "heistjax", "__annotations__": dict.fromkeys(fields, int)}
        policy = type("Ours", (Idle,), body | {name: setting(2) for name in fields})
        return Team("ours", {"thrower": policy(DICE.roles[0].heads)})

    sweep(DICE, team(), 100, out=tmp_path)
    (tmp_path / "part-0000-0000000041.parquet").unlink()
    monkeypatch.setattr("heistjax.provenance.tracing.toolchain_hash", lambda: "a later heistjax")
    assert sweep(DICE, team("newer"), 100, out=tmp_path).episodes_read == 60
    assert len({pq.read_schema(path).remove_metadata() for path in tmp_path.iterdir()}) == 1
    with pytest.raises(InputError, match="different sweep"):
        sweep(DICE, team("newer"), 100, settings={"newer": 3}, out=tmp_path)


def test_a_folder_outlives_a_new_metric_of_its_game(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(type(DICE), "metric_names", ("score", "ticks", "total"))
        then = sweep(DICE, seeds=100, out=tmp_path)
    (tmp_path / "part-0000-0000000041.parquet").unlink()
    now = sweep(DICE, seeds=100, out=tmp_path)
    assert (now.episodes_read, now.rows) == (60, then.rows)
    assert len({pq.read_schema(path).remove_metadata() for path in tmp_path.iterdir()}) == 1
