"""Lighthouse's scripted teams."""

from heistjax.agents.basic import Idle
from heistjax.core import Role, Team
from heistjax.games.lighthouse.bound import Navigator
from heistjax.games.lighthouse.lantern import Lantern
from heistjax.games.lighthouse.pilot import Pilot
from heistjax.games.lighthouse.wallhug import Wallhug


def teams(keeper: Role, width: int, height: int) -> dict[str, Team]:
    silent = Idle(keeper.heads)
    seats = {
        "lantern": (Lantern(), Wallhug()),
        "pilot": (Pilot(), Wallhug()),
        "silent": (silent, Wallhug()),
        "bound": (silent, Navigator(width, height)),
    }
    return {name: Team(name, {"keeper": a, "runner": b}) for name, (a, b) in seats.items()}
