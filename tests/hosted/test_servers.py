"""Real servers' ways: a fault of theirs is never scored as the model's play."""

import json
import re
import shutil
from pathlib import Path

import pytest

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.hosted.replies import objects_in
from tests.support import chat_servers

pytestmark = pytest.mark.xdist_group("language models")

TOY, RIGHT, DRAFT = "tests.support.puzzles:PUZZLES", '{"pick": "1"}', '{"pick": "0"}'
ONE_TICK = {"puzzle": 2, "requests": 1}


@pytest.fixture
def server(monkeypatch):
    with chat_servers.serving(monkeypatch) as running:
        running.answer = lambda *_: RIGHT
        yield running


def play(seeds=2, out=None, model="llm:m", **settings):
    result = heistjax.sweep(TOY, {"doer": model}, seeds, settings=ONE_TICK | settings, out=out)
    return {name: x.mean for name, x in result.rows[0].metrics.items()}


def choice(content=RIGHT, finish_reason="stop", **more):
    one = {"message": {"content": content} | more, "finish_reason": finish_reason}
    return 200, {"choices": [one]}


def kept(path):
    return [json.loads(line)["reply"]["text"] for line in path.read_text().splitlines()[1:]]


FAILURES = {
    "on the reply": {"error": {"code": 502, "message": "upstream"}},
    "a rate limit": {"error": {"code": 429, "message": "slow down"}, "choices": []},
    "on a choice": {"choices": [{"message": {"content": DRAFT}, "error": {"message": "x"}}]},
    "null choices": {"choices": None},
    "no choices": {"choices": []},
    "as the reason": choice(DRAFT, "error")[1],
}


@pytest.mark.parametrize("body", FAILURES.values(), ids=FAILURES)
def test_a_failure_with_status_200_is_retried_and_then_stops_the_run(server, tmp_path, body):
    server.answer = lambda *given: (200, body) if given[-1] == 1 else RIGHT
    found = play(out=tmp_path)
    assert (found["fallbacks"], found["retries"]) == (0, 0)
    assert kept(tmp_path / "_requests.jsonl") == [RIGHT] * 2
    server.answer = lambda *_: (200, body)
    with pytest.raises(heistjax.TransientError, match=r"the server at \S+ answers (429|502)"):
        play()


def test_a_refusal_with_status_200_is_not_retried(server):
    server.answer = lambda *_: (200, {"error": {"code": 402, "message": "no credit"}})
    with pytest.raises(InputError, match="add credit") as refusal:
        play()
    assert not isinstance(refusal.value, heistjax.TransientError)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (f"<think>{DRAFT}</think>{RIGHT}", [RIGHT]),
        (f"Perhaps {DRAFT}.</think>\n{RIGHT}", [RIGHT]),
        (f"[THINK]{DRAFT}[/THINK]{RIGHT}", [RIGHT]),
        (f"<|channel|>analysis {DRAFT}<|channel|>final {RIGHT}", [RIGHT]),
        (f"<think>{DRAFT}", []),
        (f"{DRAFT}</think>I cannot say", []),
        (f"Of {{0, 1}} I take ```{RIGHT}``` :-}}", [RIGHT]),
        (f'{{"unclosed {RIGHT}', [RIGHT]),
        ('{"notes": "</think> {"}', ['{"notes": "</think> {"}']),
    ],
)
def test_only_objects_outside_the_reasoning_are_read(text, found):
    assert objects_in(text) == list(map(json.loads, found))


def test_reasoning_in_its_own_field_is_not_played(server):
    server.answer = lambda *_: choice(None, reasoning_content=RIGHT, reasoning=RIGHT)
    assert play()["fallbacks"] == 1


def test_a_cut_off_reply_is_counted_apart_and_most_stop_the_run(server, caplog):
    server.answer = lambda *given: choice(RIGHT, "length" if given[-1] <= 2 else "stop")
    found = play()
    assert [found[x] for x in ("cut_off", "cut_off_fallbacks", "fallbacks")] == [1, 0.5, 0]
    assert "raise max_tokens" in caplog.text
    server.requests.clear()
    server.answer = lambda *_: choice(RIGHT, "length")
    with pytest.raises(InputError, match=r"were cut off at 900 tokens.*raise max_tokens"):
        play(100)
    assert len(server.requests) < 12


@pytest.mark.parametrize("refused", ["max_tokens", "max_completion_tokens"])
def test_the_limit_goes_under_a_name_that_the_server_takes(server, refused):
    refusal = 400, {"error": {"message": f"Unsupported parameter: '{refused}'"}}
    server.answer = lambda *_: refusal if refused in server.requests[-1] else RIGHT
    assert play(3, max_tokens=77)["fallbacks"] == 0
    taken = [x for x in server.requests if refused not in x]
    assert [x.get("max_tokens") or x["max_completion_tokens"] for x in taken] == [77] * 3
    assert len(server.requests) <= 4


def test_a_model_with_no_system_role_gets_the_rules_and_its_journal_serves_any(server, tmp_path):
    refusal = 400, {"error": {"message": "System role not supported"}}
    server.answer = lambda *given: refusal if len(given) == 3 else RIGHT
    found = play(journal=str(tmp_path / "j.jsonl"))
    system, user = (x["content"] for x in server.requests[0]["messages"])
    assert server.requests[1]["messages"] == [{"role": "user", "content": f"{system}\n\n{user}"}]
    server.requests.clear()
    assert (play(journal=str(tmp_path / "j.jsonl")), server.requests) == (found, [])


@pytest.mark.parametrize(
    ("said", "setting"),
    [("temperature must be 1", "set temperature"), ("the context is too long", "lower max_tokens")],
)
def test_a_refusal_names_the_setting_that_mends_it(server, said, setting):
    server.answer = lambda *_: (400, {"error": {"message": said}})
    with pytest.raises(InputError, match=setting):
        play(temperature=0.5)


def test_a_journal_serves_only_the_same_parameters_and_code(server, tmp_path):
    class First(heistjax.LanguageModel):
        def reply(self, system, user):
            return DRAFT

    class Second(heistjax.LanguageModel):
        def reply(self, system, user):
            return RIGHT

    journal = tmp_path / "j.jsonl"
    for model, limit in [(First("m"), 9), (Second("m"), 9), (First("m"), 9), (First("m"), 8)]:
        play(1, model=model, journal=str(journal), max_tokens=limit)
    assert kept(journal) == [DRAFT, RIGHT, DRAFT]


@pytest.mark.parametrize(
    "command",
    [
        "sweep --team doer=llm:m --seeds 4",
        "compare --a doer=llm:m --b doer=llm:n --seeds 2",
        "evaluate --team doer=llm:m --seeds 2",
        "crossplay --team doer=llm:m --team honest --seeds 2",
        "crossplay --team doer=llm:m --team honest --seeds 2 --out pairs.png",
        "watch --team llm:m --set puzzle=0",
    ],
)
def test_every_command_keeps_its_replies_through_a_failure(
    server, command, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    name, *rest = command.split()
    arguments = [name, TOY, *rest, "--set", "requests=1"]
    server.answer = lambda *given: RIGHT if given[-1] != 3 else (402, {"error": {}})
    assert main(arguments) == 2
    (journal,) = tmp_path.rglob("*.jsonl")
    assert len(kept(journal)) == len(server.requests) - 1 >= 2
    assert main(arguments) == 0
    (journal,) = tmp_path.rglob("*.jsonl")
    assert len(kept(journal)) == len(server.requests) - 1
    assert "--out" in rest or re.search(f"kept in .*{journal.name}", capsys.readouterr().err)


def test_the_samples_of_version_2_still_open(tmp_path):
    out = shutil.copytree(Path(__file__).parent / "samples" / "chat-v2", tmp_path / "out")
    stored = (out / "train.jsonl").read_text()

    def export():
        return heistjax.export(TOY, {"doer": "llm:m"}, 2, out=out, format="chat", settings=ONE_TICK)

    assert export().rows_found == 4
    (out / "train.jsonl").unlink()
    assert (export().rows_written, (out / "train.jsonl").read_text()) == (4, stored)
