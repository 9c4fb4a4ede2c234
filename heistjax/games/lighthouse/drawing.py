"""A recorded frame as a person reads it. No rule lives here: the keeper's map is the picture."""

from heistjax.core import Piece, Plain, Scene, Standing
from heistjax.games.lighthouse import rules as r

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
VIEW_LEGEND = {"@": "itself"}

BEST_SCORE = 42


def draw(board: Plain, frame: Plain) -> Scene:
    picture = frame["views"]["keeper"]["obs"]["map"][0]
    return Scene(glyph_rows(picture), _gauges(board, frame), _messages(frame))


def draw_view(role: str, obs: Plain) -> Scene:
    age = obs["message_age"]
    facts = {"orders": "none yet" if age < 0 else f"{_orders(obs['orders'])} (age {age})"}
    facts["gate"] = "open" if obs["gate_open"] else "shut"
    if "map" in obs:
        return Scene(glyph_rows(obs["map"]), facts | {"clock": str(obs["clock"])}, [])
    facts["keys"] = f"{obs['keys_held']} held, team {obs['team_keys']} of {obs['key_count']}"
    facts["last move"] = r.MOVES[obs["last_move"]] + (", blocked" if obs["blocked"] else "")
    return Scene(glyph_rows(obs["window"]), facts, [])


def pieces(board: Plain, frame: Plain) -> list[Piece]:
    state = frame["state"]
    runners = enumerate(state["positions"], 1)
    return [
        Piece("O" if state["gate_open"] else "E", *board["exit"]),
        *(Piece(str(n), x, y, f"runner_{n}") for n, (x, y) in runners if x >= 0),
    ]


def standing(frame: Plain, flood_clock: int) -> Standing:
    state, outcome = frame["state"], frame["outcome"]
    meters = {
        "tide": (min(state["clock"], flood_clock), flood_clock),
        "keys": (sum(state["keys_held"]), len(state["keys_left"])),
        "score": (outcome["metrics"]["score"] if outcome else 0, BEST_SCORE),
    }
    all_out = all(status == r.ESCAPED for status in state["status"])
    return Standing(meters, {"gate open": bool(state["gate_open"]), "all three out": all_out})


def glyph_rows(picture: list[list[int]]) -> list[str]:
    return ["".join(r.GLYPHS[code] for code in row) for row in picture]


def _gauges(board: Plain, frame: Plain) -> dict[str, str]:
    state, outcome = frame["state"], frame["outcome"]
    height = len(board["floor"])
    gauges = {
        "tick": str(state["tick"]),
        "clock": str(state["clock"]),
        "flooded rows": f"{height - state['waterline']} of {height}",
        "keys": f"{sum(state['keys_held'])} of {len(board['keys'])}",
        "gate": "open" if state["gate_open"] else "shut",
        **{f"runner {n}": r.STATUSES[status] for n, status in enumerate(state["status"], 1)},
        "score": f"{outcome['metrics']['score'] if outcome else 0:.2f}",
    }
    if state["ending"] != r.RUNNING:
        gauges["ending"] = r.ENDINGS[state["ending"]]
    return gauges


def _messages(frame: Plain) -> list[str]:
    """Returns the message that the state has as really sent, even if a choice was out of range."""
    state = frame["state"]
    return [f"keeper: {_orders(state['orders'])}"] if state["message_age"] == 1 else []


def _orders(orders: list[int]) -> str:
    entries = [
        f"{number} {'hold' if order - 1 == r.WAIT else r.MOVES[order - 1]}"
        for number, order in enumerate(orders, 1)
        if order != r.NO_ORDER
    ]
    return "; ".join(entries) or "no orders"
