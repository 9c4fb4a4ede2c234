"""The static variant as text: HEIST/32's, and then how it differs."""

from heistjax._util.tables import counted
from heistjax.core import Player
from heistjax.games.heist32.static import rules as own
from heistjax.games.heist32.wording import Heist32Wording

_DONE = {
    own.CARD_IN_HAND: "thief 1 holds the keycard",
    own.DOOR_OPENED: "the door is open",
    own.ON_SWITCHES: "you stand on the switches",
    own.VAULT_OPENED: "the vault is open",
}


class StaticWording(Heist32Wording):
    version = "heist32-static-1"

    def rules(self, player: Player) -> str:
        rules = player.game.rules
        points = [
            "Only thief 1 can pick up the keycard, and only thief 2 the loot. You are thief "
            f"{player.role.seats.index(player.seat) + 1}.",
            f"You make out A, B, k, +, V, $ and E only within {counted(rules.sight, 'tile')}, "
            "diagonals included. Farther off they look like floor.",
            "Thief 1 has tips that say where A, $ and E are, and thief 2 where k, B and + are.",
            f"Each token is lost with a chance of {100 * rules.static:g}%. You still pay for it, "
            "and neither of you is told.",
        ]
        if done := [text for step, text in _DONE.items() if rules.head_start >= step]:
            points.append(f"At the start, {', and '.join(done)}.")
        differences = ["", "This variant differs as follows.", *(f"- {x}" for x in points)]
        return "\n".join([super().rules(player), *differences])
