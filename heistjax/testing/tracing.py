"""Checks that read a game's traced programs. Nothing compiles."""

import random
from collections.abc import Callable, Iterator
from typing import Any

import chex
import jax
import numpy as np
from jax.extend import core

from heistjax._util import settings
from heistjax.core import Game
from heistjax.errors import InputError
from heistjax.provenance.tracing import all_ours, cache_scope, unknown_hash
from heistjax.testing.recording import Recording, idle_actions, named_leaves

_TRACES = 12  # a coin that is tossed while tracing falls alike in all of them once in 2,048
_USE_RNG = "draw from heistjax.rng, as in rng.below(rng.draw(seed, stream, tick), count)"


def _hooks(game: Game) -> dict[str, tuple[Any, ...]]:
    """Returns for each hook a new function that calls it, and blank arguments after the game."""
    seed, actions = np.uint32(1), idle_actions(game)
    state = jax.eval_shape(reset := lambda x, seed: x.reset(seed, x.rules), game, seed)
    return {
        "_reset": (lambda *given: reset(*given), seed),
        "_observe": (lambda x, state: x.observe(state, x.rules), state),
        "_step": (lambda x, state, actions: x.step(state, actions, x.rules), state, actions),
    }


def types(play: Recording) -> Iterator[str]:
    game = play.game
    state, views, (after, _) = (jax.eval_shape(f, game, *x) for f, *x in _hooks(game).values())
    stepped = named_leaves(after)
    for name, old in named_leaves(state).items():
        if _type(old) != _type(stepped[name]):
            yield (
                f"the state's type drifts: {name} is {_type(old)} from _reset and "
                f"{_type(stepped[name])} from _step. Make them the same, with astype"
            )
    for role in game.roles:
        wanted = {f"obs.{x.name}": (x.shape, x.dtype) for x in role.features}
        wanted |= {f"legal.{x.name}": ((len(x.choices),), "bool") for x in role.heads}
        seen = named_leaves(views[role.name])
        for name, (shape, dtype) in (wanted | {"active": ((), "bool")}).items():
            found = seen.pop(name)
            if (found.shape, found.dtype) != ((len(role.seats), *shape), dtype):
                yield (
                    f"{name} of {role.name} is {found.dtype}{list(found.shape[1:])}, and is "
                    f"declared as {dtype}{list(shape)}: use astype, or change its Feature"
                )
        for name in seen:
            yield f"{role.name} sees {name}, which is not declared: give it a Feature"


def _type(array: Any) -> str:
    return f"{'weak ' * array.weak_type}{array.dtype}{list(array.shape)}"


def randomness(play: Recording) -> Iterator[str]:
    game, ours = play.game, all_ours(play.game)
    for hook, (function, *arguments) in _hooks(game).items():
        constants = []
        for _ in range(1 if ours else _TRACES):
            before = _generators()
            with cache_scope("" if ours else unknown_hash()):
                traced = _trace(function, game, *arguments)
            for name in (name for name, now in _generators().items() if now != before[name]):
                yield f"{hook} uses {name}, which runs only once under jit: {_USE_RNG}"
            contents = list(_contents(traced))
            operations = {x for x in contents if isinstance(x, str)}
            if any(x.startswith(("random_", "threefry", "rng_")) for x in operations):
                yield f"{hook} uses jax.random, whose draws change with JAX's flags: {_USE_RNG}"
            if operations & {"pure_callback", "io_callback"}:
                yield f"{hook} calls back into Python, where no seed decides: use jax.numpy alone"
            constants.append([np.asarray(x).tobytes() for x in contents])
            if constants[-1] != constants[0]:
                yield (
                    f"{hook} differs each time that it is traced, as it would with an unseeded "
                    f"generator, a clock or a counter: keep counts in the state, and {_USE_RNG}"
                )


def _trace(function: Callable[..., Any], *arguments: Any) -> core.ClosedJaxpr:
    return jax.make_jaxpr(lambda *given: function(*given))(*arguments)


def _generators() -> dict[str, Any]:
    numpy = jax.tree.map(lambda x: np.asarray(x).tolist(), np.random.get_state(legacy=False))
    return {"Python's random": random.getstate(), "numpy.random": numpy}


def _contents(program: Any) -> Iterator[Any]:
    """Yields the name of each operation, and each constant."""
    yield from getattr(program, "consts", ())
    program = getattr(program, "jaxpr", program)
    yield from (x.val for x in program.outvars if isinstance(x, core.Literal))
    for equation in program.eqns:
        yield equation.primitive.name
        yield from (x.val for x in equation.invars if isinstance(x, core.Literal))
        for inner in jax.tree.leaves(equation.params):
            if isinstance(inner, core.Jaxpr | core.ClosedJaxpr):
                yield from _contents(inner)


def retracing(play: Recording) -> Iterator[str]:
    chex.clear_trace_counter()
    traced = jax.jit(chex.assert_max_traces(lambda game: None, n=1))
    traced.trace(play.game)
    for name in settings.declared(play.game.rules):
        try:
            traced.trace(varied(play.game, name) or play.game)
        except AssertionError:
            yield (
                f"a change of the rule {name} compiles the game again: leave out static=True, or "
                "make it a setting of the game's class if it sets a shape"
            )


def varied(game: Game, name: str) -> Game | None:
    """Returns `game` with another value of one setting, larger if it may be.

    It returns None if no other value is allowed, or if the setting is text.
    """
    spec = game.declared[name]
    if spec.kind is str:
        return None
    value: Any = game.settings[name]
    step = 1 + spec.odd
    others = [2 * value + spec.odd, value + step, spec.high, value - step, spec.low]
    for other in [not value] if spec.kind is bool else others:
        try:
            if other != value:
                return game.configure(**{name: other})
        except InputError:  # out of range, or at odds with another setting
            continue
    return None
