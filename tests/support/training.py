"""A trainer's state as shapes, which takes tracing but no compiling."""

import jax
import numpy as np

from heistjax.learn.trainer import RunnerState


def state_shapes(trainer):
    config = trainer.config(trainer.intervals[0])
    keys = np.zeros((trainer.mesh.size, trainer.recipe.options.runs, 2), np.uint32)
    env_state, keys = jax.eval_shape(trainer._reset, config, keys)
    train_state, buffer = jax.eval_shape(trainer._init, config, (env_state, keys))
    return RunnerState(train_state, buffer, env_state, keys)
