"""Episodes as one web page that needs nothing else."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

from heistjax._util.settings import Value
from heistjax._util.tables import assignments, printable, spelled
from heistjax.core.hooks import EVENT_KINDS
from heistjax.replay import terminal
from heistjax.replay.parting import parting
from heistjax.replay.traces import Trace
from heistjax.viewer import glyphs
from heistjax.viewer.display_frames import DisplayFrames

# In the order that they run.
SCRIPTS = ["data", "sprites", "board", "knowledge", "camera", "chart", "side", "timeline"]
SCRIPTS += ["address", "main"]


def render(
    traces: Sequence[Trace], grid: Mapping[str, Sequence[Value]], against: Sequence[Trace] = ()
) -> str:
    """Returns the HTML of a page that shows the episodes.

    `traces` has an episode for each point of `grid`, with its last setting changing fastest.
    So has `against`, if there is another side.
    """
    game, first = traces[0].game, traces[0]
    points = list(zip(traces, against, strict=True)) if against else [(x,) for x in traces]
    drawn, tree = {" "}, []
    for sides in points:
        episodes = []
        for trace, label in zip(sides, labels(sides), strict=True):
            frames = list(display := DisplayFrames(trace))
            drawn.update(*(shown.glyphs for shown in frames))
            seats = [seat for role in trace.game.roles for seat in role.seats]
            sight = trace.game._sharp_sight
            episodes.append((label, display.ending, seats, frames, display.charts, sight))
        tree.append((episodes, parting(*sides) if against else None))
    fixed = {k: v for k, v in _settings(first).items() if k not in grid}
    data = {
        "game": game.id,
        "summary": game.summary,
        "players": f"seed {first.seed}" + f", team {terminal.players(first)}" * (not against),
        "settings": "A: " * bool(against) + printable(assignments(fixed)),
        "legend": list(game.glyphs.items()),
        "looks": {g: [*look, look.ink] for g, look in glyphs.looks(game, drawn).items()},
        "kinds": EVENT_KINDS,
        "start": min(first._differences, default=0),
        "grid": [[name, [printable(spelled(x)) for x in values]] for name, values in grid.items()],
        "pool": _pooled(tree),
    }
    script = "\n".join(['"use strict";', *(_read(f"script/{name}.js") for name in SCRIPTS)])
    return Template(_read("page.html")).substitute(
        title=html.escape(terminal.title(first)),
        style=_read("page.css"),
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, nothing in the data can end its element or open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def labels(sides: Sequence[Trace]) -> list[str]:
    """Returns a label for each side: its team, and the settings in which the sides differ."""
    every, named = list(map(_settings, sides)), []
    for trace, own in zip(sides, every, strict=True):
        apart = {k: v for k, v in own.items() if any(other.get(k, v) != v for other in every)}
        named.append(f"{terminal.players(trace)} {printable(assignments(apart))}".strip())
    return named


def _settings(trace: Trace) -> dict[str, Any]:
    return trace.game.settings | trace.team_settings


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _pooled(tree: Any) -> list[Any]:
    """Returns each distinct part of `tree` once, root last. A list holds its parts' indices.

    Frames repeat most of their rows and words, so this makes a page several times smaller.
    """
    places: dict[tuple[type, Any], int] = {}

    def place(node: Any) -> int:
        entry = tuple(map(place, node)) if isinstance(node, list | tuple) else node
        return places.setdefault((type(entry), entry), len(places))

    place(tree)
    return [entry for _, entry in places]
