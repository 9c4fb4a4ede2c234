"""A game as text: what a language model is sent, and how its reply becomes an action."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from heistjax.core.hooks import Plain
from heistjax.core.specs import Head, Role

RECALLED = 10  # past actions that a view's text lists


class Player(NamedTuple):
    """Who is being written to."""

    game: Any  #: with its settings, and no state
    role: Role
    seat: str
    names: dict[str, str]  #: by seat: what the players call each other


class Turn(NamedTuple):
    """One tick of one seat. A seat's turns are all that its text is built from."""

    view: Plain  #: `obs`, `legal` and `active`, as Python lists and numbers
    heard: str  #: the latest free text that another seat sent, if any did
    action: dict[str, int]  #: as played; empty on the tick that is being decided
    said: str  #: the free text that went with that action


class Decision(NamedTuple):
    action: dict[str, int]  #: the heads that it leaves out idle
    said: str = ""


class Wording:
    """The texts of any game, from its declarations. A subclass says it better for one game.

    A subclass sets a `version` of its own, and changes it with its texts. Results record it.
    """

    version = "plain-1"

    def system(self, player: Player, strategy: str) -> str:
        """Returns the system text, the same on every tick: `rules`, any `strategy`, and `form`."""
        advice = (
            strategy and f"Advice, which ranks below the rules and the reply's form:\n{strategy}"
        )
        return "\n\n".join(filter(None, [self.rules(player), advice, self.form(player)]))

    def user(self, player: Player, turns: Sequence[Turn], note: str) -> str:
        """Returns the user text of the last of `turns`: `situation`, the `note` and `example`."""
        kept = f"Your note: {note}" if note else "You have no note."
        ask = f"Reply with one line of JSON, in this form:\n{json.dumps(self.example(player))}"
        return f"{self.situation(player, turns)}\n{kept}\n\n{ask}"

    def rules(self, player: Player) -> str:
        """Returns who the `player` is, and how the game is played."""
        game, others = player.game, [x for k, x in player.names.items() if k != player.seat]
        lines = [f"You are {player.names[player.seat]} in a game. {game.summary}."]
        lines += [f"The other players are {', '.join(others)}."] if others else []
        lines += [f"All choose at once on each tick, for at most {game.rules.max_ticks} ticks."]
        numbers = {k: v for k, v in game.settings.items() if not isinstance(v, str)}
        lines += [f"- {k} is {v}: {game.declared[k].meaning}" for k, v in numbers.items()]
        lines += ["On each tick you see:"]
        lines += [f"- {x.name}: from {x.low} to {x.high}" for x in player.role.features]
        return "\n".join(line.removesuffix(": ") for line in lines)

    def form(self, player: Player) -> str:
        """Returns what a reply must look like: its `fields`, and the note."""
        note = (
            f"optional, at most {self.note_limit(player)} characters. Only you see it, on every "
            "later tick until you write another. You remember nothing but what you are shown"
        )
        fields = self.fields(player) | {"notes": note}
        lines = [f'- "{name}": {text}.' for name, text in fields.items()]
        return "\n".join(["Reply with one JSON object and nothing else. Its fields:", *lines])

    def fields(self, player: Player) -> dict[str, str]:
        """Returns what each field of a reply takes, in words."""
        return {head.name: f"one of {', '.join(head.choices)}" for head in player.role.heads}

    def example(self, player: Player) -> Plain:
        """Returns a reply that shows the form. It ends every user text."""
        return {head.name: head.choices[head.idle] for head in player.role.heads}

    def situation(self, player: Player, turns: Sequence[Turn]) -> str:
        """Returns what the `player` knows on the last of its `turns`."""
        view, heads = turns[-1].view, player.role.heads
        lines = [f"Tick {len(turns) - 1}."]
        lines += [f"{x.name}: {view['obs'][x.name]}" for x in player.role.features]
        lines += [f"Allowed for {x.name}: {', '.join(allowed(x, view))}." for x in heads]
        past = [
            "/".join(x.choices[t.action[x.name]] for x in heads) for t in turns[:-1][-RECALLED:]
        ]
        return "\n".join([*lines, f"Your last choices, oldest first: {', '.join(past) or 'none'}."])

    def read(self, player: Player, turns: Sequence[Turn], reply: Plain) -> Decision:
        """Returns what a `reply` chooses on the last of `turns`, or raises `ValueError`."""
        return Decision({x.name: chosen(x, reply.get(x.name)) for x in player.role.heads})

    def write(self, player: Player, turns: Sequence[Turn]) -> Plain:
        """Returns a reply, less its note, that `read` takes for the action of the last turn."""
        return {x.name: x.choices[turns[-1].action[x.name]] for x in player.role.heads}

    def spoken(self, player: Player, action: dict[str, int]) -> str:
        """Returns the free text that stands for an `action` which came with none."""
        return ""

    def blocked(self, player: Player, turn: Turn) -> bool:
        """Returns whether a `turn`'s move led nowhere. By default, whether it was illegal."""
        head = player.role.heads[0].name
        return not turn.view["legal"][head][turn.action[head]]

    def names(self, game: Any, seed: int) -> dict[str, str]:
        """Returns each seat's name in the episode of `seed`. Every player may be told them."""
        return {seat: seat.replace("_", " ") for role in game.roles for seat in role.seats}

    def note_limit(self, player: Player) -> int:
        """Returns the characters that the `player` may keep in its note."""
        return 400


def chosen(head: Head, word: Any) -> int:
    """Returns the choice that `word` names, in any case. A number may come as an int."""
    typed = str(word).strip() if type(word) in (str, int) else None
    if typed in head.choices:
        return head.choices.index(typed)
    return [choice.lower() for choice in head.choices].index(typed and typed.lower())  # type: ignore[arg-type]


def allowed(head: Head, view: Plain) -> list[str]:
    return [
        name for name, legal in zip(head.choices, view["legal"][head.name], strict=True) if legal
    ]


def clipped(text: Any, limit: int) -> str:
    """Returns a reply's field as text of at most `limit` code points, or "" if no text."""
    text = text.encode(errors="replace").decode().strip() if isinstance(text, str) else ""
    return text if len(text) <= limit else text[: limit - 1] + "…"
