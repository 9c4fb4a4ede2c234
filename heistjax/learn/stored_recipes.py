"""The recipe that a run was begun with, which may differ from today's reading of the same words."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from heistjax._util import importing
from heistjax._util.files import listed, read_text
from heistjax.core import Game
from heistjax.errors import InputError
from heistjax.learn import recipes
from heistjax.learn.recipes import Recipe, Source
from heistjax.registry import GAMES, make
from heistjax.runtime import distributed

Table = Mapping[str, Any]

# A shipped recipe may be tuned from one release to the next. One that differs in these is another.
_IDENTITY = ("game", "learner", "critic", "senses", "start", "fixed", "teacher")


def read(out: Path) -> list[Table]:
    """Returns the recipe of the run in `out`, or of a grid's points that have begun, in order.

    Every host must call it. Damage is for whoever claims the folder to report.
    """
    tables = []
    if distributed.rank() == 0:
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            paths = listed(out, "*/run.json" if (out / "grid.json").exists() else "run.json")
            tables = [dict(json.loads(read_text(x, 2**30))["recipe"]) for x in paths]
    return distributed.gather(tables)[0]


def parse(source: Source, changes: Sequence[Table | None], stored: Sequence[Table]) -> list[Recipe]:
    """Returns a recipe for each of `changes`, as it was understood when the `stored` ones began."""
    table, defaults = recipes.read(source), recipes.defaults_of(stored[0]) if stored else None
    given = [recipes.parse(table, own, defaults=defaults) for own in changes]
    if not stored or table is source or str(source) not in recipes.shipped():
        return given

    def as_begun(index: int) -> Recipe:
        then, now = stored[min(index, len(stored) - 1)], given[index].to_dict()
        found = reparsed(then, given[index], changes[index])
        same = found and all(found.to_dict()[key] == now[key] for key in _IDENTITY)
        return found if found and same else given[index]

    unchanged = as_begun(0).to_dict() == given[0].to_dict()
    return given if unchanged else list(map(as_begun, range(len(given))))


def reparsed(stored: Table, given: Recipe, changes: Table | None = None) -> Recipe | None:
    """Parse a stored recipe, with no code or game but that of `given`, or return None."""
    games = {x.id: x for x in (*(stage.game for stage in given.stages), given.game)}

    def find_game(name: str) -> Game:
        if name not in games:
            raise InputError("another game")
        return make(name) if name in GAMES else games[name]

    with suppress(InputError), importing.imports_disabled():
        return recipes.parse(stored, changes, find_game)
    return None
