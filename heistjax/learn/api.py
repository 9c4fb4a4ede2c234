"""`train`: from a recipe, or a grid of them, to folders with trained teams in them."""

import functools
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import jax

from heistjax._util.files import as_folder
from heistjax._util.grids import Grid
from heistjax.agents.encoding import any_bounds
from heistjax.errors import checked_progress
from heistjax.learn import coplay, events, folder, grids, runs, stored_recipes
from heistjax.learn.events import Rows
from heistjax.learn.recipes import Recipe, Source
from heistjax.learn.trainer import Trainer, refuse_unread
from heistjax.runtime import distributed


def train(
    recipe: Source | Recipe,
    out: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    grid: Grid = None,
    resume: bool = False,
    tensorboard: bool = False,
    on_report: Callable[[Rows, int], object] | None = None,
    deterministic: bool = False,
    engine: str | None = None,
) -> dict[str, Any]:
    """Train a team on the device, and then evaluate it.

    After `jax.distributed.initialize`, every host must make the same call. Host 0 alone uses `out`.

    Args:
        recipe: A shipped recipe's name, a TOML file, or a dictionary of the same. In that, a game,
            a network and a learner may be the objects themselves.
        out, resume: A new folder for the run, or with `resume` one to go on from.
        settings: Changes to the recipe's options, its `steps`, or the game's settings in training.
        grid: Lists of values for those. Each combination is trained in a folder within `out`.
        tensorboard: Whether to write TensorBoard events too.
        on_report: Called with each report, as a row for each run, and the steps to train in all.
            In a grid those are the point's steps, and a row also has its `point` and `points`.
            A recipe's population reports first, and its rows have `population`.
        deterministic: Whether a GPU keeps to operations that give the same bits on every run.
        engine: "xla" or "fused", to force one. By default a CPU fuses the game where it can.
    Returns:
        What is also saved as `evaluation.json`, or for a grid as `grid.json`: `rows`, each with
        its `settings`, `folder` and `metrics`.
    Raises:
        InputError: For a bad recipe, a folder of another run, an option that the learner has no
            use for, or lanes that do not fit in memory.
        TransientError: For a folder in use, a full disk or a lost host.
        DivergedError: If the loss turns NaN.
    """
    # In 32 bits whatever the caller's mode, so that a run and its checkpoints are the same.
    with distributed.together(), jax.enable_x64(False), ExitStack() as stack:
        out = as_folder(out)
        stack.enter_context(any_bounds(resume and distributed.gather(folder.has_begun(out))[0]))
        tell = checked_progress(on_report, "on_report")
        if tensorboard:
            events.writer_class()
        stored = stored_recipes.read(out) if resume else []
        new_trainer = functools.partial(Trainer, deterministic=deterministic, engine=engine)
        if grid:
            source = recipe.to_dict() if isinstance(recipe, Recipe) else recipe
            search = grids.Search(source, settings, grid, stored, new_trainer)
            return search.run(out, resume, tensorboard, tell)
        if not isinstance(recipe, Recipe):
            (recipe,) = stored_recipes.parse(recipe, [settings], stored)
        trainer = new_trainer(coplay.with_population(recipe, out, resume, new_trainer, tell))
        refuse_unread([trainer])
        return runs.train_and_evaluate(trainer, out, resume, tensorboard, tell)[0]
