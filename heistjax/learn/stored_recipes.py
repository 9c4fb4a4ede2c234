"""The recipe that a run was begun with, which may differ from today's reading of the same words."""

import dataclasses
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

# Runs once did not say which shipped recipe they were of. Of those recipes, only this has changed.
_TUNED_SINCE = "heist-tiny-mappo"


def read(out: Path) -> list[Table]:
    """Returns the `run.json` in `out`, or those of a grid's points that have begun, in order.

    Every host must call it. Damage is for whoever claims the folder to report.
    """
    headers = []
    if distributed.rank() == 0:
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            paths = listed(out, "*/run.json" if (out / "grid.json").exists() else "run.json")
            found = (json.loads(read_text(x, 2**30)) for x in paths)
            headers = [{"recipe": dict(x["recipe"]), "shipped": x.get("shipped")} for x in found]
    return distributed.gather(headers)[0]


def parse(source: Source, changes: Sequence[Table | None], stored: Sequence[Table]) -> list[Recipe]:
    """Returns a recipe for each of `changes`, as it was understood when the `stored` runs began."""
    table, name = recipes.read(source), recipes.name_of(source)
    defaults = recipes.defaults_of(stored[0]["recipe"]) if stored else None
    given = [recipes.parse(table, own, defaults=defaults, name=name) for own in changes]
    if not stored or not _began_as(given[0], stored[0]):
        return given

    def as_begun(index: int) -> Recipe:
        then = stored[min(index, len(stored) - 1)]["recipe"]
        return reparsed(then, given[index], changes[index]) or given[index]

    unchanged = as_begun(0).to_dict() == given[0].to_dict()
    return given if unchanged else list(map(as_begun, range(len(given))))


def _began_as(given: Recipe, stored: Table) -> bool:
    """Returns whether a run began as the shipped recipe that `given` is today."""
    if stored["shipped"] is not None:
        return bool(given.name) and stored["shipped"] == given.name
    now, kind = given.to_dict(), ("game", "learner", "critic", "shared", "fixed", "teacher")
    return given.name == _TUNED_SINCE and all(stored["recipe"].get(x) == now[x] for x in kind)


def reparsed(stored: Table, given: Recipe, changes: Table | None = None) -> Recipe | None:
    """Parse a stored recipe, with no code or game but that of `given`, or return None."""
    games = {x.id: x for x in (*(stage.game for stage in given.stages), given.game)}

    def find_game(name: str) -> Game:
        if name not in games:
            raise InputError("another game")
        return make(name) if name in GAMES else games[name]

    with suppress(InputError), importing.imports_disabled():
        return dataclasses.replace(recipes.parse(stored, changes, find_game), name=given.name)
    return None
