"""Fictitious co-play (Strouse et al., 2021): the population that a best response then meets."""

import dataclasses
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from heistjax._util.files import describe
from heistjax.agents.policy_file import POPULATION
from heistjax.errors import InputError
from heistjax.learn import folder, runs
from heistjax.learn.events import Rows
from heistjax.learn.recipes import Recipe
from heistjax.learn.trainer import Trainer, refuse_unread
from heistjax.runtime import distributed


def with_population(
    recipe: Recipe,
    out: Path,
    resume: bool,
    new_trainer: Callable[[Recipe], Trainer],
    tell: Callable[[Rows, int], object],
) -> Recipe:
    """Returns `recipe`, having trained what is left of any `population` within `out`."""
    if not recipe.options.population:
        return recipe
    refuse_unread([trainer := new_trainer(recipe.self_play)])
    with ExitStack() as held:
        begun = False
        if distributed.rank() == 0:
            with folder.unusable_named(out):
                begun = folder.take(out, "run.json", resume, held)
            if begun and not folder.has_begun(out / POPULATION):
                raise InputError(f"{describe(out)} holds a run with no population: choose another")
        with runs.opened(trainer, out / POPULATION, resume) as training:
            for report in [] if distributed.gather(begun)[0] else training.reports():
                tell([row | {POPULATION: True} for row in report], recipe.steps)
    networks = [x for x in recipe.own_code if x != recipe.learner.name]
    return dataclasses.replace(recipe, population="@".join([str(out / POPULATION), *networks]))
