"""Faults that users of other simulators have met, checked for every registered game."""

import functools

import chex
import jax
import numpy as np
import pytest
from scipy import stats

import heistjax
from heistjax.core import Outcome
from heistjax.registry import GAMES
from heistjax.replay import check_parity
from heistjax.runtime.jobs import Job, draw_boards, play_out
from tests.conformance import checks, episodes
from tests.conformance.contract import contract_of


def _over(ids):
    return pytest.mark.parametrize("game", episodes.grouped(ids), indirect=True)


every_id, every_package = _over(GAMES), _over(episodes.MAIN_IDS)
recorded = functools.cache(lambda name: episodes.record(heistjax.make(name)))


@pytest.fixture
def game(request):
    return heistjax.make(request.param)


def blank_state(game):
    return jax.eval_shape(lambda: game.reset(1, game.rules))


def assert_views_have_their_shapes(game):
    views = jax.eval_shape(game.observe, blank_state(game), game.rules)
    for role in game.roles:
        found = {name: (seen.shape, seen.dtype) for name, seen in views[role.name].obs.items()}
        assert found == {f.name: ((len(role.seats), *f.shape), f.dtype) for f in role.features}


def idle_actions(game):
    return {
        role.name: {head.name: [head.idle] * len(role.seats) for head in role.heads}
        for role in game.roles
    }


@every_id
@pytest.mark.parametrize("check", checks.ALL, ids=lambda check: check.__name__)
def test_recorded_play(game, check):
    check(game, recorded(game.id))


@every_id
def test_the_engines_agree(game):
    result = check_parity(game, seeds=24)
    assert result.difference is None
    assert [tally.episodes for tally in result.plays.values()] == [24] * 3


@every_id
def test_an_id_always_plays_the_same(game):
    assert episodes.digest(game) == contract_of(game).digests[game.id]


def test_every_game_has_a_main_id():
    assert {GAMES[x].package for x in episodes.MAIN_IDS} == {x.package for x in GAMES.values()}


@pytest.mark.parametrize("game", [x for x in GAMES if x not in episodes.MAIN_IDS], indirect=True)
def test_another_id_has_its_pinned_episodes_and_its_declared_views(game):
    """What can be checked of an id without compiling it."""
    assert episodes.reference_digest(game) == contract_of(game).digests[game.id]
    assert_views_have_their_shapes(game)


@every_id
@pytest.mark.slow
def test_100000_boards_are_sound_even_and_independent(game):
    @jax.jit
    @jax.vmap
    def draw(seed):
        state = game.reset(seed, game.rules)
        return game.describe_board(state), state.done

    contract, values = contract_of(game), []
    for seeds in np.arange(100_000, dtype=np.uint32).reshape(50, -1):
        boards, done = jax.device_get(draw(seeds))
        assert not done.any()
        assert seeds[~contract.sound(game, boards)].tolist() == []
        value, count = contract.even_draw(game, boards)
        values.append(value.astype(int))
    values = np.concatenate(values)
    pairs = values[::2] * count + values[1::2]
    assert stats.chisquare(np.bincount(values, minlength=count)).pvalue > 1e-4
    assert stats.chisquare(np.bincount(pairs, minlength=count**2)).pvalue > 1e-4


@every_package
def test_seat_order_decides_nothing(game):
    reorder = contract_of(game).reorder
    if isinstance(reorder, str):
        pytest.skip(f"exempt: {reorder}")
    for moment in recorded(game.id):
        state, actions, restore = reorder(game, moment.state, moment.actions)
        chex.assert_trees_all_equal(restore(episodes.step(game, state, actions)[0]), moment.after)


@every_package
def test_shapes_follow_the_size(game):
    assert_views_have_their_shapes(game.configure(**contract_of(game).other_size))


@every_package
def test_a_known_choice_out_of_range_names_the_seat_and_the_range(game):
    role, actions = game.roles[-1], idle_actions(game)
    head = role.heads[0]
    for wrong in (-1, len(head.choices), 2**32):
        actions[role.name][head.name][-1] = wrong
        expected = f"{role.seats[-1]} must be a whole number from 0 to {len(head.choices) - 1}"
        with pytest.raises(heistjax.InputError, match=expected):
            game.step(blank_state(game), actions, game.rules)


@every_package
@pytest.mark.parametrize("x64", [False, True])
def test_types_never_drift(game, x64):
    """So `step` compiles once, and `jax_enable_x64` brings in no wider arithmetic."""

    def types(tree):
        return [(x.shape, x.dtype, x.weak_type) for x in jax.tree.leaves(tree)]

    narrow = types(blank_state(game))
    with jax.enable_x64(x64):
        state = blank_state(game)
        actions = jax.tree.map(np.int32, idle_actions(game), is_leaf=lambda x: isinstance(x, list))
        after, outcome = jax.eval_shape(game.step, state, actions, game.rules)
        views = jax.eval_shape(game.observe, state, game.rules)
    assert types(state) == types(after) == narrow
    assert not any(weak for _, _, weak in narrow)
    assert all(dtype.itemsize <= 4 for _, dtype, _ in types((outcome, views)))
    assert set(outcome.metrics) == set(game.metric_names) >= {"success", "ticks"}


@every_package
def test_a_change_of_rules_traces_nothing_again(game):
    chex.clear_trace_counter()
    traced = jax.jit(chex.assert_max_traces(lambda g, s: g.observe(s, g.rules), n=1))
    for ticks in (10, 20):
        traced.trace(game.configure(max_ticks=ticks), blank_state(game))


@every_package
@pytest.mark.slow
def test_jax_settings_and_batch_size_change_no_episode(game):
    team, seeds = heistjax.make_team(game), np.arange(1, 9, dtype=np.uint32).reshape(2, 4)
    with jax.enable_x64(True), jax.default_prng_impl("rbg"), jax.threefry_partitionable(False):
        boards = jax.jit(draw_boards)(game, seeds, 7)
        found, _ = jax.device_get(jax.jit(play_out)(Job(game, team), boards, (), 7))
    # Every fourth recorded lane follows the default team without noise.
    expected = recorded(game.id)[-1].outcome.metrics
    for name in game.metric_names:
        np.testing.assert_allclose(found[name][::4], expected[name][:7:4], rtol=1e-6)


def _limit_as_termination(moment):
    ended = moment.outcome.terminated | moment.outcome.truncated
    return moment._replace(outcome=moment.outcome._replace(terminated=ended))


def _keeps_ticking(moment):
    return moment._replace(after=moment.after._replace(tick=moment.state.tick + 1))


def _pays_twice(moment):
    twice = jax.tree.map(lambda reward: 2 * reward, moment.outcome.reward)
    return moment._replace(outcome=Outcome(twice, *moment.outcome[1:]))


def _nothing_is_legal(moment):
    views = {
        role: view._replace(legal=jax.tree.map(np.zeros_like, view.legal))
        for role, view in moment.views.items()
    }
    return moment._replace(views=views)


def _shows_the_seed(moment):
    def leak(seen):
        return (seen.T + 100 * (moment.state.seed % 2).astype(seen.dtype)).T

    views = {role: v._replace(obs=jax.tree.map(leak, v.obs)) for role, v in moment.views.items()}
    return moment._replace(views=views)


@every_package
@pytest.mark.parametrize(
    ("check", "fault"),
    [
        (checks.endings_are_kept_apart, _limit_as_termination),
        (checks.finished_states_are_frozen, _keeps_ticking),
        (checks.rewards_add_up_to_what_was_achieved, _pays_twice),
        (checks.bad_choices_idle, _nothing_is_legal),
        (checks.views_fit_their_spaces, _shows_the_seed),
        (checks.hidden_state_stays_hidden, _shows_the_seed),
    ],
    ids=lambda function: function.__name__,
)
def test_each_check_catches_a_planted_fault(game, check, fault):
    with pytest.raises(AssertionError):
        check(game, [fault(moment) for moment in recorded(game.id)])
