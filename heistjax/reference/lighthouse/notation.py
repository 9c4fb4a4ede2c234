"""Text boards as a setting: `parse` reads one, and `normalise` gives its canonical form."""

from functools import lru_cache

from heistjax.reference import text_boards
from heistjax.reference.lighthouse.board import Board
from heistjax.reference.lighthouse.tiles import neighbours
from heistjax.reference.text_boards import Grid, exactly_one, find, refusal, refusal_at
from heistjax.reference.tiles import Tile, distances, reading_order

WIDTHS, HEIGHTS, KEY_COUNTS = range(9, 26, 2), range(9, 16, 2), range(1, 6)

_OPEN = ".KE123"
_ADVICE = {
    "~": "water is seen only in mid-game, so copy the board of tick 0",
    "O": "an open exit is seen only in mid-game, so write E",
    "@": "write each runner as 1, 2 or 3",
}


def normalise(text: str) -> str:
    """Returns the canonical text of a board, or "" for blank text."""
    if not text_boards.written_lines(text):
        return ""
    parse(text)
    return "\n".join(line.text for line in _grid(text))


def sizes(text: str) -> dict[str, int]:
    """Returns the settings that follow from a board."""
    keys, grid = parse(text).keys, _grid(text)
    return {"width": len(grid[0].text), "height": len(grid), "key_count": len(keys)}


@lru_cache(maxsize=64)
def parse(text: str) -> Board:
    """Returns the board that `text` describes. The tide may make it impossible to win."""
    grid = _grid(text)
    text_boards.check_glyphs(grid, f"#{_OPEN}", _ADVICE)
    _check_size(grid)
    exit_tile = _exit(grid)
    text_boards.check_walls(grid, "#E")
    starts = tuple(exactly_one(grid, number, f"runner {number}") for number in "123")
    board = Board(frozenset(find(grid, _OPEN)), exit_tile, starts, _keys(grid))
    text_boards.check_joined(grid, board.floor)
    _check_routes(grid, board)
    return board


def _grid(text: str) -> Grid:
    return text_boards.watched_grid(text_boards.written_lines(text))


def _check_size(grid: Grid) -> None:
    text_boards.check_shape(grid, WIDTHS[-1], HEIGHTS[-1])
    width, height = len(grid[0].text), len(grid)
    for count, name, allowed, last in (
        (width, "columns", WIDTHS, (width - 1, 0)),
        (height, "rows", HEIGHTS, (0, height - 1)),
    ):
        if count not in allowed:
            fix = f"add wall until the number is odd, and from {allowed[0]} to {allowed[-1]}"
            raise refusal_at(grid, last, f"the grid has {count} {name}", fix)


def _exit(grid: Grid) -> Tile:
    x, y = tile = exactly_one(grid, "E", "the exit")
    if y > 0 or x in (0, len(grid[0].text) - 1):
        cause = "the exit is not in the top wall, which floods last"
        raise refusal_at(grid, tile, cause, "move E to the first row, between its corners")
    return tile


def _keys(grid: Grid) -> tuple[Tile, ...]:
    keys, most = find(grid, "K"), KEY_COUNTS[-1]
    if not keys:
        raise refusal(grid, "there is no key", f"write K on 1 to {most} tiles")
    if len(keys) > most:
        raise refusal_at(grid, keys[most], f"there are {len(keys)} keys", f"keep {most} at most")
    return tuple(keys)


def _check_routes(grid: Grid, board: Board) -> None:
    """Check that the floor has no loop, and no route longer than a seed's maze can have.

    The scripted keepers and the bound rely on both.
    """
    steps = distances(board.exit, board.floor)
    for tile in sorted(board.floor, key=reading_order):
        if sum(steps.get(other) == steps[tile] - 1 for other in neighbours(tile)) > 1:
            cause = "the floor has a loop here, and a maze has one route between any two tiles"
            raise refusal_at(grid, tile, cause, "wall up a tile of the loop")
    # In a tree, the tile farthest from any other is one end of the longest route.
    end = max(steps, key=steps.__getitem__)
    longest = max(distances(end, board.floor).values())
    most = 2 * (len(grid[0].text) // 2) * (len(grid) // 2) - 1
    if longest > most:
        cause = f"a route of {longest} steps ends here, and the limit at this size is {most}"
        raise refusal_at(grid, end, cause, "shorten it, or widen the grid with wall")
