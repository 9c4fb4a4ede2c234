"""One host's share of a sweep: which episodes fall to it, where they come from, and the totals.

Hosts take whole parts in turn and play them on their own devices. They meet after each, to learn
how far the others are and whether one has failed, and at the end to add up their totals.
"""

import functools
import itertools
import logging
import os
import time
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import jax
import numpy as np

from heistjax._util.files import as_folder, locked
from heistjax._version import __version__
from heistjax.errors import Progress
from heistjax.hosted.host import Host, padded
from heistjax.provenance.fingerprints import digest, weights_digest
from heistjax.runtime import devices, distributed
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.runner import EpisodeRunner, Weighted
from heistjax.sweeps.highlights import Highlights
from heistjax.sweeps.results import Row
from heistjax.sweeps.spec import Part, Player, SweepSpec, as_array
from heistjax.sweeps.statistics import Estimate, Totals, over_runs

PART_SEEDS, FEWEST_PART_SEEDS = 2**18, 2**14  # episodes in one file

_LOG = logging.getLogger("heistjax")

OutFolder = str | os.PathLike[str] | None
Task = tuple[int, int]  # a row and a first seed. Its parts, one for each side, go to one host.


class Scheduler:
    def __init__(
        self, spec: SweepSpec, chunk: int | None, progress: Progress, engine: str | None
    ) -> None:
        self._spec, self._host = spec, Host()
        self._runner = EpisodeRunner(chunk, progress, spec.episodes, host=self._host, engine=engine)
        # About 64 parts, so that a kill loses little and no host waits long for another.
        usual = max(FEWEST_PART_SEEDS, 1 << (spec.episodes // 64).bit_length())
        self._size = min(usual, PART_SEEDS, -(-len(spec.seeds) // distributed.count()))
        self._store: Any = None
        self._stored: set[Part] = set()
        # Both sides are one team's runs if their weights are the same, and are then paired.
        first = {x.side: setup.team for x, setup in spec.rows[0].items() if x.run == 1}
        self._teams = {side: weights_digest(team) for side, team in first.items()}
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
            self._host.allow(spec.plans(), folder)
            began = time.perf_counter()
            with self._store.writing() if self._store else nullcontext():
                self._run_tasks()
            if self._store:
                distributed.gather()  # another host may still be writing a draft
                self._store.tidy()
        own = [self._read, self._runner.compile_seconds, self._totals.to_plain()]
        own += [self.highlights.to_plain(), sorted(self._runner.engines)]
        read, compiling, totals, highlights, engines = zip(*distributed.gather(own), strict=True)
        for host, plain in enumerate(highlights):
            if host != distributed.rank():
                self.highlights.add_plain(plain)
        self._totals = Totals()
        self._totals.add_plain(list(itertools.chain(*totals)))
        return {
            "game": spec.game.id,
            "first_seed": spec.first_seed,
            "listed": spec.listed is not None,
            "seeds": len(spec.seeds),
            "grid": spec.grid,
            "episodes_played": spec.episodes - sum(read),
            "episodes_read": sum(read),
            "compile_seconds": max(compiling),
            "run_seconds": max(time.perf_counter() - began - max(compiling), 0.0),
            "engine": " and ".join(sorted({*itertools.chain(*engines)})) or None,
            "device": devices.describe(jax.devices()),
            "heistjax": __version__,
        }

    def row(self, index: int, side: str) -> Row:
        spec, runs = self._spec, self._spec.runs[side]
        setup = spec.rows[index][Player(side)]
        settings, point = setup.settings, spec.point(index)
        settings |= {k: x for k, x in point.items() if k not in settings and k in setup.declared}
        return Row(settings, len(spec.seeds) * runs, self.estimates(index, side), runs)

    def estimates(self, index: int, side: str) -> dict[str, Estimate]:
        """Returns one row's estimates for a side. A comparison also has the side "a - b"."""
        return self._totals.estimates(f"{index} {side}")

    def _open_store(self, out: str | os.PathLike[str]) -> None:
        from heistjax.sweeps.store import Store  # pyarrow costs start-up time and memory

        self._store = store = Store(out, self._spec, self._size)
        self._stored = set(store.finished)
        store.require_same_code(self._runner.lanes)
        begun = distributed.gather(store.part_seeds if store.finished or store.begun else None)
        self._size = store.part_seeds = next(filter(None, begun), self._size)
        fits = begun[distributed.rank()] in (None, self._size)
        distributed.require_same("their folders", [fits, store.identity["metrics"]])
        own = [[part.row, *part.player, part.seeds.start, len(part.seeds)] for part in self._stored]
        found = sum(part[-1] for part in set(map(tuple, itertools.chain(*distributed.gather(own)))))
        if found and not distributed.rank():
            total = self._spec.episodes
            _LOG.info(f"found {found:,} of {total:,} episodes saved; {total - found:,} are left")

    def _run_tasks(self) -> None:
        own, most = self._assign()
        hosted = any(setup.team._hosted for setup in self._spec.rows[0].values())
        results, done = self._kept(own) if self._store or hosted else self._tallied(own), 0
        for task, _ in itertools.zip_longest(own, range(most)):
            for played in next(results) if task else ():
                self._add(task[0], played)
            if distributed.count() > 1:
                latest = self._runner.done - done  # on this host, since they last met
                self._runner.count_done(sum(distributed.gather(latest)) - latest)
                done = self._runner.done

    def _add(self, row: int, played: Weighted) -> None:
        runs: dict[str, list[Metrics]] = {side: [] for side in self._spec.runs}
        for player, metrics in zip(self._spec.rows[0], played.metrics, strict=True):
            runs[player.side].append(metrics)
        # Of the first run, which is the one that `watch` shows.
        self.highlights.add(row, played._replace(metrics=[own[0] for own in runs.values()]))
        means = {side: over_runs(self._teams.get(side, ""), own) for side, own in runs.items()}
        for side, mean in means.items():
            self._totals.add(f"{row} {side}", mean, weights=played.weights)
        if len(means) == 2:
            self._totals.add(f"{row} a - b", means["a"], means["b"], played.weights)

    def _assign(self) -> tuple[list[Task], int]:
        """Returns this host's tasks, and the most that any has.

        A stored task goes to the host that holds it.
        """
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
        seeds_of = self._spec.seeds_of
        return self._runner.tally((jobs[row], seeds_of(self._seeds(first))) for row, first in tasks)

    def _kept(self, tasks: list[Task]) -> Iterator[list[Weighted]]:
        players = [self._metrics(tasks, player) for player in self._spec.rows[0]]
        for (_, first), *parts in zip(tasks, *players, strict=True):
            yield [Weighted(parts, None, as_array(self._spec.seeds_of(self._seeds(first))))]

    def _metrics(self, tasks: list[Task], player: Player) -> Iterator[Metrics]:
        """Yields the metrics of one player's part of each task: read if stored, else played."""
        jobs, added = [Job(*row[player]) for row in self._spec.rows], self._spec.added_metrics
        parts = [Part(row, player, self._seeds(first)) for row, first in tasks]
        unplayed = (x for x in parts if x not in self._stored)
        played = self._runner.play((jobs[x.row], self._spec.seeds_of(x.seeds)) for x in unplayed)
        for part in parts:
            if part in self._stored:
                self._count_read(len(part.seeds))
                yield self._store.read(part)
            elif not self._store:
                yield padded(next(played), added)
            elif jobs[part.row].team._hosted:
                self._store.grow(part, functools.partial(self._hosted_rows, part, jobs[part.row]))
                yield self._store.read(part)
            else:
                yield self._store.write(part, padded(next(played), added))

    def _hosted_rows(self, part: Part, job: Job, seeds: np.ndarray) -> Iterator[tuple[int, Any]]:
        self._count_read(len(part.seeds) - len(seeds))
        for places, metrics in self._runner.hosted(job, seeds):
            metrics = padded(metrics, self._spec.added_metrics)
            yield len(places), self._store.table(part, seeds[places], metrics)

    def _count_read(self, episodes: int) -> None:
        self._read += episodes
        self._runner.count_done(episodes)
