"""One recipe's training, from its first report to a folder with evaluated teams in it."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.errors import JaxRuntimeError

from heistjax._util.headers import StoredFormat
from heistjax.agents import policy_file
from heistjax.agents.learned import Learned
from heistjax.errors import DivergedError, InputError
from heistjax.learn import events, summary
from heistjax.learn.checkpoints import MAKE_ROOM
from heistjax.learn.events import Rows
from heistjax.learn.folder import RunFolder, borrowed_weights, claimed
from heistjax.learn.trainer import LogInterval, RunnerState, Trainer
from heistjax.provenance.fingerprints import digest
from heistjax.runtime import devices, distributed
from heistjax.teams import make_team

EVALUATION = StoredFormat("run.evaluation", 1)
CHECKPOINT_SECONDS = 60.0

_OUT_OF_MEMORY = re.compile("RESOURCE_EXHAUSTED|Out of memory")


def train_and_evaluate(
    trainer: Trainer,
    out: Path,
    resume: bool,
    tensorboard: bool,
    tell: Callable[[Rows, int], object],
    evaluate_again: bool = True,
) -> tuple[dict[str, Any], Rows]:
    """Train what is left, and evaluate. Returns the evaluation, and on host 0 every report."""
    recipe, options, add_events, saved = trainer.recipe, trainer.recipe.options, None, None
    with opened(trainer, out, resume) as training, ExitStack() as stack:
        if folder := training.folder:
            saved = None if evaluate_again else folder.read_evaluation()
            if tensorboard:
                board = events.events(folder.path / "tensorboard", options.runs, training.rows)
                add_events = stack.enter_context(board)
        if not evaluate_again and (saved := distributed.gather(saved)[0]):
            return saved, training.rows
        for report in training.reports():
            if add_events:
                add_events(report)
            tell(report, recipe.steps)

        teams = [make_team(recipe.game, team | recipe.partners) for team in training.teams]
        result = summary.evaluate_runs(recipe, teams)
        result |= EVALUATION.header() | {"device": devices.describe(trainer.mesh.devices)}
        seconds = sum(row["seconds"] for row in training.rows if row["run"] == 0)
        result["train_seconds"] = distributed.gather(seconds)[0]
        if training.folder:
            summary.plot_curves(out / "curves.png", recipe, {"": training.rows})
            training.folder.write_json("evaluation.json", result)
    return result, training.rows


@contextmanager
def opened(trainer: Trainer, out: Path, resume: bool) -> Iterator["Training"]:
    """Yields the training in a folder, which host 0 holds. Every host must have the same recipe."""
    recipe, training = trainer.recipe, Training(trainer)
    identity = digest([recipe.to_dict(), borrowed_weights(recipe), recipe.own_code])
    distributed.require_same("their recipes", identity)
    with ExitStack() as stack:
        if distributed.rank() == 0:
            training.folder = folder = stack.enter_context(claimed(out, trainer, resume))
            training.rows = folder.read_metrics(folder.checkpoints.reports_done)
        yield training


class Training:
    """Training under way. Hosts meet after host 0 has used the folder, in case that failed."""

    state: RunnerState  # after the last report

    def __init__(self, trainer: Trainer) -> None:
        self.trainer = trainer
        self.folder: RunFolder | None = None
        self.rows: Rows = []
        self.teams: list[dict[str, Learned]] = []  # as last saved

    def reports(self) -> Iterator[Rows]:
        """Yields the reports that are left. A recipe that fails before the first leaves no run."""
        try:
            try:
                yield from self._reports()
            except (MemoryError, JaxRuntimeError, ValueError) as error:
                if not isinstance(error, MemoryError) and not _OUT_OF_MEMORY.search(str(error)):
                    raise
                options = self.trainer.recipe.options
                raise InputError(
                    f"{options.lanes:,} lanes of {options.horizon:,} ticks do not fit in memory: "
                    "lower lanes, horizon or runs, or raise minibatches"
                ) from error
        except InputError as error:
            if self.folder and not isinstance(error, DivergedError):
                self.folder.abandon()
            raise

    def _reports(self) -> Iterator[Rows]:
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
            trained = time.perf_counter()
            found = trainer.evaluate(state) if interval.evaluated else []
            now = time.perf_counter()
            report = [
                _row(index + 1, interval, batch_size, sums, run, trained - began)
                | ({"seconds": now - began, "evaluation": _plain(found[run])} if found else {})
                for run in range(options.runs)
            ]
            began = now
            self.rows += report
            if folder:
                folder.add_metrics(self.rows, len(report))
            if index in {len(intervals) * i // options.snapshots for i in range(options.snapshots)}:
                self._save_policies(state, f"{policy_file.SNAPSHOTS}/policy-{{}}-{index + 1}.npz")
            due = distributed.gather(now - saved_at >= CHECKPOINT_SECONDS)[0]
            if due or index in (0, len(intervals) - 1):
                self._save(index + 1, state)
                saved_at = now
            yield report
            distributed.gather()  # in case what was done with it failed on one host
        self.state = state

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

    def _save_policies(self, state: RunnerState, name: str = "policy-{}.npz") -> None:
        recipe = self.trainer.recipe
        self.teams = [self.trainer.policies(state, run) for run in range(recipe.options.runs)]
        if self.folder:
            for run, team in enumerate(self.teams):
                path, boards = self.folder.path / name.format(run), recipe.trained_seeds.tolist()
                policy_file.save(path, recipe.game, team, recipe.fixed, boards, remedy=MAKE_ROOM)
        distributed.gather()


def _require_finite(numbers: Any, steps: int) -> None:
    if not all(np.isfinite(x).all() for x in jax.tree.leaves(numbers)):
        raise DivergedError(
            f"the loss turned NaN after {steps:,} steps. Any earlier checkpoint stays in its "
            "folder: train in a new one, with a lower learning_rate or reward_scale"
        )


def _plain(metrics: dict[str, float]) -> dict[str, float | None]:
    return {name: x if np.isfinite(x) else None for name, x in metrics.items()}


def _episodes(trainer: Trainer, interval: LogInterval) -> Any:
    """Returns the interval's game and settings. Episodes restart when those change."""
    game = trainer.recipe.stages[interval.stage].game
    return game.id, game.settings


def _row(
    report: int, interval: LogInterval, batch_size: int, sums: Any, run: int, seconds: float
) -> dict[str, Any]:
    def played(totals: dict[str, Any]) -> dict[str, Any]:
        own = {k: float(x[run]) for k, x in totals.items() if k != "live_steps"}
        episodes = int(own.pop("episodes"))
        means = {name: total / episodes if episodes else None for name, total in own.items()}
        return {"episodes": episodes, "metrics": means}

    partners = {k: {name: played(y) for name, y in x.items()} for k, x in sums["partners"].items()}
    return {
        "report": report,
        "run": run,
        "stage": interval.stage,
        "steps": interval.stop * batch_size,
        "seconds": seconds,
        "steps_per_s": float(sums["totals"]["live_steps"][run]) / seconds,
        **played(sums["totals"]),
        **({"partners": partners} if partners else {}),
        **{name: float(x[run]) for name, x in sums["losses"].items()},
    }
