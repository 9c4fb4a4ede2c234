"""The `watch` command for the page of one of a sweep's episodes, in the sweep's own words."""

import os
import shlex
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heistjax import registry
from heistjax._util.files import FileText
from heistjax._util.settings import spelling
from heistjax._util.tables import spelled
from heistjax.core import Game
from heistjax.hosted import journal
from heistjax.sweeps.spec import SweepSpec
from heistjax.teams import Changes, TeamSpec


def watch_command(
    game: str | Game,
    sides: Mapping[str, tuple[TeamSpec, Changes]],
    shared: Changes,
    spec: SweepSpec,
    out: Any,
    row: int,
    seed: int,
) -> str | None:
    """Returns the command, or None if the game or a team was an object with no name."""
    setups = [setup for player, setup in spec.rows[row].items() if not player.run]
    (_, own_a), *other = sides.values()
    teams = dict(zip(("--team", "--against"), (team for team, _ in sides.values()), strict=False))
    if not all(isinstance(team, str | os.PathLike | None) for team in teams.values()):
        return None
    changes: dict[str, Any] = {}
    if isinstance(game, Game):
        if not registry.is_stock(game):
            return None
        usual = registry.make(game.id).settings
        changes = {k: v for k, v in game.settings.items() if usual.get(k) != v}
        game = game.id
    if out is not None and spec.added_metrics:
        changes["journal"] = str(Path(out, journal.NAME))
    changes |= _named(shared) | _named(own_a) | spec.point(row)

    words = ["heistjax", "watch", str(game), "--seed", str(seed)]
    for flag, team in teams.items():
        default = next(iter(spec.game.teams), "random")
        words += [flag, os.fspath(team or default)] if team or other else []  # type: ignore[arg-type]
    words += _assigned("--set", changes)
    for _, own_b in other:
        theirs = setups[1].settings
        undone = {name: theirs[name] for name in _named(own_a) if name in theirs}
        words += _assigned("--set-against", undone | _named(own_b))
    # Its own name, so that no two commands refuse each other's file.
    words += ["--out", f"seed-{seed}-{zlib.crc32(ascii(words).encode()) % 2**16:04x}.html"]
    return " ".join(map(_quoted, words))


def _named(changes: Changes) -> dict[str, Any]:
    return {spelling(name): value for name, value in (changes or {}).items()}


def _assigned(flag: str, changes: Mapping[str, Any]) -> list[str]:
    def written(value: Any) -> str:
        if isinstance(value, FileText):
            return f"@{value.path}"
        return value if isinstance(value, str) else spelled(value)

    return [word for name, value in changes.items() for word in (flag, f"{name}={written(value)}")]


def _quoted(word: str) -> str:
    """Quote `word` on one line, as `$'...'` for Bash and Zsh if it needs escapes."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = repr(os.fsencode(word) + b'"')[2:-2]  # the mark makes it escape apostrophes
    return f"$'{escaped}'"
