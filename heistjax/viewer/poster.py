"""A frame as one picture, for animations and for the window of `play`."""

import functools
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from heistjax.core import Game, Piece
from heistjax.replay import story
from heistjax.viewer import glyphs
from heistjax.viewer.display_frames import DisplayFrame

PAGE, INK, QUIET, LINE, ACCENT = "#fdfcf9", "#1b2029", "#565e6c", "#d8d5cc", "#0067a3"
MARGIN, ROW = 14, 20
BOARD, PANEL, VIEWS = 420, 300, 112  # the room for each, in pixels
WIDTH = BOARD + PANEL + 3 * MARGIN
LETTERS = 100  # in a line across the whole width

_HEAD = MARGIN + ROW + 8
_SHORTEST = 300  # what the gauges and messages need


@functools.cache
def _font(size: int) -> Any:
    """Returns DejaVu Sans at `size`, since Pillow's own font has no accents."""
    import matplotlib  # it costs start-up time, and only pictures need it

    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)


def _is_unseen(char: str) -> bool:
    return unicodedata.category(char) == "Cf" or "VARIATION SELECTOR" in unicodedata.name(char, "")


def _fitted(text: str, size: int, room: float) -> str:
    if _font(size).layout_engine == ImageFont.Layout.BASIC:  # it would draw these as boxes
        text = "".join(char for char in text if not _is_unseen(char))
    kept = text[: int(room)]
    while len(kept) > 1 and _font(size).getlength(kept) > room:
        kept = kept[:-2] + "…"
    return kept


def poster(
    game: Game,
    shown: DisplayFrame,
    title: str,
    log: Sequence[str],
    footer: Sequence[str] = (),
    driven: int | None = None,
    private: bool = False,
) -> Image.Image:
    """Returns a picture of one frame, with its gauges, log and seats' views.

    `driven` is a seat to mark. With `private`, only what that seat sees is drawn.
    """
    rows, columns = len(shown.board), max(map(len, shown.board), default=1)
    height = max(_SHORTEST, BOARD // max(rows, columns) * rows)
    top = _HEAD + height + MARGIN  # of the seats' views
    foot = top + ROW + VIEWS + MARGIN
    if private and driven is not None:
        own = shown.seats[driven]
        seats = [seat if seat is own else seat._replace(board=[], facts=[]) for seat in shown.seats]
        shown = shown._replace(board=own.board, gauges=[], seats=seats, pieces=[], together=[])
    image = Image.new("RGB", (WIDTH, foot + ROW * len(footer) + (MARGIN if footer else 0)), PAGE)
    pen = ImageDraw.Draw(image)
    pen.text((MARGIN, MARGIN), _fitted(title, 16, WIDTH - 2 * MARGIN), INK, _font(16))
    _paste(image, game, shown.board, (MARGIN, _HEAD), (BOARD, height), shown.pieces)
    _panel(pen, shown, log, _HEAD + height)
    room = (WIDTH - MARGIN) // max(len(shown.seats), 4)
    for index, seat in enumerate(shown.seats):
        x, mine = MARGIN + index * room, index == driven
        label = seat.name + (" (you)" if mine else "")
        pen.text((x, top), _fitted(label, 13, room - MARGIN), ACCENT if mine else QUIET, _font(13))
        if seat.fate:
            lines = textwrap.wrap(seat.fate, max(room // 8, 1))
        else:
            _paste(image, game, seat.board, (x, top + ROW), (room - MARGIN, VIEWS))
            lines = [] if seat.board else [" ".join(fact) for fact in seat.facts]
        for row, line in enumerate(lines[: VIEWS // ROW], 1):
            pen.text((x, top + ROW * row), _fitted(line, 13, room - MARGIN), INK, _font(13))
    for index, line in enumerate(footer):
        pen.text((MARGIN, foot + index * ROW), _fitted(line, 13, WIDTH - MARGIN), INK, _font(13))
    return image


def _paste(
    image: Image.Image,
    game: Game,
    board: list[str],
    at: tuple[int, int],
    room: tuple[int, int],
    pieces: Sequence[Piece] = (),
) -> None:
    if board:
        tile = max(1, min(room[0] // len(board[0]), room[1] // len(board)))
        crowds = {k: "".join(x.glyph for x in found) for k, found in story.crowds(pieces).items()}
        drawn = Image.fromarray(glyphs.paint(game, board, max(tile, 8), crowds))
        image.paste(drawn.resize((tile * len(board[0]), tile * len(board))), at)


def _panel(pen: ImageDraw.ImageDraw, shown: DisplayFrame, log: Sequence[str], bottom: int) -> None:
    """Draw the gauges from the top, then who shares a tile, and the latest messages last."""
    x, y, font = BOARD + 2 * MARGIN, _HEAD, _font(13)
    for name, text, share in shown.gauges:
        pen.text((x, y), name, QUIET, font)
        pen.text(
            (x + PANEL, y), _fitted(text, 13, PANEL - font.getlength(f"{name}  ")), INK, font, "ra"
        )
        y += ROW
        if share is not None:
            pen.rectangle((x, y, x + PANEL, y + 5), LINE)
            if share:
                pen.rectangle((x, y, x + PANEL * share, y + 5), ACCENT)
            y += 12
    shared = [line for text in shown.together for line in textwrap.wrap(text, PANEL // 7)]
    for line in shared[: max((bottom - y) // ROW - bool(log), 1)]:
        pen.text((x, y), _fitted(line, 13, PANEL), ACCENT, font)
        y += ROW
    for index, line in enumerate(log[::-1][: min(max((bottom - y) // ROW, 1), 3)]):
        pen.text(
            (x, bottom - ROW * (index + 1)), _fitted(line, 13, PANEL), QUIET if index else INK, font
        )
