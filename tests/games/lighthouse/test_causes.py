import json
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import heistjax
from heistjax.cli import main
from heistjax.games.lighthouse.causes import CAUSES

pytestmark = pytest.mark.medium

SAMPLE = Path(__file__).parent / "samples" / "explanation-v1.parquet"


def rows(seeds, first_seed=1, **settings):
    reader = heistjax.explain("lighthouse", None, seeds, first_seed=first_seed, settings=settings)
    return reader.read_all().to_pylist()


def causes(**settings):
    return Counter(row["cause"] for row in rows(300, **settings) if row["cause"])


def test_every_lost_runner_has_one_cause_on_its_last_row():
    table = rows(300)
    last = {(row["seed"], row["seat"]): row for row in table}
    assert [row for row in table if row["cause"]] == [
        row for row in table if row["cause"] and row is last[row["seed"], row["seat"]]
    ]
    escaped = heistjax.sweep("lighthouse", None, 300).rows[0].metrics["escaped"].mean
    assert causes().total() == round(300 * (3 - escaped))
    assert set(causes()) == set(CAUSES)


def test_causes_follow_the_settings_that_make_them():
    assert causes(max_ticks=4) == {"time": 900}
    assert causes(tide_delay=0, tide_period=1).most_common(1)[0][0] == "no safe route"
    assert "old order" not in causes(stale_after=1)
    assert set(causes(tide_delay=40, tide_period=12, max_ticks=30)) == {"time"}


def test_a_row_tells_the_order_the_obstruction_and_the_step():
    (row,) = [row for row in rows(1) if (row["tick"], row["seat"]) == (12, "runner_2")]
    told = ["x", "y", "destination", "route", "sent", "order", "message_age", "obstruction", "step"]
    assert [row[name] for name in told] == [5, 7, "exit", "E", "E", "S", 2, "wall", "E"]
    assert {row["obstruction"] for row in rows(300)} == {None, "wall", "water"}


def test_watch_shows_and_saves_the_rows_and_the_trace_still_verifies(tmp_path, capsys):
    path = tmp_path / "a.jsonl"
    assert main(["watch", "lighthouse", "--explain", "--out", str(path)]) == 0
    assert "runner_2 is lost: route flooded" in capsys.readouterr().out
    frames = list(map(json.loads, path.read_text().splitlines()))[2:-1]
    saved = [
        {"seed": 1, "tick": x["tick"] - 1} | row for x in frames for row in x["notes"]["explain"]
    ]
    assert saved == rows(1)
    assert main(["verify", str(path)]) == 0


def test_the_command_counts_what_it_saves_in_the_first_format(tmp_path, capsys):
    path = tmp_path / "a.parquet"
    command = ["explain", "lighthouse", "--seeds", "300", "--out", str(path), "--json"]
    assert main(command) == 0
    lost = json.loads(capsys.readouterr().out)["lost"]
    assert {cause: round(300 * x["mean"]) for cause, x in lost.items()} == causes()
    sample = pq.read_table(SAMPLE)
    assert pq.read_table(path).select(sample.column_names)[: len(sample)].equals(sample)
    assert main(command) == 2
    assert main(["explain", "rendezvous"]) == main(["watch", "rendezvous", "--explain"]) == 2
