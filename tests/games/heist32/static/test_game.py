"""How the static variant differs from HEIST/32: in the reference engine, and then in both."""

import re

import pytest

import heistjax
from heistjax.cli import main
from heistjax.reference import heist32
from heistjax.reference.heist32.codes import FIRST_FACT, GLYPHS, PRESS_AT, READY
from heistjax.reference.heist32.static import Engine
from heistjax.replay.frames import ReferenceEpisode
from heistjax.replay.parity import check_parity
from tests.core.test_wording import conversation
from tests.games.heist32.playing import CORRIDOR, STATIC, action, script

compiles = pytest.mark.xdist_group(STATIC)


def obs(engine):
    return engine.observe()["thief"]["obs"]


def played(actions, **settings):
    engine = Engine(1, board=CORRIDOR, **settings)
    for chosen in actions:
        engine.step(chosen)
    return engine


def test_a_seed_has_the_board_that_it_has_in_heist32():
    for seed in range(5):
        assert Engine(seed).layout == heist32.Engine(seed).layout


@pytest.mark.parametrize(("static", "least", "most"), [(0, 0, 0), (0.5, 170, 230), (1, 400, 400)])
def test_a_lost_token_is_billed_and_heard_as_silence(static, least, most):
    engine, heard = played([], static=static, budget=800, max_ticks=200), []
    for _ in range(200):
        engine.step(action(token=[FIRST_FACT] * 2, column=[3, 3], row=[5, 5]))
        now = obs(engine)
        heard.append(list(zip(now["heard"], now["heard_column"], now["heard_row"], strict=True)))
    tokens = [token for pair in heard for token in pair]
    assert set(tokens) <= {(0, 0, 0), (FIRST_FACT, 3, 5)}
    assert least <= tokens.count((0, 0, 0)) <= most
    assert any(first != second for first, second in heard) == (static == 0.5)
    assert obs(engine)["budget"] == [0, 0]


@pytest.mark.parametrize(("sight", "row"), [(1, "..k.A.."), (2, "..k.AE."), (3, "+.k.AEV")])
def test_far_places_look_like_floor(sight, row):
    """Thief 2 stands between the keycard and A."""
    window = obs(played([], sight=sight))["window"][1]
    assert "".join(GLYPHS[code] for code in window[3]) == row
    assert "".join(GLYPHS[code] for code in window[5]) == "##..g.."


def test_each_thief_is_told_of_its_partners_places():
    assert obs(played([]))["tips"] == [[[6, 1], [9, 1], [7, 1]], [[4, 1], [1, 1], [2, 1]]]


@pytest.mark.parametrize(
    ("actions", "head_start", "item", "holders"),
    [
        (script("", "w"), 0, "has_card", [False, False]),
        (script(".e", "w"), 0, "has_card", [True, False]),
        (script("e" * 8, ""), 4, "has_loot", [False, False]),
        (script("e" * 8, "........eee"), 4, "has_loot", [False, True]),
    ],
)
def test_each_item_is_for_one_thief(actions, head_start, item, holders):
    assert played(actions, head_start=head_start).snapshot()[item] == holders


@pytest.mark.parametrize(("head_start", "phase"), [(0, 0), (1, 1), (2, 2), (3, 2), (4, 3)])
def test_a_head_start_skips_steps_and_their_bonuses(head_start, phase):
    engine = played([], head_start=head_start, keycard_bonus=1, door_bonus=1, vault_bonus=1)
    state = engine.snapshot()
    assert (state["phase"], state["has_card"]) == (phase, [head_start > 0, False])
    assert state["positions"] == ([[1, 1], [6, 1]] if head_start >= 3 else [[3, 1], [5, 1]])
    assert engine.step(action())["reward"]["thief"] == [0, 0]


def test_the_lock_opens_as_often_as_it_is_set_to_and_keeps_its_promise():
    def open_ticks(seed, **settings):
        return list(filter(Engine(seed, **settings).is_open, range(800)))

    assert len(open_ticks(1, open_chance=1)) == 800
    assert 30 < len(open_ticks(1)) < 70
    for seed in range(5):
        (only,) = open_ticks(seed, open_chance=0)
        assert 64 <= only < 96


@pytest.mark.parametrize(
    "bad", [{"static": 1.5}, {"static": True}, {"open_chance": -1}, {"sight": 0}, {"head_start": 5}]
)
def test_both_engines_refuse_a_bad_setting(bad):
    for build in (lambda: Engine(1, **bad), lambda: heistjax.make(STATIC, **bad)):
        with pytest.raises(heistjax.InputError, match=f"{next(iter(bad))} must be"):
            build()


def test_the_reference_engine_has_the_ids_defaults():
    ours, episode = Engine(3), ReferenceEpisode(heistjax.make(STATIC), 3)
    names = ("max_ticks", "sight", "lost_below", "budget")
    assert [getattr(ours, x) for x in names] == [getattr(episode._engine, x) for x in names]
    assert vars(ours.timelock) == vars(episode._engine.timelock)


@pytest.mark.parametrize(
    ("static", "shown", "told"),
    [(0, "", "thief 2 hears R"), (1, ", lost", "lost to static: thief 2 hears nothing")],
)
def test_a_person_is_shown_what_became_of_a_token(static, shown, told):
    game = heistjax.make(STATIC, static=static)
    episode = ReferenceEpisode(game, 1)
    frames = [episode.frame]
    episode.step(action(token=[READY, PRESS_AT], delay=[0, 2]))
    messages = [f"thief 1: R (1 char{shown})", f"thief 2: P2 (2 chars{shown})"]
    assert game.draw(episode.board, episode.frame).messages == messages
    events = game.narrate(episode.board, [*frames, episode.frame])
    assert events[0].text == f"{told}. Cost 1 character, 31 left"


def test_a_model_is_told_the_variants_rules_and_its_tips():
    talk = conversation(heistjax.make(STATIC, static=0.25, head_start=2), "thief_2")
    wording = talk.player.game.wording
    rules = wording.rules(talk.player)
    assert "lost with a chance of 25%" in rules
    assert "thief 1 holds the keycard, and the door is open." in rules
    situation = wording.situation(talk.player, talk.turns)
    assert re.search(r"Tips: k\d+,\d B\d+,\d \+\d+,\d\n", situation)


@pytest.mark.parametrize(
    ("name", "heads"), [("heist32", {"token"}), (STATIC, {"token", "column", "row"})]
)
def test_a_channel_carries_its_heads_choice(name, heads):
    game = heistjax.make(name, **({"static": 0} if name == STATIC else {}))
    episode, seats = ReferenceEpisode(game, 1), game.roles[0].seats
    sent = action(token=[FIRST_FACT, FIRST_FACT + 1], column=[13, 2], row=[9, 4])
    episode.step(sent)
    assert {(x.sender, x.head) for x in game.channels} == {(s, h) for s in seats for h in heads}
    for x in game.channels:
        heard = episode.frame["views"]["thief"]["obs"][x.feature][seats.index(x.listener)]
        assert heard == sent["thief"][x.head][seats.index(x.sender)]


def test_the_vocabulary_adds_a_fact_for_each_room_to_heist32s():
    usual, words = (x.vocabulary(x.roles[0]) for x in map(heistjax.make, ("heist32", STATIC)))
    assert (words[:48], len(words)) == (usual, 48 + 5 * 35 * 6)
    assert words[48 + 6 * (35 + 7 + 2) + 3] == {"act": 3, "token": 7, "column": 5, "row": 3}


@compiles
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"static": 0.3, "sight": 2, "open_chance": 0.1, "head_start": 1, "budget": 8},
        {"static": 0, "sight": 3, "open_chance": 0, "head_start": 2},
        {"static": 0.7, "open_chance": 0.5, "head_start": 3, "budget": 400},
        {"static": 1, "head_start": 4, "loot_bonus": 0.5},
    ],
    ids=str,
)
def test_the_engines_agree(settings):
    result = check_parity(heistjax.make(STATIC, **settings), seeds=12)
    assert result.difference is None
    assert result.plays["scripted"].success


@pytest.mark.slow
@compiles
def test_an_episode_is_shown_saved_and_verified(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["watch", STATIC, "--seed", "2", "--every", "1", "--out", "heist.jsonl"]) == 0
    assert re.search(r"thief \d: \S+ \(4 chars, lost\)", capsys.readouterr().out)
    assert main(["verify", "heist.jsonl"]) == 0
