"""What each thief of a recorded episode had located and heard, from its own views alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from heistjax.core import Plain
from heistjax.games.heist32 import drawing
from heistjax.games.heist32 import rules as r

_RECALLED = 6  # tokens on a card
_PLACE_OF = {r.FIRST_PLACE + place: place for place in range(len(r.PLACES))}
_PLACE_OF |= {r.OPEN_DOOR: r.DOOR, r.OPEN_VAULT: r.VAULT}

Tips = Sequence[Sequence[int]]  # by seat: the places that its view names from the start


class Known(NamedTuple):
    located: dict[int, str]  # by place: "seen", "tip", or "told" in a fact that was true
    heard: tuple[str, ...]
    sent: int  # by its partner

    @property
    def texts(self) -> Plain:
        ways = ("seen", "tip", "told")
        by_way = {
            x: [r.PLACES[k] for k in sorted(self.located) if self.located[k] == x] for x in ways
        }
        located = [f"{' '.join(places)} ({way})" for way, places in by_way.items() if places]
        unknown = [x for place, x in enumerate(r.PLACES) if place not in self.located]
        latest = " ".join(["…"] * (len(self.heard) > _RECALLED) + [*self.heard[-_RECALLED:]])
        return {
            "located": ", ".join(located) or "nothing",
            "not located": " ".join(unknown) or "nothing",
            "got so far": f"{len(self.heard)} of {self.sent} sent" + f": {latest}" * bool(latest),
        }


def known(board: Plain, frames: Sequence[Plain], seat: int, tips: Tips) -> Iterator[Known]:
    """Yields what the thief in `seat` knows at each frame."""
    now = Known(dict.fromkeys(tips[seat], "tip"), (), 0)
    for frame in frames:
        views = frame["views"]["thief"]
        obs = {name: values[seat] for name, values in views["obs"].items()}
        seen = {_PLACE_OF[x]: "seen" for row in obs["window"] for x in row if x in _PLACE_OF}
        place, spot = obs["heard"] - r.FIRST_FACT, [obs["heard_column"], obs["heard_row"]]
        told = {place: "told"} if place >= 0 and board["places"][place] == spot else {}
        heard = [text for text in [drawing.heard_text(obs)] if text and views["active"][seat]]
        sent = now.sent + bool(frame["state"]["sent"][1 - seat][0])
        yield (now := Known(told | now.located | seen, (*now.heard, *heard), sent))


def by_frame(board: Plain, frames: Sequence[Plain], tips: Tips) -> list[dict[str, Plain]]:
    thieves = (known(board, frames, seat, tips) for seat in range(r.THIEVES))
    return [{"thief_1": a.texts, "thief_2": b.texts} for a, b in zip(*thieves, strict=True)]
