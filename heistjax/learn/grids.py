"""A grid of recipes, trained one after another with as few programs as their shapes allow."""

import json
import logging
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from heistjax._util import grids
from heistjax._util.files import describe, read_text, write_file
from heistjax._util.headers import StoredFormat
from heistjax._util.settings import canonical, spelling
from heistjax._util.tables import assignments, marked, spelled
from heistjax.errors import DivergedError, InputError, quote
from heistjax.learn import folder, runs, stored_recipes, summary
from heistjax.learn.events import Rows
from heistjax.learn.recipes import Recipe, Source
from heistjax.learn.trainer import Trainer, refuse_unread
from heistjax.runtime import devices, distributed, jit_cache

FORMAT = StoredFormat("run.grid", 1)
MOST_POINTS = 1000
_FILE, _LONGEST_NAME = "grid.json", 100


class Search:
    """A grid search. Every point's recipe is checked before anything is compiled or written."""

    def __init__(
        self, source: Source, changes: Any, grid: Any, stored: Any, new: Callable[..., Trainer]
    ) -> None:
        changes, grid = grids.by_name(changes), grids.by_name(grid)
        named = canonical(grid, map(spelling, grid))
        given = grids.axes(named, map(spelling, changes), MOST_POINTS)
        points = grids.points(given)
        self._recipes = stored_recipes.parse(source, [{**changes, **x} for x in points], stored)
        if any(x.options.population for x in self._recipes):
            raise InputError("a grid cannot train a population: train each point on its own")
        for recipe in self._recipes:
            _ = recipe.trained_seeds  # which refuses more boards than there are

        def parsed(name: str, value: Any) -> Any:
            place = next(i for i, point in enumerate(points) if point[name] is value)
            found = self._recipes[place].value(name)
            if isinstance(found, list):
                raise InputError(f"a grid takes counts of {name}: train each list on its own")
            return found

        self._grid = grids.checked(given, parsed)
        self._points = grids.points(self._grid)
        self._new_trainer = new
        self._programs: dict[Any, Any] = {}

    def run(
        self, out: Path, resume: bool, tensorboard: bool, tell: Callable[[Rows, int], object]
    ) -> dict[str, Any]:
        kinds = {(x.learner.name, *x.own_code): x for x in self._recipes}
        refuse_unread(list(map(self._trainer, kinds.values())))
        first, curves = self._recipes[0], {}
        result = FORMAT.header() | {"game": first.game.id, "grid": self._grid}
        rows: list[dict[str, Any]] = []
        with ExitStack() as held:
            if is_first_host := distributed.rank() == 0:
                self._claim(out, resume, held, result)
            for index, point in enumerate(self._points):

                def told(report: Rows, total: int, index: int = index) -> object:
                    place = {"point": index, "points": len(self._points)}
                    return tell([row | place for row in report], total)

                rows.append({"settings": point, "folder": self._name(index), "metrics": {}})
                trainer, path = self._trainer(self._recipes[index]), out / self._name(index)
                try:
                    evaluation, reports = runs.train_and_evaluate(
                        trainer, path, resume, tensorboard, told, False
                    )
                except DivergedError as error:  # which is a finding, in a search
                    logging.getLogger("heistjax").warning(f"{assignments(point)}: the loss is NaN")
                    rows[-1]["error"] = str(error).partition(". ")[0]
                else:
                    rows[-1] |= summary.figures(evaluation)
                    curves[marked(assignments(point), trainer.recipe.centralised)] = reports
            result |= {"rows": rows, "device": devices.describe(trainer.mesh.devices)}
            if is_first_host:
                summary.plot_curves(out / "curves.png", first, curves)
                if list(self._grid) == ["boards"] and any("boards" in row for row in rows):
                    summary.save(out / "boards.png", summary.generalisation(first.game, rows))
                _write(out, result)
        return result

    def _trainer(self, recipe: Recipe) -> Trainer:
        jit_cache.evict_if_full()
        return self._new_trainer(recipe, varied=self._grid, programs=self._programs)

    def _name(self, index: int) -> str:
        """Returns a point's folder name, safe for a shell, Windows and `--team role=...`."""
        parts = (f"{name}-{spelled(value)}" for name, value in self._points[index].items())
        name = "_".join([f"{index:0{len(str(len(self._points) - 1))}}", *parts])
        return re.sub(r"[^\w.-]", "-", name, flags=re.ASCII)[:_LONGEST_NAME].rstrip(".")

    def _claim(self, out: Path, resume: bool, held: ExitStack, header: dict[str, Any]) -> None:
        with folder.unusable_named(out):
            if not folder.take(out, _FILE, resume, held):
                return _write(out, header)
        try:
            stored = json.loads(read_text(out / _FILE, 2**30))
            version, axes = stored["version"], list(stored["grid"].items())
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{describe(out / _FILE)} is damaged: copy it again") from error
        FORMAT.require_readable(version, describe(out / _FILE))
        if axes != list(self._grid.items()):
            raise InputError(
                f"{describe(out)} holds another grid, {quote(dict(axes), 200)}: "
                "repeat that one, or choose another folder"
            )
        return None


def _write(out: Path, data: dict[str, Any]) -> None:
    write_file(out / _FILE, f"{json.dumps(data, indent=1)}\n".encode(), overwrite=True)
