"""A recipe's stages: what is played for how long, and what changes meanwhile."""

import dataclasses
import numbers
from collections.abc import Callable, Collection, Mapping
from typing import Any

from flax import traverse_util

from heistjax._util import settings
from heistjax._util.settings import Setting
from heistjax.core import Game
from heistjax.errors import InputError, quote
from heistjax.learn.toml_tables import check_keys, typed

MOST_STEPS = 10**12
MOST_MIXED = 256  # values of one rule
STAGE_KEYS = ("game", "steps", "settings", "anneal", "mix", "imitation", "takeover", "bonus")

_STEPS, _SHARE = Setting(1, low=1, high=MOST_STEPS), Setting(0.0, low=0, high=1)

Ends = tuple[float, float]  # a stage's first value and its last


@dataclasses.dataclass(frozen=True)
class Stage:
    game: Game
    steps: int
    anneal: dict[str, Ends]  # by rule, or by option of the learner's own
    schedules: dict[str, Ends]  # "entropy", "takeover", "imitation.ROLE" and "bonus.NAME"
    mix: dict[str, tuple[Any, ...]]  # by rule: the values that an episode draws from

    def game_at(self, progress: float) -> Game:
        """Returns the game when `progress` of the stage, from 0 to 1, is done."""
        kinds = self.game.declared
        now = {k: v for k, v in self._annealed(progress).items() if k in kinds}
        return self.game.configure(
            **{k: round(v) if kinds[k].kind is int else v for k, v in now.items()}
        )

    def holding(self, names: Collection[str]) -> "Stage":
        """Returns this stage with `names` neither annealed, scheduled nor mixed."""
        tables = {"anneal": self.anneal, "schedules": self.schedules, "mix": self.mix}
        kept: Any = {part: {k: x[k] for k in x if k not in names} for part, x in tables.items()}
        return dataclasses.replace(self, **kept)

    def options_at(self, progress: float) -> dict[str, float]:
        return {k: v for k, v in self._annealed(progress).items() if k not in self.game.declared}

    def _annealed(self, progress: float) -> dict[str, float]:
        return {name: _between(ends, progress) for name, ends in self.anneal.items()}

    def value_at(self, name: str, progress: float, default: float = 0.0) -> float:
        return _between(self.schedules.get(name, (default, default)), progress)

    def to_dict(self) -> dict[str, Any]:
        head = {"game": self.game.id, "steps": self.steps, "settings": self.game.settings}
        schedules = traverse_util.unflatten_dict(self.schedules, sep=".")
        return head | {"anneal": self.anneal} | schedules | ({"mix": self.mix} if self.mix else {})


def _between(ends: Ends, progress: float) -> float:
    first, last = ends
    return first + (last - first) * progress


def _ends(name: str, given: Any, allowed: Setting) -> Any:
    pair = given if isinstance(given, list | tuple) else [given, given]
    if len(pair) != 2 or not all(isinstance(end, numbers.Real) for end in pair):
        raise InputError(f"{name} is {quote(given)}: write a number, or [first, last]")
    return tuple(allowed.check(name, end) for end in pair)


def _mixed(name: str, given: Any, allowed: Setting) -> tuple[Any, ...]:
    values = given if isinstance(given, list | tuple) else []
    if not 0 < len(values) <= MOST_MIXED or not all(isinstance(x, numbers.Real) for x in values):
        raise InputError(f"{name} is {quote(given)}: write a list of 1 to {MOST_MIXED} numbers")
    return tuple(allowed.check(name, x) for x in values)


def parse_stage(
    table: Mapping[str, Any],
    entry: Any,
    overrides: Mapping[str, Any],
    options: dict[str, Setting],
    find_game: Callable[[Any], Game],
) -> Stage:
    """Parse one stage, taking what `entry` leaves out from the top of the recipe.

    It may anneal the learner's `options`.
    """
    typed({"a stage": entry}, "a stage", dict)
    check_keys(entry, {}, "stage key", [*STAGE_KEYS, "entropy"])
    merged = {**table, **entry}
    game = find_game(typed(merged, "game", (str, Game)))
    for given in (typed(table, "settings", dict, {}), typed(entry, "settings", dict, {})):
        game = game.configure(**given)

    anneal, imitation = (typed(merged, name, dict, {}) for name in ("anneal", "imitation"))
    rules = {k: v for k, v in settings.declared(game.rules).items() if v.kind is not bool}
    check_keys(anneal, {}, "rule to anneal", rules | options)
    check_keys(imitation, {}, "role", [role.name for role in game.roles])
    anneal = {k: _ends(f"anneal.{k}", v, (options | rules)[k]) for k, v in anneal.items()}
    check_keys(mix := typed(merged, "mix", dict, {}), {}, "rule to mix", rules)
    mix = {k: _mixed(f"mix.{k}", v, rules[k]) for k, v in mix.items()}
    if both := mix.keys() & anneal.keys():
        raise InputError(f"a stage both mixes and anneals {min(both)}: leave one out")
    schedules = {f"imitation.{role}": given for role, given in imitation.items()}
    schedules |= {
        f"bonus.{name}": given for name, given in typed(merged, "bonus", dict, {}).items()
    }
    schedules |= {"takeover": merged["takeover"]} if "takeover" in merged else {}
    schedules |= {"entropy": entry["entropy"]} if "entropy" in entry else {}
    schedules = {name: _ends(name, given, _SHARE) for name, given in schedules.items()}
    steps = int(_STEPS.check("steps", typed(merged, "steps", numbers.Real)))
    return Stage(game.configure(**overrides), steps, anneal, schedules, mix)


def rescaled(stages: tuple[Stage, ...], given: Any) -> tuple[Stage, ...]:
    """Returns `stages` with `given` steps in all, shared in proportion."""
    steps, total = int(_STEPS.check("steps", given)), sum(stage.steps for stage in stages)
    if 0 <= steps - total < len(stages):  # as rounding leaves them, so that doing it again is safe
        return stages
    return tuple(dataclasses.replace(s, steps=max(1, s.steps * steps // total)) for s in stages)
