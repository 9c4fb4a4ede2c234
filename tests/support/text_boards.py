"""Boards as a user comes by them: copied from `watch`, or edited by hand."""

from heistjax.registry import make_reference
from heistjax.replay import Trace, terminal


def watched(game, seed):
    """What `watch` prints down to the end of tick 0, and the board behind it."""
    engine = make_reference(game, seed)
    frame = {"tick": 0, "state": engine.snapshot(), "views": engine.observe(), "outcome": None}
    trace = Trace(game, seed, "anyone", {}, engine.board(), [frame])
    return "\n".join(line.plain for line in list(terminal.lines(trace))[:-2]), engine.board()


def edited(text, *changes):
    """Each change is x, y and what to write there."""
    rows = [list(row) for row in text.split()]
    for x, y, glyph in changes:
        rows[y][x] = glyph
    return "\n".join(map("".join, rows))
