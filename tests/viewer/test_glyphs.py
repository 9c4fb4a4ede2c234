import itertools

import numpy as np
import pytest

import heistjax
from heistjax.viewer.glyphs import paint


@pytest.mark.parametrize("game_id", heistjax.game_ids())
@pytest.mark.parametrize("tile", [16, 32])
def test_every_two_glyphs_differ_without_colour(game_id, tile):
    game = heistjax.make(game_id)
    glyphs = "".join(game.legend | game.view_legend)
    grey = paint(game, list(glyphs), tile) @ [0.3, 0.59, 0.11]
    squares = dict(zip(glyphs, np.split(grey, len(glyphs)), strict=True))
    for first, second in itertools.combinations(glyphs, 2):
        assert (abs(squares[first] - squares[second]) > 20).sum() >= 4, (first, second)
