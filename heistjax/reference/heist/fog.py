"""The team's map: which tiles its rays have reached, and what those tiles show."""

from functools import cache

from heistjax.reference.heist.board import Board
from heistjax.reference.heist.codes import EXIT, FLOOR, FOG, LOOT, SIGHT, TERMINAL, WALL
from heistjax.reference.heist.tiles import Tile, rectangle

WINDOW = 2 * SIGHT + 1
WORD = 32  # tiles in each number of `Fog.words`

Fan = dict[Tile, "Fan"]  # by offset from the eye: the rays that go on from there


def ray(target: Tile) -> list[Tile]:
    """Returns the tiles from (0, 0), which is left out, to `target`."""
    dx, dy = abs(target[0]), abs(target[1])
    x, y, error = 0, 0, dy - dx
    tiles = []
    while (x, y) != target:
        twice = 2 * error
        if twice > -dx:
            y += 1 if target[1] > 0 else -1
            error -= dx
        if twice < dy:
            x += 1 if target[0] > 0 else -1
            error += dy
        tiles.append((x, y))
    return tiles


@cache
def fan(radius: int) -> Fan:
    """Returns the rays to every tile of a square, as a tree in which they share their starts."""
    root: Fan = {}
    for target in rectangle((-radius, -radius), (radius, radius)):
        branch = root
        for offset in ray(target):
            branch = branch.setdefault(offset, {})
    return root


class Fog:
    """Walls never move, so a second look from one tile, at one radius, would reveal nothing."""

    def __init__(self, board: Board) -> None:
        self.revealed: set[Tile] = set()
        self._floor = board.floor
        self._things = {board.terminal: TERMINAL, board.loot: LOOT, board.exit: EXIT}
        self._looks: set[tuple[Tile, int]] = set()
        self._words = [[0] * (1 if board.side <= WORD else 2) for _ in range(board.side)]
        # A margin of wall makes every window a slice of the picture.
        self._picture = [[WALL] * (board.side + 2 * SIGHT) for _ in range(board.side + 2 * SIGHT)]
        for row in self._picture[SIGHT:-SIGHT]:
            row[SIGHT:-SIGHT] = [FOG] * board.side

    def look(self, eye: Tile, radius: int) -> None:
        if (eye, radius) not in self._looks:
            self._looks.add((eye, radius))
            for tile in self._visible(eye, radius) - self.revealed:
                self._reveal(tile)

    def remove(self, tile: Tile) -> None:
        """Replace the thing on `tile` with floor."""
        del self._things[tile]
        if tile in self.revealed:
            self._reveal(tile)

    def window(self, centre: Tile) -> list[list[int]]:
        """Returns the codes of the tiles around `centre`, with nobody drawn on them."""
        x, y = centre
        return [row[x : x + WINDOW] for row in self._picture[y : y + WINDOW]]

    def words(self) -> list[list[int]]:
        """Returns `revealed` as rows of bits."""
        return [row[:] for row in self._words]

    def _visible(self, eye: Tile, radius: int) -> set[Tile]:
        x, y = eye
        visible = {eye}
        branches = [fan(radius)]
        while branches:
            for (dx, dy), onward in branches.pop().items():
                tile = x + dx, y + dy
                visible.add(tile)
                if onward and tile in self._floor:
                    branches.append(onward)
        return visible

    def _reveal(self, tile: Tile) -> None:
        x, y = tile
        self.revealed.add(tile)
        self._words[y][x // WORD] |= 1 << x % WORD
        code = self._things.get(tile, FLOOR) if tile in self._floor else WALL
        self._picture[y + SIGHT][x + SIGHT] = code
