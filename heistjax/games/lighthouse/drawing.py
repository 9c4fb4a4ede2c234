"""A recorded frame as a person reads it. No rule lives here: the keeper's map is the picture."""

from heistjax.core import Plain, Scene
from heistjax.games.lighthouse.rules import (
    ENDINGS,
    GLYPHS,
    MOVES,
    NO_ORDER,
    RUNNING,
    STATUSES,
    WAIT,
)

LEGEND = {
    "#": "wall",
    ".": "floor",
    "~": "water",
    "K": "key",
    "E": "exit, shut",
    "O": "exit, open",
    "1": "runner 1",
    "2": "runner 2",
    "3": "runner 3",
}


def draw(board: Plain, frame: Plain) -> Scene:
    picture = frame["views"]["keeper"]["obs"]["map"][0]
    rows = ["".join(GLYPHS[code] for code in row) for row in picture]
    return Scene(rows, _gauges(board, frame), _messages(frame))


def _gauges(board: Plain, frame: Plain) -> dict[str, str]:
    state, outcome = frame["state"], frame["outcome"]
    height = len(board["floor"])
    gauges = {
        "tick": str(state["tick"]),
        "clock": str(state["clock"]),
        "flooded rows": f"{height - state['waterline']} of {height}",
        "keys": f"{sum(state['keys_held'])} of {len(board['keys'])}",
        "gate": "open" if state["gate_open"] else "shut",
        **{f"runner {n}": STATUSES[status] for n, status in enumerate(state["status"], 1)},
        "score": f"{outcome['metrics']['score'] if outcome else 0:.2f}",
    }
    if state["ending"] != RUNNING:
        gauges["ending"] = ENDINGS[state["ending"]]
    return gauges


def _messages(frame: Plain) -> list[str]:
    """Read from the state, which holds what was really sent even if a choice was out of range."""
    state = frame["state"]
    if state["message_age"] != 1:
        return []
    entries = [
        f"{number} {'hold' if order - 1 == WAIT else MOVES[order - 1]}"
        for number, order in enumerate(state["orders"], 1)
        if order != NO_ORDER
    ]
    return [f"keeper: {'; '.join(entries) or 'no orders'}"]
