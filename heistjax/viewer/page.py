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
from heistjax.replay import terminal
from heistjax.replay.traces import Trace
from heistjax.viewer import glyphs
from heistjax.viewer.moments import moment, verdict


def render(traces: Sequence[Trace], grid: Mapping[str, Sequence[Value]]) -> str:
    """`traces` has an episode for each point of `grid`, with its last setting changing fastest."""
    game, first = traces[0].game, traces[0]
    fixed = {k: v for k, v in (game.settings | first.team_settings).items() if k not in grid}
    moments = [[moment(x, tick) for tick in range(len(x.frames))] for x in traces]
    drawn = {" "}.union(*(shown.glyphs for episode in moments for shown in episode))
    looks = glyphs.looks(game, drawn)
    data = {
        "game": game.id,
        "summary": game.summary,
        "players": printable(f"seed {first.seed}, team {first.team}"),
        "settings": printable(assignments(fixed)),
        "legend": list(game.glyphs.items()),
        "looks": {g: [*look, look.ink] for g, look in looks.items()},
        "grid": [[name, [printable(spelled(x)) for x in values]] for name, values in grid.items()],
        "pool": _pooled(list(zip(map(verdict, traces), moments, strict=True))),
    }
    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    return Template(template).substitute(
        title=html.escape(terminal.title(first)),
        style=style,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, nothing in the data can end its element or open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _pooled(tree: Any) -> list[Any]:
    """Each distinct part of `tree` once, with the root last. A list holds its parts' places.

    Frames repeat most of their rows and words, so this makes a page several times smaller.
    """
    places: dict[tuple[type, Any], int] = {}

    def place(node: Any) -> int:
        entry = tuple(map(place, node)) if isinstance(node, list | tuple) else node
        return places.setdefault((type(entry), entry), len(places))

    place(tree)
    return [entry for _, entry in places]
