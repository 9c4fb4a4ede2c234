"""Lighthouse, after the original by Metta-AI (cogame-lighthouse)."""

from heistjax.games.lighthouse.game import Lighthouse
from heistjax.games.lighthouse.rules import LongRules, Rules


def build(game_id: str) -> Lighthouse:
    return Lighthouse(game_id, LongRules() if "-large-" in game_id else Rules())
