"""The real command line, with the toy games in it: `python -m tests.support.toys sweep dice ...`.

Environment variables set the size of a part, and plant a fault at the Nth file that is written.
"""

import errno
import itertools
import os
import signal
import sys
from pathlib import Path

from heistjax.cli import cluster, main


def start_with_toys(*arguments, start=cluster.start_jax):
    start(*arguments)
    from heistjax import teams
    from heistjax.runtime import compilation
    from heistjax.sweeps import scheduler
    from tests.support.dice import DICE

    scheduler.PART_SEEDS = int(os.environ.get("PART_SEEDS", 100))
    teams.make = lambda game, make=teams.make: DICE if game == "dice" else make(game)
    if "OWN_CACHE" in os.environ:
        compilation.cache_folder = Path(os.environ["OWN_CACHE"])
    if "train" in sys.argv:
        add_puzzles()
    if fault := os.environ.get("FAULT"):
        plant(*fault.split())


def add_puzzles():
    from heistjax.learn import runs, stored_recipes
    from tests.support import puzzles

    def load(name, changes):
        small = {"steps": 1024, "lanes": 32, "horizon": 4, "units": 4, "eval_seeds": 8}
        return puzzles.recipe(**small, optimiser="adam", recurrent=False, **changes)

    def evaluate_runs(recipe, teams):
        """Leaves each host's own copy of the parameters where the test can read it."""
        path = Path(os.environ["KEEP"])
        runs.policy_file.save(path, recipe.game, last, {})
        return {}

    def run(trainer, state, interval, usual=runs.Trainer.train):
        state, sums = usual(trainer, state, interval)
        actors = state.train_state.params["actors"]
        own = runs.jax.tree.map(lambda x: x.addressable_data(0)[0, 0], actors)
        last.update(trainer.networks._policies(own, False))
        return state, sums

    last = {}
    runs.CHECKPOINT_SECONDS = 0
    stored_recipes.parse = lambda name, changes, stored: [load(name, *changes)]
    runs.summary.evaluate_runs, runs.Trainer.train = evaluate_runs, run


def plant(kind, when):
    files, fsync = itertools.count(1), os.fsync

    def faulty(file):
        if next(files) == int(when):
            if kind == "ENOSPC":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.kill(os.getpid(), getattr(signal, kind))
        fsync(file)

    os.fsync = faulty


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    cluster.start_jax = start_with_toys
    sys.exit(main())
