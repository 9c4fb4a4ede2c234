"""Bits with known answers: from notes made up here, then from play."""

import dataclasses
import json
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from examples.signpost import Rules
from heistjax import InputError
from heistjax.analysis import evaluation, information
from heistjax.analysis.information import Notes, Sample
from heistjax.core import declarations
from heistjax.games.heist32 import rules as heist32
from heistjax.games.lighthouse import rules as lighthouse
from heistjax.provenance.tracing import trace_hash
from heistjax.reference.lighthouse.tiles import moved
from heistjax.registry import make_reference
from tests.support.signposts import PLAIN, TALKING, Talking

pytestmark = pytest.mark.xdist_group("talk")

SHAPE = 2000, 4, 2  # episodes, ticks, seats


def drawn(count, seed=0, shape=SHAPE):
    return np.random.default_rng(seed).integers(count, size=shape)


def measured(message, action, active=True, accompanied=True, lengths=None, batch=10**6):
    """The sender knows, a tick ahead, what the listener will do."""
    shape = np.broadcast_shapes(np.shape(message), np.shape(action))
    notes = Notes(message, active, accompanied, {"plan": np.roll(action, -1, 1)}, {"move": action})
    notes, sample = jax.tree.map(lambda x: np.broadcast_to(x, shape), notes), Sample()
    lengths = np.full(shape[0], shape[1]) if lengths is None else lengths
    for start in range(0, shape[0], batch):
        some = slice(start, start + batch)
        sample.add({"walker": jax.tree.map(lambda x: x[some], notes)}, lengths[some])  # noqa: B023
    talk = information.measure(TALKING, sample, sample)["walker"]
    assert talk.signalling["plan"] == talk.listening["move"]
    return talk


def at_baseline(found):
    return abs(found.excess.mean) <= 3 * found.excess.se < 0.1


@pytest.mark.parametrize("signs", [2, 5, 16])
def test_a_perfect_code_has_log2_of_its_signs_and_silence_is_one(signs):
    sign = np.arange(SHAPE[0])[:, None, None] % signs + np.zeros(SHAPE, int)
    talk = measured(sign * 1_000_003, -sign)
    assert talk.listening["move"].bits == pytest.approx(np.log2(signs))
    assert (talk.episodes, talk.decisions) == (2000, 2000 * 3 * 2)
    assert talk.heard == pytest.approx(1 - 1 / signs)


def test_the_baseline_is_the_bias_of_a_large_alphabet():
    found = measured(drawn(200), drawn(5, 1)).listening["move"]
    assert found.baseline == pytest.approx(199 * 4 / (2 * 2000 * np.log(2)), rel=0.25)
    assert at_baseline(found)
    unique = measured(drawn(2**32), drawn(2**32, 1)).listening["move"]
    assert (unique.bits, unique.baseline) == pytest.approx([np.log2(2000)] * 2)


def test_telling_the_time_or_the_seat_has_no_bits():
    clock = np.arange(8).reshape(4, 2) + np.zeros(SHAPE, int)
    assert measured(clock, clock).listening["move"].bits == 0
    assert at_baseline(measured(clock + drawn(2), clock + drawn(2, 1)).listening["move"])


@pytest.mark.parametrize("gone", ["active", "accompanied", "lengths"])
def test_the_silence_and_stillness_after_leaving_have_no_bits(gone):
    stays = drawn(2, 2, (2000, 1, 1)) == 1
    message, action = (np.where(stays, 1 + drawn(3, seed), 0) for seed in (0, 1))
    assert measured(message, action).listening["move"].excess.mean > 0.9
    talk = measured(
        message, action, **{gone: 1 + 3 * stays.ravel() if gone == "lengths" else stays}
    )
    assert (talk.decisions, talk.heard) == (6 * stays.sum(), 1)
    assert at_baseline(talk.listening["move"])


def test_the_interval_covers_a_noisy_code_that_repeats_through_an_episode():
    truth, covered = 1 + 0.2 * np.log2(0.2) + 0.8 * np.log2(0.8), 0
    for seed in range(100):
        sign, slip = (drawn(k, [seed, k], (400, 1, 1)).repeat(6, 1) for k in (2, 5))
        excess = measured(sign, sign ^ (slip == 0)).listening["move"].excess
        covered += excess.low < truth < excess.high
    assert 88 <= covered < 100


def test_only_the_first_episodes_are_kept_however_they_come(monkeypatch):
    message, action = drawn(3), drawn(3) + drawn(2, 1)
    first = measured(message[:700], action[:700])
    monkeypatch.setattr(information, "MOST_EPISODES", 700)
    assert measured(message, action, batch=300) == first


def talk_of(game=TALKING, seeds=1000, **settings):
    return heistjax.evaluate(game, PLAIN, seeds, settings=settings).talk["walker"]


@pytest.mark.parametrize("signs", [1, 2, 4])
def test_a_guide_with_a_code_and_a_walker_who_follows_it(signs):
    talk = talk_of(signs=signs)
    assert (talk.episodes, talk.decisions, talk.heard) == (1000, 2000, 1)
    assert list(talk.signalling) == ["guide.safe"]
    for found in (talk.signalling["guide.safe"], talk.listening["move"], talk.influence["move"]):
        assert found.bits == pytest.approx(np.log2(signs), abs=0.01)
        assert found.baseline < 0.02


def test_babble_signals_nothing_and_a_deaf_walker_does_not_listen():
    babble, deaf = talk_of(babbles=True), talk_of(deaf=True)
    assert at_baseline(babble.signalling["guide.safe"])
    assert at_baseline(deaf.listening["move"])
    assert at_baseline(deaf.influence["move"])
    assert min(babble.listening["move"].bits, deaf.signalling["guide.safe"].bits) > 1.95


def test_the_result_prints_and_is_json_even_for_one_seed():
    result = heistjax.evaluate(TALKING, PLAIN, 1)
    assert "walker had a message on 100.0% of 2 decisions in 1 episode" in str(result)
    assert "signalling guide.safe 0.0000 0.0000 0.0000 -" in " ".join(str(result).split())
    talk = json.loads(json.dumps(result.to_dict(), allow_nan=False))["talk"]
    assert talk["walker"]["listening"]["move"]["excess"]["low"] is None
    released = [getattr(result, x.name) for x in dataclasses.fields(result)[:9]]
    assert evaluation.Evaluation(*released).talk == {}


@pytest.mark.medium
def test_a_listener_who_only_knows_the_same_is_not_influenced():
    class Peeking(heistjax.PrivilegedPolicy):
        def act_with(self, memory, view, random, state, rules):
            return memory, {"move": state.safe}

    team = PLAIN.policies | {"walker": Peeking()}
    talk = heistjax.evaluate(TALKING, team, 1000).talk["walker"]
    assert talk.listening["move"].bits > 1.99
    assert at_baseline(talk.influence["move"])


@pytest.mark.medium
def test_a_hook_names_the_knowledge_and_all_fields_are_one_message():
    class Split(Talking):
        """Each field alone is a fair coin, whatever side is safe."""

        silence: ClassVar = {"walker": {"sign": 0, "place": 0}}

        def _observe(self, state, rules):
            views, coin = super()._observe(state, rules), (state.seed & 1).astype("i4")
            obs = {"sign": coin, "place": jnp.stack([coin ^ state.sign & 1, coin * 0])}
            return views | {"walker": [views["walker"][0]._replace(obs=obs)]}

        def knowledge(self, state, views):
            bits = jnp.stack([state.safe & 1, state.safe > 2])[None]
            return {"walker": {"odd": bits[:, 0], "late": bits[:, 1], "both": bits}}

    found = talk_of(Split("split-v0", Rules()), max_ticks=2).signalling
    bits = {name: x.bits for name, x in found.items()}
    assert bits == pytest.approx({"odd": 1, "late": 0, "both": 1}, abs=0.02)


@pytest.mark.parametrize(
    ("hook", "words"),
    [
        (lambda state: {"guide": {}}, "dictionary with walker"),
        (lambda state: {"walker": state.safe}, "dictionary of arrays"),
        (lambda state: {"walker": {"safe": state.safe}}, "first axis"),
        (lambda state: {"walker": {"safe": state.safe[None] / 2}}, "whole numbers"),
        (lambda state: {"walker": {"safe": int(state.safe)}}, "traced array"),
    ],
)
def test_a_faulty_hook_is_named(hook, words):
    faulty = type("Faulty", (Talking,), {"knowledge": lambda self, state, views: hook(state)})
    with pytest.raises(InputError, match=f"faulty-v0.*{words}"):
        heistjax.evaluate(faulty("faulty-v0", Rules()))


@pytest.mark.medium
def test_an_edit_to_the_hook_is_another_edition():
    class Edited(Talking):
        def knowledge(self, state, views):
            return {"walker": {"far": state.safe[None] > limit}}

    game, limit = Edited("edited-v0", Rules()), 1
    before, limit = trace_hash(game), 2
    assert trace_hash(game) != before


def test_by_default_a_seat_could_be_told_what_the_others_see():
    game = heistjax.make("heist32")
    obs = {"budget": np.array([5, 7]), "heard": np.array([1, 2])}
    known = heistjax.Game.knowledge(game, None, {"thief": heistjax.View(obs, {}, True)})
    np.testing.assert_equal(known, {"thief": {"thief.budget": [[7], [5]]}})


def test_a_thief_could_be_told_what_its_partner_sees():
    window = np.full((2, 7, 7), heist32.FLOOR, np.int8)
    window[0, 3, 3], window[0, 0, :2] = heist32.GLYPHS.index("B"), heist32.GLYPHS.index("E")
    window[1, 3, 3], window[1, 6, 6] = heist32.GLYPHS.index("k"), heist32.PATROL
    obs = {"window": window, "has_card": np.int8([1, 0]), "timelock": np.int8([-1, 2])}
    game = heistjax.make("heist32-timelock")
    known = declarations.knowledge(game, None, {"thief": heistjax.View(obs, {}, True)})["thief"]
    assert {name: x.tolist() for name, x in known.items()} == {
        "places_in_sight": [0b100, 0b1000010],
        "on_switch": [False, True],
        "has_card": [0, 1],
        "timelock": [2, -1],
    }


@pytest.mark.medium
def test_a_runners_route_is_a_shortest_way_to_a_key_or_then_the_exit():
    game, left = heistjax.make("lighthouse"), [[1, 1, 1], [0, 1, 0], [0, 0, 0]]

    @jax.jit
    def routes(state, left):
        state = state._replace(keys_left=tuple(left == 1))
        first = state.runners[0]._replace(keys_held=3 - left.sum())
        state = state._replace(runners=(first, *state.runners[1:]))
        return game.knowledge(state, {})["runner"]["route"]

    def distance(board, start, goals):
        reached, steps = {tuple(start)}, 0
        while not reached & goals:
            near = (moved(tile, move) for tile in reached for move in range(4))
            reached |= {(x, y) for x, y in near if y >= 0 and board["floor"][y][x]}
            steps += 1
        return steps

    for seed in range(1, 13):
        board, there = make_reference(game, seed).board(), left[seed % 3]
        goals = {tuple(key) for key, kept in zip(board["keys"], there, strict=True) if kept}
        goals = goals or {tuple(board["exit"])}
        found = routes(game.reset(seed, game.rules), np.int32(there)).tolist()
        for start, route in zip(board["starts"], found, strict=True):
            tile, far = tuple(start), distance(board, start, goals)
            for move in divmod(route, len(lighthouse.MOVES)):
                tile, far = tile if move == lighthouse.WAIT else moved(tile, move), max(far - 1, 0)
                assert board["floor"][tile[1]][tile[0]]
                assert distance(board, tile, goals) == far


@pytest.mark.slow
@pytest.mark.parametrize("game", ["heist32-timelock", "lighthouse"])
def test_random_play_is_at_the_baseline_in_our_games(game):
    (talk,) = heistjax.evaluate(game, "random", 2048, settings={"max_ticks": 8}).talk.values()
    assert talk.heard > 0.3
    for found in (talk.signalling, talk.listening, talk.influence):
        assert found
        assert all(map(at_baseline, found.values())), found
