"""One host's shift at a plan: which episodes fall to it, where they come from, and the totals.

Hosts take whole parts in turn and play them on their own devices. They meet after each, to learn
how far the others are and whether one has failed, and at the end to add up their totals.
"""

import itertools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import jax

from heistjax import __version__, devices, hosts
from heistjax.chunks import Metrics, Player
from heistjax.errors import InputError, Progress, checked_progress, quote
from heistjax.files import locked
from heistjax.fingerprints import digest
from heistjax.plans import Part, Plan
from heistjax.stats import Estimate, Tally

PART_SEEDS, FEWEST_PART_SEEDS = 2**18, 2**14  # episodes in one file

Folder = str | os.PathLike[str] | None
Turn = tuple[int, int]  # a row and a first seed. Its parts, one for each side, go to one host.


@contextmanager
def shift_at(plan: Plan, out: Folder, chunk: int | None, progress: Progress) -> Iterator["Shift"]:
    """With `out` kept from other sweeps."""
    if out is not None and (not isinstance(out, str | os.PathLike) or not os.fspath(out)):
        raise InputError(f"out must name a folder, not {quote(out)}")
    player, progress = Player(chunk), checked_progress(progress)
    with nullcontext() if out is None or hosts.rank() else locked(Path(out), "another sweep"):
        yield Shift(plan, out, player, progress)


class Shift:
    def __init__(
        self, plan: Plan, out: Folder, player: Player, progress: Callable[[int, int], object]
    ) -> None:
        self.plan, self._progress, self._player = plan, progress, player
        if hosts.count() > 1:
            hosts.require_same("their sweeps", digest([plan.identity(), __version__, out is None]))
        # About 64 parts, so that a kill loses little and no host waits long for another.
        usual = max(FEWEST_PART_SEEDS, 1 << (plan.episodes // 64).bit_length())
        self._size = min(usual, PART_SEEDS, -(-len(plan.seeds) // hosts.count()))
        self._store, self._stored = None, set()
        if out is not None:
            from heistjax.store import Store  # pyarrow costs start-up time and memory

            self._store = store = Store(out, plan, self._size)
            self._stored = store.finished
            begun = hosts.gather(store.part_seeds if store.finished else None)
            self._size = store.part_seeds = next(filter(None, begun), self._size)
            hosts.require_same("their folders", begun[hosts.rank()] in (None, self._size))
        self._tallies: dict[tuple[int, str], dict[str, Tally]] = defaultdict(dict)
        self._done = self._read = self._done_elsewhere = 0
        self._began = time.perf_counter()

    def turns(self) -> Iterator[tuple[int, dict[str, Metrics]]]:
        """This host's turns: the row, and by side the metrics, read if stored and else played."""
        own, rounds = self._deal()
        played = {side: self._play(own, side) for side in self.plan.rows[0]}
        for turn in itertools.islice(itertools.chain(own, itertools.repeat(None)), rounds):
            if turn:
                yield turn[0], {s: self._fetch(self._part(turn, s), played[s]) for s in played}
            if hosts.count() > 1:
                self._done_elsewhere = sum(hosts.gather(self._done)) - self._done
                self._advance(0)
        if self._store:
            self._store.tidy()
        if hosts.count() > 1:
            self._merge()

    def add(self, row: int, side: str, metrics: Metrics) -> None:
        for name, values in metrics.items():
            self._tallies[row, side].setdefault(name, Tally()).add(values)

    def estimates(self, row: int, side: str) -> dict[str, Estimate]:
        return {name: tally.estimate() for name, tally in self._tallies[row, side].items()}

    def facts(self) -> dict[str, Any]:
        """The fields that a sweep's result and a comparison's both have."""
        read, compiling = zip(
            *hosts.gather([self._read, self._player.compile_seconds]), strict=True
        )
        return {
            "game": self.plan.game.id,
            "first_seed": self.plan.seeds.start,
            "seeds": len(self.plan.seeds),
            "grid": self.plan.grid,
            "episodes_played": self.plan.episodes - sum(read),
            "episodes_read": sum(read),
            "compile_seconds": max(compiling),
            "run_seconds": max(time.perf_counter() - self._began - max(compiling), 0.0),
            "device": devices.describe(jax.devices()),
            "heistjax": __version__,
        }

    def _deal(self) -> tuple[list[Turn], int]:
        """This host's turns, and the most that any has. A stored turn goes to its holder."""
        own = sorted({(part.row, part.seeds.start) for part in self._stored})
        held = [set(map(tuple, turns)) for turns in hosts.gather(own)]
        everyone = range(hosts.count())
        dealt: list[list[Turn]] = [[] for _ in everyone]
        turns = list(itertools.product(range(len(self.plan.rows)), self.plan.seeds[:: self._size]))
        # Stored turns are dealt first, so that those to be played are shared evenly too.
        for turn in sorted(turns, key=lambda turn: not any(turn in some for some in held)):
            able = [host for host in everyone if turn in held[host]] or everyone
            dealt[min(able, key=lambda host: len(dealt[host]))].append(turn)
        return dealt[hosts.rank()], max(map(len, dealt))

    def _part(self, turn: Turn, side: str) -> Part:
        row, first = turn
        return Part(row, side, range(first, min(first + self._size, self.plan.seeds.stop)))

    def _play(self, turns: list[Turn], side: str) -> Iterator[Metrics]:
        parts = (self._part(turn, side) for turn in turns)
        runs = ((self.plan.setup(part), part.seeds) for part in parts if part not in self._stored)
        return self._player.play(runs, self._advance)

    def _fetch(self, part: Part, played: Iterator[Metrics]) -> Metrics:
        if self._store and part in self._stored:
            self._read += len(part.seeds)
            self._advance(len(part.seeds))
            return self._store.read(part)
        metrics = next(played)
        if self._store:
            self._store.write(part, metrics)
        return metrics

    def _advance(self, episodes: int) -> None:
        self._done += episodes
        self._progress(self._done + self._done_elsewhere, self.plan.episodes)

    def _merge(self) -> None:
        own = [
            [*place, name, tally.to_plain()]
            for place, tallies in self._tallies.items()
            for name, tally in tallies.items()
        ]
        self._tallies.clear()
        for row, side, name, plain in itertools.chain(*hosts.gather(own)):
            self._tallies[row, side].setdefault(name, Tally()).add_plain(plain)
