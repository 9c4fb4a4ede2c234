"""Recipes: what to train and how, from TOML or a dictionary, checked before any compiling."""

import dataclasses
import functools
import math
import os
import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from heistjax._util import grids, settings
from heistjax._util.files import describe, listed, read_text
from heistjax._util.headers import StoredFormat
from heistjax._util.seed_lists import count_or_list
from heistjax.agents.learned import Learned, unsensed
from heistjax.agents.networks import Shape
from heistjax.agents.policy_file import POPULATION, SHIPPED
from heistjax.agents.reckoning import senses_of
from heistjax.core import Game, Team
from heistjax.errors import InputError, error_context, quote, unknown
from heistjax.learn import choices
from heistjax.learn.options import ADDED, DEFAULTS, EARLIER_DEFAULTS, OF_LEARNERS, Options
from heistjax.learn.seating import Seating
from heistjax.learn.sensed import Sensed
from heistjax.learn.stages import STAGE_KEYS, Stage, parse_stage, rescaled
from heistjax.learn.toml_tables import check_keys, typed
from heistjax.learn.wrappers import Mixed
from heistjax.provenance.fingerprints import class_digest
from heistjax.registry import make
from heistjax.runtime.runner import EpisodeRunner
from heistjax.runtime.seeds import distinct_boards, not_held_out
from heistjax.teams import MOST_PARTNERS, make_team, partner_entry

FORMAT = StoredFormat("recipe", 1)
MOST_BYTES, LONGEST_LINE = 2**16, 1000  # of a file
MOST_STORED = 2**32  # numbers in the views that are held at once

_TABLES = ("version", "fixed", "network", "networks", "teacher", "stages", *STAGE_KEYS)

Source = str | os.PathLike[str] | Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Recipe:
    game: Game  # on which the team is evaluated: at the recipe's size, under the standard rules
    options: Options
    learner: choices.Learner
    shapes: dict[str, choices.Network]  # by role
    fixed: dict[str, Any]  # by role or seat: the name of a policy that holds it, or a list of them
    teacher: dict[str, Any]  # "team" and its settings, or nothing
    stages: tuple[Stage, ...]
    own_code: dict[str, str]  # by name: digests of the user's learner and networks, before any use
    # Those of `OF_LEARNERS` that the user has set for this learner.
    chosen: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)
    name: str = dataclasses.field(default="", compare=False)  # of the shipped recipe, if it is one
    boards: tuple[int, ...] = ()  # the seeds to train on, if they are listed
    # The folder that the option `population` has trained, with any code that it needs.
    population: str = dataclasses.field(default="", compare=False)

    @property
    def partners(self) -> dict[str, Any]:
        """`fixed`, as a team takes it. Idlers stand in for a population yet to be trained."""
        if not self.options.population:
            return self.fixed
        return {place: [self.population] if self.population else "idle" for place in self.fixed}

    @property
    def self_play(self) -> "Recipe":
        """The recipe that trains its `population`."""
        usual = self.options
        changes = {"population": 0, "runs": usual.population, "snapshots": usual.snapshots or 2}
        options: Any = dataclasses.replace(usual, seed=usual.seed ^ 2**30, **changes)  # type: ignore[arg-type]
        return dataclasses.replace(self, options=options, fixed={}, name="")

    @property
    def steps(self) -> int:
        """The steps of one run, in whole rollouts."""
        rollout = self.options.lanes * self.options.horizon
        return sum(-(-stage.steps // rollout) * rollout for stage in self.stages)

    @property
    def centralised(self) -> bool:
        return any(self.shapes[role.name].centralised for role in self.seating.learning)

    @functools.cached_property
    def trained_seeds(self) -> np.ndarray:
        """The seeds of the boards that it trains on, or none if that may be any."""
        if self.options.boards and not self.boards:
            return distinct_boards(self.game, self.options.boards)
        seeds = np.array(self.boards, np.uint32)
        if len(seeds) and len(
            held := np.setdiff1d(seeds, not_held_out(self.game, seeds, EpisodeRunner()))
        ):
            raise InputError(
                f"{self.game.id} holds out the board of seed {held[0]} for evaluation, and "
                f"{len(held):,} of those listed in all: take them out of boards"
            )
        return seeds

    @property
    def seating(self) -> Seating:
        senses, roles = senses_of(self.game).get(self.options.senses), self.game.roles
        return Seating.of(tuple(map(senses._role, roles)) if senses else roles, self.fixed)

    @property
    def evaluated(self) -> Game:
        """The game as the learners meet it in an evaluation."""
        return self.played(Stage(self.game, 1, {}, {}, {}), 0)

    def played(self, stage: Stage, progress: float) -> Game:
        """Returns the game as the learners meet it, when `progress` of `stage` is done."""
        game = stage.game_at(progress)
        senses = senses_of(game).get(self.options.senses)
        if stage.mix:
            game = Mixed(game.id, game.rules, game, stage.mix)
        if not senses:
            return game
        weights = {name: stage.value_at(f"bonus.{name}", progress) for name in senses.bonuses}
        return Sensed(game.id, game.rules, game, senses, weights)

    def value(self, name: str) -> Any:
        """Returns the value of `name`, which is anything that `--set` can change."""
        first = self.shapes[self.seating.learning[0].name]
        known = self.stages[0].game.settings | {"network": choices.STANDARD}
        for network in (*self.shapes.values(), first):
            known |= network.to_dict()
        return (known | self.to_dict() | {"steps": sum(x.steps for x in self.stages)})[name]

    @functools.cached_property
    def first_weights(self) -> dict[str, Any]:
        """The weights of the team that `start` names, if it does, by role that learns."""
        if not self.options.start:
            return {}
        team, weights = make_team(self.game, self.options.start), {}
        for role in self.seating.learning:
            policy = unsensed(team.policies.get(role.name))
            sharers = len(self.seating.learning) if self.options.shared else 1
            wanted = self.shapes[role.name], sharers, role.features
            if (
                not isinstance(policy, Learned)
                or (policy.shape, policy.sharers, policy.role.features) != wanted
            ):
                raise InputError(
                    f"start is {quote(self.options.start)}, whose {role.name} is not this recipe's "
                    "network: give it the same network, options, senses and sharing"
                )
            weights[role.name] = policy.params
        return weights

    def scripted(self, game: Game, taught: bool = True) -> Team:
        """Returns the fixed policies, and in the other seats the teacher, or idlers."""
        changes = {name: value for name, value in self.teacher.items() if name != "team"}
        others: Any = {role.name: "idle" for role in game.roles}
        if self.teacher and taught:
            others = make_team(game, self.teacher["team"], **changes).policies
        return make_team(game, others | self.partners).replace(name="")

    def to_dict(self) -> dict[str, Any]:
        """Returns every value, with nothing left to a default, as `parse` takes it."""
        return {
            "version": FORMAT.version,
            "game": self.game.id,
            "settings": settings.values(self.game),
            **settings.values(self.options),
            **({"boards": list(self.boards)} if self.boards else {}),
            **dict(self.learner.options),
            "networks": {role: shape.to_dict() for role, shape in self.shapes.items()},
            "fixed": self.fixed,
            "teacher": self.teacher,
            "stages": [stage.to_dict() for stage in self.stages],
        }


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in listed(SHIPPED, "*.toml")}


def load(recipe: Source, changes: Mapping[str, Any] | None = None) -> Recipe:
    """Read and parse a recipe, with any options, `steps` or game settings changed."""
    return parse(read(recipe), changes, name=name_of(recipe))


def name_of(recipe: Source) -> str:
    """Returns the name of a shipped recipe, or else nothing."""
    return "" if isinstance(recipe, Mapping) or str(recipe) not in shipped() else str(recipe)


def read(recipe: Source) -> Mapping[str, Any]:
    """Returns a recipe's table: by name, from a file, or as it is given."""
    if isinstance(recipe, Mapping):
        return recipe
    if not isinstance(recipe, str | os.PathLike):
        raise InputError(f"{quote(recipe)} is no recipe: give a name, a file or a dictionary")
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
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{describe(path)} is not valid TOML: {error}") from error


def parse(
    table: Mapping[str, Any],
    changes: Mapping[str, Any] | None = None,
    find_game: Callable[[Any], Game] = make,
    defaults: Mapping[str, Any] | None = None,
    name: str = "",
) -> Recipe:
    defaults = defaults or defaults_of(table)
    FORMAT.require_readable(table.get("version", 1), "this recipe")
    changes = grids.by_name(changes or None)
    learner = choices.learner({**table, **changes}.get("learner", "ppo"))
    chosen = _written_options(table) if "learner" not in changes else set()
    table = {**table, "learner": learner.name}
    networks = typed(table, "networks", dict, {})
    named = [table, changes, *(typed(networks, role, dict) for role in networks)]
    declared = settings.declared(Options) | settings.declared(Shape)
    theirs = learner.declared
    for network in (x["network"] for x in named if "network" in x):
        if network != choices.STANDARD:
            theirs = choices.network(network, {}).declared | theirs
    declared |= theirs
    if clash := next((name for name in declared if name in _TABLES), None):
        raise InputError(f"an option is named {clash}, which every recipe uses: rename it")
    boards: tuple[int, ...] = ()
    if "boards" not in theirs and "boards" in {**table, **changes}:
        with error_context("boards"):
            count = count_or_list({**table, **changes}["boards"])
        if isinstance(count, np.ndarray):
            boards, count = tuple(count.tolist()), len(count)
        table, changes = (
            table | {"boards": count},
            {k: changes[k] for k in changes if k != "boards"},
        )
    check_keys(table, declared, "recipe key", _TABLES)
    game = find_game(typed(table, "game", (str, Game)))

    changes = settings.canonical(changes, ["steps", "network", *declared, *game.declared])
    if clash := next((x for x in changes if x in declared and x in game.declared), None):
        raise InputError(f"{clash} is both an option and the game's setting: give it in the recipe")
    shadowed = theirs.keys() & ADDED
    ours = {k: x for k, x in {**table, **changes}.items() if k not in shadowed}
    options = settings.changed(Options(), {**defaults, **ours, "learner": learner.name})
    learner = learner.with_options({**table, **changes})
    if options.lanes % options.minibatches:
        raise InputError(
            f"minibatches, {options.minibatches}, must divide lanes, {options.lanes}: "
            f"try lanes = {-(-options.lanes // options.minibatches) * options.minibatches}"
        )
    if "stages" in table and "steps" in table:
        raise InputError("steps is given beside stages: give it in each stage alone")
    overrides = {name: value for name, value in changes.items() if name in game.declared}
    own = {k: x for k, x in learner.declared.items() if x.kind is float and not x.static}
    entries = typed(table, "stages", list, [{}]) or [{}]
    stages = tuple(parse_stage(table, entry, overrides, own, find_game) for entry in entries)
    stages = tuple(stage.holding(changes) for stage in stages)
    if "steps" in changes:
        stages = rescaled(stages, changes["steps"])

    given = settings.canonical(typed(table, "settings", dict, {}), game.declared) | overrides
    game = game.configure(**{name: x for name, x in given.items() if game.declared[name].static})
    fixed, teacher = _fixed(game, table, options), typed(table, "teacher", dict, {})
    shapes = _networks(game, table, changes, defaults, shadowed, options.start, bool(name))
    trained = game.roles if options.population else Seating.of(game.roles, fixed).learning
    parts: list[Any] = [learner, *(shapes[x.name] for x in trained)]
    code = {x.name: class_digest(x.kind) for x in parts if ":" in getattr(x, "name", "")}
    chosen = (chosen | changes.keys()) & set(OF_LEARNERS) - learner.declared.keys()
    about = code, frozenset(chosen), name, boards
    recipe = Recipe(game, options, learner, shapes, fixed, teacher, stages, *about)
    used = {name for network in recipe.shapes.values() for name in network.declared}
    for spare in settings.declared(Shape).keys() & changes.keys() - used - learner.declared.keys():
        raise InputError(f"no network of this recipe has {spare}: leave it out")
    _check_senses(recipe)
    _check_roles(recipe)
    if options.population:
        _check_roles(recipe.self_play)
        _check_size(recipe.self_play)
    _check_teacher(recipe)
    _check_size(recipe)
    learner.kind._check_game(stages[0].game)
    learner.kind._check_game(recipe.played(stages[0], 0))
    _ = recipe.first_weights  # which refuses a `start` that does not fit
    return recipe


def _fixed(game: Game, table: Mapping[str, Any], options: Options) -> dict[str, Any]:
    """Returns the fixed seats. With a `population`, those are all but the first."""

    def entry(given: Any) -> Any:
        policy, weight = partner_entry(given)
        name = typed({"a partner": policy}, "a partner", str)
        return name if weight == 1 else {"policy": name, "weight": weight}

    given = typed(table, "fixed", dict, {})
    check_keys(given, {}, "role", dict.fromkeys(x for r in game.roles for x in (r.name, *r.seats)))
    fixed = {place: typed(given, place, (str, os.PathLike, list, tuple)) for place in given}
    fixed = {
        k: [*map(entry, x)] if isinstance(x, list | tuple) else os.fspath(x)
        for k, x in fixed.items()
    }
    if not options.population:
        return fixed
    rest = {x: [POPULATION] for x in (*game.roles[0].seats[1:], *(x.name for x in game.roles[1:]))}
    if not rest or fixed not in ({}, rest):
        raise InputError("population fills every seat but the first: it needs two, and no [fixed]")
    if options.population * (1 + (options.snapshots or 2)) > MOST_PARTNERS:
        raise InputError(f"that is over {MOST_PARTNERS} partners: lower population or snapshots")
    return rest


def defaults_of(table: Mapping[str, Any]) -> Mapping[str, Any]:
    """Returns the defaults that a recipe was written for. Only a stored one can tell."""
    return EARLIER_DEFAULTS if _is_stored(table) and "curve_seeds" not in table else DEFAULTS


def _is_stored(table: Mapping[str, Any]) -> bool:
    return set(OF_LEARNERS) - ADDED <= table.keys()


def _written_options(table: Mapping[str, Any]) -> set[str]:
    """Returns the learner's options that `table` moves off their defaults.

    A stored recipe spells out all of them, and so gives none.
    """
    if _is_stored(table):
        return set()
    stages = [x for x in typed(table, "stages", list, []) if isinstance(x, Mapping)]
    staged = {"entropy" for stage in stages if "entropy" in stage}
    usual = {x: (getattr(Options, x), EARLIER_DEFAULTS.get(x)) for x in OF_LEARNERS}
    return staged | {x for x in OF_LEARNERS if x in table and table[x] not in usual[x]}


def _networks(
    game: Game,
    table: Mapping[str, Any],
    changes: Mapping[str, Any],
    defaults: Mapping[str, Any],
    shadowed: Collection[str],
    start: str,
    is_shipped: bool,
) -> dict[str, choices.Network]:
    """Returns each role's. Ours is like that of the `start`, unless the user says otherwise."""
    by_role, found = table.get("networks", {}), {}
    check_keys(by_role, {}, "role", [role.name for role in game.roles])
    started = make_team(game, start).policies if start else {}
    for role in game.roles:
        given = {"network": choices.STANDARD, **table, **by_role.get(role.name, {}), **changes}
        if given["network"] == choices.STANDARD:
            trained = getattr(unsensed(started.get(role.name)), "shape", None)
            like = trained.to_dict() if isinstance(trained, Shape) else {}
            given = given | like | dict(changes) if is_shipped else like | given
            given = {**defaults, **{k: x for k, x in given.items() if k not in shadowed}}
        network = choices.network(given["network"], given)
        if isinstance(network, Shape) and not network.recurrent:
            network = dataclasses.replace(network, cell=Shape.cell)
        found[role.name] = network
        declared = network.declared
        spare = settings.declared(Shape) if "network" in changes else {}
        check_keys(by_role.get(role.name, {}), spare | declared, "network key", ["network"])
    return found


def _check_senses(recipe: Recipe) -> None:
    if any(stage.mix for stage in recipe.stages) and recipe.scripted(recipe.game).privileged:
        raise InputError("a privileged policy would not know the mixed rules: remove one of them")
    paid = [k[6:] for x in recipe.stages for k in x.schedules if k.startswith("bonus.")]
    if not (name := recipe.options.senses):
        if paid:
            raise InputError("a bonus is worked out by senses: add senses, or remove it")
        return
    for game in (recipe.game, *(stage.game for stage in recipe.stages)):
        if name not in senses_of(game):
            raise unknown(f"senses of {game.id}", name, senses_of(game))
    check_keys(dict.fromkeys(paid), {}, "bonus", senses_of(recipe.game)[name].bonuses)
    if recipe.scripted(recipe.game).privileged:
        raise InputError("a privileged policy cannot play beside senses: remove one of them")
    if recipe.centralised or recipe.scripted(recipe.game)._centralised:
        raise InputError("a centralised network reads raw views: remove the senses")


def _check_roles(recipe: Recipe) -> None:
    roles = recipe.game.roles
    make_team(recipe.game, recipe.partners)
    learners = recipe.seating.learning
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
        typed(recipe.teacher, "team", str)
        recipe.scripted(recipe.game)
        if not recipe.learner.kind._imitates:
            raise InputError('only PPO learns from a teacher: remove it, or set learner = "ppo"')
    elif any(k.startswith(("imitation", "takeover")) for x in recipe.stages for k in x.schedules):
        raise InputError('imitation and takeover need a teacher: add teacher.team = "NAME"')


def _check_size(recipe: Recipe) -> None:
    options, roles = recipe.options, recipe.game.roles
    factors = {name: getattr(options, name) for name in ("runs", "lanes", "horizon")}
    factors |= {"buffer": options.buffer} if hasattr(recipe.learner.kind._reads, "buffer") else {}
    each = sum(len(role.seats) * math.prod(f.shape) for role in roles for f in role.features)
    if each * math.prod(factors.values()) > MOST_STORED:
        raise InputError(
            f"{' * '.join(factors)} is {math.prod(factors.values()):,} ticks to hold in memory, "
            f"and {MOST_STORED // each:,} is the most for this game: lower one of them"
        )
