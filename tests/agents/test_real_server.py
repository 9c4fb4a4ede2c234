import importlib.util
import json
import shutil
from pathlib import Path

import pytest

import heistjax


@pytest.mark.slow
def test_a_real_model_on_a_real_server_plays_and_replays(tmp_path, monkeypatch):
    if not shutil.which("llama-server") or not importlib.util.find_spec("gguf"):
        pytest.skip("needs llama.cpp and the small-model extra, which make test-all installs")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    small_model = importlib.import_module("small_model")
    team, settings = f"llm:{small_model.MODEL}", small_model.SETTINGS | {"max_ticks": 4}
    with small_model.served():
        (row,) = heistjax.sweep("lighthouse", team, 1, settings=settings, out=tmp_path).rows
    journal = tmp_path / "_requests.jsonl"
    replies = [json.loads(line)["reply"] for line in journal.read_text().splitlines()[1:]]
    assert len(replies) == 16 + row.metrics["retries"].mean
    assert sum(x["prompt_tokens"] for x in replies) == row.metrics["prompt_tokens"].mean > 16 * 300
    assert row.metrics["fallbacks"].mean < 1
    settings |= {"journal": str(journal)}
    assert heistjax.sweep("lighthouse", team, 1, settings=settings).rows == [row]
