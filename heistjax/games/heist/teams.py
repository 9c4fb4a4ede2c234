"""HEIST's scripted teams."""

from heistjax.agents.basic import Idle
from heistjax.core import Team
from heistjax.games.heist.crew import Crew, Sprint
from heistjax.games.heist.oracle import Oracle
from heistjax.games.heist.rules import AGENTS, ROLES


def teams(side: int) -> dict[str, Team]:
    return {
        "crew": Team("crew", {name: Crew(seat, side) for seat, name in enumerate(AGENTS)}),
        "oracle": Team("oracle", {name: Oracle(seat) for seat, name in enumerate(AGENTS)}),
        "sprint": Team("sprint", {name: Sprint(seat, side) for seat, name in enumerate(AGENTS)}),
        "hide": Team("hide", {role.name: Idle(role.heads) for role in ROLES}),
    }
