"""`train`: from a recipe to a folder with trained teams in it."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import jax
import numpy as np

from heistjax._util.files import refuse_url
from heistjax._util.headers import StoredFormat
from heistjax.agents import policy_file
from heistjax.agents.learned import Learned
from heistjax.errors import InputError, checked_progress
from heistjax.learn import events, recipes, summary
from heistjax.learn.events import Rows
from heistjax.learn.folder import RunFolder, borrowed_weights, claimed
from heistjax.learn.recipes import Recipe
from heistjax.learn.trainer import LogInterval, RunnerState, Trainer
from heistjax.runtime import devices, distributed
from heistjax.runtime.teams import make_team
from heistjax.sweeps.fingerprints import digest

EVALUATION = StoredFormat("run.evaluation", 1)
CHECKPOINT_SECONDS = 60.0


def train(
    recipe: str | Path | Recipe,
    out: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    tensorboard: bool = False,
    on_report: Callable[[Rows, int], object] | None = None,
    deterministic: bool = False,
) -> dict[str, Any]:
    """Train a team on the device, and then evaluate it.

    After `jax.distributed.initialize`, every host must make the same call. Host 0 alone uses `out`.

    Args:
        recipe: A shipped recipe's name, or a TOML file.
        out, resume: A new folder for the run, or with `resume` one to go on from.
        settings: Changes to the recipe's options, its `steps`, or the game's settings in training.
        tensorboard: Whether to write TensorBoard events too.
        on_report: Called with each report, as a row for each run, and the steps to train in all.
        deterministic: Whether a GPU keeps to operations that give the same bits on every run.
    Returns:
        What is also saved as `evaluation.json`.
    Raises:
        InputError: For a bad recipe, a folder in use or of another run, a full disk or a NaN loss.
    """
    # In 32 bits whatever the caller's mode, so that a run and its checkpoints are the same.
    with distributed.together(), jax.enable_x64(False), ExitStack() as stack:
        refuse_url(Path(out))
        if not isinstance(recipe, Recipe):
            recipe = recipes.load(recipe, settings)
        tell = checked_progress(on_report, "on_report")
        identity = digest([recipe.to_dict(), borrowed_weights(recipe)])
        distributed.require_same("their recipes", identity)
        if tensorboard:
            events.writer_class()
        options, trainer, add_events = recipe.options, Trainer(recipe, deterministic), None
        training = _Training(trainer)
        if distributed.rank() == 0:
            training.folder = folder = stack.enter_context(claimed(out, recipe, resume))
            training.rows = folder.read_metrics(folder.checkpoints.reports_done)
            if tensorboard:
                board = events.events(folder.path / "tensorboard", options.runs, training.rows)
                add_events = stack.enter_context(board)
        for report in training.reports():
            if add_events:
                add_events(report)
            tell(report, trainer.intervals[-1].stop * options.lanes * options.horizon)
            distributed.gather()  # in case either failed on one host

        teams = [make_team(recipe.game, team | recipe.fixed) for team in training.teams]
        result = summary.evaluate_runs(recipe, teams)
        result |= EVALUATION.header() | {"device": devices.describe(trainer.mesh.devices)}
        seconds = sum(row["seconds"] for row in training.rows if row["run"] == 0)
        result["train_seconds"] = distributed.gather(seconds)[0]
        if training.folder:
            summary.plot_curves(training.folder.path / "curves.png", recipe, training.rows)
            training.folder.write_json("evaluation.json", result)
    return result


class _Training:
    """Training under way. Hosts meet after host 0 has used the folder, in case that failed."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.folder: RunFolder | None = None
        self.rows: Rows = []
        self.teams: list[dict[str, Learned]] = []  # as last saved

    def reports(self) -> Iterator[Rows]:
        """Train what is left, adding each report to `rows` and to the folder."""
        trainer, folder = self.trainer, self.folder
        intervals, options = trainer.intervals, trainer.recipe.options
        batch_size, began = options.lanes * options.horizon, time.perf_counter()
        done = distributed.gather(folder and folder.checkpoints.reports_done)[0]
        state, saved_at = self._start(done), began
        if done and folder:
            steps, total = (intervals[x - 1].stop * batch_size for x in (done, len(intervals)))
            logging.getLogger("heistjax").info(f"going on from step {steps:,} of {total:,}")
        if done == len(intervals):
            self._save_policies(state)

        for index in range(done, len(intervals)):
            interval = intervals[index]
            if index and _episodes(trainer, interval) != _episodes(trainer, intervals[index - 1]):
                state = trainer.reset_envs(state, interval)
            state, sums = trainer.train(state, interval)
            params = trainer.all_gather(state.train_state.params)
            _require_finite((sums, params), interval.start * batch_size)
            now = time.perf_counter()
            report = [
                _row(index + 1, interval, batch_size, sums, run, now - began)
                for run in range(options.runs)
            ]
            began = now
            self.rows += report
            if folder:
                folder.write_metrics(self.rows)
            due = distributed.gather(now - saved_at >= CHECKPOINT_SECONDS)[0]
            if due or index in (0, len(intervals) - 1):
                self._save(index + 1, state)
                saved_at = now
            yield report

    def _start(self, done: int) -> RunnerState:
        state = self.trainer.start(self.trainer.intervals[max(done - 1, 0)], done)
        if not done:
            return state
        state = self.trainer.all_gather(state)
        if self.folder:
            state = self.folder.checkpoints.restore(state)
        distributed.gather()
        return devices.shard(distributed.from_first(state), self.trainer.mesh)

    def _save(self, reports: int, state: RunnerState) -> None:
        # Policies go first, so that a kill in between leaves none older than the checkpoint.
        self._save_policies(state)
        state = self.trainer.all_gather(state)
        if self.folder:
            self.folder.checkpoints.save(reports, state)
        distributed.gather()

    def _save_policies(self, state: RunnerState) -> None:
        recipe = self.trainer.recipe
        self.teams = [self.trainer.policies(state, run) for run in range(recipe.options.runs)]
        if self.folder:
            for run, team in enumerate(self.teams):
                path = self.folder.path / f"policy-{run}.npz"
                policy_file.save(path, recipe.game, team, recipe.fixed)
        distributed.gather()


def _require_finite(numbers: Any, steps: int) -> None:
    if not all(np.isfinite(x).all() for x in jax.tree.leaves(numbers)):
        raise InputError(
            f"the loss turned NaN after {steps:,} steps. Any earlier checkpoint stays in its "
            "folder: train in a new one, with a lower learning_rate or reward_scale"
        )


def _episodes(trainer: Trainer, interval: LogInterval) -> Any:
    """Episodes under way go on into a stage, unless it has another game or other settings."""
    game = trainer.recipe.stages[interval.stage].game
    return game.id, game.settings


def _row(
    report: int, interval: LogInterval, batch_size: int, sums: Any, run: int, seconds: float
) -> dict[str, Any]:
    totals, losses = ({k: float(v[run]) for k, v in sums[x].items()} for x in ("totals", "losses"))
    episodes, live_steps = int(totals.pop("episodes")), totals.pop("live_steps")
    return {
        "report": report,
        "run": run,
        "stage": interval.stage,
        "steps": interval.stop * batch_size,
        "seconds": seconds,
        "steps_per_s": live_steps / seconds,
        "episodes": episodes,
        "metrics": {name: total / episodes if episodes else None for name, total in totals.items()},
        **losses,
    }
