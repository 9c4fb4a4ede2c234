"""`heistjax games`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from heistjax._util.tables import assignments, labelled, spelled, table, wrapped
from heistjax.cli import options
from heistjax.cli.common import print_json, start_jax
from heistjax.registry import game_ids, make

if TYPE_CHECKING:
    from heistjax.core import Game, Team


def games(
    game: Annotated[str | None, typer.Argument(metavar="[GAME]", help="Show it in full.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the games, or show one's settings and teams."""
    start_jax()
    chosen = [make(name) for name in (game_ids() if game is None else [game])]
    if as_json:
        print_json({"games": list(map(_entry, chosen))})
    else:
        print("\n".join(_listing(chosen) if game is None else _lines(_entry(chosen[0]))))


def _listing(games: list[Game]) -> list[str]:
    from heistjax.teams import named_teams

    rows = [
        (x.id, next(iter(named_teams(x))), sum(len(r.seats) for r in x.roles), x.rules.max_ticks)
        for x in games
    ]
    columns = zip(("id", "default team", "seats", "tick limit"), *rows, strict=True)
    lines = table([list(map(str, column)) for column in columns], left=2)
    return [*lines, "", "`heistjax games ID` shows what a game is, with its settings and teams."]


def _entry(game: Game) -> dict[str, Any]:
    from heistjax.teams import make_team, team_names

    teams = {
        name: {
            "policies": {place: policy.name for place, policy in team.policies.items()},
            "privileged": team.privileged,
            "settings": _settings(team),
        }
        for name, team in ((name, make_team(game, name)) for name in team_names(game))
    }
    return {
        "id": game.id,
        "summary": game.summary,
        "roles": {role.name: list(role.seats) for role in game.roles},
        "metrics": list(game.metric_names),
        "settings": _settings(game),
        "default_team": next(iter(teams)),
        "teams": teams,
    }


def _settings(holder: Game | Team) -> dict[str, dict[str, Any]]:
    return {
        name: {
            "default": holder.settings.get(name, setting.default),
            "allowed": setting.allowed,
            "meaning": setting.meaning,
            "static": setting.static,
        }
        for name, setting in holder.declared.items()
    }


def _lines(entry: dict[str, Any]) -> list[str]:
    lines = [*wrapped(f"{entry['id']}: {entry['summary']}"), *_setting_lines(entry["settings"], 2)]
    lines += wrapped(f"  metrics: {', '.join(entry['metrics'])}", 4)
    for name, team in entry["teams"].items():
        default = " (default)" if name == entry["default_team"] else ""
        label = labelled(name, team["privileged"])
        lines += wrapped(f"  team {label}{default}: {assignments(team['policies'])}", 4)
        lines += _setting_lines(team["settings"], 4)
    return lines


def _setting_lines(settings: dict[str, dict[str, Any]], indent: int) -> list[str]:
    if not settings:
        return []
    defaults = ["default", *(spelled(setting["default"]) for setting in settings.values())]
    allowed = ["allowed", *(setting["allowed"] for setting in settings.values())]
    meanings = ["meaning", *(setting["meaning"] for setting in settings.values())]
    rows = table([["setting", *settings], defaults, allowed], left=3)
    return [
        line
        for row, meaning in zip(rows, meanings, strict=True)
        for line in wrapped(f"{' ' * indent}{row}  {meaning}", indent + len(row) + 2)
    ]
