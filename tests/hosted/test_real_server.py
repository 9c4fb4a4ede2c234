import importlib.util
import json
import shutil
import subprocess
import sys
import time

import pytest

import heistjax

pytestmark = pytest.mark.xdist_group("a real model")


@pytest.fixture
def small_model():
    if not shutil.which("llama-server") or not importlib.util.find_spec("gguf"):
        pytest.skip("needs llama.cpp and the small-model extra, which make test-all installs")
    return importlib.import_module("experiments.small_model")


def entries(journal):
    return list(map(json.loads, journal.read_text().split("\n")[1:-1]))


@pytest.mark.slow
def test_a_real_model_on_a_real_server_plays_and_replays(tmp_path, small_model):
    team, settings = f"llm:{small_model.MODEL}", small_model.SETTINGS | {"max_ticks": 4}
    with small_model.served():
        (row,) = heistjax.sweep("lighthouse", team, 1, settings=settings, out=tmp_path).rows
    journal = tmp_path / "_requests.jsonl"
    replies = [x["reply"] for x in entries(journal)]
    assert len(replies) == 16 + row.metrics["retries"].mean
    assert sum(x["prompt_tokens"] for x in replies) == row.metrics["prompt_tokens"].mean > 16 * 300
    assert row.metrics["fallbacks"].mean < 1
    settings |= {"journal": str(journal)}
    assert heistjax.sweep("lighthouse", team, 1, settings=settings).rows == [row]


@pytest.mark.slow
def test_a_killed_sweep_asks_for_no_saved_reply_again(tmp_path, small_model):
    command = [sys.executable, "-m", "heistjax", "sweep", "rendezvous", "--out", str(tmp_path)]
    command += ["--team", f"llm:{small_model.MODEL}", "--seeds", "2"]
    command += ["--set", "requests=1", "--set", "max_tokens=300", "--set", "temperature=0"]
    journal = tmp_path / "_requests.jsonl"
    with small_model.served():
        with subprocess.Popen(command) as first:
            while first.poll() is None and not (journal.exists() and len(entries(journal)) > 3):
                time.sleep(0.05)
            first.kill()
        before = entries(journal)
        subprocess.run(command, check=True)
    after = entries(journal)
    places = [tuple(x[k] for k in ("seed", "seat", "tick", "attempt")) for x in after]
    assert 3 < len(before) < len(after) == len(set(places))
    assert after[: len(before)] == before
