"""Training one learner on the tasks, each in a run's folder of its own."""

import functools
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from heistjax._util import grids, settings
from heistjax._util.files import listed, read_text
from heistjax.agents import reckoning
from heistjax.agents.policy_file import POPULATION
from heistjax.errors import InputError, error_context, quote
from heistjax.learn import choices, coplay, recipes, runs, summary
from heistjax.learn.options import DEFAULTS, Options
from heistjax.learn.recipes import Recipe
from heistjax.learn.trainer import Trainer, refuse_unread
from heistjax.runtime import devices, distributed
from heistjax.suites import strangers
from heistjax.suites.entries import BASELINES, Runs
from heistjax.suites.tasks import CURVE_SEEDS, EVALUATIONS, SEEDS, Task
from heistjax.teams import make_team

_FINAL = "final.json"
_FIXED = {"reports": EVALUATIONS, "evaluations": EVALUATIONS, "curve_seeds": CURVE_SEEDS}
_FIXED |= {"eval_seeds": SEEDS}
# What a task fixes, and whatever would give a learner more than its views and its reward.
_BARRED = ["game", "steps", "settings", "stages", "mix", "fixed", "teacher", "start", "runs"]
_BARRED += ["imitation", "takeover", "boards", *_FIXED]


def baseline_recipes() -> dict[str, Path]:
    return {path.stem: path for path in listed(BASELINES, "**/*.toml")}


def options_of(learner: Any, network: Any, recipe: Any, changes: Any) -> tuple[Any, Any]:
    """Returns a learner's options, and the defaults behind them.

    The defaults are those of the tuned baseline that it is most like, for a fair start.
    """
    shipped, table = baseline_recipes(), {}
    if is_baseline := isinstance(learner, str) and learner in shipped:
        table, learner = dict(recipes.read(shipped[learner])), None
    if recipe is not None:
        table |= recipes.read(recipe)
    table |= {k: x for k, x in (("learner", learner), ("network", network)) if x is not None}
    changes = {settings.spelling(k): x for k, x in grids.by_name(changes or None).items()}
    given = table | changes
    if barred := next((name for name in _BARRED if name in given), None):
        raise InputError(f"the suite fixes {barred} for every learner: leave it out")
    if given.get("senses", "") not in ("", reckoning.NAME):
        raise InputError(
            f"a task has raw views, and no senses {quote(given['senses'])}: remove them"
        )
    kind, known = choices.learner(given.get("learner", "ppo")).kind, choices.LEARNERS
    like = next(
        (x for x in ("qmix", "pqn-vdn") if issubclass(kind, known[x.split("-")[0]])), "mappo"
    )
    tuned = recipes.read(shipped[like]) if not is_baseline else {}
    defaults = {k: x for k, x in tuned.items() if k in settings.declared(Options)}
    return (table, changes), DEFAULTS | defaults


def recipe_for(task: Task, options: Any, defaults: Any, count: int) -> Recipe:
    """Returns the recipe that plays as many whole rollouts as fit the task's budget."""
    game, (table, changes) = task.make(), options
    if clash := (changes.keys() | table.get("anneal", {})) & game.declared.keys():
        raise InputError(f"{min(clash)} is a setting of a game, which the task fixes: leave it out")
    table = table | _FIXED | {"game": game, "steps": task.steps, "runs": count}
    if len({(role.features, role.heads) for role in game.roles}) > 1:
        changes = changes | {"shared": False}
    parsed = recipes.parse(table, changes, defaults=defaults).options
    if (rollout := parsed.lanes * parsed.horizon) * EVALUATIONS > task.steps:
        raise InputError(
            f"a rollout of {rollout:,} steps leaves {task.name} fewer than {EVALUATIONS} updates: "
            "lower lanes or horizon"
        )
    return recipes.parse(
        table | {"steps": task.steps // rollout * rollout}, changes, defaults=defaults
    )


def about(recipe: Recipe) -> dict[str, Any]:
    """Returns how a learner was trained, for its stored scores."""
    stored = recipe.to_dict()
    options = {k: x for k, x in stored.items() if isinstance(x, bool | int | float | str)}
    options |= next(iter(stored["networks"].values()))
    options |= {name: list(ends) for name, ends in stored["stages"][0]["anneal"].items()}
    del options["game"], options["version"]
    return {"options": options, "device": devices.describe()}


def trained(
    tasks: Sequence[Task],
    chosen: Sequence[Recipe],
    out: Path,
    engine: str | None,
    tell: Callable[[int, int], object],
    with_strangers: bool,
) -> dict[str, Runs]:
    """Train what is left of each task. `tell` gets the steps of one run so far, and in all."""
    found, sizes = {}, [x.steps * (1 + bool(x.options.population)) for x in chosen]
    new_trainer = functools.partial(Trainer, engine=engine)
    for index, (task, recipe) in enumerate(zip(tasks, chosen, strict=True)):

        def told(rows: Any, steps: int, end: int = sum(sizes[: index + 1])) -> None:
            tell(end - steps * (1 + (POPULATION in rows[0])) + rows[0]["steps"], sum(sizes))

        with error_context(task.name):
            recipe = coplay.with_population(recipe, out / task.name, True, new_trainer, told)
            refuse_unread([trainer := new_trainer(recipe)])
            found[task.name] = _trained(task, trainer, out, told, with_strangers)
        tell(sum(sizes[: index + 1]), sum(sizes))
    return found


def _trained(task: Task, trainer: Trainer, out: Path, tell: Any, with_strangers: bool) -> Runs:
    recipe = trainer.recipe
    with runs.opened(trainer, out / task.name, resume=True) as training:
        finals, beside = distributed.gather(_kept(training))[0]
        if not finals or (with_strangers and not beside):
            for report in training.reports():
                tell(report, recipe.steps)
            finals = [x[task.metric] for x in trainer.evaluate(training.state, SEEDS)]
            if with_strangers:
                teams = [make_team(recipe.game, x | recipe.partners) for x in training.teams]
                beside = strangers.played(task, teams)
            if training.folder:
                training.folder.write_json(_FINAL, {"finals": finals, "strangers": beside})
        steps, curves = summary.curve(training.rows, "evaluation", task.metric)
        own = distributed.gather([steps.tolist(), curves.round(5).tolist()])[0]
        return Runs(own[0], own[1], finals, beside if with_strangers else {})


def _kept(training: runs.Training) -> tuple[list[float], dict[str, list[float]]]:
    """Returns what a finished task's teams scored, alone and with strangers, if that is saved."""
    folder, trainer = training.folder, training.trainer
    if folder and folder.checkpoints.reports_done == len(trainer.intervals):
        with suppress(ValueError, TypeError, KeyError):
            stored = json.loads(read_text(folder.path / _FINAL))
            beside, shape = dict(stored["strangers"]), trainer.recipe.options.runs
            np.array([stored["finals"], *beside.values()], float).reshape(1 + len(beside), shape)
            return stored["finals"], beside
    return [], {}
