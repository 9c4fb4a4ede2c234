"""A board of glyphs as a picture, with NumPy alone.

Pieces take a grey and Okabe and Ito's colours, chosen for the common kinds of colour blindness.
Nothing rests on hue: pieces carry their glyphs, and terrain differs in lightness or pattern.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from heistjax.core import Game

_FLOOR, _WALL, _WATER, _INK, _FOG = "f3efe6", "39404e", "3f8fc4", "14171c", "6f7684"
_THINGS = ("e69f00", "f0e442", "009e73", "d55e00", "cc79a7", "56b4e9", "8a8f99")
_AGENTS = ("0072b2", "56b4e9", "cc79a7", _INK, "009e73")
_OTHER_AGENTS = ("several agents", "both thieves", "itself", "ally")
_TERRAIN = {
    "floor": _FLOOR,
    "wall": _WALL,
    "water": _WATER,
    "fog": _FOG,
}  # by a meaning's first word
_USUAL = {" ": "floor", ".": "floor", "#": "wall", "~": "water"}  # where the legend is silent
_SAMPLES = 4  # along each side of a pixel, to smooth edges

# A letter is five dots by seven. Each row is one digit in base 32, with its highest bit leftmost.
_FONT = {
    **{"0": "ehjlphe", "1": "4c4444e", "2": "eh1248v", "3": "u11e11u", "4": "26aiv22"},
    **{"5": "vgu11he", "6": "68guhhe", "7": "v124888", "8": "ehhehhe", "9": "ehhf12c"},
    **{"A": "ehhvhhh", "B": "uhhuhhu", "C": "ehggghe", "D": "uhhhhhu", "E": "vgguggv"},
    **{"F": "vgguggg", "G": "ehgnhhf", "H": "hhhvhhh", "I": "e44444e", "J": "72222ic"},
    **{"K": "hikokih", "L": "ggggggv", "M": "hrllhhh", "N": "hhpljhh", "O": "ehhhhhe"},
    **{"P": "uhhuggg", "Q": "ehhhlid", "R": "uhhukih", "S": "fgge11u", "T": "v444444"},
    **{"U": "hhhhhhe", "V": "hhhhha4", "W": "hhhllrh", "X": "hha4ahh", "Y": "hha4444"},
    **{"Z": "v1248gv", "g": "0fhhf1e", "k": "ggikoki", "t": "88s8896", "v": "00hhha4"},
    **{"z": "00v248v", "$": "4fke5u4", "&": "cik8lid", "+": "044v440", "/": "11248gg"},
    **{"?": "eh12404", "@": "ehnlngf", "a": "00e1fhf"},
}


class Look(NamedTuple):
    """How a glyph is drawn, here and in the viewer's page."""

    shape: str  # a kind of terrain, "disc" for an agent, or "square" for a thing
    colour: str
    faint: bool  # terrain in fog, or a thing's second form, such as an open door

    @property
    def ink(self) -> str:
        dark = not self.faint and _rgb(self.colour) @ (0.3, 0.59, 0.11) < 128
        return "ffffff" if dark else _INK


def looks(game: "Game", drawn: Iterable[str] = ()) -> dict[str, Look]:
    """Returns the look of each glyph in the legend or in `drawn`.

    Meanings that are alike up to a comma share a colour.
    """
    seats = [seat.replace("_", " ") for role in game.roles for seat in role.seats]
    things, agents = itertools.cycle(_THINGS), itertools.cycle(_AGENTS)
    colours: dict[str, str] = {"itself": _INK}
    found: dict[str, Look] = {}
    for glyphs, meaning in game.glyphs.items():
        thing = meaning.partition(",")[0]
        if thing in _TERRAIN:
            look = Look(thing, _TERRAIN[thing], meaning.endswith("in fog"))
        elif thing in (*seats, *_OTHER_AGENTS):
            look = Look("disc", colours.get(thing) or next(agents), False)
        else:
            look = Look("square", colours.get(thing) or next(things), thing in colours)
        colours[thing] = look.colour
        found |= dict.fromkeys(glyphs, look)
    for glyph in sorted({*drawn} - found.keys()):
        kind = _USUAL.get(glyph, "square")
        found[glyph] = Look(kind, _TERRAIN.get(kind, _THINGS[ord(glyph) % len(_THINGS)]), False)
    return found


def paint(
    game: "Game",
    board: Sequence[str],
    tile: int | None = None,
    crowds: Mapping[tuple[int, int], str] | None = None,
) -> np.ndarray:
    """Returns the board of a scene of `game` as uint8[height, width, 3]. Agents are discs.

    `tile` is a tile's side in pixels. It is 32 by default, or 16 on boards of over 25 tiles a side.
    `crowds` has the glyphs that share a tile, by its x and y.
    """
    tile = tile or (32 if max(len(board), len(board[0])) <= 25 else 16)
    every = looks(game, "".join([*board, *(crowds or {}).values()]))
    sprites = {glyph: _sprite(glyph, look, tile) for glyph, look in every.items()}
    tiles = np.array([[sprites[glyph] for glyph in row] for row in board])
    for (x, y), crowd in (crowds or {}).items():
        tiles[y, x] = _shared_tile([(glyph, every[glyph]) for glyph in crowd], tile)
    return tiles.swapaxes(1, 2).reshape(len(board) * tile, -1, 3)


def _shared_tile(crowd: list[tuple[str, Look]], side: int) -> np.ndarray:
    """Returns one tile with several small pieces in rows. Two take opposite corners."""
    across = math.isqrt(len(crowd) - 1) + 1
    square, small = _terrain("floor", False, side).round(), max(side // across, 1)
    for place, (glyph, look) in zip(
        (0, 3) if len(crowd) == 2 else range(side**2), crowd, strict=False
    ):
        y, x = (min(small * step, side - small) for step in divmod(place, across))
        square[y : y + small, x : x + small] = _sprite(glyph, look, small)
    return square


@functools.lru_cache(maxsize=512)
def _sprite(glyph: str, look: Look, side: int) -> np.ndarray:
    flat = look.shape in _TERRAIN
    square = _terrain(look.shape, look.faint, side) if flat else _piece(glyph, look, side)
    return square.round().astype(np.uint8)


def _rgb(colour: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(colour)), float)


def _points(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the sample points' x and y, from -1 to 1 across a tile."""
    line = (np.arange(side * _SAMPLES) + 0.5) / (side * _SAMPLES) * 2 - 1
    return line[None, :], line[:, None]


def _cover(square: np.ndarray, inside: np.ndarray, colour: np.ndarray) -> np.ndarray:
    side = len(square)
    share = inside.reshape(side, _SAMPLES, side, _SAMPLES).mean((1, 3))[..., None]
    return square + share * (colour - square)


def _terrain(kind: str, fogged: bool, side: int) -> np.ndarray:
    square = np.tile(_rgb(_TERRAIN[kind]), (side, side, 1))
    if kind == "floor":
        square[-1, :] = square[:, -1] = square[0, 0] * 0.93
    if kind == "water":
        x, y = _points(side)
        waves = abs((y + 0.1 * np.sin(2 * np.pi * x)) % 1 - 0.5) < 0.06
        square = _cover(square, waves, _rgb("a8d4f0"))
    if kind == "fog":
        x, y = _points(side)
        square = _cover(square, (x + y) % 1 < 0.2, _rgb(_WALL))
    return square + 0.68 * (_rgb(_FOG) - square) if fogged else square


def _piece(glyph: str, look: Look, side: int) -> np.ndarray:
    (x, y), disc, hollow = _points(side), look.shape == "disc", look.faint
    power = 2 if disc else 5
    radius = (abs(x) ** power + abs(y) ** power) ** (1 / power)
    edge, fill = 0.96 if disc else 0.88, _rgb(look.colour)
    square = _cover(_terrain("floor", False, side), radius < edge, fill * (1 if hollow else 0.7))
    square = _cover(
        square, radius < edge - (0.16 if hollow else 0.07), _rgb(_FLOOR) if hollow else fill
    )

    if side < 8:  # too small for a letter
        return square
    rows = _FONT.get(glyph) or _FONT.get(glyph.upper(), _FONT["?"])
    dots = np.array([[int(row, 32) >> bit & 1 for bit in range(4, -1, -1)] for row in rows], bool)
    dot = max(1, side // 14)
    ys, xs = np.nonzero(dots.repeat(dot, 0).repeat(dot, 1))
    square[ys + (side - 7 * dot) // 2, xs + (side - 5 * dot) // 2] = _rgb(look.ink)
    return square
