"""`derive`: a game with changed rules, in both engines."""

import dataclasses
import functools
import inspect
from typing import Any

import numpy as np

from heistjax import registry
from heistjax._util import settings
from heistjax.core import Change, Game, Plain
from heistjax.core.changes import MASK, Changed, Named, allowed, as_arrays
from heistjax.core.specs import seats_of
from heistjax.errors import InputError, quote, unknown
from heistjax.reference import Engine

_MEMBERS = ("allows", "reward", "observe", "features")


def derive(
    game: str | Game, game_id: str, change: type[Change], reference: type[Change] | None = None
) -> Game:
    """Make a game that is another with changed rules.

    Args:
        game: The game to change, as `make` takes it. Its settings are the new one's defaults.
        game_id: The new game's name and version, such as "gated-v0".
        change: A subclass of `Change`. Its methods get JAX arrays, and are traced.
        reference: The same change written again in plain Python, for `parity` and `verify`. Its
            methods get NumPy arrays. Where it lacks one, both engines run that of `change`.
    Returns:
        The `Game`.
    Raises:
        InputError: For an id that is taken, or a change that does not fit the game.
    """
    base = registry.make(game)
    registry.check_new_id(game_id)
    for given in (change, reference or change):
        _check(given, base)
    rules = _subclass(change, change, type(base.rules))
    own = {x.name for x in dataclasses.fields(change)}
    kept = {k: x for k, x in _fields(base.rules).items() if k not in own}

    cls = _subclass(change, *[Changed] * (not isinstance(base, Changed)), type(base))
    cls.summary, cls._disguise = _summary(change, base), staticmethod(base._disguise)
    cls._changes = *cls._changes, change
    cls._sums_rewards |= cls._reports_returns and rules.reward is not Change.reward
    derived: Game = cls(**_fields(base) | {"id": game_id, "rules": rules(**kept)})

    ours = registry.reference_of(base)
    if engine := ours.Engine if ours else base.reference_engine:
        usual = engine.args[0] if isinstance(base, Changed) else (engine, set(base.declared))
        plain = rules if reference in (None, change) else _subclass(reference, reference, rules)
        cls.reference_engine = staticmethod(functools.partial(_Engine, usual, derived, plain))
    return registry.make(derived)


def _check(change: Any, base: Game) -> None:
    if not (isinstance(change, type) and issubclass(change, Change)):
        raise InputError(f"{quote(change)} is no change: give a subclass of heistjax.Change itself")
    for name in settings.declared(change).keys() & settings.declared(base).keys():
        raise InputError(f"{name} is a size of {base.id}: set it with make, or choose another name")
    roles = [role.name for role in base.roles]
    if "features" in {x.name for x in dataclasses.fields(change)}:
        raise InputError("features has a type annotation, which makes it a field: remove that")
    if not isinstance(change.features, dict):
        raise InputError(f"features must be by role, as in {{{roles[0]!r}: (Feature(...),)}}")
    for name in change.features.keys() - roles:
        raise unknown("role", name, roles)
    untouched = all(getattr(change, x) is getattr(Change, x) for x in _MEMBERS)
    if untouched and not settings.declared(change):
        raise InputError(f"{change.__name__} changes nothing: define allows, reward or observe")


def _subclass(users: Any, *bases: type) -> Any:
    """Returns a class that counts as the user's, since it runs their code."""
    name = f"{bases[-1].__name__}With{users.__name__}"
    return type(name, bases, {"__module__": users.__module__})


def _fields(node: Any) -> dict[str, Any]:
    return {x.name: getattr(node, x.name) for x in dataclasses.fields(node) if x.compare}


def _summary(change: type, base: Game) -> str:
    written = inspect.cleandoc(change.__doc__ or "").partition("\n")[0]
    generated = written.startswith(f"{change.__name__}(")  # as for any dataclass with none
    return f"{base.id}, with changed rules" if generated else written.removesuffix(".")


class _Engine:
    """A game's reference engine, with a change around it as `Changed` puts it around the game."""

    def __init__(self, usual: Any, game: Game, change: Any, seed: int, /, **given: Any) -> None:
        build, known = usual
        self._engine: Engine = build(seed, **{k: x for k, x in given.items() if k in known})
        rules = _fields(game.rules)
        self._change = change(**{k: given.get(k, x) for k, x in rules.items()})
        self._seats = list(seats_of(game.roles))
        self._returns = {seat: 0.0 for _, _, seat in self._seats if game._sums_rewards}
        self.board = getattr(self._engine, "board", dict)
        self.snapshot = getattr(self._engine, "snapshot", dict)
        self._board = as_arrays(self.board())

    def _state(self) -> Named:
        return self._board | as_arrays(self.snapshot())

    def observe(self) -> Plain:
        state, usual, views = self._state(), self._engine.observe(), dict[str, Any]()
        for role, index, seat in self._seats:
            seen = usual[role.name]
            legal = {
                x.name: np.array(seen["legal"][x.name][index])
                & allowed(self._change, seat, x, state)
                for x in role.heads
            }
            obs = as_arrays({name: x[index] for name, x in seen["obs"].items()})
            obs |= {MASK: legal[role.heads[0].name].astype(int)} if MASK in obs else {}
            view = views.setdefault(role.name, {"obs": {}, "legal": {}, "active": seen["active"]})
            for part, own in (("obs", self._change.observe(seat, state, obs)), ("legal", legal)):
                for name, values in own.items():
                    view[part].setdefault(name, []).append(np.asarray(values).tolist())
        return views

    def step(self, actions: Plain) -> Plain:
        before, views = self._state(), self._engine.observe()
        played = {role: {k: list(x) for k, x in own.items()} for role, own in actions.items()}
        shown: dict[str, Named] = {}
        for role, index, seat in self._seats:
            for head in role.heads:
                own = played[role.name][head.name]
                if not allowed(self._change, seat, head, before)[own[index]]:
                    own[index] = head.idle
                legal = views[role.name]["legal"][head.name][index][own[index]]
                shown.setdefault(seat, {})[head.name] = np.int32(own[index] if legal else head.idle)
        outcome, after = self._engine.step(played), self._state()
        for role, index, seat in self._seats:
            paid = outcome["reward"][role.name] = list(outcome["reward"][role.name])
            paid[index] = float(self._change.reward(seat, before, shown[seat], after, paid[index]))
            if self._returns:
                self._returns[seat] += paid[index]
                outcome["metrics"][f"return_{seat}"] = self._returns[seat]
        return outcome
