"""HEIST as text."""

from collections.abc import Sequence
from itertools import pairwise

from heistjax.core import Player, Turn, Wording
from heistjax.core.wording import RECALLED, allowed
from heistjax.games.heist import rules as r


class HeistWording(Wording):
    version = "heist-1"

    _legend = (
        "@ you, # wall, . floor, ? fog, T terminal, $ loot, E exit, G guard, z guard knocked out, "
        "a ally"
    )

    def rules(self, player: Player) -> str:
        game, rules = player.game, player.game.rules
        shared = "Everyone gets every amount."
        own = "A task pays only its doer, and the alarm costs only those whom a guard reached."
        points = (
            f"The building is {game.side} tiles square, with rooms joined by corridors. On each "
            "tick all choose at once. Only walls block a step. Distance counts steps up, down, "
            "left and right.",
            "Three tasks unlock in turn, each by `interact` from within 1 tile. The scout tags the "
            f"terminal T. The hacker disables it, which takes {r.HACKS} ticks. Then the extractor "
            "secures the loot $.",
            "You win once the loot is secured and all four stand on the exit E, within "
            f"{rules.max_ticks} ticks.",
            f"Guards: {game.guards}. They walk at random. One that ends its step within 1 tile of "
            "any of you sounds the alarm, and you lose. The muscle's `interact` knocks out a guard "
            f"in sight within {r.MUSCLE_REACH} tiles, for {r.STUN} ticks.",
            f"Fog lifts for the whole team as far as each can see: {r.SCOUT_SIGHT} tiles for the "
            f"scout, and {r.SIGHT} for the rest. You cannot talk.",
            f"A tick costs {rules.step_cost:g}. Tagging pays {rules.tag_bonus:g}, disabling "
            f"{rules.disable_bonus:g}, securing {rules.secure_bonus:g} and a win "
            f"{rules.win_reward:g}. The alarm costs {rules.alarm_penalty:g}. "
            f"{shared if rules.shared_reward else own}",
        )
        who = (
            f"You are the {player.seat} in the game HEIST, in a team of {', '.join(r.AGENTS)}. "
            f"You see the {r.WINDOW}x{r.WINDOW} tiles around you, and are not told where you are."
        )
        return "\n".join([who, "", *(f"{n}. {point}" for n, point in enumerate(points, 1))])

    def situation(self, player: Player, turns: Sequence[Turn]) -> str:
        view, past = turns[-1].view, turns[:-1]
        scene = player.game.draw_view(player.role.name, view["obs"])
        played = [(x.action["action"], self._stuck(player, x, y)) for x, y in pairwise(turns)]
        steps = [action for action, stuck in played if not stuck]
        right, down = (
            steps.count(a) - steps.count(b) for a, b in ((r.RIGHT, r.LEFT), (r.DOWN, r.UP))
        )
        recent = (r.ACTIONS[action] + " (blocked)" * stuck for action, stuck in played[-RECALLED:])
        return "\n".join(
            [
                f"Tick {len(past)} of {player.game.rules.max_ticks}, counting from 0.",
                f"Around you, with {self._legend}:",
                *scene.board,
                *(f"{name.capitalize()}: {text}" for name, text in scene.gauges.items()),
                f"You can: {', '.join(allowed(player.role.heads[0], view))}.",
                f"From your start you are {right} tiles right and {down} down.",
                f"Your last actions, oldest first: {', '.join(recent) or 'none'}.",
            ]
        )

    def blocked(self, player: Player, turn: Turn) -> bool:
        return turn.action["action"] < r.WAIT and super().blocked(player, turn)

    def _stuck(self, player: Player, turn: Turn, following: Turn) -> bool:
        return self.blocked(player, turn)
