"""What each key does. A key is a character, or a name such as "up", "enter" or "escape"."""

from collections.abc import Iterator

from rich.text import Text

from heistjax._util.tables import printable
from heistjax.core import Role, Scene, Word
from heistjax.errors import InputError, unknown
from heistjax.replay import terminal
from heistjax.viewer.display_frames import DisplayFrames
from heistjax.viewer.play.table import Table

HELP = (
    "arrows or WASD move, space waits, E uses, T talks, C names any choice, 1 to 4 swap seats",
    "P plans this seat's next action without stepping, B hides the board, Q quits",
)

# By key: what games call that choice of a role's first head.
_CHOICES = {
    **dict.fromkeys(("up", "w"), ("N", "north", "up")),
    **dict.fromkeys(("down", "s"), ("S", "south", "down")),
    **dict.fromkeys(("left", "a"), ("W", "west", "left")),
    **dict.fromkeys(("right", "d"), ("E", "east", "right")),
    "e": ("use", "interact"),
}
_LONGEST_TEXT, _MOST_LISTED = 60, 8


class Controls:
    """Turns keys into steps at a table, and prints what comes of each."""

    def __init__(self, table: Table) -> None:
        self.table, self.seat, self.show_board, self.quit = table, 0, True, False
        self.typing: str | None = None  # the message so far
        self.notice = ""
        self._planning = self._naming = False
        self._words: dict[int, Word] = {}  # by seat, for the coming tick

    @property
    def role(self) -> Role:
        return self.table.seats[self.seat][0]

    @property
    def name(self) -> str:
        return self.role.seats[self.table.seats[self.seat][1]].replace("_", " ")

    def begin(self) -> None:
        game = self.table.game
        opening = [Text(terminal.title(self.table.trace), "bold"), *map(Text, HELP)]
        terminal.show([*opening, terminal.key(game, game.glyphs), *self._look()])

    def press(self, key: str) -> None:
        self.notice = ""
        try:
            if self.typing is None:
                self._command(key.lower())
            else:
                self._type(key, self.typing)
        except InputError as error:
            self.notice = printable(str(error))
        if self.notice:
            terminal.show([Text(self.notice, "italic")])

    def _command(self, key: str) -> None:
        seats = [str(seat + 1) for seat in range(len(self.table.seats))]
        if key == "q":
            self.quit = True
        elif key in seats:
            self.seat = seats.index(key)
            terminal.show(self._look())
        elif key == "b":
            self.show_board = not self.show_board
            terminal.show(self._look())
        elif self.table.ended:
            self.notice = "The episode is over: Q quits"
        elif key == "t":
            if self.role.name not in self.table.game.speech:
                raise InputError(f"{self.name} cannot talk")
            self.typing, self._naming = "", False
            self.notice = f"Type {self.table.game.speech[self.role.name].hint}. Then Enter"
        elif key == "c":
            self.typing, self._naming = "", True
            heads = (f"{x.name}={'|'.join(x.choices[:_MOST_LISTED])}" for x in self.role.heads)
            self.notice = printable(f"Type a choice, as in {' or '.join(heads)}. Then Enter")
        elif key == "p":
            self._planning = True
            self.notice = "Choose this seat's action for the coming tick"
        elif key == " ":
            self._act({self.role.heads[0].name: self.role.heads[0].idle})
        elif key in _CHOICES:
            self._act(self._choice(key))

    def _choice(self, key: str) -> Word:
        head = self.role.heads[0]
        for choice, name in enumerate(head.choices):
            if name in _CHOICES[key] and self.table.allows(self.seat, {head.name: choice}):
                return {head.name: choice}
        raise InputError(f"{self.name} cannot do that now: C lists its choices")

    def _type(self, key: str, text: str) -> None:
        if key == "backspace":
            self.typing = text[:-1]
        elif len(key) == 1:
            self.typing = (text + key)[:_LONGEST_TEXT]
        elif key in ("enter", "escape"):
            self.typing = None
            if key == "enter" and text.strip() and self._naming:
                self._say(self._named(text.strip()))
            elif key == "enter" and text.strip():
                self._say(self.table.game.speech[self.role.name].parse(text, self.table.tick))

    def _named(self, text: str) -> Word:
        """Returns the word that `text` names, as `choice` or `head=choice`."""
        for head in self.role.heads:
            if (name := text.removeprefix(f"{head.name}=")) in head.choices:
                return {head.name: head.choices.index(name)}
        raise unknown("choice", text, [x for head in self.role.heads for x in head.choices][:40])

    def _say(self, word: Word) -> None:
        if not self.table.allows(self.seat, word):
            raise InputError(f"{self.name} cannot send that now")
        first, planned = self.role.heads[0].name, self._words.get(self.seat, {})
        self._words[self.seat] = {k: v for k, v in planned.items() if k == first} | word
        if first in word:  # talking is all that this seat does
            self._act(word)
        else:
            self.notice = "It goes out with the coming tick"

    def _act(self, word: Word) -> None:
        self._words[self.seat] = self._words.get(self.seat, {}) | word
        if self._planning:
            self._planning = False
            self.notice = f"Planned for {self.name}: swap seats, and act to step"
            return
        self.table.step(self._words)
        self._words = {}
        terminal.show(self._look())

    def _look(self) -> Iterator[Text]:
        trace, game = self.table.trace, self.table.game
        shown = DisplayFrames(trace).at(-1)
        seat = shown.seats[self.seat]
        yield Text()
        yield Text(f"tick {self.table.tick}, {self.name}, reward {seat.reward:+.2f}", "bold")
        yield from terminal.beside(game, Scene(seat.board, dict(seat.facts), []))
        if self.show_board:
            yield Text("whole board", "dim")
            yield from terminal.whole(trace, -1)
        yield from (Text(f"  {message}", "italic") for message in shown.messages)
        if self.table.ended:
            yield Text(terminal.ending(trace), "bold")
