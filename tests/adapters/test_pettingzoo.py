import copy
import importlib
import pickle
import re
import sys
import warnings

import jax
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

import heistjax
from heistjax import InputError, adapters
from heistjax.adapters import heist32_v0, heist_small_v0, heist_tiny_v0, heist_v0, lighthouse_v0
from heistjax.registry import GAMES, make_reference

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # PettingZoo's tests import its own deprecated modules
    from pettingzoo import test as official
    from pettingzoo.utils import wrappers

pytestmark = pytest.mark.filterwarnings("error")
every_id = pytest.mark.parametrize("game_id", heistjax.game_ids())

# The warnings that each game's rules force.
FORCED = {
    "lighthouse": [
        "We recommend agents to be named",  # there is one keeper, called `keeper`
        "Agents have different observation space sizes",  # it sees the map, and runners a window
        "Agents have different action space sizes",  # it talks, and they walk
    ],
    "heist32": [],
    "heist32.static": [],
    "rendezvous": [],
    "heist": [
        "We recommend agents to be named",  # the original's names
        "The observation contains negative numbers",  # fog is -1
        "Observation numpy array is all zeros",  # floor is 0, and a room may fill the window
    ],
}
FORCED["heist_alarm"] = FORCED["heist"]


def module_of(game_id):
    return getattr(adapters, game_id.replace("-", "_"))


def allow(messages):
    for message in messages:
        warnings.filterwarnings("ignore", re.escape(message))


def sample(env, obs):
    return {
        agent: env.action_space(agent).sample(obs[agent]["action_mask"]) for agent in env.agents
    }


def begin(env, seed):
    for index, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(10 * seed + index)
    return env.reset(seed=seed)[0]


def play(env, seed):
    """Yields the actions of each tick of random legal play, and what `step` returned."""
    obs = begin(env, seed)
    while env.agents:
        actions = sample(env, obs)
        result = env.step(actions)
        obs = result[0]
        yield actions, result


@every_id
def test_pettingzoos_own_tests_pass(game_id):
    module = module_of(game_id)
    allow(FORCED[GAMES[game_id].package])
    official.parallel_api_test(module.parallel_env(max_ticks=30))
    official.api_test(module.env(max_ticks=30))
    official.parallel_seed_test(module.parallel_env, num_cycles=10)
    official.seed_test(module.env, num_cycles=10)
    official.state_test(module.env(), module.parallel_env())


@pytest.mark.parametrize("game_id", ["lighthouse-v0", "heist32-v0"])
def test_pettingzoos_own_tests_pass_with_factored_actions(game_id):
    module = module_of(game_id)
    allow(FORCED[GAMES[game_id].package])
    allow(
        [  # what PettingZoo says of any MultiDiscrete space and its masks
            "Action space for each agent probably should be",
            "The class of action spaces is different",
            "Action mask is not a NumPy array",
        ]
    )
    official.parallel_api_test(module.parallel_env(factored=True, max_ticks=30))
    official.api_test(module.raw_env(factored=True, max_ticks=30))


def engine_actions(game, actions, factored):
    chosen = {}
    for role in game.roles:
        if factored and len(role.heads) > 1:
            names = [head.name for head in role.heads]
            words = [dict(zip(names, actions[seat], strict=True)) for seat in role.seats]
        else:
            words = [game.vocabulary(role)[actions[seat]] for seat in role.seats]
        chosen[role.name] = {h.name: [w.get(h.name, h.idle) for w in words] for h in role.heads}
    return chosen


@every_id
@pytest.mark.parametrize("factored", [False, True])
def test_an_episode_is_the_engines_to_its_last_observation(game_id, factored):
    env = module_of(game_id).parallel_env(factored=factored, max_ticks=25)
    game, seats = env.game, [seat for role in env.game.roles for seat in role.seats]
    engine, zeros = make_reference(game, 7), dict.fromkeys(game.metric_names, 0)
    for actions, result in play(env, 7):
        obs, rewards, terminated, truncated, infos = result
        outcome, views = engine.step(engine_actions(game, actions, factored)), engine.observe()
        assert [list(part) for part in result] == [seats] * 5
        assert env.state_space.contains(env.state())
        for role in game.roles:
            for index, seat in enumerate(role.seats):
                assert env.observation_space(seat).contains(obs[seat])
                for name, value in views[role.name]["obs"].items():
                    assert obs[seat][name].tolist() == value[index]
                assert type(rewards[seat]) is float
                assert rewards[seat] == outcome["reward"][role.name][index]
                assert terminated[seat] is outcome["terminated"]
                assert truncated[seat] is outcome["truncated"]
                assert infos[seat] == (zeros if env.agents else outcome["metrics"])
    assert set(infos[seats[0]]) == set(game.metric_names)


@every_id
def test_the_state_holds_every_field(game_id):
    game = heistjax.make(game_id)
    engine = make_reference(game, 1)
    assert sorted(f.name for f in game.state_features) == sorted(
        [*engine.board(), *engine.snapshot()]
    )


def test_the_state_has_a_number_for_each_revealed_tile():
    env = heist_v0.parallel_env(render_mode="ansi")
    env.reset(seed=3)
    revealed = env.state()[-1 - 50 * 50 : -1].reshape(50, 50)
    glyphs = np.array([list(row) for row in env.render().splitlines()[:50]])
    assert revealed[:, 32:].any()
    assert revealed[np.isin(glyphs, ["#", "."])].all()
    assert not revealed[np.isin(glyphs, ["%", ","])].any()


def test_heist_has_the_originals_spaces():
    env = heist_v0.parallel_env()
    obs, infos = env.reset(seed=1)
    assert env.agents == ["scout", "hacker", "muscle", "extractor"]
    for agent in env.agents:
        assert env.action_space(agent) == spaces.Discrete(6)
        assert list(obs[agent]) == ["observation", "action_mask", "global_state"]
        assert obs[agent]["action_mask"].dtype == np.int8
        assert not any(infos[agent].values())


def test_the_time_limit_truncates_and_the_rules_terminate():
    for settings, flags in [({"max_ticks": 4}, (False, True)), ({"tide_period": 1}, (True, False))]:
        *_, (_, result) = play(lighthouse_v0.parallel_env(**settings), 1)
        assert (result[2]["keeper"], result[3]["keeper"]) == flags


def test_a_runner_who_has_left_stays_idle_and_earns_the_teams_score():
    env = lighthouse_v0.parallel_env(tide_delay=20, tide_period=8)
    paid_after_leaving = False
    for seed in range(1, 40):
        returns, gone = dict.fromkeys(env.possible_agents, 0.0), []
        for _, (obs, rewards, _, _, infos) in play(env, seed):
            returns = {agent: total + rewards[agent] for agent, total in returns.items()}
            paid_after_leaving |= any(rewards[agent] > 0 for agent in gone)
            gone = [f"runner_{n}" for n, code in enumerate(obs["keeper"]["status"], 1) if code]
            assert all(obs[agent]["action_mask"].tolist() == [0, 0, 0, 0, 1] for agent in gone)
            score = infos["keeper"].get("score")
        assert returns == pytest.approx(dict.fromkeys(returns, score))
    assert paid_after_leaving


@pytest.mark.parametrize(("budget", "tokens"), [(0, 1), (1, 2), (2, 8)])
def test_a_word_is_legal_only_if_all_its_choices_are(budget, tokens):
    flat = heist32_v0.parallel_env(budget=budget).reset(seed=1)[0]["thief_1"]
    heads = heist32_v0.parallel_env(budget=budget, factored=True).reset(seed=1)[0]["thief_1"]
    acts = heads["action_mask"][0].tolist()
    assert flat["action_mask"].reshape(8, 6).tolist() == [acts] * tokens + [[0] * 6] * (8 - tokens)


def test_the_numbers_of_words_are_as_documented():
    game = heistjax.make("lighthouse-v0")
    words = game.vocabulary(game.roles[0])
    assert (len(words), words[0]) == (217, {})
    assert words[1 + 36 * 2 + 6 * 0 + 5] == {
        "transmit": 1,
        "order_1": 2,
        "order_2": 0,
        "order_3": 5,
    }
    game = heistjax.make("heist32-v0")
    words = game.vocabulary(game.roles[0])
    assert (len(words), words[6 * 1 + 4]) == (48, {"act": 4, "token": 1})
    assert words[6 * 7 + 5] == {"act": 5, "token": 5, "delay": 3}


def test_unseeded_resets_follow_from_the_last_seed():
    env = heist_tiny_v0.parallel_env()

    def seeds_after(seed):
        env.reset(seed=seed)
        return [env.game_seed, *(env.reset() and env.game_seed for _ in range(5))]

    first, other = seeds_after(1), seeds_after(2)
    assert (first[0], len({*first, *other})) == (1, 12)
    assert seeds_after(1) == first
    state = env.state()
    env.reset(seed=first[-1])
    assert np.array_equal(env.state(), state)


@pytest.mark.parametrize("used", [False, True])
def test_copies_differ_unless_they_were_seeded(used):
    def draws(template):
        copies = [pickle.loads(pickle.dumps(template)) for _ in range(3)]
        found = [(x.reset() and x.game_seed, x.np_random.integers(2**60)) for x in copies]
        return [len(set(column)) for column in zip(*found, strict=True)]

    env = heist_tiny_v0.parallel_env()
    if used:
        env.reset()
    assert draws(env) == [3, 3]
    env.reset(seed=0)
    assert draws(env) == [1, 1]


def kinds(tree):
    return jax.tree.map(lambda x: (type(x), np.shape(x), np.asarray(x).dtype), tree)


@every_id
@pytest.mark.parametrize("form", [{}, {"factored": True}, {"flat": True}], ids=str)
def test_values_have_their_spaces_types_and_info_keeps_its_own(game_id, form):
    env = module_of(game_id).parallel_env(max_ticks=6, **form)
    obs, first = infos = env.reset(seed=1)
    while env.agents:
        for agent in env.agents:
            declared = jax.tree.map(np.asarray, env.observation_space(agent).sample())
            assert kinds(obs[agent]) == kinds(declared)
        obs, *_, infos = env.step({x: env.action_space(x).sample() for x in env.agents})
        assert kinds(infos) == kinds(first)


@every_id
def test_the_usual_wrappers_take_it(game_id, capsys):
    flattened = wrappers.FlattenObservationParallelV1(module_of(game_id).parallel_env())
    padded = wrappers.PadObservationsParallelV1(flattened)
    assert len({x.shape for x in padded.reset(seed=1)[0].values()}) == 1
    official.render_test(module_of(game_id).env)
    assert "#" in capsys.readouterr().out


@pytest.mark.parametrize("module", [lighthouse_v0, heist32_v0, heist_tiny_v0])
def test_flat_plays_the_same_episode_in_one_space(module):
    flat, plain = (module.parallel_env(max_ticks=9, flat=x) for x in (True, False))
    flat.reset(seed=3)
    assert all(flat.action_space(x) == flat.action_space(flat.agents[0]) for x in flat.agents)
    for actions, (obs, rewards, *_) in play(plain, 3):
        # A short vocabulary repeats.
        sizes = {x: (plain.action_space(x).n, flat.action_space(x).n) for x in actions}
        again = {x: actions[x] + own * (2 * own <= most) for x, (own, most) in sizes.items()}
        vectors, paid, _, _, infos = flat.step(again)
        assert (paid, flat.state().tolist()) == (rewards, plain.state().tolist())
        for number, agent in enumerate(actions):
            assert flat.observation_space(flat.possible_agents[0]).contains(vectors[agent])
            assert vectors[agent][-len(actions) :].argmax() == number
            legal = np.flatnonzero(infos[agent]["action_mask"])
            assert legal.tolist() == np.flatnonzero(obs[agent]["action_mask"]).tolist()


@pytest.mark.parametrize("module", [lighthouse_v0, heist32_v0, heist_small_v0])
def test_no_array_is_shared_or_reused(module):
    env = module.parallel_env(max_ticks=4)
    results = [result for _, result in play(env, 1)]
    arrays = [x for result in results for obs in result[0].values() for x in obs.values()]
    arrays += [env.state(), env.state()]
    for value, array in enumerate(arrays):
        array[...] = value % 127
    assert all((array == value % 127).all() for value, array in enumerate(arrays))
    assert len({id(info) for info in results[-1][4].values()}) == len(env.possible_agents)


def test_turns_give_the_parallel_episode_in_seat_order():
    env, parallel = heist_small_v0.env(max_ticks=6), heist_small_v0.parallel_env(max_ticks=6)
    assert str(env) == "heist_small_v0"
    env.reset(seed=5)
    for actions, result in play(parallel, 5):
        for agent, action in actions.items():
            assert env.agent_selection == agent
            env.step(action)
        assert data_equivalence({agent: env.observe(agent) for agent in actions}, result[0])
    for agent in parallel.possible_agents:
        assert env.agent_selection == agent
        assert data_equivalence(env.last(), tuple(part[agent] for part in result))
        env.step(None)
    assert env.agents == []


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alone(clone):
    env = heist_small_v0.parallel_env()
    actions = sample(env, begin(env, 2))
    twin = clone(env)
    assert data_equivalence(env.step(actions), twin.step(actions))


GOOD = {"thief_1": 4, "thief_2": 4}


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"thief_1": 4}, "lack the agent thief_2"),
        (GOOD | {"thief_3": 4}, "unknown agent 'thief_3'"),
        (GOOD | {"thief_2": 48}, "action of thief_2 must be a whole number from 0 to 47, not 48"),
        (GOOD | {"thief_2": -1}, "thief_2 .* not -1"),
        (GOOD | {"thief_2": 1.5}, "thief_2 .* not 1.5"),
        (GOOD | {"thief_2": None}, "thief_2 .* not None"),
        (GOOD | {"thief_2": np.array([1, 2])}, r"thief_2 .* not array\(\[1, 2\]\)"),
        ([4, 4], "dictionary by agent"),
    ],
)
def test_bad_actions_are_refused_and_play_nothing(actions, message):
    env = heist32_v0.parallel_env()
    env.reset(seed=1)
    before = env.state()
    with pytest.raises(InputError, match=message):
        env.step(actions)
    assert np.array_equal(env.state(), before)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (4, "thief_1 must be 5 whole numbers, for act, token"),
        (np.zeros(4, int), "thief_1 must be 5 whole numbers"),
        (np.zeros((5, 1), int), "act of thief_1"),
        ([4, 0, 14, 0, 0], "column of thief_1 must be a whole number from 0 to 13"),
    ],
)
def test_a_bad_factored_action_is_refused_on_its_own_turn(action, message):
    env = heist32_v0.env(factored=True)
    env.reset(seed=1)
    with pytest.raises(InputError, match=message):
        env.step(action)
    assert env.agent_selection == "thief_1"


def test_calls_out_of_order_are_refused():
    env = heist32_v0.parallel_env(max_ticks=1, render_mode="ansi")
    for call in (lambda: env.step(GOOD), env.state, env.render):
        with pytest.raises(InputError, match="before reset"):
            call()
    env.reset(seed=1)
    env.step(GOOD)
    with pytest.raises(InputError, match="after the episode ended"):
        env.step({})


@pytest.mark.parametrize("build", [heist32_v0.env, heist32_v0.raw_env])
def test_turns_out_of_order_are_refused(build):
    env = build(max_ticks=1)
    with pytest.raises(InputError, match="before reset"):
        env.step(4)
    env.reset(seed=1)
    env.step(4)
    env.step(4)
    with pytest.raises(InputError, match="thief_1 must step with None"):
        env.step(4)
    env.step(None)
    env.step(None)
    with pytest.raises(InputError, match="after the episode ended"):
        env.step(None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: heist_v0.parallel_env(render_mode="window"), "unknown render mode"),
        (lambda: heist_v0.parallel_env(flat=True, factored=True), "leave out factored"),
        (lambda: heist_v0.parallel_env(gaurds=1), "did you mean guards"),
        (lambda: heist_v0.parallel_env().reset(seed=-1), "the seed must be"),
        (lambda: heist_v0.parallel_env().action_space("thief"), "unknown agent"),
        (lambda: heist_v0.parallel_env().render(), "needs render_mode"),
    ],
)
def test_bad_options_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@every_id
def test_the_picture_has_one_square_for_each_glyph_of_the_text(game_id):
    shown = {}
    for mode in ("ansi", "rgb_array"):
        env = module_of(game_id).parallel_env(render_mode=mode, max_ticks=4)
        list(play(env, 1))
        shown[mode] = env.render()
    rows, picture = shown["ansi"].split("\n\n")[0].splitlines(), shown["rgb_array"]
    side = len(picture) // len(rows)
    assert "ending: " in shown["ansi"]
    assert (picture.dtype, picture.shape) == (np.uint8, (len(rows) * side, len(rows[0]) * side, 3))
    pairs = {
        (glyph, picture[y * side : (y + 1) * side, x * side : (x + 1) * side].tobytes())
        for y, row in enumerate(rows)
        for x, glyph in enumerate(row)
    }
    assert len(pairs) == len(dict(pairs)) == len({square for _, square in pairs})


def test_an_ids_module_can_be_imported_by_name():
    assert importlib.import_module("heistjax.adapters.heist_v0") is heist_v0


@pytest.mark.parametrize("extra", ["pettingzoo", "jaxmarl"])
def test_a_missing_extra_says_what_to_install(extra, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    monkeypatch.delitem(sys.modules, f"heistjax.adapters.{extra}", raising=False)
    with pytest.raises(ImportError, match=re.escape(f'pip install ".[{extra}]"')):
        importlib.import_module(f"heistjax.adapters.{extra}")
