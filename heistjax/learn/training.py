"""`train`: from a recipe to a folder with trained teams in it."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import jax
import numpy as np

from heistjax import __version__, devices, hosts, learned
from heistjax.errors import InputError, checked_progress
from heistjax.fingerprints import digest
from heistjax.learn import events, recipes, summary
from heistjax.learn.events import Rows
from heistjax.learn.folder import FORMAT, VERSION, Folder, borrowed_weights
from heistjax.learn.recipes import Recipe
from heistjax.learn.trainer import Block, Carry, Trainer
from heistjax.learned import Learned
from heistjax.teams import make_team

CHECKPOINT_SECONDS = 60.0


def train(
    recipe: str | Path | Recipe,
    out: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    tensorboard: bool = False,
    on_report: Callable[[Rows, int], object] | None = None,
) -> dict[str, Any]:
    """Train by a recipe's name or file, and return the evaluation that is also saved in `out`.

    `settings` changes the recipe's options, its `steps`, or the game's settings in training.
    `on_report` is called with each report, as a row for each run, and the steps to train in all.

    After `jax.distributed.initialize`, every host must make the same call. Host 0 alone uses `out`.
    """
    with hosts.together(), ExitStack() as stack:
        if not isinstance(recipe, Recipe):
            recipe = recipes.load(recipe, settings)
        tell = checked_progress(on_report, "on_report")
        hosts.require_same("their recipes", digest([recipe.to_dict(), borrowed_weights(recipe)]))
        if tensorboard:
            events.writer_class()
        options, run = recipe.options, _Run(Trainer(recipe))
        add_events = None
        if hosts.rank() == 0:
            run.folder = folder = stack.enter_context(Folder(out, recipe, resume))
            run.rows = folder.read_metrics(folder.reports_done)
            if tensorboard:
                board = events.events(folder.path / "tensorboard", options.runs, run.rows)
                add_events = stack.enter_context(board)
        for report in run.reports():
            if add_events:
                add_events(report)
            tell(report, run.trainer.rounds * options.lanes * options.horizon)
            hosts.gather()  # in case either failed on one host

        teams = [make_team(recipe.game, team | recipe.fixed) for team in run.teams]
        result = summary.judge(recipe, [x.replace(name=f"run {i}") for i, x in enumerate(teams)])
        result |= {"format": f"{FORMAT}.evaluation", "version": VERSION, "heistjax": __version__}
        result["device"] = devices.describe(run.trainer.mesh.devices)
        seconds = sum(row["seconds"] for row in run.rows if row["run"] == 0)
        result["train_seconds"] = hosts.gather(seconds)[0]
        if run.folder:
            summary.draw_curves(run.folder.path / "curves.png", recipe, run.rows)
            run.folder.write_json("evaluation.json", result)
    return result


class _Run:
    """Training under way. Hosts meet after host 0 has used the folder, in case that failed."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.folder: Folder | None = None
        self.rows: Rows = []
        self.teams: list[dict[str, Learned]] = []  # as last saved

    def reports(self) -> Iterator[Rows]:
        """Train what is left, adding each report to `rows` and to the folder."""
        trainer, folder = self.trainer, self.folder
        blocks, options = trainer.blocks, trainer.recipe.options
        per_round, began = options.lanes * options.horizon, time.perf_counter()
        done = hosts.gather(folder and folder.reports_done)[0]
        carry, saved_at = self._start(done), began
        if done == len(blocks):
            self._save_policies(carry)

        for index in range(done, len(blocks)):
            block = blocks[index]
            if index and _episodes(trainer, block) != _episodes(trainer, blocks[index - 1]):
                carry = trainer.enter(carry, block)
            carry, sums = trainer.run(carry, block)
            _require_finite((sums, trainer.fetch(carry.learning.params)), block.start * per_round)
            now = time.perf_counter()
            report = [
                _row(index + 1, block, per_round, sums, run, now - began)
                for run in range(options.runs)
            ]
            began = now
            self.rows += report
            if folder:
                folder.write_metrics(self.rows)
            due = hosts.gather(now - saved_at >= CHECKPOINT_SECONDS)[0]
            if due or index in (0, len(blocks) - 1):
                self._save(index + 1, carry)
                saved_at = now
            yield report

    def _start(self, done: int) -> Carry:
        carry = self.trainer.start(self.trainer.blocks[max(done - 1, 0)], done)
        if not done:
            return carry
        carry = self.trainer.fetch(carry)
        if self.folder:
            carry = self.folder.restore(carry)
        hosts.gather()
        return self.trainer.deal(hosts.from_first(carry))

    def _save(self, reports: int, carry: Carry) -> None:
        # Policies go first, so that a kill in between leaves none older than the checkpoint.
        self._save_policies(carry)
        carry = self.trainer.fetch(carry)
        if self.folder:
            self.folder.save(reports, carry)
        hosts.gather()

    def _save_policies(self, carry: Carry) -> None:
        recipe = self.trainer.recipe
        self.teams = [self.trainer.policies(carry, run) for run in range(recipe.options.runs)]
        if self.folder:
            for run, team in enumerate(self.teams):
                learned.save(self.folder.policy(run), recipe.game, team, recipe.fixed)
        hosts.gather()


def _require_finite(numbers: Any, steps: int) -> None:
    if not all(np.isfinite(x).all() for x in jax.tree.leaves(numbers)):
        raise InputError(
            f"the loss turned NaN after {steps:,} steps. Any earlier checkpoint stays in its "
            "folder: train in a new one, with a lower learning_rate or reward_scale"
        )


def _episodes(trainer: Trainer, block: Block) -> Any:
    """Episodes under way go on into a stage, unless it has another game or other settings."""
    game = trainer.recipe.stages[block.stage].game
    return game.id, game.settings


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
