"""Lighthouse, after the original by Metta-AI (cogame-lighthouse)."""

from heistjax.games.lighthouse.chart import distance_fields, flood_times
from heistjax.games.lighthouse.game import Lighthouse
from heistjax.games.lighthouse.lantern import Lantern
from heistjax.games.lighthouse.league import league_reply, league_view
from heistjax.games.lighthouse.rules import LongRules, Rules

__all__ = ["Lantern", "distance_fields", "flood_times", "league_reply", "league_view"]


def build(game_id: str) -> Lighthouse:
    return Lighthouse(game_id, LongRules() if "-large-" in game_id else Rules())
