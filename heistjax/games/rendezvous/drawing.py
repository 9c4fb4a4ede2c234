"""A recorded frame as a person reads it: the places, the guards above them, and the spies."""

from typing import Any

from heistjax import Scene
from heistjax.core import Piece, Standing
from heistjax.games.rendezvous import rules as r

LEGEND = {
    "#": "wall",
    ".": "floor",
    r.PLACES: "places",
    "g": "guard",
    "1": "spy 1",
    "2": "spy 2",
    "&": "several agents",
}
VIEW_LEGEND = {"?": "perhaps a guard"}

_ROOM = ("#######", "#.#.#.#", "#A#B#C#", "#.....#", "#.....#", "#######")
_GUARD_ROW, _PLACE_ROW, _START_ROW = 1, 2, 4


def draw(board: dict[str, Any], frame: dict[str, Any]) -> Scene:
    state = frame["state"]
    gauges = {"tick": str(state["tick"])}
    messages = []
    for i, (watched, token) in enumerate(zip(board["watched"], state["sent"], strict=True)):
        gauges[f"spy {i + 1}"] = f"knows of {r.PLACES[watched]}, {chars(state['budget'][i])} left"
        if token != r.SILENCE:
            fate = "" if state["heard"][1 - i] else ", lost"
            messages.append(f"spy {i + 1}: {r.TOKENS[token]} ({chars(r.COSTS[token])}{fate})")
    if how := ending(frame):
        gauges["ending"] = how
    return Scene(_rows(pieces(board, frame)), gauges, messages)


def draw_view(role: str, obs: dict[str, Any]) -> Scene:
    guards = [
        Piece("g" if place == obs["watched"] else "?", _column(place), _GUARD_ROW)
        for place in range(len(r.PLACES))
    ]
    facts = {
        "watched": r.PLACES[obs["watched"]],
        "budget": chars(obs["budget"]),
        "heard": r.TOKENS[obs["heard"]] if obs["heard"] else "nothing",
    }
    return Scene(_rows(guards), facts, [])


def pieces(board: dict[str, Any], frame: dict[str, Any]) -> list[Piece]:
    found = [Piece("g", _column(place), _GUARD_ROW) for place in board["watched"]]
    for i, went in enumerate(frame["state"]["went"]):
        x, y = (2 + 2 * i, _START_ROW) if went == r.WAIT else (_column(went - 1), _PLACE_ROW)
        found.append(Piece(str(i + 1), x, y, r.SEATS[i]))
    return found


def standing(frame: dict[str, Any], budget: int) -> Standing:
    most = len(r.SEATS) * budget
    spent = most - sum(frame["state"]["budget"])
    return Standing({"characters spent": (spent, most)}, {"met": ending(frame) == "met"})


def ending(frame: dict[str, Any]) -> str:
    """Returns how the episode ended, or an empty string while it runs."""
    outcome = frame["outcome"]
    if not outcome or not outcome["terminated"]:
        return "timeout" if outcome and outcome["truncated"] else ""
    metrics = outcome["metrics"]
    return "met" if metrics["success"] else "caught" if metrics["caught"] else "missed"


def chars(count: int) -> str:
    return "1 char" if count == 1 else f"{count} chars"


def _column(place: int) -> int:
    return 1 + 2 * place


def _rows(standing: list[Piece]) -> list[str]:
    rows = [list(row) for row in _ROOM]
    for glyph, x, y, _ in standing:
        rows[y][x] = "&" if rows[y][x] == "1" else glyph
    return ["".join(row) for row in rows]
