"""HEIST/32 as text. The radio takes the game's own tokens, and the engine bills them."""

from collections.abc import Sequence

from heistjax.core import Decision, Plain, Player, Turn, Wording
from heistjax.core.wording import RECALLED, allowed, chosen
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32 import speech
from heistjax.games.heist32.drawing import heard_text
from heistjax.reference.heist32.radio import Token

_ACT = r.HEADS[0]
_RECALLED_TOKENS = 40


class Heist32Wording(Wording):
    version = "heist32-1"

    def rules(self, player: Player) -> str:
        game, rules = player.game, player.game.rules
        lock = (
            " A timelock lets that work only on rare ticks. Only a thief on A sees the next one "
            f"coming, from {r.PREVIEW} ticks before."
        )
        points = (
            f"The building is {r.WIDTH} tiles wide and {r.HEIGHT} high. (x, y) counts from (0, 0) "
            "at the top left, and north is up. On each tick you both choose at once. Walls, the "
            "locked door + and the shut vault V block a step.",
            "Stepping on the keycard k or the loot $ picks it up. With the keycard, `use` beside "
            "the door + opens it.",
            "`use` on the switch A or B presses it. The vault opens if both are pressed on the "
            f"same tick.{lock * game.timelock}",
            "Once the vault is open, `use` on the exit E leaves for good. You win if both leave "
            f"and one has the loot, within {rules.max_ticks} ticks.",
            f"A press that opens nothing earns {rules.press_points} alarm points, and a tick that "
            f"ends on or beside a patrol g earns {rules.patrol_points}. At {rules.alarm_limit} "
            f"points between you, you lose.{' You see only your own.' * game.timelock}",
            "You may radio one token a tick, which your partner gets on the next. You have "
            f"{rules.budget} characters for the whole game, and a token costs its length. One "
            "that you cannot afford is not sent.",
            "The tokens are: R (I am ready on a switch), ?d (open the door for me), !d (the door "
            "is open), !k (I hold the keycard), P and a tick, like P17 (press on that tick, at "
            f"most {r.LONGEST_DELAY} ahead), and a place with its x and y, like A9,9.",
        )
        who = (
            f"You are {player.names[player.seat]}, one of two thieves in the game HEIST/32. You "
            f"see the {r.WINDOW}x{r.WINDOW} tiles around you, through walls, and never your "
            "partner."
        )
        return "\n".join([who, "", *(f"{n}. {point}" for n, point in enumerate(points, 1))])

    def fields(self, player: Player) -> dict[str, str]:
        return {"act": f"one of {', '.join(r.ACTS)}", "radio": "one token, or empty for silence"}

    def example(self, player: Player) -> Plain:
        return {"act": "north", "radio": ""}

    def situation(self, player: Player, turns: Sequence[Turn]) -> str:
        view, past = turns[-1].view, turns[:-1]
        scene = player.game.draw_view(player.role.name, view["obs"])
        x, y = view["obs"]["position"]
        heard = {tick - 1: heard_text(turn.view["obs"]) for tick, turn in enumerate(turns)}
        # What the budget did not pay for was never sent.
        sent = {
            tick: _token(turn.action, tick)
            for tick, turn in enumerate(past)
            if turns[tick + 1].view["obs"]["budget"] < turn.view["obs"]["budget"]
        }
        acts = ", ".join(r.ACTS[turn.action["act"]] for turn in past[-RECALLED:])
        return "\n".join(
            [
                f"Tick {len(past)} of {player.game.rules.max_ticks}, counting from 0.",
                f"Around you, with ({x - r.SIGHT}, {y - r.SIGHT}) at the top left, @ you, # wall, "
                ". floor, / the open door and v the open vault:",
                *scene.board,
                *(f"{name.capitalize()}: {text}" for name, text in scene.gauges.items()),
                f"You can: {', '.join(allowed(_ACT, view))}.",
                f"Your partner has sent: {_listed(heard)}.",
                f"You have sent: {_listed(sent)}.",
                f"Your last acts, oldest first: {acts or 'none'}.",
            ]
        )

    def read(self, player: Player, turns: Sequence[Turn], reply: Plain) -> Decision:
        action, radio = {"act": chosen(_ACT, reply.get("act"))}, reply.get("radio") or ""
        if not isinstance(radio, str):
            raise ValueError("a token is text")
        silent = radio.strip().lower() in ("", "silence")
        return Decision(action if silent else action | speech.parse(radio, len(turns) - 1))

    def write(self, player: Player, turns: Sequence[Turn]) -> Plain:
        action = turns[-1].action
        return {"act": r.ACTS[action["act"]], "radio": _token(action, len(turns) - 1)}

    def blocked(self, player: Player, turn: Turn) -> bool:
        return turn.action["act"] < r.WAIT and super().blocked(player, turn)


def _token(action: dict[str, int], tick: int) -> str:
    kind, column, row, delay = (action[head] for head in ("token", "column", "row", "delay"))
    unfinished = not delay if kind == r.PRESS_AT else kind >= r.FIRST_FACT and not (column and row)
    return "" if unfinished else Token(kind, column, row, tick + delay).text


def _listed(tokens: dict[int, str]) -> str:
    entries = [f"{text} on tick {tick}" for tick, text in tokens.items() if text]
    return "; ".join(entries[-_RECALLED_TOKENS:]) or "nothing"
