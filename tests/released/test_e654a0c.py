"""Work that release e654a0c left half done ends as that release ended it.

`e654a0c/make.py` made the samples. They never change: mend the code, or add a migration.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.released.e654a0c import mine, work
from tests.released.test_stored import assert_close
from tests.support.chat_servers import serving

STOPPED, FINISHED = (Path(work.__file__).with_name(x) for x in ("stopped", "finished"))

pytestmark = pytest.mark.xdist_group("rendezvous-v0")


def each(calls):
    return pytest.mark.parametrize("call", calls, ids=lambda call: call.__name__)


def lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


def rows(folder):
    return pq.read_table(sorted(folder.glob("*.parquet"))).to_pylist()


@pytest.fixture
def out(call, tmp_path):
    return shutil.copytree(STOPPED / call.__name__, tmp_path / "out")


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        server.answer = lambda system, user, number: mine.answer(system, user)
        yield server


@each(work.SWEEPS)
def test_a_sweep_plays_only_what_is_left(call, out, server):
    result = call(out)
    assert result.episodes_read == len(rows(STOPPED / call.__name__)) > 0
    assert result.episodes_played > 0
    assert rows(out) == rows(FINISHED / call.__name__)


@each([work.model, work.own_model, work.chats])
def test_no_reply_in_a_journal_is_asked_for_again(call, out, server):
    before, after = (lines(x / call.__name__ / "_requests.jsonl") for x in (STOPPED, FINISHED))
    call(out)
    entries = [x for x in lines(out / "_requests.jsonl") if "reply" in x]
    assert len(entries) == len(after) - 1
    assert len(server.requests) == (len(after) - len(before)) * (call is not work.own_model)


@each([work.rows])
def test_an_export_gets_its_missing_part(call, out):
    result = call(out)
    assert (result.rows_found, result.rows_written) == (2048 * 6, 52 * 6)
    assert rows(out) == rows(FINISHED / "rows")


@each([work.chats])
def test_a_chat_export_ends_with_the_same_chats(call, out, server):
    call(out)
    for split in ("train.jsonl", "validation.jsonl"):
        found = [
            {"messages": x.pop("prompt") + x.pop("completion")} | x for x in lines(out / split)
        ]
        assert found == lines(FINISHED / "chats" / split)


def test_finished_chats_stay_as_they_are_until_they_are_upgraded(tmp_path, server):
    out = shutil.copytree(FINISHED / "chats", tmp_path / "out")
    old = lines(out / "train.jsonl")
    assert work.chats(out).rows_found > len(old) > 0
    assert lines(out / "train.jsonl") == old
    (out / "train.jsonl").unlink()
    work.chats(out)
    new = lines(out / "train.jsonl")
    assert [x["prompt"] + x["completion"] for x in new] == [x["messages"] for x in old]
    assert not server.requests


@pytest.mark.medium
@each(work.RUNS)
def test_a_run_goes_on_from_its_checkpoint(call, out):
    def contents(run):
        with np.load(run / "policy-0.npz") as policy:
            weights = {name: policy[name] for name in policy if name != "header"}
        evaluation = json.loads((run / "evaluation.json").read_text())
        return {"policy": weights, "metrics": lines(run / "metrics.jsonl"), "judged": evaluation}

    reports, finished = [], FINISHED / call.__name__
    call(out, resume=True, on_report=lambda rows, _: reports.append(rows[0]["report"]))
    assert reports[:2] == [3, 4]
    for header in finished.rglob("run.json"):
        assert_close(contents(out / header.parent.relative_to(finished)), contents(header.parent))
