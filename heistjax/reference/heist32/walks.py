"""One thief's best ways through a list of jobs, by a search over tiles and ticks.

A set of tiles is held as the bits of one number, so that a tick moves all of them at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from heistjax.reference.heist32.codes import DIRECTIONS, USE, WAIT, WIDTH
from heistjax.reference.heist32.engine import Engine
from heistjax.reference.heist32.tiles import NOWHERE, moved, neighbours
from heistjax.reference.tiles import Tile

# Where the thief can be on one tick, by the number of jobs done and the points earned.
Layer = dict[tuple[int, int], int]


class Errand(NamedTuple):
    jobs: Sequence[Tile]  # in order: the door is to be opened, and any other tile stepped on
    goal: Tile  # where the walk ends; out of the patrols' reach, so the thief can wait there


class Walk(NamedTuple):
    acts: list[int]
    alarm: int
    done: dict[Tile, int]  # the tick of each job


class Search:
    """`barred` gives the last tick on which a tile is closed to this thief, whatever it is now."""

    def __init__(
        self, engine: Engine, seat: int, errand: Errand, barred: Mapping[Tile, int]
    ) -> None:
        places = engine.places
        self.engine, self.barred = engine, barred
        self.jobs, self.goal = errand
        self.door = places.door
        self.sites = [_bits(neighbours(job) if job == self.door else [job]) for job in self.jobs]
        shut = {places.door: not engine.door_open, places.vault: not engine.vault_open}
        self.floor = _bits(t for t in engine.layout.floor if t in barred or not shut.get(t))
        self.watched = [self._watched_after(tick) for tick in range(engine.period)]
        self.layers: list[Layer] = [{(0, 0): _bits([engine.thieves[seat].position])}]

    def walks(self, spare_alarm: int) -> list[Walk]:
        """Returns by alarm points, fewest first, the quickest walk that beats all with fewer."""
        found: list[Walk] = []
        for tick in range(self.engine.tick, self.engine.max_ticks):
            for (done, alarm), tiles in self.layers[-1].items():
                if done == len(self.jobs) and tiles & _bits([self.goal]):
                    found.insert(0, self._trace_back(alarm))
                    spare_alarm = alarm - 1
            if spare_alarm < 0 or self._has_settled(tick):
                break
            self.layers.append(_pruned(self._advance(tick), spare_alarm))
        return found

    def _watched_after(self, tick: int) -> int:
        patrols = [patrol.position(tick + 1) for patrol in self.engine.layout.patrols]
        return _spread(_bits(tile for tile in patrols if tile != NOWHERE))

    def _passable(self, done: int, tick: int) -> int:
        tiles = self.floor
        if self.door in self.jobs[:done]:
            tiles |= _bits([self.door])
        for tile, last_tick in self.barred.items():
            if tick <= last_tick:
                tiles &= ~_bits([tile])
        return tiles

    def _has_settled(self, tick: int) -> bool:
        """Returns whether a whole period has brought nothing new, so that no later one can."""
        period = len(self.watched)
        return (
            len(self.layers) > period
            and self.layers[-1] == self.layers[-1 - period]
            and all(last_tick < tick - period for last_tick in self.barred.values())
        )

    def _advance(self, tick: int) -> Layer:
        watched = self.watched[tick % len(self.watched)]
        layer: Layer = defaultdict(int)

        def arrive(done: int, alarm: int, tiles: int) -> None:
            layer[done, alarm] |= tiles & ~watched
            layer[done, alarm + self.engine.patrol_points] |= tiles & watched

        for (done, alarm), tiles in self.layers[-1].items():
            reached = _spread(tiles) & self._passable(done, tick)
            arrive(done, alarm, reached)
            if done < len(self.jobs):
                # Opening the door takes the tick, so the thief cannot also move.
                ready = tiles if self.jobs[done] == self.door else reached
                arrive(done + 1, alarm, ready & self.sites[done])
        return layer

    def _trace_back(self, total: int) -> Walk:
        walk = Walk([], total, {})
        tile, done, alarm = self.goal, len(self.jobs), total
        for index in reversed(range(len(self.layers) - 1)):
            tick = self.engine.tick + index
            if self.watched[tick % len(self.watched)] & _bits([tile]):
                alarm -= self.engine.patrol_points
            act, tile, done_before = next(
                (act, origin, before)
                for act, origin, before in self._ways_in(tile, done, tick)
                if self.layers[index].get((before, alarm), 0) & _bits([origin])
            )
            walk.acts.insert(0, act)
            if done_before < done:
                done = done_before
                walk.done[self.jobs[done]] = tick
        return walk

    def _ways_in(self, tile: Tile, done: int, tick: int) -> list[tuple[int, Tile, int]]:
        """Returns each act that ends on `tile`, with the tile and the count of jobs before it.

        Waiting comes first and finishing a job last, so that a traced walk does its jobs early.
        """
        x, y = tile
        offsets = [(act, moved((0, 0), act)) for act in (WAIT, *DIRECTIONS)]
        steps = [(act, (x - dx, y - dy)) for act, (dx, dy) in offsets]
        ways = []
        if self._passable(done, tick) & _bits([tile]):
            ways += [(act, origin, done) for act, origin in steps]
        if done and self.sites[done - 1] & _bits([tile]):
            last_acts = [(USE, tile)] if self.jobs[done - 1] == self.door else steps
            ways += [(act, origin, done - 1) for act, origin in last_acts]
        return ways


def _pruned(layer: Layer, spare_alarm: int) -> Layer:
    """Returns `layer` with each tile kept only at its fewest points, if those can be spared."""
    kept: Layer = {}
    quieter: dict[int, int] = defaultdict(int)
    for (done, alarm), tiles in sorted(layer.items()):
        if alarm <= spare_alarm and tiles & ~quieter[done]:
            kept[done, alarm] = tiles & ~quieter[done]
            quieter[done] |= tiles
    return kept


def _bits(tiles: Iterable[Tile]) -> int:
    bits = 0
    for x, y in tiles:
        bits |= 1 << (y * WIDTH + x)
    return bits


def _spread(tiles: int) -> int:
    """Returns `tiles` and their neighbours. No row spills over, as the edge is never floor."""
    return tiles | tiles << 1 | tiles >> 1 | tiles << WIDTH | tiles >> WIDTH
