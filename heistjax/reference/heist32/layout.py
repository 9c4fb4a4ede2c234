"""A board whose starts and patrols may still be left to the seed, and where those may go."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from heistjax.reference.heist32.tiles import around
from heistjax.reference.tiles import Tile, distances

Route = tuple[Tile, ...]  # empty for no patrol


class Places(NamedTuple):
    switch_a: Tile
    switch_b: Tile
    card: Tile
    door: Tile
    vault: Tile
    loot: Tile
    exit: Tile


@dataclass(frozen=True)
class Layout:
    floor: frozenset[Tile]  # includes the places and the starts
    places: Places
    starts: tuple[Tile | None, ...] = (None, None)  # by thief; None is drawn from the seed
    routes: tuple[Route | None, ...] = (None, None)  # by patrol, likewise

    @cached_property
    def hall(self) -> frozenset[Tile]:
        """What can be reached from the keycard while the door and the vault are shut."""
        passable = self.floor - {self.places.door, self.places.vault}
        return frozenset(distances(self.places.card, passable))

    def beat(self, starts: Iterable[Tile | None]) -> frozenset[Tile]:
        """Returns where patrols may walk. A thief stays safe on a switch, the exit or a start."""
        places = self.places
        return self.hall - around(
            [places.switch_a, places.switch_b, places.exit, *filter(None, starts)]
        )

    def free_tiles(self, starts: Iterable[Tile | None]) -> frozenset[Tile]:
        """Returns the tiles where a start may be drawn, given those that are already set."""
        patrolled = around(tile for route in self.routes for tile in route or ())
        return self.hall - {*self.places, *filter(None, starts), *patrolled}
