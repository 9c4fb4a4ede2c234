"""The formats that episodes are kept in: telling them apart, reading them and saving them."""

import gzip
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from heistjax import registry
from heistjax._util import files, importing
from heistjax.core import Game
from heistjax.core.given import Given
from heistjax.errors import InputError, error_context, quote, unknown
from heistjax.replay import alarm_recording, lighthouse_replay, traces
from heistjax.replay.reading import JsonObject, Objects
from heistjax.replay.recorded import Recorded


class Format(NamedTuple):
    mark: tuple[str, str]  # the field and value that an episode's first object has
    suffix: str
    game: str | None  # it holds only this game, and variants with settings that it allows
    read: Callable[[JsonObject, Objects], Recorded]
    write: Callable[[traces.Trace], str]

    def holds(self, game: Game) -> bool:
        if self.game is None or not registry.is_stock(game):
            return self.game is None
        if game.settings.get("board"):  # such a format has only the seed to name its board
            return False
        try:
            registry.make(self.game, **game.settings)
        except InputError:
            return False
        return registry.GAMES[self.game].package == registry.GAMES[game.id].package


FORMATS = {
    "trace": Format(
        ("format", traces.FORMAT.mark), ".jsonl", None, traces.RecordedTrace, traces.write
    ),
    lighthouse_replay.PROTOCOL: Format(
        ("protocol", lighthouse_replay.PROTOCOL),
        ".json",
        lighthouse_replay.GAME,
        lambda entry, _: lighthouse_replay.RecordedReplay(entry),
        lighthouse_replay.write,
    ),
}


def read(path: Path) -> Iterator[Recorded]:
    """Yields every episode in a file, in any of the formats."""
    path = Path(importing.with_code(path)[0])
    entries, empty = Objects(path), True
    with error_context(files.describe(path)):
        for entry in entries:
            yield _episode(entry, entries)
            empty = False
        if empty:
            raise InputError("it is empty: give a trace or a replay")


def _episode(entry: JsonObject, rest: Objects) -> Recorded:
    for form in FORMATS.values():
        if entry.fields.get(form.mark[0]) == form.mark[1]:
            return form.read(entry, rest)
    marks = dict(form.mark for form in FORMATS.values())
    if alarm_recording.opens(entry) and not marks.keys() & entry.fields.keys():
        return alarm_recording.RecordedAlarm(entry)
    found = [f" ({name} is {quote(entry.fields[name])})" for name in marks if name in entry.fields]
    raise InputError(
        f"line {entry.line} starts no trace or replay{''.join(found)}: an episode opens with "
        + " or ".join(f'"{name}": "{value}"' for name, value in marks.items())
    )


def format_for(game: Game, path: Path, name: str | None = None, others: str = "") -> Format:
    """Returns the format called `name`, or else the one that the file's name implies.

    `others` goes before these formats' endings, where the caller knows more.
    """
    if isinstance(game, Given):
        raise InputError(
            "a trace is replayed from its seed, and no seed gives the board of this recording: "
            "keep the file as it is, or save the episode as .html or .gif"
        )
    usable = {key: form for key, form in FORMATS.items() if form.holds(game)}
    if name is not None:
        if name not in usable:
            raise unknown(f"format for {game.id}", name, usable)
        return usable[name]
    for form in usable.values():
        if path.name.lower().removesuffix(".gz").endswith(form.suffix):
            return form
    endings = " or ".join(f"{form.suffix} ({key})" for key, form in usable.items())
    raise InputError(
        f"cannot tell a format from the name {files.describe(path)}: end it in {others}{endings}, "
        "with or without .gz"
    )


def save(
    trace: traces.Trace, path: str | Path, format: str | None = None, *, overwrite: bool = False
) -> None:
    """Write an episode, whole or not at all.

    Args:
        trace, path: What to write, and where. `.gz` compresses it.
        format: "trace" or "lighthouse.replay.v1". By default, as `path` implies.
        overwrite: Whether to replace a file that exists.
    Raises:
        InputError: If the format does not hold this game, or the file exists or cannot be written.
    """
    path = Path(path)
    data = format_for(trace.game, path, format).write(trace).encode()
    data = gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data
    files.write_file(path, data, overwrite=overwrite)
