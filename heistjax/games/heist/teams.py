"""HEIST's scripted teams."""

from heistjax.core import Team
from heistjax.games.heist.rules import ROLES
from heistjax.policies import Idle


def teams(side: int) -> dict[str, Team]:
    return {"hide": Team("hide", {role.name: Idle(role.heads) for role in ROLES})}
