"""Every registered game through `check_game`, and what ours promise beyond it."""

import jax
import numpy as np
import pytest
from scipy import stats

import heistjax
from heistjax.registry import GAMES
from heistjax.replay.frames import LANES, reset_all
from heistjax.runtime.jobs import Job, draw_boards, play_out
from heistjax.testing import check_game
from heistjax.testing.recording import Recording, idle_actions
from tests.conformance import episodes
from tests.conformance.contract import contract_of

# Each compiles the game again, or plays thousands of seeds.
COSTLY = ("neighbours", "batches", "x64", "sizes")


def _over(ids):
    return pytest.mark.parametrize("game", episodes.grouped(ids), indirect=True)


every_id, every_package = _over(GAMES), _over(episodes.MAIN_IDS)


@pytest.fixture
def game(request):
    return heistjax.make(request.param)


def blank_state(game):
    return jax.eval_shape(lambda: game.reset(1, game.rules))


@every_id
def test_it_conforms(game):
    told = contract_of(game)
    check_game(
        game,
        returns=told.returns,
        sound=told.sound,
        reorder=None if isinstance(told.reorder, str) else told.reorder,
        digest=told.digests[game.id],
        seeds=LANES,
        skip=COSTLY + told.skip,
    )


@every_package
@pytest.mark.slow
@pytest.mark.parametrize("check", COSTLY)
def test_it_passes_a_costly_check(game, check):
    check_game(game, only=check)


def test_every_game_has_a_main_id():
    assert {GAMES[x].package for x in episodes.MAIN_IDS} == {x.package for x in GAMES.values()}


@pytest.mark.parametrize("game", [x for x in GAMES if x not in episodes.MAIN_IDS], indirect=True)
def test_another_id_has_its_pinned_episodes_and_its_declared_views(game):
    """What can be checked of an id without compiling it."""
    assert episodes.reference_digest(game) == contract_of(game).digests[game.id]
    check_game(game, only="types")


@every_id
@pytest.mark.slow
@pytest.mark.optimised
def test_100000_boards_are_sound_even_and_independent(game):
    contract = contract_of(game)
    check_game(game, sound=contract.sound, seeds=100_000, only="starts")
    batches = np.arange(800 * LANES, dtype=np.uint32).reshape(-1, LANES)
    drawn = [contract.even_draw(game, jax.device_get(reset_all(game, x)[1])) for x in batches]
    values, count = np.concatenate([value for value, _ in drawn]).astype(int), drawn[0][1]
    pairs = values[::2] * count + values[1::2]
    assert stats.chisquare(np.bincount(values, minlength=count)).pvalue > 1e-4
    assert stats.chisquare(np.bincount(pairs, minlength=count**2)).pvalue > 1e-4


@every_package
def test_shapes_follow_the_size(game):
    check_game(game.configure(**contract_of(game).other_size), only="types")


@every_package
def test_a_known_choice_out_of_range_names_the_seat_and_the_range(game):
    role, actions = game.roles[-1], jax.tree.map(np.ndarray.tolist, idle_actions(game))
    head = role.heads[0]
    for wrong in (-1, len(head.choices), 2**32):
        actions[role.name][head.name][-1] = wrong
        expected = f"{role.seats[-1]} must be a whole number from 0 to {len(head.choices) - 1}"
        with pytest.raises(heistjax.InputError, match=expected):
            game.step(blank_state(game), actions, game.rules)


@every_package
def test_x64_brings_in_no_wider_arithmetic(game):
    def types(tree):
        return [(x.shape, x.dtype, x.weak_type) for x in jax.tree.leaves(tree)]

    narrow = types(blank_state(game))
    with jax.enable_x64(True):
        state = blank_state(game)
        after, outcome = jax.eval_shape(game.step, state, idle_actions(game), game.rules)
        views = jax.eval_shape(game.observe, state, game.rules)
    assert types(state) == types(after) == narrow
    assert not any(weak for _, _, weak in narrow)
    assert all(dtype.itemsize <= 4 for _, dtype, _ in types((outcome, views)))
    assert set(outcome.metrics) == set(game.metric_names) >= {"success", "ticks"}


@every_package
@pytest.mark.slow
def test_jax_settings_and_batch_size_change_no_teams_episode(game):
    team, seeds = heistjax.make_team(game), np.arange(1, 9, dtype=np.uint32).reshape(2, 4)
    with jax.enable_x64(True), jax.default_prng_impl("rbg"), jax.threefry_partitionable(False):
        boards = jax.jit(draw_boards)(game, seeds, 7)
        found, _ = jax.device_get(jax.jit(play_out)(Job(game, team), boards, (), 7))
    # Every fourth recorded lane follows the default team without noise.
    expected = Recording(game).transitions[-1].outcome.metrics
    for name in game.metric_names:
        np.testing.assert_allclose(found[name][::4], expected[name][:7:4], rtol=1e-6)
