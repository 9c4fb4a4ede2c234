"""From what a user calls a team to the team itself."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from heistjax._util import importing
from heistjax._util import settings as declarations
from heistjax._util.files import describe
from heistjax._util.settings import SEEDS, Setting, Value, canonical
from heistjax._util.tables import marked
from heistjax.agents import policy_file
from heistjax.agents.basic import Idle, Random
from heistjax.agents.population import Population
from heistjax.core import Game, Policy, Role, Team
from heistjax.core.policy import is_hosted
from heistjax.errors import InputError, error_context, quote, unknown
from heistjax.hosted import language_model
from heistjax.hosted.transcripts import TEXT_SETTINGS
from heistjax.registry import make

TeamSpec = str | os.PathLike[str] | Team | Policy | Mapping[str, Any] | None
Changes = Mapping[str, Any] | None  # of settings, by name

MOST_PARTNERS = 256
_WEIGHT = Setting(1.0, low=1e-6, high=1e6)


class Setup(NamedTuple):
    """A game and a team, each with its settings in place."""

    game: Game
    team: Team

    @property
    def declared(self) -> dict[str, Setting]:
        """Every setting that may be given, those for one role or seat included."""
        declared = dict(self.game.declared)
        for place, seats in _seats_by_place(self.game).items():
            for policy in (self.team.policy(_places(self.game)[place], seat) for seat in seats):
                for name, setting in declarations.declared(policy).items():
                    declared = {name: setting} | declared | {f"{place}.{name}": setting}
        return self.team.declared | declared

    @property
    def recorded(self) -> dict[str, Setting]:
        every = self.game.declared | self.team.declared
        return {name: x for name, x in every.items() if not x.unrecorded}

    @property
    def settings(self) -> dict[str, Value]:
        values = self.game.settings | self.team.settings
        return {k: x.check(k, values.get(k, x.default)) for k, x in self.recorded.items()}


def named_teams(game: Game) -> dict[str, Team]:
    """Returns the game's own teams, then `random` and `idle`."""
    teams = game.teams | {"random": Team("random", {role.name: Random() for role in game.roles})}
    teams.setdefault("idle", Team("idle", {role.name: Idle(role.heads) for role in game.roles}))
    return teams


def team_names(game: Game) -> list[str]:
    """Returns the names of `named_teams`, then those of the shipped trained teams."""
    return [*named_teams(game), *policy_file.shipped_teams(game)]


def make_team(game: str | Game, team: TeamSpec = None, /, **settings: Any) -> Team:
    """Returns a team for a game. Roles left out play as in the game's default team.

    Args:
        game: As `make` takes it.
        team: A name, a run's folder, `module:attribute`, `llm:MODEL`, `role=policy,...`, a
            dictionary of the same, one policy for all, or a `Team`. A seat may stand for a role.
            In a dictionary, a list is a population, from which each seed draws one.
            A folder that needs code of yours is written `FOLDER@module:attribute`.
            A folder of several runs gives the first, and the team's name says so.
        settings: Changes to its policies' settings. `role.name` or `seat.name` is for those alone.
    Returns:
        The `Team`.
    Raises:
        InputError: For an unknown team, role or setting, or a file that does not fit the game.
    """
    game = make(game) if isinstance(game, str) else game
    built = _team(game, team, 0, settings)
    return built.replace(name=built.name + _run_note(count_runs(game, team)))


def count_runs(game: Game, spec: TeamSpec) -> int:
    """Returns how many runs the folders in `spec` hold, which is 1 for any other team."""
    counts = {len(policy_file.runs_in(Path(importing.split(x)[0]))) for x in _paths(game, spec)}
    if len(several := counts - {0, 1}) > 1:
        raise InputError(
            f"the folders in this team hold {' and '.join(map(str, sorted(several)))} runs, which "
            "cannot be paired: name one policy-N.npz in place of a folder"
        )
    return max(several, default=1)


def trained_seeds(game: Game, specs: Iterable[TeamSpec]) -> list[int]:
    """Returns the seeds that those teams trained on, where that was a fixed set of boards."""
    paths = (Path(importing.split(x)[0]) for spec in specs for x in _paths(game, spec))
    return sorted({seed for path in paths for seed in policy_file.boards_of(path)})


def without_run(name: str) -> str:
    """Returns a team's name as version 0.1 stored it, when a folder meant its first run."""
    return re.sub(r" \(run 0 of \d+\)|[/\\]policy-0\.npz", "", name)


def _run_note(runs: int) -> str:
    return f" (run 0 of {runs})" * (runs > 1)


def _paths(game: Game, spec: TeamSpec) -> list[str]:
    """Returns the names in `spec` that stand for files or folders."""
    if isinstance(spec, os.PathLike):
        return [os.fspath(spec)]
    if isinstance(spec, str) and "=" in spec and not _trained(game, spec):
        spec = {} if language_model.named(spec) else _parse_mix(spec)
    names = spec.values() if isinstance(spec, Mapping) else [spec]
    own = [x for x in names if isinstance(x, str) and os.path.exists(importing.split(x)[0])]  # noqa: PTH110
    scripted = (_scripted(game, role, place) for place, role in _places(game).items())
    taken = {*team_names(game), *itertools.chain(*scripted)} if own else ()
    return [x for x in own if x not in taken]


def _team(game: Game, spec: TeamSpec, run: int, changes: Mapping[str, Any]) -> Team:
    built, places = _build(game, spec, run), _places(game)
    for place in built.policies:
        if place not in places:
            raise unknown("role or seat", place, places)
    for role in game.roles:
        if role.name not in built.policies and not set(role.seats) <= set(built.policies):
            raise InputError(f"team {quote(built.name)} has no policy for {role.name}: add one")
    built = built.replace(name=marked(built.name, built._centralised))
    return language_model.seated(game, _configured(game, built, changes))


def _configured(game: Game, team: Team, changes: Mapping[str, Any]) -> Team:
    """Returns `team` with changes for all, then those for a role, and then those for a seat."""
    known = Setup(game, team).declared
    own = {name for x in team.policies.values() for name in declarations.declared(x)}
    changes = canonical(changes, [name for name in known if name.rpartition(".")[2] in own])
    policies, by_entry = dict(team.policies), {k: x for k, x in changes.items() if "." not in k}
    for place, seats in _seats_by_place(game).items():
        for name in (x for x in own if f"{place}.{x}" in changes):
            if seats == (place,):  # it may so far have shared its role's policy
                policies.setdefault(place, team.policy(_places(game)[place], place))
            for entry in {place, *seats} & policies.keys():
                if name in declarations.declared(policies[entry]):
                    by_entry[f"{entry}.{name}"] = changes[f"{place}.{name}"]
    # A name that the game has too is told apart by its place.
    apart = team._by_place | (own & game.declared.keys())
    return team.replace(policies=policies, _by_place=apart).configure(**by_entry)


def seed_count(seeds: Any, game: str | Game, teams: Sequence[TeamSpec], usual: int = SEEDS) -> Any:
    """Returns `seeds`, or for None the `usual` count, or fewer where each episode costs money."""
    if seeds is not None:
        return seeds
    with suppress(InputError):  # which the caller will meet again, and place better
        hosted = [policy for team in teams for policy in make_team(game, team)._hosted]
        return min([usual, *(x._default_seeds for x in hosted if x._default_seeds)])
    return usual


def less_unused_text(game: str | Game, team: TeamSpec, changes: Changes) -> dict[str, Any]:
    """Returns `changes` less a strategy or a wording that only texts about this team use."""
    declared = configure_both(game, team).declared
    return {k: v for k, v in (changes or {}).items() if k in declared or k not in TEXT_SETTINGS}


def configure_both(game: str | Game, team: TeamSpec = None, changes: Changes = None) -> Setup:
    """Returns the game and its team, with each of `changes` given to whichever declares it.

    A folder of several runs gives the first, and the team's name says so.
    """
    game, players = _setup(make(game), team, 0, changes)
    return Setup(game, players.replace(name=players.name + _run_note(count_runs(game, team))))


def configure_runs(game: str | Game, team: TeamSpec = None, changes: Changes = None) -> list[Setup]:
    """Returns a setup for each run that `team` stands for, all under one name."""
    game = make(game)
    return [_setup(game, team, run, changes) for run in range(count_runs(game, team))]


def _setup(game: Game, spec: TeamSpec, run: int, changes: Changes) -> Setup:
    team = _team(game, spec, run, {})
    changes = canonical(changes or {}, Setup(game, team).declared)
    placed = {name.rpartition(".")[2] for name in changes if "." in name}
    for name in changes.keys() & game.declared.keys() & team._by_place - placed:
        place = next(x for x in team.declared if x.endswith(f".{name}"))
        raise InputError(
            f"{name} is a setting of both game and team: give {place} for the team's, and beside "
            f"it {name} is the game's"
        )
    own = {name: value for name, value in changes.items() if name not in game.declared}
    game = game.configure(**{name: changes[name] for name in changes if name not in own})
    # Built again, because a game's own teams may depend on its sizes.
    return Setup(game, _team(game, spec, run, own))


def _seats_by_place(game: Game) -> dict[str, tuple[str, ...]]:
    """Returns the seats of each role, and then each seat alone."""
    by_role = {role.name: role.seats for role in game.roles}
    return by_role | {seat: (seat,) for role in game.roles for seat in role.seats}


def _places(game: Game) -> dict[str, Role]:
    return {place: role for role in game.roles for place in (role.name, *role.seats)}


def _build(game: Game, spec: TeamSpec, run: int = 0) -> Team:
    teams = named_teams(game)
    if spec is None:
        return next(iter(teams.values()))
    if isinstance(spec, Team):
        return spec
    if isinstance(spec, Policy):
        return Team(spec.name, {role.name: spec for role in game.roles})
    if isinstance(spec, Mapping):
        return _mix(game, spec, run)
    if isinstance(spec, os.PathLike):
        return _mix(game, _stored(game, Path(spec), run)).replace(name=os.fspath(spec))
    if not isinstance(spec, str):
        raise InputError(f"{quote(spec)} is no team: give a name, a Team, a Policy or a dictionary")
    if os.path.isfile(Path(spec, policy_file.FIRST_RUN)) and spec in team_names(game):  # noqa: PTH113
        raise InputError(
            f"{quote(spec)} is both one of the game's teams and a run's folder: "
            f"write ./{spec} for the folder, or rename it"
        )
    if spec not in teams and (path := _trained(game, spec)):
        return _mix(game, _stored(game, path, run)).replace(name=spec)
    if model := language_model.named(spec):
        return _build(game, model)
    if "=" in spec:
        return _mix(game, _parse_mix(spec), run)
    if ":" in spec:
        return _build(game, _load(spec)).replace(name=spec)
    if spec not in teams:
        raise unknown("team", spec, team_names(game))
    return teams[spec]


def _parse_mix(spec: str) -> dict[str, str]:
    parts: dict[str, str] = {}
    for part in spec.split(","):
        place, equals, policy = (text.strip() for text in part.partition("="))
        if not equals or place in parts:
            raise InputError(
                f"cannot read team {quote(spec)}: write role=policy once for each role"
            )
        parts[place] = policy
    return parts


def _mix(game: Game, parts: Mapping[str, Any], run: int = 0) -> Team:
    places = _places(game)
    policies = dict(_build(game, None).policies)
    for place, part in parts.items():
        if place not in places:
            raise unknown("role or seat", place, places)
        policies[place] = _policy(game, places[place], place, part, run)
    names = {k: x if isinstance(x, str) else policies[k].name for k, x in parts.items()}
    return Team(",".join(f"{place}={name}" for place, name in names.items()), policies)


def _policy(game: Game, role: Role, place: str, part: Any, run: int = 0) -> Policy:
    """Returns a policy by its own name, or the one that a named team has in this place."""
    if isinstance(part, Policy):
        return part
    if isinstance(part, list | tuple):
        return _population(game, role, place, part)
    if not isinstance(part, str):
        raise InputError(f"{quote(part)} is no policy for {place}: give a name or a Policy")
    known = _scripted(game, role, place)
    if part in known:
        return known[part]
    if model := language_model.named(part):
        return model
    if path := _trained(game, part):
        return _policy(game, role, place, _stored(game, path, run, [role.name])[role.name])
    if ":" not in part:
        raise unknown(f"{role.name} policy", part, [*known, *policy_file.shipped_teams(game)])
    loaded = _load(part)
    return loaded if isinstance(loaded, Policy) else make_team(game, loaded).policy(role, place)


def _population(game: Game, role: Role, place: str, entries: Sequence[Any]) -> Population:
    """Returns a policy that draws one of `entries`. A folder's teams share its weight."""
    found: dict[str, tuple[float, Any]] = {}
    for given, weight in map(partner_entry, entries):
        path, code = importing.split(given) if isinstance(given, str) else ("", [])
        is_folder = path and given not in _scripted(game, role, place) and Path(path).is_dir()
        files = policy_file.members_of(Path(path)) if is_folder else []
        for part in ["@".join([str(x), *code]) for x in files] or [given]:
            if (name := part if isinstance(part, str) else part.name) in found:
                raise InputError(f"{place} has the partner {quote(name)} twice: give it a weight")
            found[name] = weight / max(len(files), 1), part
    if not 0 < len(found) <= MOST_PARTNERS:
        raise InputError(f"{place} has {len(found)} partners: list 1 to {MOST_PARTNERS}")
    members = []
    for name, (weight, part) in found.items():
        with error_context(f"partner {quote(name, 200)} of {place}"):
            policy = _policy(game, role, place, part)
            if is_hosted(policy) or isinstance(policy, Population):
                raise InputError("it is no single Policy in JAX: leave it out")
        members.append((name, weight, policy))
    return Population.of(role, members)


def partner_entry(entry: Any) -> tuple[Any, float]:
    """Returns the policy or its name, and the weight, from one entry of a population."""
    table = entry if isinstance(entry, Mapping) else {"policy": entry}
    policy = table.get("policy")
    if not isinstance(policy, str | os.PathLike | Policy) or table.keys() - {"policy", "weight"}:
        raise InputError(
            f'{quote(entry)} is no partner: write "NAME", or {{policy = "NAME", weight = 2}}'
        )
    weight: Any = _WEIGHT.check("weight", table.get("weight", 1))
    return policy if isinstance(policy, Policy) else os.fspath(policy), weight


def _trained(game: Game, spec: str) -> Path | None:
    """Returns the file or folder of trained networks that `spec` names, if any."""
    if shipped := policy_file.shipped_teams(game).get(spec):
        return shipped
    # `Path.exists` raises on long text.
    exists = os.path.exists(importing.split(spec)[0])  # noqa: PTH110
    return Path(spec) if exists else None


def _scripted(game: Game, role: Role, place: str) -> dict[str, Policy]:
    known = {name: team.policy(role, place) for name, team in named_teams(game).items()}
    return {policy.name: policy for policy in known.values()} | known


def _stored(game: Game, path: Path, run: int, needed: Sequence[str] = ()) -> dict[str, Any]:
    """Returns the file's policies, and checks that the `needed` roles, or all, can play.

    A name in it is followed only if it is scripted, the user has given it too, or it is the
    folder's own population: a file never makes us import or open anything else.
    """
    file, code = importing.with_code(path)
    runs = policy_file.runs_in(Path(file))
    policies = policy_file.load(runs[run] if len(runs) > 1 else Path(file), game, code)
    places = _places(game)
    for place in needed or [*policies, *(role.name for role in game.roles)]:
        held = policies.get(place, "")
        if place not in places:
            raise InputError(f"{describe(path)} has a seat {quote(place)} that {game.id} lacks")
        own = (Path(file) if Path(file).is_dir() else Path(file).parent) / policy_file.POPULATION
        if held == [own.name] and own.is_dir():
            policies[place] = ["@".join([str(own), *code])]
            continue
        for name in [partner_entry(x)[0] for x in held] if isinstance(held, list) else [held]:
            if isinstance(name, str) and name not in (
                *code,
                *_scripted(game, places[place], place),
            ):
                again = ", or name that policy's code after the path, as PATH@module:attribute"
                raise InputError(
                    f"{describe(path)} was trained beside a {place}, {quote(name)}, that it does "
                    f"not hold: write the team as role=policy for each role{again * (':' in name)}"
                )
    return policies


def _load(spec: str) -> Team | Policy | Mapping[str, Policy | str]:
    found = importing.load(spec, "team")
    if isinstance(found, type) and issubclass(found, Policy):
        try:
            found = found()
        except Exception as error:  # the user's class may raise anything
            raise InputError(
                f"cannot load team {quote(spec)}: {quote(error, 200)}. A class is called with no "
                "arguments, so name an instance if it needs any"
            ) from error
    if not isinstance(found, Team | Policy | Mapping):
        raise InputError(f"{quote(spec)} must be a Team, a Policy or a dictionary of policies")
    return found
