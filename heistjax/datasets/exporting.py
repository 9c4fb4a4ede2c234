"""`export`: every tick of many episodes, saved as one table or as chats."""

import dataclasses
import functools
import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from heistjax._util import tables
from heistjax._util.files import as_folder, describe, locked
from heistjax._util.settings import EXPORT_SEEDS, Value
from heistjax._version import __version__
from heistjax.core import Game
from heistjax.datasets import chats, rows
from heistjax.datasets.folder import ExportFolder
from heistjax.datasets.seeds import Seeds
from heistjax.datasets.ticks import Recorder, batch_seeds
from heistjax.errors import Progress, unknown
from heistjax.hosted import transcripts
from heistjax.hosted.host import Host
from heistjax.runtime import devices
from heistjax.runtime.runner import CPU_LANES, EpisodeRunner
from heistjax.sweeps.results import Result
from heistjax.sweeps.spec import make_spec
from heistjax.teams import Changes, TeamSpec, less_unused_text, seed_count

_LOG = logging.getLogger("heistjax")


@dataclasses.dataclass(frozen=True, repr=False)
class Export(Result):
    """What a folder holds, and how much of it is new."""

    game: str
    team: str
    privileged: bool
    settings: dict[str, Value]  #: all of the game's and the team's
    first_seed: int
    seeds: int
    out: str
    rows_written: int
    rows_found: int  #: in parts that `out` already held
    compile_seconds: float
    run_seconds: float
    device: str
    heistjax: str
    skips_held_out: bool = False  #: whether it passed over the boards that `evaluate` plays

    def __repr__(self) -> str:
        team = tables.labelled(self.team, self.privileged)
        total = tables.counted(self.rows_found + self.rows_written, "row")
        span = tables.seed_span(self.first_seed, self.seeds)
        if self.skips_held_out:
            span = f"{self.seeds:,} seeds from {self.first_seed:,} that are not held out"
        lines = [f"{self.game}, team {team}, {span}"]
        lines += [
            tables.assignments(self.settings),
            "",
            f"{describe(Path(self.out))} holds {total}.",
        ]
        if self.rows_written:
            rate = self.rows_written / max(self.run_seconds, 1e-9)
            lines[-1] += (
                f" Wrote {self.rows_written:,} in {self.run_seconds:.2f} s ({rate:,.0f} a second); "
                f"compiled in {self.compile_seconds:.1f} s."
            )
        lines = [piece for line in lines for piece in tables.wrapped(line) or [""]]
        return "\n".join(lines + tables.signed(self.device))


def export(
    game: str | Game,
    team: TeamSpec = None,
    seeds: int | None = None,
    *,
    out: str | os.PathLike[str],
    format: str = "parquet",
    first_seed: int | None = None,
    settings: Changes = None,
    chunk: int | None = None,
    progress: Progress = None,
) -> Export:
    """Save each seat's view, action and reward on every tick, as Parquet that reads as one table.

    Args:
        game, team, settings, chunk, progress: As for `sweep`.
        seeds: How many episodes: by default 1,000, or 5 with a language model.
        first_seed: To play exactly the seeds from it. By default they start at 2**31, and pass over
            held-out boards, so that `evaluate` plays none. A folder that is begun keeps its own.
        out: The folder. Only what it lacks is played.
        format: Or "chat", for each decision as a model's texts and reply. `settings` may then
            have a `strategy` and a `wording`, whatever the team.
    Returns:
        What was played, with the `rows_written` now and the `rows_found` there already.
    Raises:
        InputError: For bad input, or a folder that holds something else.
        TransientError: For a folder in use, a full disk, or a model's server that is down.
    """
    if format not in ("parquet", "chat"):
        raise unknown("format", format, ("parquet", "chat"))
    count, path = seed_count(seeds, game, [team], EXPORT_SEEDS), as_folder(out)
    own = less_unused_text(game, team, settings) if format == "chat" else settings
    spec = make_spec(game, {"": (team, None)}, range(1), own, None)
    setup, host = spec.first, Host()
    stored = (chats.stored_identity if format == "chat" else ExportFolder.stored_identity)(path)
    asked = Seeds.choose(setup.game, count, first_seed, stored)
    spec = dataclasses.replace(spec, seeds=asked.span)
    batch_divisor = CPU_LANES // (size := batch_seeds(setup.game))
    recorder = Recorder(setup, EpisodeRunner(chunk, progress, asked.size, batch_divisor, host))
    readers = transcripts.readers(*setup, settings or {}) if format == "chat" else {}
    with locked(path, "another export"):
        began = time.perf_counter()
        if readers:
            written, found = chats.ChatFolder(path, spec, asked, readers).save(recorder, host)
        else:
            folder = ExportFolder(path, spec, asked, size)
            written, found = _save_rows(folder, asked, recorder, host)
    return Export(
        game=setup.game.id,
        team=setup.team.name,
        privileged=setup.team.privileged,
        settings=setup.settings,
        first_seed=spec.seeds.start,
        seeds=asked.size,
        out=str(path),
        rows_written=written,
        rows_found=found,
        compile_seconds=recorder.runner.compile_seconds,
        run_seconds=max(time.perf_counter() - began - recorder.runner.compile_seconds, 0.0),
        device=devices.describe(),
        heistjax=__version__,
        skips_held_out=asked.skips,
    )


def _save_rows(
    folder: ExportFolder, seeds: Seeds, recorder: Recorder, host: Host
) -> tuple[int, int]:
    """Write the missing rows. Returns how many it wrote, and how many were there already."""
    game, team = folder.spec.first
    folder.require_same_code(recorder.runner.lanes)
    if folder.finished or folder.begun:
        left = sum(len(folder.unplayed(part)) for part in folder.missing())
        found = seeds.size - left
        _LOG.info(f"found {found:,} of {seeds.size:,} episodes saved; {left:,} are left")
        recorder.runner.count_done(found)
    host.allow([(game, team, seeds.size)], folder.folder)
    ticks = (_grow if team._hosted else _fill)(folder, recorder)
    folder.tidy()
    return ticks * sum(len(role.seats) for role in game.roles), folder.rows_found


def _grow(folder: ExportFolder, recorder: Recorder) -> int:
    """Do as `_fill` does, but save episodes as they finish."""
    counts = []

    def play(seeds: Any) -> Iterator[tuple[int, Any]]:
        for episodes, ticks in recorder.hosted(seeds):
            counts.append(len(ticks.seed))
            yield episodes, rows.table(folder.spec.game.roles, ticks)

    for part in folder.missing():
        folder.grow(part, play)
    return sum(counts)


def _fill(folder: ExportFolder, recorder: Recorder) -> int:
    """Play and save the parts that are missing. Returns how many ticks they have."""
    roles, count = folder.spec.game.roles, 0
    played = recorder.play(map(folder.seeds_of, folder.missing()))
    with folder.writing():
        for part, ticks in zip(folder.missing(), played, strict=True):
            folder.save(part, functools.partial(rows.table, roles, ticks))
            count += len(ticks.seed)
    return count
