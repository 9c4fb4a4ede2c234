"""From what a user calls a team to the team itself."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from heistjax._util import importing
from heistjax._util.files import describe
from heistjax._util.settings import Setting, Usual, Value, canonical
from heistjax.agents import policy_file
from heistjax.agents.basic import Idle, Random
from heistjax.agents.language_model import METRICS, LanguageModel
from heistjax.agents.transcripts import TEXT_SETTINGS
from heistjax.core import Game, Policy, Role, Team
from heistjax.errors import InputError, quote, unknown
from heistjax.registry import make

TeamSpec = str | os.PathLike[str] | Team | Policy | Mapping[str, Policy | str] | None
Changes = Mapping[str, Any] | None  # of settings, by name

MODEL_SEEDS = 5
_SCRIPTED = " (script fallback)"


class Setup(NamedTuple):
    """A game and a team, each with its settings in place."""

    game: Game
    team: Team

    @property
    def declared(self) -> dict[str, Setting]:
        return self.game.declared | self.team.declared

    @property
    def recorded(self) -> dict[str, Setting]:
        return {name: x for name, x in self.declared.items() if not x.incidental}

    @property
    def settings(self) -> dict[str, Value]:
        values = self.game.settings | self.team.settings
        return {k: x.check(k, values.get(k, x.default)) for k, x in self.recorded.items()}


def named_teams(game: Game) -> dict[str, Team]:
    """The game's own teams, then `random` and `idle`."""
    teams = game.teams | {"random": Team("random", {role.name: Random() for role in game.roles})}
    teams.setdefault("idle", Team("idle", {role.name: Idle(role.heads) for role in game.roles}))
    return teams


def team_names(game: Game) -> list[str]:
    """Those of `named_teams`, then the trained teams that come with the package."""
    return [*named_teams(game), *policy_file.shipped_teams(game)]


def make_team(game: str | Game, team: TeamSpec = None, /, **settings: Any) -> Team:
    """A team for a game. Roles left out are played as in the game's default team.

    Args:
        game: As `make` takes it.
        team: A name, a run's folder, `module:attribute`, `llm:MODEL`, `role=policy,...`, a
            dictionary of the same, one policy for all, or a `Team`. A seat may stand for a role.
            A folder that needs code of yours is written `FOLDER@module:attribute`.
        settings: Changes to its policies' settings.
    Returns:
        The `Team`.
    Raises:
        InputError: For an unknown team, role or setting, or a file that does not fit the game.
    """
    game = make(game) if isinstance(game, str) else game
    built = _build(game, team)
    places = _places(game)
    for place in built.policies:
        if place not in places:
            raise unknown("role or seat", place, places)
    for role in game.roles:
        if role.name not in built.policies and not set(role.seats) <= set(built.policies):
            raise InputError(f"team {quote(built.name)} has no policy for {role.name}: add one")
    return _with_models_seated(game, built.configure(**settings))


def affordable(seeds: Any, game: str | Game, *teams: TeamSpec) -> Any:
    """`seeds`, or few of them if that is the default and a language model plays."""
    with suppress(InputError):  # which the caller will meet again, and place better
        if isinstance(seeds, Usual) and any(_models(make_team(game, team)) for team in teams):
            return MODEL_SEEDS
    return int(seeds) if isinstance(seeds, Usual) else seeds


def less_unused_text(game: str | Game, team: TeamSpec, changes: Changes) -> dict[str, Any]:
    """`changes` without a strategy or a wording, if those are only for texts about this team."""
    declared = configure_both(game, team).declared
    return {k: v for k, v in (changes or {}).items() if k in declared or k not in TEXT_SETTINGS}


def journal_beside(team: Team, out: Path | None) -> dict[str, str]:
    """The setting that keeps a team's requests beside the file `out`, if it needs one."""
    unsaved = [model for model in _models(team).values() if not model.journal]
    return {"journal": f"{out}.requests.jsonl"} if out and unsaved else {}


def _models(team: Team) -> dict[str, LanguageModel]:
    return {k: x for k, x in team.policies.items() if isinstance(x, LanguageModel)}


def _with_models_seated(game: Game, team: Team) -> Team:
    """Each has its wording, and the team's name says so if a script stands behind one."""
    if not (models := {k: x._for_game(game) for k, x in _models(team).items()}):
        return team
    scripted = any(model.fallback == "script" for model in models.values())
    if scripted and not game.teams:
        raise InputError(f"{game.id} has no script to fall back on: give it the hook teams")
    if taken := set(METRICS) & set(game.metric_names):
        raise InputError(f"{game.id} has the metric {min(taken)}, as a model does: rename it")
    name = team.name.removesuffix(_SCRIPTED) + _SCRIPTED * scripted
    return Team(name, team.policies | models)


def _model(spec: str) -> LanguageModel | None:
    """For `llm:MODEL`, unless that is a policy in the user's own `llm.py`."""
    prefix, _, name = spec.partition(":")
    if prefix != "llm" or ":" not in spec:
        return None
    if not name.strip():
        raise InputError("llm: needs a model's name after it, as its server knows it")
    with suppress(OSError):
        if re.search(
            rf"^(class +)?{re.escape(name)}\b".encode(), Path("llm.py").read_bytes(), re.M
        ):
            return None
    return LanguageModel(name.strip())


def configure_both(game: str | Game, team: TeamSpec = None, changes: Changes = None) -> Setup:
    """The game and its team, with each of `changes` given to whichever declares it."""
    game = make(game)
    own = make_team(game, team).declared
    changes = canonical(changes or {}, game.declared | own)
    for name in changes:
        if name in game.declared and name in own:
            raise InputError(f"{name} is a setting of both game and team: rename the policy's")
    game = game.configure(**{name: changes[name] for name in changes if name not in own})
    # Built again, because a game's own teams may depend on its sizes.
    return Setup(game, make_team(game, team, **{k: v for k, v in changes.items() if k in own}))


def _places(game: Game) -> dict[str, Role]:
    return {place: role for role in game.roles for place in (role.name, *role.seats)}


def _build(game: Game, spec: TeamSpec) -> Team:
    teams = named_teams(game)
    if spec is None:
        return next(iter(teams.values()))
    if isinstance(spec, Team):
        return spec
    if isinstance(spec, Policy):
        return Team(spec.name, {role.name: spec for role in game.roles})
    if isinstance(spec, Mapping):
        return _mix(game, spec)
    if isinstance(spec, os.PathLike):
        return _mix(game, _stored(game, Path(spec))).replace(name=os.fspath(spec))
    if not isinstance(spec, str):
        raise InputError(f"{quote(spec)} is no team: give a name, a Team, a Policy or a dictionary")
    if os.path.isfile(Path(spec, policy_file.FIRST_RUN)) and spec in team_names(game):  # noqa: PTH113
        raise InputError(
            f"{quote(spec)} is both one of the game's teams and a run's folder: "
            f"write ./{spec} for the folder, or rename it"
        )
    if spec not in teams and (path := _trained(game, spec)):
        return _mix(game, _stored(game, path)).replace(name=spec)
    if model := _model(spec):
        return _build(game, model)
    if "=" in spec:
        return _mix(game, _parse_mix(spec))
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


def _mix(game: Game, parts: Mapping[str, Policy | str]) -> Team:
    places = _places(game)
    policies = dict(_build(game, None).policies)
    for place, part in parts.items():
        if place not in places:
            raise unknown("role or seat", place, places)
        policies[place] = _policy(game, places[place], place, part)
    names = {place: part if isinstance(part, str) else part.name for place, part in parts.items()}
    return Team(",".join(f"{place}={name}" for place, name in names.items()), policies)


def _policy(game: Game, role: Role, place: str, part: Policy | str) -> Policy:
    """A policy by its own name, or by that of a team, which lends its player of this role."""
    if isinstance(part, Policy):
        return part
    if not isinstance(part, str):
        raise InputError(f"{quote(part)} is no policy for {place}: give a name or a Policy")
    known = _scripted(game, role, place)
    if part in known:
        return known[part]
    if model := _model(part):
        return model
    if path := _trained(game, part):
        return _policy(game, role, place, _stored(game, path, [role.name])[role.name])
    if ":" not in part:
        raise unknown(f"{role.name} policy", part, [*known, *policy_file.shipped_teams(game)])
    loaded = _load(part)
    return loaded if isinstance(loaded, Policy) else make_team(game, loaded).policy(role, place)


def _trained(game: Game, spec: str) -> Path | None:
    """The file or folder of trained networks that `spec` names, if any."""
    if shipped := policy_file.shipped_teams(game).get(spec):
        return shipped
    # `Path.exists` raises on long text.
    exists = os.path.exists(importing.split(spec)[0])  # noqa: PTH110
    return Path(spec) if exists else None


def _scripted(game: Game, role: Role, place: str) -> dict[str, Policy]:
    known = {name: team.policy(role, place) for name, team in named_teams(game).items()}
    return {policy.name: policy for policy in known.values()} | known


def _stored(game: Game, path: Path, needed: Sequence[str] = ()) -> dict[str, Policy | str]:
    """The file's policies, of which those of the `needed` roles, or else all, can be played.

    A name in it is followed only if it is scripted, or the user has given it too: a file never
    makes us import or open anything.
    """
    file, code = importing.with_code(path)
    policies, places = policy_file.load(Path(file), game, code), _places(game)
    for place in needed or [*policies, *(role.name for role in game.roles)]:
        held = policies.get(place, "")
        if place not in places:
            raise InputError(f"{describe(path)} has a seat {quote(place)} that {game.id} lacks")
        if isinstance(held, str) and held not in (*code, *_scripted(game, places[place], place)):
            again = ", or name that policy's code after the path, as PATH@module:attribute"
            raise InputError(
                f"{describe(path)} was trained beside a {place}, {quote(held)}, that it does not "
                f"hold: write the team as role=policy for each role{again * (':' in held)}"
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
