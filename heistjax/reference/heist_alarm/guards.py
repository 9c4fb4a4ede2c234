"""How a guard patrols, searches and hunts."""

import dataclasses
from collections.abc import Callable, Collection, Sequence

from heistjax.reference.heist.tiles import Tile, neighbours, rectangle
from heistjax.reference.heist_alarm.sight import sees

PATROL, SEARCH, HUNT = range(3)
TARGET, STEP = range(2)  # what a guard may draw on a tick

Pick = Callable[[int, Sequence[Tile]], Tile]  # from `TARGET` or `STEP`, and the choices


@dataclasses.dataclass
class Guard:
    tile: Tile
    down: bool = False
    mode: int = PATROL
    target: Tile = (0, 0)
    patience: int = 0
    contact: bool = False

    def move(self, clear: set[Tile], agents: Sequence[Tile], alarm: float, pick: Pick) -> None:
        for agent in agents:
            if sees(self.tile, agent, 8, clear):
                self.mode, self.target, self.patience = SEARCH, agent, 6
                break
        if alarm >= 50:
            self.mode = HUNT
        elif self.mode == SEARCH and self.patience == 0:
            self.mode = PATROL
        ways = [tile for tile in neighbours(self.tile) if tile in clear]
        if not ways:
            return
        if self.mode == SEARCH:
            if self.tile == self.target:
                x, y = self.tile
                square = rectangle((x - 5, y - 5), (x + 5, y + 5))
                self.target = pick(TARGET, [tile for tile in square if tile in clear])
            self.patience -= 1
        goals = {PATROL: [], SEARCH: [self.target], HUNT: agents}[self.mode]
        self.tile = step_towards(self.tile, goals, clear) or pick(STEP, ways)


def step_towards(tile: Tile, goals: Collection[Tile], clear: set[Tile]) -> Tile | None:
    """Returns the first neighbour that is nearer to the goals on foot, or None."""
    reached, front = set(goals), set(goals)
    while front and tile not in front:
        for neighbour in neighbours(tile):
            if neighbour in front:
                return neighbour
        front = {x for old in front for x in neighbours(old) if x in clear} - reached
        reached |= front
    return None
