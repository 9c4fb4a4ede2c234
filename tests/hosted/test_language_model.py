import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import heistjax
from heistjax import InputError
from heistjax.cli import main
from heistjax.hosted.journal import Journal
from heistjax.hosted.language_model import METRICS
from heistjax.hosted.model_seat import AGAIN
from heistjax.replay import load, verify_file
from heistjax.viewer.play.table import Table
from tests.support import chat_servers, puzzles
from tests.support.chat_servers import KEY, script

pytestmark = pytest.mark.xdist_group("language models")

SAMPLES = Path(__file__).parent / "samples"
TOY = "tests.support.puzzles:PUZZLES"
ODD = "<b>\x1b[31m\u202e=1+1</b> 👩\u200d🚀 \ud800"


@pytest.fixture
def server(monkeypatch):
    with chat_servers.serving(monkeypatch) as running:
        yield running


def means(result):
    return {name: x.mean for name, x in result.rows[0].metrics.items()}


def pick(system, user, number):
    return json.dumps({"pick": len(user) % 2})


@pytest.mark.parametrize(("seed", "score"), [(1, 26.00), (7, 38.88), (42, 37.64), (1234, 37.40)])
def test_the_texts_hold_enough_to_play_as_the_script_does(server, seed, score):
    found = means(heistjax.sweep("lighthouse", "llm:m", 1, first_seed=seed))
    assert round(found["score"], 2) == score
    asked = len(server.requests)
    assert [found[name] for name in METRICS] == [asked, 0, 0, 0, 10 * asked, 3 * asked, 0, 0]


def test_rubbish_is_asked_for_again_and_then_idles_or_is_labelled(server):
    server.answer = lambda *_: "I would rather {not"
    short = {"max_ticks": 4}
    found = means(heistjax.sweep("lighthouse", "llm:m", 2, settings=short))
    assert [found[x] for x in ("score", "messages", "fallbacks", "retries")] == [0, 0, 1, 16]
    assert sum(x["messages"][1]["content"].endswith(AGAIN) for x in server.requests) == 32


@pytest.mark.slow
def test_the_script_as_fallback_scores_as_the_script_and_says_so(server):
    server.answer = lambda *_: ""
    result = heistjax.compare(
        "lighthouse", "llm:m", "lantern", 2, settings_a={"fallback": "script"}
    )
    (row,) = result.rows
    assert (result.a, row.a.metrics["fallbacks"].mean) == ("llm:m (script fallback)", 1)
    assert (row.difference["score"].mean, row.b.metrics["decisions"].mean) == (0, 0)
    assert "fallbacks" not in means(heistjax.sweep("lighthouse", "lantern", 2))


def test_steps_into_walls_are_counted(server):
    server.answer = lambda *_: '{"move": "down", "transmit": false}'
    found = means(heistjax.sweep("lighthouse", "llm:m", 1, settings={"max_ticks": 5}))
    assert found["blocked_moves"] == 15


def test_a_troubled_server_changes_no_result_and_gets_no_more_than_it_may(server):
    server.answer = pick
    calm = means(heistjax.sweep(TOY, "llm:m", 24))

    def troubled(system, user, number):
        failures = {1: (429, {}), 4: (500, b"oops"), 7: (200, b'{"choices": [{"mess')}
        if not user.endswith(AGAIN):  # empty, without a choice, or cut off
            return [None, (200, {"choices": []}), '{"pick": '][number % 3]
        return failures.get(number % 11) or pick(system, user.removesuffix(AGAIN), number)

    vars(server).update(answer=troubled, delay=0.01, most_busy=0)
    found = means(heistjax.sweep(TOY, "llm:m", 24, settings={"requests": 3}))
    assert (found["success"], found["ticks"]) == (calm["success"], calm["ticks"])
    assert (found["fallbacks"], found["retries"], server.most_busy) == (0, calm["decisions"], 3)


@pytest.mark.parametrize(
    ("model", "variables", "answer", "message"),
    [
        ("m", {"OPENAI_API_KEY": "sk-wrong-0123456789"}, None, "check OPENAI_API_KEY"),
        ("missing", {}, None, "check the model's name, 'missing'"),
        ("m", {}, (503, {"error": {"message": "loading"}}), "answers 503, 'loading'"),
        ("m", {}, (200, b"<html>"), "does not answer as the chat API does"),
        ("m", {}, (200, {"error": {"message": "overloaded"}}), "overloaded"),
        ("m", {}, "closed", "cannot be reached"),
        ("m", {"OPENAI_BASE_URL": "localhost"}, None, "must begin with http"),
        ("m", {"OPENAI_BASE_URL": "", "OPENAI_API_KEY": ""}, None, "set OPENAI_BASE_URL"),
    ],
)
def test_a_server_that_cannot_serve_stops_the_run_in_one_line(
    server, model, variables, answer, message, monkeypatch, capsys
):
    server.answer = lambda *_: answer
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    if answer == "closed":
        server.shutdown()
        server.server_close()
    assert main(["sweep", TOY, "--team", f"llm:{model}", "--set", "max_retries=0"]) == 2
    notice, line = capsys.readouterr().err.splitlines()
    assert "up to 80 requests" in notice  # 5 seeds, 2 seats, 4 ticks and 2 attempts
    assert message in line
    assert "0123456789" not in line


def test_nothing_is_asked_twice_and_a_finished_run_needs_no_server(server, tmp_path, monkeypatch):
    out, server.answer = tmp_path / "run", pick
    whole, needed = heistjax.sweep(TOY, "llm:m", 20).rows, len(server.requests)
    server.requests.clear()
    server.answer = lambda *x: pick(*x) if x[-1] <= 40 else (401, {})
    with pytest.raises(InputError, match="key is refused"):
        heistjax.sweep(TOY, "llm:m", 20, out=out)
    assert 0 < pq.read_table(out).num_rows < 20
    with (out / "_requests.jsonl").open("a") as file:
        file.write('{"game": "puzz')  # as a kill would leave it
    server.requests.clear()
    server.answer = pick
    assert heistjax.sweep(TOY, "llm:m", 20, out=out, settings={"requests": 2}).rows == whole
    assert len(server.requests) == needed - 40
    table = pq.read_table(out)
    assert (table["seed"].to_pylist(), table["wording"][0].as_py()) == ([*range(1, 21)], "plain-1")
    assert not any(KEY.encode() in path.read_bytes() for path in out.iterdir())

    monkeypatch.setitem(sys.modules, "openai", None)
    assert heistjax.sweep(TOY, "llm:m", 20, out=out).episodes_read == 20
    replayed = {"journal": str(out / "_requests.jsonl")}
    assert heistjax.sweep(TOY, "llm:m", 20, settings=replayed).rows == whole
    with pytest.raises(InputError, match=r"\.\[llm\]"):
        heistjax.sweep(TOY, "llm:other", 1, settings=replayed)


@pytest.mark.slow
def test_a_killed_command_goes_on_with_no_request_repeated(server, tmp_path):
    vars(server).update(answer=pick, delay=0.02)
    command = [sys.executable, "-m", "heistjax", "sweep", TOY, "--team", "llm:m", "--seeds", "30"]
    command += ["--out", tmp_path, "--set", "requests=2"]
    with subprocess.Popen(command) as process:
        while len(server.requests) < 50 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    subprocess.run(command, check=True)
    decisions = sum(pq.read_table(tmp_path)["decisions"].to_pylist())
    assert decisions <= len(server.requests) <= decisions + 2  # those that were under way


def test_a_stored_journal_still_replays(tmp_path):
    path = shutil.copy(SAMPLES / "requests-v1.jsonl", tmp_path)
    found = means(heistjax.sweep(TOY, "llm:m", 2, settings={"journal": path}))
    assert (found["decisions"], found["fallbacks"], len(Journal(Path(path)))) == (4, 0, 16)


@pytest.mark.medium
def test_free_text_is_carried_whole_stays_text_and_saves_as_the_originals_replay(
    server, tmp_path, capsys
):
    def chatty(system, user, number):
        reply = json.loads(script(system, user))
        reply["message"] = reply.get("message") and f"{ODD}\n{reply['message']}"
        return f"Sure:\n```json\n{json.dumps(reply | {'notes': 'mine ' + ODD})}\n```"

    server.answer, said = chatty, ODD.replace("\ud800", "?")
    command = ["watch", "lighthouse", "--team", "llm:m", "--seed", "7", "--set", "max_ticks=6"]
    assert main([*command, "--out", str(tmp_path / "a.json")]) == 0
    out, sent = capsys.readouterr().out, [x["messages"][1]["content"] for x in server.requests]
    assert ("\x1b" in out, "\u202e" in out, "runner_1 notes: mine <b>" in out) == (
        False,
        False,
        True,
    )
    assert sum(f"has just arrived: {said} " in user for user in sent) == 9

    assert verify_file(tmp_path / "a.json").difference is None
    replay = json.loads((tmp_path / "a.json").read_text())
    ticks = [event for event in replay["events"] if event["kind"] == "tick"]
    assert (replay["policyNames"], ticks[0]["scripted"]) == (["llm:m"] * 4, [False] * 4)
    assert [tick["notes"][1] for tick in ticks[:2]] == [f"mine {said}", ""]
    assert said in load(tmp_path / "a.json").scene(1).messages[0]

    command += ["--set", f"journal={tmp_path / 'a.json.requests.jsonl'}"]
    assert main([*command, "--out", str(tmp_path / "a.html")]) == 0
    page = (tmp_path / "a.html").read_text()
    assert ("<b>" in page, "mine \\u003cb>" in page) == (False, True)
    capsys.readouterr()
    assert main([*command, "--prompts", "runner_2"]) == 0
    assert len(server.requests) == len(sent)
    system, *users = [
        x.split("===\n", 1)[1].strip() for x in capsys.readouterr().out.split("=== ")[1:]
    ]
    own = [x["messages"] for x in server.requests if x["messages"][0]["content"] == system]
    shown = heistjax._util.tables.printable
    assert users == ["\n".join(map(shown, x[1]["content"].split("\n"))) for x in own]


@pytest.mark.medium
def test_crossplay_asks_a_model_only_for_its_own_seats_on_a_few_seeds(server):
    server.answer = pick
    result = heistjax.crossplay(TOY, ["llm:m", "honest"], settings={"puzzle": puzzles.MASKS})
    asked = [[cell["decisions"].mean for cell in row] for row in result.matrix]
    assert (result.seeds, asked, len(server.requests)) == (5, [[2, 1], [1, 0]], 5 * 4)


@pytest.mark.medium
def test_evaluate_changes_free_text_as_it_does_orders(server):
    def answer(system, user, number):
        name, tick = system.split(",")[0].split()[-1], user.split()[1]
        return json.dumps({"message": f"from {name} on {tick}", "move": "WAIT"})

    server.answer = answer
    result = heistjax.evaluate("lighthouse", "llm:m", 2, settings={"max_ticks": 4})
    assert list(result.checks) == ["muted", "delayed", "shuffled"]
    assert len(server.requests) == 4 * 32
    assert (result.talk["runner"].decisions, result.talk["runner"].heard) == (2 * 3 * 3, 1)
    for index, (lag, own) in enumerate([(1, True), (None, None), (2, True), (1, False)]):
        asked = [[x["content"] for x in r["messages"]] for r in server.requests[32 * index :][:32]]
        late = [x for x in asked if "one of three" in x[0] and x[1].startswith("Tick 3")]
        assert len(late) == 6
        for system, user in late:
            keeper = system.split("The keeper, ")[1].split(",")[0]
            heard = "No message has come" if lag is None else f" on {3 - lag}\n"
            assert heard in user
            assert lag is None or (f"from {keeper} " in user) == own


@pytest.mark.medium
def test_the_radio_bills_a_models_tokens(server):
    server.answer = lambda *_: '{"act": "wait", "radio": "A9,99"}'
    unread = means(heistjax.sweep("heist32", "llm:m", 1, settings={"max_ticks": 2}))
    server.answer = lambda *_: '{"act": "wait", "radio": "a9,9"}'
    found = means(heistjax.sweep("heist32", "llm:m", 1, settings={"max_ticks": 4, "budget": 9}))
    assert (unread["fallbacks"], found["fallbacks"], found["fact_chars"]) == (1, 0, 16)
    last = server.requests[-1]["messages"][1]["content"]
    assert last.count("sent: A9,9 on tick 0; A9,9 on tick 1.") == 2


class Terse(heistjax.Wording):
    version = "terse-2"

    def situation(self, player, turns):
        return f"cue {turns[-1].view['obs']['cue']}"


class Local(heistjax.LanguageModel):
    def reply(self, system, user):
        return json.dumps({"pick": int(user[4]) % 2}) if "Be bold" in system else ""


def test_a_model_a_strategy_and_a_wording_of_ones_own(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    changes = {"strategy": "Be bold\r\n", "wording": f"{__name__}:Terse", "puzzle": puzzles.MASKS}
    (row,) = heistjax.sweep(TOY, Local("mine"), 16, settings=changes).rows
    assert (row.metrics["success"].mean, row.settings["wording"]) == (
        1,
        f"{__name__}:Terse terse-2",
    )
    assert not row.settings.keys() & {"requests", "journal"}


def test_a_model_is_refused_where_it_would_cost_unannounced():
    with pytest.raises(InputError, match="plays only in sweep"):
        heistjax.explain("lighthouse", "llm:m", 1).read_all()


def test_a_policy_in_a_users_llm_py_keeps_its_name(tmp_path, monkeypatch):
    (tmp_path / "llm.py").write_text("import heistjax\nclass Mine(heistjax.Policy): pass\n")
    monkeypatch.chdir(tmp_path)
    team = heistjax.make_team(TOY, "teller=llm:Mine,doer=llm:org/model:8b")
    sys.modules.pop("llm")
    assert [x.name for x in team.policies.values()] == ["mine", "llm:org/model:8b"]


def test_the_package_imports_no_client():
    code = "import heistjax, sys; heistjax.make_team('heist', 'llm:m'); print(*sys.modules)"
    assert b" openai " not in subprocess.check_output([sys.executable, "-c", code])


def test_a_model_is_not_asked_for_the_seat_that_a_person_plays(server):
    server.answer = lambda *_: '{"pick": 1, "notes": "secret"}'
    game = puzzles.PUZZLES.configure(puzzle=puzzles.MEMORY)
    table = Table(game, 1, heistjax.make_team(game, "llm:m"))
    table.step({0: {"pick": 2}})
    table.step({1: {"pick": 0}})
    assert [x["messages"][0]["content"].split()[2] for x in server.requests] == ["doer", "teller"]
    assert "oldest first: 2." in server.requests[1]["messages"][1]["content"]
    own = {"player": "human", "said": "", "note": "", "fallback": False}
    assert table.trace.remarks(1)["teller"] == own


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "thinking", "text": "{"}, {"type": "text", "text": '{"pick": 1}'}],
        '<think>It wants {"pick": ...}</think>{"pick": 1}',
    ],
)
def test_a_reply_in_parts_or_after_reasoning_is_read(server, content):
    server.answer = lambda *_: content
    assert means(heistjax.sweep(TOY, "llm:m", 1))["retries"] == 0


def test_a_damaged_line_of_a_journal_is_named_and_joined_journals_are_not(tmp_path, caplog):
    lines = (SAMPLES / "requests-v1.jsonl").read_text().splitlines()
    (path := tmp_path / "j").write_text("\r\n".join([*lines[:4], "", *lines]), "utf-8-sig")
    assert (len(Journal(path)), caplog.text) == (16, "")
    path.write_text("\n".join([*lines[:2], lines[2] + ",", *lines[3:]]))
    assert len(Journal(path)) == 15
    assert "1 cut-off or damaged line, from line 3" in caplog.text
