"""What a game's optional hooks return, for display, manual play, learning and analysis."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jax import Array

from heistjax.core.specs import Feature

Word = dict[str, int]  # a choice for some of a role's heads; the others idle
Plain = dict[str, Any]  # JSON-like data: nested lists and Python numbers
Sources = dict[str, list[float]]  # by name: how much each has added to a meter by every frame


class Scene(NamedTuple):
    """A recorded frame as a person reads it."""

    board: list[str]  #: one glyph for each tile
    gauges: dict[str, str]
    messages: list[str]  #: what was said on the tick that led to this frame

    def tidied(self) -> "Scene":
        """Returns it as displays need it: all text, with a rectangular or empty board."""
        rows = ["".join(row) for row in self.board]
        width = max(map(len, rows), default=0)
        gauges = {str(name): str(value) for name, value in self.gauges.items()}
        return Scene([x.ljust(width) for x in rows if width], gauges, list(map(str, self.messages)))


class Piece(NamedTuple):
    """Something that stands on a tile of a `Scene`'s board."""

    glyph: str  #: of `legend`
    x: int
    y: int
    seat: str | None = None  #: if it is one


class Event(NamedTuple):
    """Something that a person would want to find in a recorded episode.

    Its `kind` is one of these:

    - `message`: what one of `Scene.messages` means and cost. Give a tick's in their order.
    - `progress`: a step towards a win.
    - `action`: anything else that is worth a mark.
    - `blocked`: a choice that came to nothing.
    - `alarm`: a step towards a loss.
    - `escape` or `loss`: with a seat, how its part ended, well or badly.
    - `ending`: how the episode ended and what caused it, in whole sentences.
    """

    tick: int  #: of the first frame that shows it
    kind: str
    text: str  #: with a seat, what follows its name: "took a key"
    seat: str | None = None


EVENT_KINDS = ("message", "progress", "action", "blocked", "alarm", "escape", "loss", "ending")


class Standing(NamedTuple):
    """How far an episode has come at a recorded frame."""

    meters: Mapping[str, tuple[float, float]]  #: a value, and the most that it can be
    chain: dict[str, bool]  #: the steps to a win, in order, and whether each is done


class Speech(NamedTuple):
    """How a person types a role's messages."""

    hint: str
    parse: Callable[[str, int], Word]  #: from the text and the tick. It raises `InputError`.


class Channel(NamedTuple):
    """A way from a head to a feature, for the learner `talk`.

    A choice that arrives is the feature's value on the next tick, counted from its lowest.
    """

    sender: str  #: a seat
    head: str
    listener: str  #: a seat
    feature: str  #: a categorical one
    place: int = 0  #: in that feature, flattened
    gate: str = ""  #: a head whose choice 0 sends nothing, and leaves the last message standing


class Duty(NamedTuple):
    """What `credit` needs to know of a role, in terms of the game's metrics."""

    returned: str  #: the metric that holds its return
    final: dict[str, float]  #: what the episode's ending pays it, as a weight for each metric
    task: str | None = None  #: the metric that says whether it finished its task
    bonus: float = 0.0  #: what that task pays
    #: a head, and a choice that it can be made to do without
    ability: tuple[str, str] | None = None


class Explainer(NamedTuple):
    """How a game accounts for what the seats of one role did, for `explain`."""

    role: str
    #: each one's words, if it is no number. One is "cause", and any after that are its details
    columns: dict[str, tuple[str, ...] | None]
    # From every tick's views and the last, and each seat's intents: [tick, seat], or -1 for none.
    rows: Callable[..., dict[str, Array]]
    intents: dict[str, tuple[Feature, ...]] | None = None  #: by role: all that a policy's may hold
    state: bool = False  #: whether `rows` also gets the board and the last snapshot, as one dict
