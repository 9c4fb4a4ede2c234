import itertools

import jax.numpy as jnp
import numpy as np
import pytest

from heistjax.games.heist.frames import Frame
from heistjax.games.heist.routes import WAYS
from heistjax.games.heist.state import cell

X, Y = np.mgrid[-2:3, -2:3].reshape(2, -1).astype(np.int32)


@pytest.mark.parametrize("done", list(itertools.product((False, True), repeat=3)))
def test_offsets_windows_and_moves_turn_alike(done):
    frame = Frame(*map(jnp.bool, done))
    np.testing.assert_array_equal(frame.window(1 << cell(X, Y)), 1 << cell(*frame.offset(X, Y)))
    for move, way in enumerate(WAYS[:4]):
        turned = int(frame.move(move))
        assert WAYS[turned] == tuple(map(int, frame.offset(*way)))
        assert frame.by_move(range(5))[turned] == move


def test_what_is_faced_lies_ahead_or_ahead_to_the_right():
    x, y = Frame.facing(X, Y).offset(X, Y)
    np.testing.assert_array_equal(x, np.minimum(abs(X), abs(Y)))
    np.testing.assert_array_equal(-y, np.maximum(abs(X), abs(Y)))
