"""Text boards as a setting: `parse` reads one, and `normalise` gives its canonical form."""

from functools import lru_cache

from heistjax.reference import text_boards
from heistjax.reference.heist.board import Layout
from heistjax.reference.heist.codes import ROLES
from heistjax.reference.heist.tiles import Tile
from heistjax.reference.text_boards import Grid, at_most_one, exactly_one, find, refusal_at

LONGEST_TEXT = 20_000  # the largest board, copied from a wide terminal with its trailing blanks
SMALLEST_SIDE, LARGEST_SIDE, MOST_GUARDS = 11, 64, 8

_WALLS, _OPEN = "#%", ".,T$EGSHMX&"
_PLACES = {"T": "the terminal", "$": "the loot", "E": "the exit"}
_WITHOUT_FOG = str.maketrans("%,", "#.")
_ADVICE = {
    "t": "a disabled terminal is seen only in mid-game, so write T",
    "z": "a knocked-out guard is seen only in mid-game, so write G",
    **dict.fromkeys("@a?", "that is from an agent's own view, so copy the whole board"),
}


def normalise(text: str) -> str:
    """Returns the canonical text of a board, or "" for blank text."""
    if not text_boards.written_lines(text, LONGEST_TEXT):
        return ""
    side = parse(text).side
    rows = [line.text.translate(_WITHOUT_FOG) for line in _grid(text)]
    return "\n".join(row.ljust(side, "#") for row in rows + [""] * (side - len(rows)))


@lru_cache(maxsize=64)
def parse(text: str) -> Layout:
    grid = _grid(text)
    text_boards.check_glyphs(grid, _WALLS + _OPEN, _ADVICE)
    text_boards.check_shape(grid, LARGEST_SIDE, LARGEST_SIDE)
    text_boards.check_walls(grid, _WALLS)
    posts = find(grid, "G")
    if len(posts) > MOST_GUARDS:
        cause = f"there are {len(posts)} guards"
        raise refusal_at(grid, posts[MOST_GUARDS], cause, f"keep {MOST_GUARDS} at most")
    layout = Layout(
        side=max(SMALLEST_SIDE, len(grid), len(grid[0].text)),
        floor=frozenset(find(grid, _OPEN)),
        places=_places(grid, len(posts)),
        starts=_starts(grid),
        posts=tuple(posts),
    )
    text_boards.check_joined(grid, layout.floor)
    return layout


def _grid(text: str) -> Grid:
    return text_boards.watched_grid(text_boards.written_lines(text, LONGEST_TEXT))


def _places(grid: Grid, guards: int) -> tuple[Tile | None, ...]:
    """Returns the tiles of the terminal, the loot and the exit, with None for a hidden one.

    A guard is drawn over the place that it stands on, so each may hide one.
    """
    places: list[Tile | None] = []
    for glyph, name in _PLACES.items():
        look = at_most_one if places.count(None) < guards else exactly_one
        places.append(look(grid, glyph, name))
    return tuple(places)


def _starts(grid: Grid) -> tuple[Tile, ...]:
    """Returns each agent's start. Those with no glyph of their own share the one &."""
    names = {glyph: f"the {role}" for glyph, role in zip("SHMX", ROLES, strict=True)}
    shared = at_most_one(grid, "&", "the shared start &")
    if shared is None:
        return tuple(exactly_one(grid, glyph, name) for glyph, name in names.items())
    starts = tuple(at_most_one(grid, glyph, name) or shared for glyph, name in names.items())
    if starts.count(shared) < 2:
        cause = "& stands for several agents, but fewer than two have no tile of their own"
        raise refusal_at(grid, shared, cause, "write each agent once, as S, H, M or X")
    return starts
