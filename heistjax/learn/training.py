"""`train`: from a recipe to a folder with trained teams in it."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import jax
import numpy as np

from heistjax import learned
from heistjax.errors import InputError
from heistjax.files import describe
from heistjax.learn import events, recipes, summary
from heistjax.learn.events import Rows
from heistjax.learn.folder import Folder
from heistjax.learn.recipes import Recipe
from heistjax.learn.trainer import Block, Carry, Trainer
from heistjax.teams import make_team

CHECKPOINT_SECONDS = 60.0


def train(
    recipe: str | Path | Recipe,
    out: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    tensorboard: bool = False,
    progress: Callable[[Rows, int], object] | None = None,
) -> dict[str, Any]:
    """Train by a recipe's name or file, and return the evaluation that is also saved in `out`.

    `settings` changes the recipe's options, its `steps`, or the game's settings in training.
    `progress` is called with each report, as a row for each run, and the steps to train in all.
    """
    if not isinstance(recipe, Recipe):
        recipe = recipes.load(recipe, settings)
    if tensorboard:
        events.writer_class()
    options, trainer = recipe.options, Trainer(recipe)
    with ExitStack() as stack:
        folder = stack.enter_context(Folder(out, recipe, resume))
        rows, add_events = folder.read_metrics(folder.reports_done), None
        if tensorboard:
            board = events.events(folder.path / "tensorboard", options.runs, rows)
            add_events = stack.enter_context(board)
        for report in _reports(trainer, folder, rows):
            if add_events:
                add_events(report)
            if progress:
                progress(report, trainer.rounds * options.lanes * options.horizon)

        summary.draw_curves(folder.path / "curves.png", recipe, rows)
        teams = []
        for run in range(options.runs):
            stored = learned.load(folder.policy(run), recipe.game) | recipe.fixed
            teams.append(make_team(recipe.game, stored).replace(name=f"run {run}"))
        result = summary.judge(recipe, teams)
        result["train_seconds"] = sum(row["seconds"] for row in rows if row["run"] == 0)
        folder.write_json("evaluation.json", result)
    return result


def _reports(trainer: Trainer, folder: Folder, rows: Rows) -> Iterator[Rows]:
    """Train what is left, adding each report to `rows` and to the folder."""
    blocks, done, options = trainer.blocks, folder.reports_done, trainer.recipe.options
    began = saved_at = time.perf_counter()
    carry = trainer.start(blocks[max(done - 1, 0)], done)
    carry = folder.restore(carry) if done else carry
    per_round = options.lanes * options.horizon
    if done == len(blocks):
        _save_policies(folder, trainer, carry)

    for index in range(done, len(blocks)):
        block = blocks[index]
        if index and _episodes(trainer, block) != _episodes(trainer, blocks[index - 1]):
            carry = trainer.enter(carry, block)
        carry, sums = trainer.run(carry, block)
        if not all(np.isfinite(x).all() for x in jax.tree.leaves((sums, carry.learning.params))):
            raise InputError(
                f"the loss turned NaN after {block.start * per_round:,} steps. Any earlier "
                f"checkpoint stays in {describe(folder.path)}: "
                "train in a new folder, with a lower learning_rate or reward_scale"
            )
        now = time.perf_counter()
        report = [
            _row(index + 1, block, per_round, sums, run, now - began) for run in range(options.runs)
        ]
        began = now
        rows += report
        folder.write_metrics(rows)
        if index in (0, len(blocks) - 1) or now - saved_at >= CHECKPOINT_SECONDS:
            # Policies go first, so that a kill in between leaves none older than the checkpoint.
            _save_policies(folder, trainer, carry)
            folder.save(index + 1, carry)
            saved_at = now
        yield report


def _episodes(trainer: Trainer, block: Block) -> Any:
    """Episodes under way go on into a stage, unless it has another game or other settings."""
    game = trainer.recipe.stages[block.stage].game
    return game.id, game.settings


def _save_policies(folder: Folder, trainer: Trainer, carry: Carry) -> None:
    recipe = trainer.recipe
    for run in range(recipe.options.runs):
        learned.save(folder.policy(run), recipe.game, trainer.policies(carry, run), recipe.fixed)


def _row(
    report: int, block: Block, per_round: int, sums: Any, run: int, seconds: float
) -> dict[str, Any]:
    totals, losses = (
        {k: float(v[run]) for k, v in sums[part].items()} for part in ("totals", "losses")
    )
    episodes, live_steps = int(totals.pop("episodes")), totals.pop("live_steps")
    return {
        "report": report,
        "run": run,
        "stage": block.stage,
        "steps": block.stop * per_round,
        "seconds": seconds,
        "steps_per_s": live_steps / seconds,
        "episodes": episodes,
        "metrics": {name: total / episodes if episodes else None for name, total in totals.items()},
        **losses,
    }
