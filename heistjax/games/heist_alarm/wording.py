"""HEIST with an alarm meter, as text."""

from heistjax.core import Player, Turn
from heistjax.games.heist.routes import WAYS
from heistjax.games.heist.rules import AGENTS, HACKER
from heistjax.games.heist.wording import HeistWording
from heistjax.games.heist_alarm import rules as r


class AlarmWording(HeistWording):
    version = "heist-alarm-1"

    _legend = (
        "@ you, # wall, . floor, ? fog, T terminal, $ loot, E exit, G guard, a ally, C camera, "
        "D shut door, + marker"
    )

    def rules(self, player: Player) -> str:
        game, rules = player.game, player.game.rules
        scale = min(1, r.UNSCALED_SIDE / game.side)
        compass = (
            " Your compass points straight at your goal, through walls: for the scout the nearest "
            "untagged terminal, loot or camera, for the hacker the terminal, for the muscle the "
            "nearest guard, and for the extractor the loot. With no such goal, it shows the exit."
        )
        points = (
            f"The building is {game.side} tiles square. On each tick all choose at once, and act "
            "in the order above. Only walls and shut doors block a step. Distance counts steps "
            "up, down, left and right, through walls.",
            f"`interact` does your job. The scout tags a site within {r.TAG_REACH}. The hacker "
            f"hacks the terminal T from within 1, and {r.HACKS} hacks disable it unless the hacker "
            "steps away between them. The hacker also opens a door D beside it. The muscle knocks "
            f"out a guard within {r.MUSCLE_REACH}, for good. Once the terminal is disabled, the "
            "extractor secures the loot $ from within 1.",
            "You win once the loot is secured, the extractor stands on the exit E and all are "
            f"within {r.EXIT_REACH} of it. You lose after {rules.max_ticks} ticks, or when the "
            f"alarm meter, which you cannot see, reaches {rules.alarm_limit:g}.",
            f"The meter gains {scale:.2f} for each point. A hack costs {r.HACK} point, a broken "
            f"hack {r.BROKEN_HACK}, a door {r.OPENING} and a knockout {r.KNOCKOUT}. A guard that "
            f"comes within 1 of any of you costs {r.NEW_CONTACT}, and then {r.CONTACT} a tick. "
            f"Until the terminal is disabled, a camera costs {r.ON_CAMERA} a tick for each of you "
            f"that it sees within {r.CAMERA_SIGHT}. From {rules.max_ticks // 2} ticks after the "
            f"loot is secured, every tick costs {r.OVERDUE}.",
            f"Guards: {game.guards}. Cameras: {game.cameras}. Guards walk at random, and follow "
            f"whom they see within {r.GUARD_SIGHT}. Once the meter reaches {r.HUNTING_ALARM}, they "
            "all hunt you.",
            f"Fog lifts for the whole team as far as each can see: {r.SCOUT_SIGHT} tiles for the "
            f"scout, and {r.SIGHT} for the rest. You cannot talk. A marker + on the edge of your "
            "view shows the way to the exit once the loot is secured, and before that to the "
            f"hacker's or the extractor's task, if it is tagged and due.{compass * game.compass}",
            f"A win pays {rules.win_reward:g}, and a full meter costs {rules.alarm_penalty:g}. "
            "Your own jobs, and steps towards the exit once you are free, pay a little. Time and "
            "the meter cost a little.",
        )
        who = (
            f"You are the {player.seat} in the game HEIST, in a team of {', '.join(AGENTS)}. "
            f"You see the {r.WINDOW}x{r.WINDOW} tiles around you, and are not told where you are."
        )
        return "\n".join([who, "", *(f"{n}. {point}" for n, point in enumerate(points, 1))])

    def _stuck(self, player: Player, turn: Turn, following: Turn) -> bool:
        """Returns whether the agent's step failed.

        An agent that acts after the hacker passes a door on the tick that it opens.
        """
        if not self.blocked(player, turn):
            return False
        dx, dy = WAYS[turn.action["action"]]
        before, after = (
            x.view["obs"]["observation"][r.SIGHT + dy][r.SIGHT + dx] for x in (turn, following)
        )
        return not (AGENTS.index(player.seat) > HACKER and before == r.DOOR != after)
