"""One episode stepped from Python, in the reference engine or, for a user's game, in their own."""

import functools
from typing import Any

import jax
import numpy as np
from jax import Array

from heistjax import registry
from heistjax._util import forks
from heistjax._util.modes import standard_promotion
from heistjax.core import Game, Plain, State
from heistjax.core.validation import metrics
from heistjax.provenance.tracing import cache_scope, trace_hash
from heistjax.reference import Engine


class Engines:
    """Makes an `Engine` for each seed. A user's game is played as it was when this was made."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._hash = None if registry.is_stock(game) else trace_hash(game)

    def __call__(self, seed: int) -> Engine:
        if self._hash is None:
            return registry.make_reference(self.game, seed)
        return _Compiled(self.game, self._hash, seed)


class _Compiled:
    def __init__(self, game: Game, hashed: str, seed: int) -> None:
        self._game, self._hash = game, hashed
        self._state, self._board, self._held_out, self._seen = self._call(_reset, np.uint32(seed))

    def board(self) -> Plain:
        return _plain(self._board)

    def held_out(self) -> bool:
        return bool(self._held_out)

    def snapshot(self) -> Plain:
        return _plain(self._seen["state"])

    def observe(self) -> Plain:
        return {role: _plain(view._asdict()) for role, view in self._seen["views"].items()}

    def metrics(self) -> Plain:
        return _plain(self._game.refine(self._seen["metrics"]))

    def step(self, actions: Plain) -> Plain:
        chosen = jax.tree.map(np.int32, actions, is_leaf=lambda x: isinstance(x, list))
        self._state, outcome, self._seen = self._call(_step, self._state, chosen)
        return _plain(outcome._asdict()) | {"metrics": self.metrics()}

    def _call(self, function: Any, *arguments: Any) -> Any:
        forks.refuse_if_forked()
        with cache_scope(self._hash):
            return jax.device_get(function(self._game, *arguments))


_plain = functools.partial(jax.tree.map, lambda x: np.asarray(x).tolist())


@standard_promotion
def _seen(game: Game, state: State) -> dict[str, Any]:
    seen = {"state": game.snapshot(state, game.rules), "views": game.observe(state, game.rules)}
    return seen | {"metrics": metrics(game.metrics(state, game.rules), game.metric_names)}


@jax.jit
def _reset(game: Game, seed: Array) -> Any:
    state = game.reset(seed, game.rules)
    return state, game.describe_board(state), game.held_out(state), _seen(game, state)


@jax.jit
def _step(game: Game, state: State, actions: Any) -> Any:
    state, outcome = game.step(state, actions, game.rules)
    return state, outcome, _seen(game, state)
