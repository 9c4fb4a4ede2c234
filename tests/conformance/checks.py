"""Checks on recorded play. Each takes a game and its moments, and fails with an AssertionError."""

import chex
import jax
import numpy as np

from heistjax._xla.packing import pack
from tests.conformance.contract import contract_of
from tests.conformance.episodes import observe, step


def _lanes(tree, chosen):
    return jax.tree.map(lambda x: np.asarray(x)[chosen], tree)


def endings_are_kept_apart(game, moments):
    for moment in moments:
        outcome, after = moment.outcome, moment.after
        assert not (outcome.terminated & outcome.truncated).any()
        assert ((outcome.terminated | outcome.truncated) == after.done).all()
        assert (after.tick[outcome.truncated] == game.rules.max_ticks).all()

    running = next(m for m in moments[3:] if not m.after.done.all())
    short = game.replace(rules=game.rules.replace(max_ticks=int(running.after.tick.max())))
    _, outcome = step(short, running.state, running.actions)
    assert (outcome.truncated == ~running.outcome.terminated).all()
    assert (outcome.terminated == running.outcome.terminated).all()


def finished_states_are_frozen(game, moments):
    assert moments[-1].state.done.all()
    for moment in moments:
        done = moment.state.done
        chex.assert_trees_all_equal(_lanes(moment.state, done), _lanes(moment.after, done))
        assert not any(reward[done].any() for reward in moment.outcome.reward.values())


def rewards_add_up_to_what_was_achieved(game, moments):
    expected = contract_of(game).returns(game, moments[-1].outcome.metrics)
    assert np.ptp(expected) > 0
    for role in game.roles:
        paid = sum(moment.outcome.reward[role.name].astype(np.float64) for moment in moments)
        np.testing.assert_allclose(paid, np.broadcast_to(expected[:, None], paid.shape), atol=1e-3)


def bad_choices_idle(game, moments):
    for moment in moments[:: max(1, len(moments) // 8)]:
        for role in game.roles:
            for head in role.heads:

                def after(choices, moment=moment, role=role, head=head):
                    changed = moment.actions[role.name] | {head.name: choices.astype(np.int32)}
                    return step(game, moment.state, moment.actions | {role.name: changed})

                chosen = moment.actions[role.name][head.name]
                idle = after(np.full_like(chosen, head.idle))
                for wrong in (-1, len(head.choices), 256, -(2**31)):
                    chex.assert_trees_all_equal(after(np.full_like(chosen, wrong)), idle)

                legal = moment.views[role.name].legal[head.name]
                assert legal[..., head.idle].all()
                allowed = np.take_along_axis(legal, chosen[..., None], -1)[..., 0]
                masked = after(np.where(allowed, chosen, head.idle))
                chex.assert_trees_all_equal(masked, after(chosen))


def views_fit_their_spaces(game, moments):
    for role in game.roles:
        views = jax.tree.map(lambda *x: np.concatenate(x), *(m.views[role.name] for m in moments))
        seats = views.active.shape
        assert seats[1:] == (len(role.seats),)
        assert set(views.obs) == {feature.name for feature in role.features}
        for feature in role.features:
            seen = views.obs[feature.name]
            assert (seen.shape, seen.dtype) == (seats + feature.shape, feature.dtype), feature
            assert feature.low <= seen.min() <= seen.max() <= feature.high, feature
        masks = {name: (legal.shape, legal.dtype) for name, legal in views.legal.items()}
        assert masks == {head.name: ((*seats, len(head.choices)), bool) for head in role.heads}


def hidden_state_stays_hidden(game, moments):
    changed = False
    for role in game.roles:
        for index, seat in enumerate(role.seats):
            for tick in range(0, len(moments), max(1, len(moments) // 8)):
                moment = moments[tick]
                other = _lanes(moments[(tick + 7) % len(moments)].state, slice(None, None, -1))
                disguised = contract_of(game).disguise(game, seat, moment.state, other)
                same = jax.tree.map(np.array_equal, disguised, moment.state)
                changed |= not jax.tree.all(same)
                chex.assert_trees_all_equal(
                    _lanes(observe(game, disguised)[role.name], np.s_[:, index]),
                    _lanes(moment.views[role.name], np.s_[:, index]),
                )
    assert changed, "the contract's disguise changes nothing"


def packing_loses_nothing(game, moments):
    for moment in moments:
        chex.assert_trees_all_equal(_repacked(game, moment.after), moment.after)


@jax.jit
def _repacked(game, states):
    return pack(states, game.field_bounds).unpack()


ALL = (
    packing_loses_nothing,
    endings_are_kept_apart,
    finished_states_are_frozen,
    rewards_add_up_to_what_was_achieved,
    bad_choices_idle,
    views_fit_their_spaces,
    hidden_state_stays_hidden,
)
