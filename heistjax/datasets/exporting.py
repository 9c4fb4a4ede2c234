"""`export`: every tick of many episodes, saved as one table or as chats."""

import dataclasses
import functools
import logging
import os
import time
from pathlib import Path

from heistjax._util import tables
from heistjax._util.files import describe, locked
from heistjax._util.settings import USUAL_EXPORT_SEEDS, Value
from heistjax._version import __version__
from heistjax.agents import journal, transcripts
from heistjax.core import Game
from heistjax.datasets import chats, rows
from heistjax.datasets.folder import ExportFolder
from heistjax.datasets.ticks import Recorder, batch_seeds
from heistjax.errors import Progress, seed_range, unknown
from heistjax.runtime import devices
from heistjax.runtime.teams import Changes, TeamSpec, affordable, less_unused_text
from heistjax.sweeps import provenance
from heistjax.sweeps.results import Result
from heistjax.sweeps.scheduler import as_folder
from heistjax.sweeps.spec import Part, SweepSpec, make_spec

_LOG = logging.getLogger("heistjax")


@dataclasses.dataclass(frozen=True, repr=False)
class Export(Result):
    """What a folder holds, and how much of it is new."""

    game: str
    team: str
    privileged: bool
    settings: dict[str, Value]  # all of the game's and the team's
    first_seed: int
    seeds: int
    out: str
    rows_written: int
    rows_found: int  # in parts that `out` already held
    compile_seconds: float
    run_seconds: float
    device: str
    heistjax: str

    def __repr__(self) -> str:
        team = tables.labelled(self.team, self.privileged)
        total = tables.counted(self.rows_found + self.rows_written, "row")
        lines = [f"{self.game}, team {team}, {tables.seed_span(self.first_seed, self.seeds)}"]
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
    seeds: int = USUAL_EXPORT_SEEDS,
    *,
    out: str | os.PathLike[str],
    format: str = "parquet",
    first_seed: int = 1,
    settings: Changes = None,
    chunk: int | None = None,
    progress: Progress = None,
) -> Export:
    """Save each seat's view, action and reward on every tick, as Parquet that reads as one table.

    Args:
        game, team, seeds, first_seed, settings, chunk, progress: As for `sweep`.
        out: The folder. Only what it lacks is played.
        format: Or "chat", for each decision as a model's texts and reply. `settings` may then
            have a `strategy` and a `wording`, whatever the team.
    Returns:
        What was played, with the `rows_written` now and the `rows_found` there already.
    Raises:
        InputError: For bad input, a folder that holds something else, or a full disk.
    """
    if format not in ("parquet", "chat"):
        raise unknown("format", format, ("parquet", "chat"))
    asked = seed_range(first_seed, affordable(seeds, game, team))
    own = less_unused_text(game, team, settings) if format == "chat" else settings
    spec = make_spec(game, {"": (team, None)}, asked, own, None)
    setup, path = spec.rows[0][""], as_folder(out)
    recorder = Recorder(setup, chunk, progress, spec.episodes)
    readers = transcripts.readers(*setup, settings or {}) if format == "chat" else {}
    with locked(path, "another export"):
        began = time.perf_counter()
        if readers:
            written, found = chats.save(path, spec, recorder, readers)
        else:
            written, found = _save_rows(path, spec, recorder, chunk)
    return Export(
        game=setup.game.id,
        team=setup.team.name,
        privileged=setup.team.privileged,
        settings=setup.settings,
        first_seed=spec.seeds.start,
        seeds=len(spec.seeds),
        out=str(path),
        rows_written=written,
        rows_found=found,
        compile_seconds=recorder.runner.compile_seconds,
        run_seconds=max(time.perf_counter() - began - recorder.runner.compile_seconds, 0.0),
        device=devices.describe(),
        heistjax=__version__,
    )


def _save_rows(
    path: Path, spec: SweepSpec, recorder: Recorder, chunk: int | None
) -> tuple[int, int]:
    """Returns how many it has written, and how many it found."""
    setup = spec.rows[0][""]
    stamp = provenance.stamp(recorder.runner.edition(*setup), *setup)
    folder = ExportFolder(path, spec, batch_seeds(setup.game))
    if saved := [*folder.finished, *folder.begun]:
        replay = functools.partial(_replays_alike, folder, Recorder(setup, chunk))
        folder.require_same_code(saved, stamp, replay)
        found = sum(len(part.seeds) for part in saved)
        found -= sum(len(folder.unplayed(part)) for part in folder.begun)
        left = spec.episodes - found
        _LOG.info(f"found {found:,} of {spec.episodes:,} episodes saved; {left:,} are left")
        recorder.runner.count_done(found)
    recorder.runner.hosting.allow(spec.plans(), path / journal.NAME)
    ticks = (_grow if setup.team._hosted else _fill)(folder, recorder, stamp)
    folder.tidy()
    return ticks * sum(len(role.seats) for role in setup.game.roles), folder.rows_found


def _grow(folder: ExportFolder, recorder: Recorder, stamp: dict[str, str]) -> int:
    """As `_fill`, with episodes saved as they finish."""
    count = 0
    for part in folder.missing():
        left = len(seeds := folder.unplayed(part))
        for episodes, ticks in recorder.hosted(seeds):
            left, count = left - episodes, count + len(ticks.seed)
            folder.grow(part, rows.table(folder.spec.game.roles, ticks), not left, stamp)
    return count


def _fill(folder: ExportFolder, recorder: Recorder, stamp: dict[str, str]) -> int:
    """Play and save the parts that are missing. Returns how many ticks they have."""
    roles, count = folder.spec.game.roles, 0
    played = recorder.play(part.seeds for part in folder.missing())
    with folder.writing():
        for part, ticks in zip(folder.missing(), played, strict=True):
            folder.save(part, functools.partial(rows.table, roles, ticks), stamp)
            count += len(ticks.seed)
    return count


def _replays_alike(folder: ExportFolder, recorder: Recorder, part: Part) -> bool:
    (game, team), seeds = folder.setup, part.seeds[: provenance.REPLAYED_SEEDS]
    (ticks,) = recorder.play([seeds])
    saved, again = (
        rows.checksums(x, seeds) for x in (folder.read(part), rows.table(game.roles, ticks))
    )
    return saved.keys() == again.keys() and provenance.same_episodes(saved, again, team)
