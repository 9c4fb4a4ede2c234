"""Every game as text."""

import functools
import hashlib
import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import heistjax
from heistjax.cli import main
from heistjax.core import Decision, View
from heistjax.hosted.conversation import Conversation
from heistjax.hosted.transcripts import Played, exchanges, readers
from heistjax.registry import GAMES
from heistjax.replay.frames import ReferenceEpisode, ended
from tests.conformance import episodes
from tests.support.puzzles import PUZZLES

# A change of any text takes a new version.
DIGESTS = {"lighthouse-1": "f50be4eefa6d", "heist32-1": "d05ba8caaf22", "heist-1": "ca85b1022e6e"}
DIGESTS |= {"rendezvous-1": "a825454e549e", "heist32-static-1": "7a44aff41fff"}
DIGESTS |= {"heist-alarm-1": "1d6b54b805a1"}


def is_list(node):
    return isinstance(node, list)


def arrays(views):
    plain = jax.tree.map(np.array, views, is_leaf=is_list)
    return {role: View(**view) for role, view in plain.items()}


def conversation(game, seat, seed=7):
    role = next(role for role in game.roles if seat in role.seats)
    talk = Conversation(game, role, seat, seed, game.wording, "")
    views = arrays(ReferenceEpisode(game, seed).frame["views"])
    talk.see(jax.tree.map(lambda x: x[role.seats.index(seat)], views[role.name]), "")
    return talk


@functools.cache
def wandered(name, seed=7):
    """Random play in the reference engine."""
    game, random, ticks = heistjax.make(name), np.random.RandomState(0), []
    engine = ReferenceEpisode(game, seed)
    while len(ticks) < 30 and not ended(engine.frame):
        actions = {
            r.name: {
                h.name: random.randint(len(h.choices), size=len(r.seats)).tolist() for h in r.heads
            }
            for r in game.roles
        }
        ticks.append(Played(arrays(engine.frame["views"]), actions, {}))
        engine.step(actions)
    return game, ticks, engine


@pytest.mark.parametrize("name", GAMES)
def test_a_written_reply_is_read_back_as_the_same_play(name):
    game, ticks, played = wandered(name)
    replies = {
        (x.tick, x.seat): x.reply for x in exchanges(game, 7, ticks, readers(game, None, {}))
    }
    engine = ReferenceEpisode(game, 7)
    talks = {seat: conversation(game, seat) for role in game.roles for seat in role.seats}
    for tick in range(len(ticks)):
        actions = {role.name: {head.name: [] for head in role.heads} for role in game.roles}
        for seat, talk in talks.items():
            talk.turns = talk.turns[:1] * (tick + 1)
            decision = (
                talk.read(replies[tick, seat])[0] if (tick, seat) in replies else Decision({})
            )
            for head, choice in talk.settle(decision).action.items():
                actions[talk.player.role.name][head].append(choice)
        engine.step(actions)
    assert engine.frame["state"] == played.frame["state"]


@pytest.mark.parametrize(
    "name",
    [
        "lighthouse-v0",
        "heist32-timelock-v0",
        "heist32-static-v0",
        "heist-small-v0",
        "rendezvous-v0",
        "heist-alarm-medium-v0",
    ],
)
def test_a_version_keeps_its_texts(name):
    game, ticks, _ = wandered(name)
    texts = json.dumps(list(exchanges(game, 7, ticks, readers(game, None, {}))))
    assert hashlib.sha256(texts.encode()).hexdigest()[:12] == DIGESTS[game.wording.version]


@pytest.mark.parametrize("name", episodes.MAIN_IDS)
def test_a_seats_text_has_nothing_from_other_seats_or_the_seed(name):
    (game, ticks, _), others = wandered(name), wandered(name, 8)[1]
    for role in game.roles:
        for index, seat in enumerate(role.seats):

            def disguised(own, other, role=role, index=index):
                def kept(mine, theirs):
                    mixed = np.array(theirs)
                    mixed[index] = mine[index]
                    return mixed

                keep = functools.partial(jax.tree.map, kept, is_leaf=is_list)
                parts = zip(own[:2], other[:2], strict=True)
                return Played(
                    *(b | {role.name: keep(a[role.name], b[role.name])} for a, b in parts), {}
                )

            reader = {seat: readers(game, None, {})[seat]}
            mixed = list(map(disguised, ticks, others[::-1]))
            usual = [x.prompt for x in exchanges(game, 7, ticks[: len(mixed)], reader)]
            found = json.dumps([x.prompt for x in exchanges(game, 123_456, mixed, reader)])
            names = (game.wording.names(game, seed).values() for seed in (123_456, 7))
            renamed = dict(zip(*names, strict=True))
            found = re.sub(rf"\b({'|'.join(renamed)})\b", lambda m, to=renamed: to[m[0]], found)
            assert found == json.dumps(usual)


def test_a_text_board_is_not_given_away():
    game, engine = heistjax.make("heist-tiny"), ReferenceEpisode(heistjax.make("heist-tiny"), 1)
    game = game.configure(board="\n".join(game.draw(engine.board, engine.frame).board))
    player = conversation(game, "scout").player
    assert "#" not in game.wording.rules(player) + heistjax.Wording().rules(player)


@pytest.mark.parametrize(
    ("name", "seat", "changes", "phrases"),
    [
        (
            "lighthouse",
            "keeper",
            {"key_count": 5, "tide_period": 3},
            ["5 keys", "clock 13", "every 3"],
        ),
        ("heist32", "thief_2", {"budget": 77, "alarm_limit": 9}, ["77 characters", "At 9 points"]),
        ("heist", "muscle", {"guards": 7, "win_reward": 3.5}, ["Guards: 7", "a win 3.5"]),
    ],
)
def test_numbers_come_from_the_settings(name, seat, changes, phrases):
    system = conversation(heistjax.make(name, **changes), seat).prompt()[0]
    assert [phrase for phrase in phrases if phrase not in system] == []


@pytest.mark.parametrize(
    ("seat", "reply", "expected"),
    [
        ("runner_1", 'Sure: {"move":" north "}', ({"move": 0}, "", "")),
        ("runner_1", '{"move":"h","notes":""}', ({"move": 4}, "", "")),
        (
            "runner_1",
            json.dumps({"move": "E", "notes": "é" * 201}),
            ({"move": 1}, "", "é" * 199 + "…"),
        ),
        *(
            ("runner_1", x, None)
            for x in ('{"move":"N E"}', '{"move":0}', "{}", "", "}{", "{" * 10**5)
        ),
        *(("keeper", x, None) for x in ('{"move":"N"}', '{"message":"a"} {"message":"b"}')),
        ("keeper", '{"transmit":true,"message":" "}', ({}, "", "")),
        ("keeper", '{"transmit":"no","message":"Bolt N"}', ({}, "", "")),
        ("keeper", '{"transmit":0,"message":"Bolt N"}', ({}, "", "")),
        ("keeper", '{"notes":"x","message":7}', ({}, "", "x")),
        ("keeper", '{"transmit":null,"message":"go\\r\\non"}', ({"transmit": 1}, "go on", "")),
        (
            "keeper",
            '{"transmit":" YES","message":"FIRST: up"}',
            ({"transmit": 1, "order_1": 1}, "FIRST: up", ""),
        ),
        ("keeper", json.dumps({"message": "x" * 161}), ({"transmit": 1}, "x" * 159 + "…", "")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_lighthouse_reads_replies_as_the_original_does(seat, reply, expected):
    talk = conversation(heistjax.make("lighthouse"), seat)
    name = talk.player.names["runner_1"]
    if found := talk.read(reply.replace("FIRST", name)):
        (action, said), note = found
        action = {head: x for head, x in action.items() if x or head == "move"}
        found = action, said.replace(name, "FIRST"), note
    assert found == expected


def test_chats_are_split_by_whole_episodes_and_hold_what_watch_prints(tmp_path, capsys):
    game, options = (
        "tests.support.puzzles:PUZZLES",
        ["--team", "honest", "--set", "strategy=Be bold"],
    )
    command = [
        "export",
        game,
        *options,
        "--format",
        "chat",
        "--seeds",
        "10",
        "--first-seed",
        "1",
        "--out",
        str(tmp_path),
    ]
    assert main(command) == 0
    train, validation = (
        [json.loads(line) for line in (tmp_path / f"{split}.jsonl").read_text().splitlines()]
        for split in ("train", "validation")
    )
    assert [{x["seed"] for x in lines} for lines in (train, validation)] == [
        {1, 2, 3, 4, 6, 7, 8, 9},
        {5, 10},
    ]
    capsys.readouterr()
    assert main(["watch", game, *options, "--seed", "5", "--prompts", "doer"]) == 0
    printed, own = (
        capsys.readouterr().out,
        [x for x in validation if (x["seed"], x["seat"]) == (5, "doer")],
    )
    frames = heistjax.watch(PUZZLES, "honest", 5).traces[0].frames[1:]
    for line, frame in zip(own, frames, strict=True):
        system, user, reply = (x["content"] for x in line["prompt"] + line["completion"])
        assert ("Be bold" in system, system in printed, user in printed) == (True,) * 3
        assert json.loads(reply) == {"pick": str(frame["actions"]["doer"]["pick"][0])}

    old, new = (
        json.loads(x.read_text())
        for x in (Path(__file__).parent / "samples/chat-v1.json", tmp_path / "about.json")
    )
    assert (old.keys(), old["chat"].keys()) <= (new.keys(), new["chat"].keys())
    assert (main(command), main([*command, "--first-seed", "2"])) == (0, 2)
    assert "holds something else" in capsys.readouterr().err
