"""Each aid to talk moves what it should, with no reward that could do it instead."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax.core import Channel
from heistjax.learn import talk
from heistjax.learn.trainer import Trainer
from tests.support import puzzles

PROGRAMS = {}


def trained(steps=20_000, prize=0.0, **changes):
    """The last report, on the puzzle that needs a message."""
    table = {"learner": "talk", "recurrent": False, "optimiser": "adam", "reports": 10}
    table |= {"steps": steps, "settings": {"puzzle": puzzles.MESSAGE, "prize": prize}}
    varied = ["signalling", "listening", "dial", "message_entropy", "steps"]
    trainer = Trainer(puzzles.recipe(**table | changes), varied=varied, programs=PROGRAMS)
    state = trainer.start(trainer.intervals[0])
    for interval in trainer.intervals:
        state, sums = trainer.train(state, interval)
    won = sums["totals"]["success"] / sums["totals"]["episodes"]
    return {k: float(x[0]) for k, x in (sums["losses"] | {"success": won}).items()}


@pytest.mark.slow
@pytest.mark.xdist_group("talk")
@pytest.mark.parametrize("aid", ["signalling", "listening"])
def test_a_loss_raises_its_own_measure(aid):
    # With no prize, only an entropy bonus keeps a policy from drifting to a certain choice.
    off, on = (trained(100_000, entropy=0.1, **{aid: weight})[aid] for weight in (0.0, 3.0))
    assert off < 0.25 < 0.3 < on


@pytest.mark.slow
@pytest.mark.xdist_group("talk")
def test_messages_can_be_spared_the_entropy_bonus():
    hot, cool = (trained(60_000, 1.0, entropy=1.0, message_entropy=x) for x in (20.0, 0.0))
    assert hot["signalling"] < 0.02 < 0.1 < cool["signalling"]


@pytest.mark.slow
@pytest.mark.xdist_group("talk")
def test_dial_teaches_a_sender_that_an_entropy_bonus_would_keep_babbling():
    hot = {"entropy": 0.1, "message_entropy": 30.0}
    assert trained(60_000, 1.0, **hot)["success"] < 0.7
    assert trained(60_000, 1.0, dial=50.0, **hot)["success"] > 0.9


def test_a_gradient_reaches_the_message_that_stands_and_none_of_another_episode():
    channel = Channel("a", "word", "b", "heard", gate="send")
    actions = {"word": jnp.array([[1, 0, 0, 1, 0]]).T, "send": jnp.array([[1, 0, 1, 0, 0]]).T}
    starts = jnp.array([[1, 0, 0, 0, 1]], bool).T

    def last_sent(chances):
        return talk._last_sent(channel, actions, chances, starts)

    chances = jnp.full((5, 1, 2), 0.5)
    sent, nudge = last_sent(chances)
    assert sent[:, 0].tolist() == [-1, 1, 1, 0, -1]
    assert not nudge.any()
    reach = jax.jacobian(lambda x: last_sent(x)[1][:4, 0, 0])(chances)[:, :, 0, 0]
    assert np.argwhere(reach).tolist() == [[1, 0], [2, 0], [3, 2]]


@pytest.mark.parametrize("game", heistjax.game_ids())
def test_every_game_with_messages_says_how_they_travel(game):
    game = heistjax.make(game)
    assert bool(game.channels) == bool(game.silence)
    if game.channels:
        talk.check_channels(game)


@pytest.mark.parametrize(
    ("channel", "message"),
    [
        (("teller", "pick", "doer", "heard"), "must each be"),
        (Channel("teler", "pick", "doer", "heard"), "did you mean teller"),
        (Channel("teller", "pik", "doer", "heard"), "did you mean pick"),
        (Channel("teller", "pick", "doer", "heard", gate="send"), "unknown head"),
        (Channel("teller", "pick", "doer", "cue"), "doer's silence"),
        (Channel("teller", "pick", "doer", "heard", place=1), "has no place 1"),
    ],
)
def test_a_wrong_channel_is_named(channel, message):
    game = type("Wrong", (puzzles.Puzzles,), {"channels": (channel,)})("wrong-v0", puzzles.Rules())
    with pytest.raises(heistjax.InputError, match=message):
        talk.check_channels(game)
