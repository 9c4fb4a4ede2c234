"""HEIST with an alarm meter, after the original by saejin-moon."""

from heistjax.games.heist_alarm.game import HeistAlarm
from heistjax.games.heist_alarm.rules import Rules


def build(game_id: str) -> HeistAlarm:
    return HeistAlarm(game_id, Rules())
