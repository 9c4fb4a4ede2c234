"""What a game's hooks tell of a recorded episode, made whole and safe for any display."""

from collections import defaultdict
from collections.abc import Iterable

from heistjax._util.tables import isolated, listed, printable
from heistjax.core import Event, Game, Piece, Scene
from heistjax.core.hooks import EVENT_KINDS
from heistjax.replay.traces import Trace


def spoken(seat: str) -> str:
    return seat.replace("_", " ")


def quoted(message: str) -> str:
    """Returns a message made printable, with speaker and words each in its own text direction."""
    return ": ".join(map(isolated, message.split(": ", 1)))


def events(trace: Trace) -> list[Event]:
    """Returns the events in order, with the causes `explain` noted. The only ending is last."""
    game, last = trace.game, len(trace.frames) - 1
    if found := trace._differences:  # the game's own account holds only where its rules do
        lines = [Event(tick, "alarm", x) for tick, own in found.items() for x in own]
        said = f"The file breaks the rules at tick {min(found)}. Ours fills in what it leaves out."
        return [*lines, Event(last, "ending", said)]
    given = [Event(*x) for x in game.narrate(trace.board, trace.frames)]
    given += Game.narrate(game, trace.board, trace.frames)
    given.append(Event(last, "ending", f"The recording stops at tick {last}, before the end."))
    told = [
        Event(int(tick), kind if kind in EVENT_KINDS else "action", str(text), seat)
        for tick, kind, text, seat in given
        if tick in range(last + 1)
    ]
    ending = next(x.text for x in told if x.kind == "ending")
    rows = (row for tick in range(last + 1) for row in trace.noted(tick, "explain", dict))
    if causes := [f"{spoken(str(x.get('seat')))}, {x['cause']}" for x in rows if x.get("cause")]:
        ending += f" Cause{'s' * (len(causes) > 1)}: {'; '.join(causes)}."
    earlier = sorted((x for x in told if x.kind != "ending"), key=lambda x: x.tick)
    return [*earlier, Event(last, "ending", ending)]


def pieces(trace: Trace, tick: int, scene: Scene) -> list[Piece]:
    """Returns the pieces of `tick` that lie on the board of its `scene`."""
    given = (Piece(*x) for x in trace.game.draw_pieces(trace.board, trace.frames[tick]))
    return [
        Piece(str(glyph)[:1] or "?", int(x), int(y), seat)
        for glyph, x, y, seat in given
        if y in range(len(scene.board)) and x in range(len(scene.board[0]))
    ]


def crowds(standing: Iterable[Piece]) -> dict[tuple[int, int], list[Piece]]:
    """Returns the pieces by tile, for the tiles that hold several."""
    tiles = defaultdict(list)
    for piece in standing:
        tiles[piece.x, piece.y].append(piece)
    return {tile: found for tile, found in tiles.items() if len(found) > 1}


def together(game: Game, standing: Iterable[Piece]) -> list[str]:
    """Returns a line for each shared tile that says who is there, seats first."""
    meanings = {glyph: x.partition(",")[0] for glyphs, x in game.legend.items() for glyph in glyphs}
    meanings |= {x: x for glyphs in game.legend if len(glyphs) > 1 for x in glyphs}
    shared = []
    for (x, y), found in crowds(standing).items():
        names = [spoken(piece.seat) for piece in found if piece.seat]
        names += [meanings.get(piece.glyph, piece.glyph) for piece in found if not piece.seat]
        shared.append(printable(f"{listed(names)} at {x},{y}"))
    return shared
