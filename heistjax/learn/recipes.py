"""Recipes: what to train and how, read from TOML and checked before anything compiles."""

import dataclasses
import math
import os
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from flax import traverse_util

from heistjax._util import settings
from heistjax._util.files import describe, listed, read_text
from heistjax._util.headers import StoredFormat
from heistjax._util.settings import Setting, choice, setting
from heistjax.agents.networks import Shape
from heistjax.agents.policy_file import SHIPPED
from heistjax.core import Game, Team
from heistjax.errors import InputError, quote, unknown
from heistjax.registry import make
from heistjax.runtime.teams import make_team

FORMAT = StoredFormat("recipe", 1)
MOST_BYTES, LONGEST_LINE = 2**16, 1000  # of a file
MOST_STEPS = 10**12
MOST_STORED = 2**32  # numbers in the views that are held at once

_STAGE_KEYS = ("game", "steps", "settings", "anneal", "imitation", "takeover")
_TABLES = ("version", "fixed", "networks", "teacher", "stages", *_STAGE_KEYS)
_STEPS, _SHARE = Setting(1, low=1, high=MOST_STEPS), Setting(0.0, low=0, high=1)

Ends = tuple[float, float]  # a stage's first value and its last


@dataclasses.dataclass(frozen=True)
class Options:
    """Everything about a learner. `docs/training.md` has the meanings."""

    learner: str = choice("learner", "ppo", "qmix")
    seed: int = setting(0, low=0, high=2**31 - 1)
    runs: int = setting(1, low=1, high=256)
    lanes: int = setting(256, low=1, high=2**20)
    horizon: int = setting(32, low=1, high=4096)
    shared: bool = setting(False)
    optimiser: str = choice("optimiser", "muon", "adam")
    learning_rate: float = setting(3e-3, low=0, high=1e9)
    max_grad_norm: float = setting(0.5, low=1e-6, high=1e9)
    discount: float = setting(0.99, low=0, high=1)
    trace_decay: float = setting(0.95, low=0, high=1)
    reward_scale: float = setting(1.0, low=1e-6, high=1e6)
    minibatches: int = setting(8, low=1, high=2**20)
    critic: str = choice("critic", "own", "central")
    epochs: int = setting(1, low=1, high=100)
    clip: float = setting(0.2, low=0, high=10)
    entropy: float = setting(0.01, low=0, high=1)
    value_weight: float = setting(0.5, low=0, high=100)
    buffer: int = setting(16, low=1, high=10**6)
    target_rate: float = setting(0.02, low=0, high=1)
    exploration: float = setting(0.05, low=0, high=1)
    exploration_share: float = setting(0.3, low=1e-6, high=1)
    reports: int = setting(100, low=1, high=10**4)
    eval_seeds: int = setting(10_000, low=1, high=10**7)


@dataclasses.dataclass(frozen=True)
class Stage:
    game: Game
    steps: int
    anneal: dict[str, Ends]  # by rule
    schedules: dict[str, Ends]  # "entropy", "takeover" and "imitation.ROLE"

    def game_at(self, progress: float) -> Game:
        """The game when `progress` of the stage, from 0 to 1, is done."""
        now = {
            name: first + (last - first) * progress for name, (first, last) in self.anneal.items()
        }
        kinds = self.game.declared
        return self.game.configure(
            **{k: round(v) if kinds[k].kind is int else v for k, v in now.items()}
        )

    def value_at(self, name: str, progress: float, default: float = 0.0) -> float:
        first, last = self.schedules.get(name, (default, default))
        return first + (last - first) * progress

    def to_dict(self) -> dict[str, Any]:
        head = {"game": self.game.id, "steps": self.steps, "settings": self.game.settings}
        schedules = traverse_util.unflatten_dict(self.schedules, sep=".")
        return head | {"anneal": self.anneal} | schedules


@dataclasses.dataclass(frozen=True)
class Recipe:
    game: Game  # on which the team is judged: at the recipe's size, under the standard rules
    options: Options
    shapes: dict[str, Shape]  # by role
    fixed: dict[str, str]  # by role: the policy that holds it instead of a learner
    teacher: dict[str, Any]  # "team" and its settings, or nothing
    stages: tuple[Stage, ...]

    def scripted(self, game: Game) -> Team:
        """The fixed policies, and in the other seats the teacher, or idlers."""
        changes = {name: value for name, value in self.teacher.items() if name != "team"}
        others: Any = {role.name: "idle" for role in game.roles}
        if self.teacher:
            others = make_team(game, self.teacher["team"], **changes).policies
        return make_team(game, others | self.fixed).replace(name="")

    def to_dict(self) -> dict[str, Any]:
        """Every value, with nothing left to a default. `parse` takes it back."""
        return {
            "version": FORMAT.version,
            "game": self.game.id,
            "settings": settings.values(self.game),
            **settings.values(self.options),
            "networks": {role: settings.values(shape) for role, shape in self.shapes.items()},
            "fixed": self.fixed,
            "teacher": self.teacher,
            "stages": [stage.to_dict() for stage in self.stages],
        }


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in listed(SHIPPED, "*.toml")}


def load(recipe: str | Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A recipe by name or from a file, with options, `steps` or game settings changed."""
    known, path = shipped(), Path(recipe)
    if str(recipe) in known:
        path = known[str(recipe)]
    elif not path.suffix and not os.path.lexists(path):
        raise unknown("recipe", str(recipe), known)
    text = read_text(path, MOST_BYTES)
    # A dotted key costs tomllib the square of its length.
    if any(len(line) > LONGEST_LINE for line in text.split("\n")):
        raise InputError(
            f"{describe(path)} has a line of over {LONGEST_LINE:,} characters: split it"
        )
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{describe(path)} is not valid TOML: {error}") from error
    return parse(table, changes)


def parse(
    table: Mapping[str, Any],
    changes: Mapping[str, Any] | None = None,
    find_game: Callable[[str], Game] = make,
) -> Recipe:
    declared = settings.declared(Options) | settings.declared(Shape)
    _check_keys(table, declared, "recipe key", _TABLES)
    FORMAT.require_readable(table.get("version", 1), "this recipe")
    game = find_game(_typed(table, "game", str))

    changes = settings.canonical(changes or {}, ["steps", *declared, *game.declared])
    options = settings.changed(Options(), {**table, **changes})
    if options.lanes % options.minibatches:
        raise InputError(
            f"minibatches, {options.minibatches}, must divide lanes, {options.lanes}: "
            f"try lanes = {-(-options.lanes // options.minibatches) * options.minibatches}"
        )
    if "stages" in table and "steps" in table:
        raise InputError("steps is given beside stages: give it in each stage alone")
    overrides = {name: value for name, value in changes.items() if name in game.declared}
    entries = _typed(table, "stages", list, [{}]) or [{}]
    stages = tuple(_stage(table, entry, overrides, find_game) for entry in entries)
    if "steps" in changes:
        stages = _rescaled(stages, int(_STEPS.check("steps", changes["steps"])))

    given = settings.canonical(_typed(table, "settings", dict, {}), game.declared) | overrides
    game = game.configure(**{name: x for name, x in given.items() if game.declared[name].static})
    roles, networks = [role.name for role in game.roles], _typed(table, "networks", dict, {})
    fixed, teacher = _typed(table, "fixed", dict, {}), _typed(table, "teacher", dict, {})
    _check_keys(fixed | networks, {}, "role", roles)
    shapes = {}
    for role in roles:
        own = _typed(networks, role, dict, {})
        _check_keys(own, settings.declared(Shape), "network key")
        shapes[role] = settings.changed(Shape(), {**table, **own, **changes})
    recipe = Recipe(game, options, shapes, fixed, teacher, stages)
    _check_roles(recipe)
    _check_teacher(recipe)
    _check_size(recipe)
    return recipe


def _check_keys(
    table: Mapping[str, Any], declared: dict[str, Setting], kind: str, others: Iterable[str] = ()
) -> None:
    names = [*others, *declared]
    for name in table:
        if name not in names:
            raise unknown(kind, name, names)
        if name in declared:
            wanted = declared[name].kind
            _typed(table, name, wanted if wanted in (str, bool) else (int, float))


def _typed(table: Mapping[str, Any], name: str, kind: Any, default: Any = None) -> Any:
    value = table.get(name, default)
    if not isinstance(value, kind):
        wanted = {str: "text in quotes", bool: "true or false", dict: "a table", list: "a list"}
        found = "is missing" if value is None else f"is {quote(value)}"
        raise InputError(f"{name} {found}: make it {wanted.get(kind, 'a number, without quotes')}")
    return value


def _ends(name: str, given: Any, allowed: Setting) -> Any:
    pair = given if isinstance(given, list | tuple) else [given, given]
    if len(pair) != 2 or not all(isinstance(end, int | float) for end in pair):
        raise InputError(f"{name} is {quote(given)}: write a number, or [first, last]")
    return tuple(allowed.check(name, end) for end in pair)


def _stage(
    table: Mapping[str, Any],
    entry: Any,
    overrides: Mapping[str, Any],
    find_game: Callable[[str], Game],
) -> Stage:
    """What `entry` leaves out comes from the top of the recipe."""
    _typed({"a stage": entry}, "a stage", dict)
    _check_keys(entry, {}, "stage key", [*_STAGE_KEYS, "entropy"])
    merged = {**table, **entry}
    game = find_game(_typed(merged, "game", str))
    for changes in (_typed(table, "settings", dict, {}), _typed(entry, "settings", dict, {})):
        game = game.configure(**changes)

    anneal, imitation = (_typed(merged, name, dict, {}) for name in ("anneal", "imitation"))
    rules = {k: v for k, v in settings.declared(game.rules).items() if v.kind is not bool}
    _check_keys(anneal, {}, "rule to anneal", rules)
    _check_keys(imitation, {}, "role", [role.name for role in game.roles])
    anneal = {k: _ends(f"anneal.{k}", v, rules[k]) for k, v in anneal.items() if k not in overrides}
    schedules = {f"imitation.{role}": given for role, given in imitation.items()}
    schedules |= {"takeover": merged["takeover"]} if "takeover" in merged else {}
    schedules |= {"entropy": entry["entropy"]} if "entropy" in entry else {}
    schedules = {name: _ends(name, given, _SHARE) for name, given in schedules.items()}
    steps = int(_STEPS.check("steps", _typed(merged, "steps", (int, float))))
    return Stage(game.configure(**overrides), steps, anneal, schedules)


def _rescaled(stages: tuple[Stage, ...], steps: int) -> tuple[Stage, ...]:
    total = sum(stage.steps for stage in stages)
    return tuple(dataclasses.replace(s, steps=max(1, s.steps * steps // total)) for s in stages)


def _check_roles(recipe: Recipe) -> None:
    roles = recipe.game.roles
    make_team(recipe.game, recipe.fixed)
    learners = [role for role in roles if role.name not in recipe.fixed]
    if not learners:
        raise InputError("every role is fixed, so nothing would learn: take one out of [fixed]")
    kinds = {(role.features, role.heads, recipe.shapes[role.name]) for role in learners}
    if recipe.options.shared and len(kinds) > 1:
        raise InputError("these roles differ in view, actions or network: set shared = false")
    for stage in recipe.stages:
        if stage.game.roles != roles:
            raise InputError(
                f"a stage on {stage.game.id} has other views or actions than {recipe.game.id}: "
                "change only settings that leave them alone"
            )


def _check_teacher(recipe: Recipe) -> None:
    if recipe.teacher:
        _typed(recipe.teacher, "team", str)
        recipe.scripted(recipe.game)
        if recipe.options.learner != "ppo":
            raise InputError('only PPO learns from a teacher: remove it, or set learner = "ppo"')
    elif any(name != "entropy" for stage in recipe.stages for name in stage.schedules):
        raise InputError('imitation and takeover need a teacher: add teacher.team = "NAME"')


def _check_size(recipe: Recipe) -> None:
    options, roles = recipe.options, recipe.game.roles
    factors = {name: getattr(options, name) for name in ("runs", "lanes", "horizon")}
    factors |= {"buffer": options.buffer} if options.learner == "qmix" else {}
    each = sum(len(role.seats) * math.prod(f.shape) for role in roles for f in role.features)
    if each * math.prod(factors.values()) > MOST_STORED:
        raise InputError(
            f"{' * '.join(factors)} is {math.prod(factors.values()):,} ticks to hold in memory, "
            f"and {MOST_STORED // each:,} is the most for this game: lower one of them"
        )
