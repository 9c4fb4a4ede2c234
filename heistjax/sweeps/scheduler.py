"""One host's share of a sweep: which episodes fall to it, where they come from, and the totals.

Hosts take whole parts in turn and play them on their own devices. They meet after each, to learn
how far the others are and whether one has failed, and at the end to add up their totals.
"""

import itertools
import logging
import os
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import jax
import numpy as np

from heistjax._util.files import locked
from heistjax._version import __version__
from heistjax.agents import journal
from heistjax.errors import InputError, Progress, quote
from heistjax.runtime import devices, distributed
from heistjax.runtime.host_seats import with_model_metrics
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.runner import EpisodeRunner, Weighted
from heistjax.sweeps import provenance
from heistjax.sweeps.fingerprints import digest
from heistjax.sweeps.highlights import Highlights
from heistjax.sweeps.provenance import REPLAYED_SEEDS
from heistjax.sweeps.results import Row
from heistjax.sweeps.spec import Part, SweepSpec
from heistjax.sweeps.statistics import Estimate, Totals

PART_SEEDS, FEWEST_PART_SEEDS = 2**18, 2**14  # episodes in one file

_LOG = logging.getLogger("heistjax")

OutFolder = str | os.PathLike[str] | None
Task = tuple[int, int]  # a row and a first seed. Its parts, one for each side, go to one host.


def as_folder(out: Any) -> Path:
    if not isinstance(out, str | os.PathLike) or not os.fspath(out):
        raise InputError(f"out must name a folder, not {quote(out)}")
    return Path(out)


class Scheduler:
    def __init__(self, spec: SweepSpec, chunk: int | None, progress: Progress) -> None:
        self._spec, self._runner = spec, EpisodeRunner(chunk, progress, spec.episodes)
        # About 64 parts, so that a kill loses little and no host waits long for another.
        usual = max(FEWEST_PART_SEEDS, 1 << (spec.episodes // 64).bit_length())
        self._size = min(usual, PART_SEEDS, -(-len(spec.seeds) // distributed.count()))
        self._store: Any = None
        self._stored: set[Part] = set()
        self._stamps: dict[tuple[int, str], dict[str, str]] = {}
        self._totals, self._read = Totals(), 0
        self.highlights = Highlights(spec.game.metric_names[0])

    def run(self, out: OutFolder) -> dict[str, Any]:
        """Play or read every episode. Returns the fields that `Sweep` and `Comparison` share."""
        spec = self._spec
        folder = None if out is None else as_folder(out)
        locks = not distributed.rank()
        with locked(folder, "another sweep") if folder and locks else nullcontext():
            if distributed.count() > 1:
                identity = digest([spec.identity(), __version__, out is None])
                distributed.require_same("their sweeps", identity)
            if out is not None:
                self._open_store(out)
            name = f"_{distributed.rank()}" * bool(distributed.rank()) + journal.NAME
            self._runner.hosting.allow(spec.plans(), None if out is None else Path(out, name))
            began = time.perf_counter()
            with self._store.writing() if self._store else nullcontext():
                self._run_tasks()
            if self._store:
                distributed.gather()  # another host may still be writing a draft
                self._store.tidy()
        own = [self._read, self._runner.compile_seconds, self._totals.to_plain()]
        own.append(self.highlights.to_plain())
        read, compiling, totals, highlights = zip(*distributed.gather(own), strict=True)
        for host, plain in enumerate(highlights):
            if host != distributed.rank():
                self.highlights.add_plain(plain)
        self._totals = Totals()
        self._totals.add_plain(list(itertools.chain(*totals)))
        return {
            "game": spec.game.id,
            "first_seed": spec.seeds.start,
            "seeds": len(spec.seeds),
            "grid": spec.grid,
            "episodes_played": spec.episodes - sum(read),
            "episodes_read": sum(read),
            "compile_seconds": max(compiling),
            "run_seconds": max(time.perf_counter() - began - max(compiling), 0.0),
            "device": devices.describe(jax.devices()),
            "heistjax": __version__,
        }

    def row(self, index: int, side: str) -> Row:
        settings = self._spec.rows[index][side].settings
        return Row(settings, len(self._spec.seeds), self.estimates(index, side))

    def estimates(self, index: int, side: str) -> dict[str, Estimate]:
        """A comparison also has the side "a - b"."""
        return self._totals.estimates(f"{index} {side}")

    def _open_store(self, out: str | os.PathLike[str]) -> None:
        from heistjax.sweeps.store import Store  # pyarrow costs start-up time and memory

        self._store = store = Store(out, self._spec, self._size)
        self._stored = set(store.finished)
        self._require_same_code()
        begun = distributed.gather(store.part_seeds if store.finished or store.begun else None)
        self._size = store.part_seeds = next(filter(None, begun), self._size)
        fits = begun[distributed.rank()] in (None, self._size)
        distributed.require_same("their folders", [fits, store.identity["metrics"]])
        own = [[part.row, part.side, part.seeds.start, len(part.seeds)] for part in self._stored]
        found = sum(part[-1] for part in set(map(tuple, itertools.chain(*distributed.gather(own)))))
        if found and not distributed.rank():
            total = self._spec.episodes
            _LOG.info(f"found {found:,} of {total:,} episodes saved; {total - found:,} are left")

    def _stamp(self, part: Part) -> dict[str, str]:
        if (key := (part.row, part.side)) not in self._stamps:
            setup = self._spec.setup(part)
            self._stamps[key] = provenance.stamp(self._runner.edition(*setup), *setup)
        return self._stamps[key]

    def _require_same_code(self) -> None:
        store, replayer = self._store, EpisodeRunner(min(self._runner.lanes, REPLAYED_SEEDS))

        def replays_alike(part: Part) -> bool:
            job = Job(*self._spec.setup(part))
            again = replayer.play_one(job, part.seeds[:REPLAYED_SEEDS])
            return provenance.same_episodes(store.read(part), again, job.team)

        ordered = sorted(
            [*self._stored, *store.begun], key=lambda part: (part.row, part.side, part.seeds.start)
        )
        for _, group in itertools.groupby(ordered, lambda part: (part.row, part.side)):
            first, *_ = parts = list(group)
            store.require_same_code(parts, self._stamp(first), replays_alike)

    def _run_tasks(self) -> None:
        own, most = self._assign()
        hosted = any(setup.team._hosted for setup in self._spec.rows[0].values())
        results, done = self._kept(own) if self._store or hosted else self._tallied(own), 0
        for task, _ in itertools.zip_longest(own, range(most)):
            for played in next(results) if task else ():
                metrics, weights, _ = played
                self.highlights.add(task[0], played)
                for side, x in zip(self._spec.rows[0], metrics, strict=True):
                    self._totals.add(f"{task[0]} {side}", x, weights=weights)
                if len(metrics) == 2:
                    self._totals.add(f"{task[0]} a - b", metrics[0], metrics[1], weights)
            if distributed.count() > 1:
                latest = self._runner.done - done  # on this host, since they last met
                self._runner.count_done(sum(distributed.gather(latest)) - latest)
                done = self._runner.done

    def _assign(self) -> tuple[list[Task], int]:
        """This host's tasks, and the most that any has. A stored task goes to its holder."""
        own = sorted({(part.row, part.seeds.start) for part in self._stored})
        held = [set(map(tuple, tasks)) for tasks in distributed.gather(own)]
        everyone = range(distributed.count())
        assigned: list[list[Task]] = [[] for _ in everyone]
        tasks = itertools.product(range(len(self._spec.rows)), self._spec.seeds[:: self._size])
        # Stored tasks go first, so that those to be played are shared evenly too.
        for task in sorted(tasks, key=lambda task: not any(task in some for some in held)):
            able = [host for host in everyone if task in held[host]] or everyone
            assigned[min(able, key=lambda host: len(assigned[host]))].append(task)
        return assigned[distributed.rank()], max(map(len, assigned))

    def _seeds(self, first: int) -> range:
        return range(first, min(first + self._size, self._spec.seeds.stop))

    def _tallied(self, tasks: list[Task]) -> Iterator[list[Weighted]]:
        jobs = [tuple(Job(*setup) for setup in row.values()) for row in self._spec.rows]
        return self._runner.tally((jobs[row], self._seeds(first)) for row, first in tasks)

    def _kept(self, tasks: list[Task]) -> Iterator[list[Weighted]]:
        sides = [self._metrics(tasks, side) for side in self._spec.rows[0]]
        for (_, first), *parts in zip(tasks, *sides, strict=True):
            yield [Weighted(parts, None, first + np.arange(len(self._seeds(first))))]

    def _metrics(self, tasks: list[Task], side: str) -> Iterator[Metrics]:
        """Of each task's part for one side: read if it is stored, and else played."""
        jobs = [Job(*row[side]) for row in self._spec.rows]
        parts = [Part(row, side, self._seeds(first)) for row, first in tasks]
        played = self._runner.play((jobs[x.row], x.seeds) for x in parts if x not in self._stored)
        for part in parts:
            if part in self._stored:
                self._read += len(part.seeds)
                self._runner.count_done(len(part.seeds))
                yield self._store.read(part)
            elif not self._store:
                yield self._padded(next(played))
            elif jobs[part.row].team._hosted:
                yield self._grown(part, jobs[part.row])
            else:
                yield self._store.write(part, self._padded(next(played)), self._stamp(part))

    def _grown(self, part: Part, job: Job) -> Metrics:
        """Saved as its episodes finish."""
        seeds, store = self._store.unplayed(part), self._store
        left = len(seeds)
        self._read += len(part.seeds) - left
        self._runner.count_done(len(part.seeds) - left)
        for places, metrics in self._runner.hosted(job, seeds):
            left -= len(places)
            rows = store.table(part, seeds[places], self._padded(metrics))
            store.grow(part, rows, not left, self._stamp(part))
        return store.read(part)

    def _padded(self, metrics: Metrics) -> Metrics:
        return with_model_metrics(metrics) if self._spec.has_models else metrics
