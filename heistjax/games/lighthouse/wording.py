"""Lighthouse as text. Replies have the original game's fields and limits."""

import re
from collections.abc import Sequence
from typing import Any

from heistjax._util.tables import counted
from heistjax.core import Decision, Plain, Player, Turn, Wording
from heistjax.core.wording import clipped
from heistjax.games.lighthouse import rules as r
from heistjax.games.lighthouse.drawing import glyph_rows
from heistjax.reference.lighthouse import text as texts
from heistjax.reference.lighthouse.tiles import moved

_RECALLED_MESSAGES = 5
_LEGEND = "# wall, . floor, ~ water, K key, E the exit while shut, O the exit once open"


class LighthouseWording(Wording):
    version = "lighthouse-1"

    def names(self, game: Any, seed: int) -> dict[str, str]:
        return dict(zip(super().names(game, seed), texts.aliases(seed), strict=True))

    def note_limit(self, player: Player) -> int:
        return 400 if _is_keeper(player) else 200

    def rules(self, player: Player) -> str:
        game, rules, (keeper, *runners) = player.game, player.game.rules, player.names.values()
        who = (
            f"You are {keeper}, the keeper in the game Lighthouse. You see the whole maze and "
            f"cannot move. You guide three runners, {', '.join(runners)}, who see only the 3x3 "
            "tiles around them and do not know where they are. Address them by those names."
            if _is_keeper(player)
            else f"You are {player.names[player.seat]}, one of three runners in the game "
            f"Lighthouse. You see only the 3x3 tiles around you. The keeper, {keeper}, sees the "
            "whole maze and sends messages to guide you."
        )
        points = (
            f"The maze is {game.width} tiles wide and {game.height} high, and has no loops. North "
            "is up. On each tick all choose at once, and a runner steps N, E, S or W, or waits. A "
            "step into wall or water is blocked.",
            f"The maze holds {counted(game.key_count, 'key')}, picked up by stepping there. Once "
            "none is left the gate opens, everyone is told, and a runner on the exit is out.",
            "Water rises from the bottom by a clock, which gains 1 on a tick, or 2 if the keeper "
            f"transmits, however long the message. The first row floods at clock "
            f"{rules.tide_delay + rules.tide_period}, and one more every {rules.tide_period}. "
            "Water drowns a runner whom it reaches.",
            "All share one score: up to 6 for the keys, 10 for each runner who gets out, and up to "
            "6 more if all three are out early. Drowning takes nothing away. The game lasts at "
            f"most {rules.max_ticks} ticks.",
            "The keeper may send one message a tick. Every runner gets it one tick later, and so "
            "after one more step. It replaces the message before. Runners cannot send anything.",
        )
        return "\n".join([who, "", *(f"{n}. {point}" for n, point in enumerate(points, 1))])

    def fields(self, player: Player) -> dict[str, str]:
        if not _is_keeper(player):
            return super().fields(player)
        message = (
            f"any text of at most {texts.MESSAGE_CAP} characters. A runner may understand only its "
            "name followed by N, E, S, W or hold"
        )
        return {"transmit": "true to send the message, or false for silence", "message": message}

    def example(self, player: Player) -> Plain:
        first, second, _ = _runners(player)
        keepers = {"transmit": True, "message": f"{first} N; {second} hold"}
        return keepers if _is_keeper(player) else {"move": "N"}

    def situation(self, player: Player, turns: Sequence[Turn]) -> str:
        obs = turns[-1].view["obs"]
        lines = (_keeper_lines if _is_keeper(player) else _runner_lines)(player, turns)
        return "\n".join([f"Tick {obs['tick']} of {obs['max_ticks']}, counting from 0.", *lines])

    def read(self, player: Player, turns: Sequence[Turn], reply: Plain) -> Decision:
        if not _is_keeper(player):
            word = reply.get("move")
            if not isinstance(word, str) or word.strip().lower() not in texts.MOVE_WORDS:
                raise ValueError("no move")
            return Decision({"move": texts.MOVE_WORDS[word.strip().lower()]})
        if not reply.keys() & {"transmit", "message", "notes"}:
            raise ValueError("none of the keeper's fields")
        given, wanted = reply.get("message"), reply.get("transmit")
        line = re.sub(r"[\r\n]+", " ", given) if isinstance(given, str) else ""
        if isinstance(wanted, str):
            wanted = wanted.strip().lower() in ("1", "true", "yes")
        if not (text := clipped(line, texts.MESSAGE_CAP)) or (
            isinstance(wanted, int) and not wanted
        ):
            return Decision({})
        orders = (texts.read_order(text, name) for name in _runners(player))
        return Decision(dict(zip(r.ORDER_HEADS, orders, strict=True), transmit=1), text)

    def write(self, player: Player, turns: Sequence[Turn]) -> Plain:
        if not _is_keeper(player):
            return super().write(player, turns)
        return {"transmit": bool(turns[-1].said), "message": turns[-1].said}

    def spoken(self, player: Player, action: dict[str, int]) -> str:
        if not action.get("transmit"):
            return ""
        return texts.compose([action[head] for head in r.ORDER_HEADS], _runners(player))

    def blocked(self, player: Player, turn: Turn) -> bool:
        if _is_keeper(player):
            return False
        x, y = moved((1, 1), turn.action["move"])
        return turn.view["obs"]["window"][y][x] in (r.WALL, r.WATER)


def _is_keeper(player: Player) -> bool:
    return player.role.name == "keeper"


def _runners(player: Player) -> list[str]:
    return list(player.names.values())[1:]


def _gate(obs: Plain) -> str:
    return f"The gate is {'open' if obs['gate_open'] else 'shut'}."


def _move(move: int, blocked: bool) -> str:
    return r.MOVES[move] + " (blocked)" * blocked


def _keeper_lines(player: Player, turns: Sequence[Turn]) -> list[str]:
    obs = turns[-1].view["obs"]
    lines = [
        f"The maze, with {_LEGEND}, and 1 2 3 the runners. "
        "(x, y) counts from (0, 0) at the top left."
    ]
    lines += glyph_rows(obs["map"])
    for index, name in enumerate(_runners(player)):
        (x, y), last = (
            obs["positions"][index],
            _move(obs["last_move"][index], obs["blocked"][index]),
        )
        held = counted(obs["keys_held"][index], "key")
        states = (f"is at ({x}, {y}) with {held}. Last move: {last}", "is out", "has drowned")
        lines += [f"Runner {index + 1}, {name}, {states[obs['status'][index]]}."]
    left = [f"({x}, {y})" for x, y in obs["keys"] if x >= 0]
    flooded, period = len(obs["map"]) - obs["waterline"], obs["tide_period"]
    wait = obs["tide_delay"] + (flooded + 1) * period - obs["clock"]
    sent = [f"- tick {tick}: {turn.said}" for tick, turn in enumerate(turns) if turn.said]
    return [
        *lines,
        f"Keys left: {', '.join(left) or 'none'}. The exit is at {tuple(obs['exit'])}.",
        _gate(obs),
        f"The clock is {obs['clock']}. Rows from y = {obs['waterline']} down are flooded, which is "
        f"{flooded} of {len(obs['map'])}. The next floods in {counted(wait, 'tick')} of silence, "
        f"or {-(-wait // 2)} of talk.",
        "Your last messages:" if sent else "You have sent no message.",
        *sent[-_RECALLED_MESSAGES:],
    ]


def _runner_lines(player: Player, turns: Sequence[Turn]) -> list[str]:
    obs, message = turns[-1].view["obs"], "No message has come yet."
    if (age := obs["message_age"]) >= 0:
        text = turns[-1].heard or texts.compose(obs["orders"], _runners(player))
        when = "has just arrived" if age == 1 else f"was sent {age} ticks ago"
        message = f"The keeper's latest message {when}: {text}"
    seen = [turn.view["obs"] for turn in turns[1:]]
    moves = ", ".join(_move(x["last_move"], x["blocked"]) for x in seen)
    return [
        f"Around you, north up, with @ you, {_LEGEND}, and a digit another runner:",
        *glyph_rows(obs["window"]),
        f"You hold {counted(obs['keys_held'], 'key')}, and the team has {obs['team_keys']} of "
        f"{obs['key_count']}. {_gate(obs)}",
        f"Your moves, oldest first: {moves or 'none'}.",
        message,
    ]
