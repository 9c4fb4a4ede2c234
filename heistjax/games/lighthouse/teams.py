"""Lighthouse's scripted teams."""

from heistjax.core import Role, Team
from heistjax.games.lighthouse.lantern import Lantern
from heistjax.games.lighthouse.wallhug import Wallhug
from heistjax.policies import Idle


def teams(keeper: Role) -> dict[str, Team]:
    return {
        "lantern": Team("lantern", {"keeper": Lantern(), "runner": Wallhug()}),
        "silent": Team("silent", {"keeper": Idle(keeper.heads), "runner": Wallhug()}),
    }
