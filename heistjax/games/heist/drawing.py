"""A recorded frame as a person reads it: the whole board, with what is still in fog marked so."""

from heistjax.core import Piece, Plain, Scene, Standing
from heistjax.games.heist.rules import AGENTS, HACKS
from heistjax.reference.heist.fog import WORD

LEGEND = {
    "#": "wall",
    ".": "floor",
    "%": "wall, in fog",
    ",": "floor, in fog",
    "T": "terminal",
    "t": "terminal, disabled",
    "$": "loot",
    "E": "exit",
    "G": "guard",
    "z": "guard, knocked out",
    "S": "scout",
    "H": "hacker",
    "M": "muscle",
    "X": "extractor",
    "&": "several agents",
}
VIEW_LEGEND = {"@": "itself", "a": "ally", "?": "fog"}

SEEN = "?.#T$EGaz"  # by a window's code, from -1
TERMINAL = ("untouched", "tagged", "disabled")
AGENT_GLYPHS = "SHMX"  # in seat order
GROUND = ("%,", "#.")  # by whether a tile is revealed, then whether it is floor
ENDINGS = ("running", "won", "alarm", "timeout")


def draw(board: Plain, frame: Plain) -> Scene:
    return Scene(rows(board, frame["state"], pieces(board, frame)), _gauges(board, frame), [])


def window(codes: list[list[int]], glyphs: str) -> tuple[list[str], str]:
    """Returns a view's rows, and the glyph of what lies under the agent."""
    cells, middle = [[glyphs[code + 1] for code in row] for row in codes], len(codes) // 2
    underfoot, cells[middle][middle] = cells[middle][middle], "@"
    return ["".join(row) for row in cells], underfoot


def draw_view(role: str, obs: Plain) -> Scene:
    around, underfoot = window(obs["observation"], SEEN)
    terminal, secured, *_ = obs["global_state"]
    facts = {
        "on its tile": (LEGEND | VIEW_LEGEND)[underfoot],
        "terminal": TERMINAL[terminal],
        "loot": "secured" if secured else "in place",
        "can interact": "yes" if obs["action_mask"][-1] else "no",
    }
    return Scene(around, facts, [])


def standing(frame: Plain) -> Standing:
    state = frame["state"]
    chain = {
        "scout tags": bool(state["tagged"]),
        "hacker disables": state["hacks"] == HACKS,
        "extractor secures": bool(state["secured"]),
        "all escape": ENDINGS[state["ending"]] == "won",
    }
    return Standing({"terminal": (state["tagged"] + state["hacks"], 1 + HACKS)}, chain)


def pieces(board: Plain, frame: Plain) -> list[Piece]:
    """Returns the pieces in drawing order: each covers those before it, as in a view."""
    state = frame["state"]
    guards = list(zip(state["guards"], state["stun"], strict=True))
    agents = zip(AGENT_GLYPHS, state["positions"], AGENTS, strict=True)
    return [
        Piece("t" if state["hacks"] == HACKS else "T", *board["terminal"]),
        *([] if state["secured"] else [Piece("$", *board["loot"])]),
        Piece("E", *board["exit"]),
        *(Piece("z", *guard) for guard, stun in guards if stun),
        *(Piece(glyph, x, y, seat) for glyph, (x, y), seat in agents),
        *(Piece("G", *guard) for guard, stun in guards if not stun),
    ]


def rows(board: Plain, state: Plain, standing: list[Piece]) -> list[str]:
    cells = [
        [GROUND[words[x // WORD] >> x % WORD & 1][floor] for x, floor in enumerate(row)]
        for row, words in zip(board["floor"], state["revealed"], strict=True)
    ]
    for glyph, x, y, seat in standing:
        cells[y][x] = "&" if seat and state["positions"].count([x, y]) > 1 else glyph
    return ["".join(row) for row in cells]


def returns(frame: Plain) -> dict[str, str]:
    """Returns a gauge for each agent that shows its return."""
    metrics = frame["outcome"]["metrics"] if frame["outcome"] else {}
    return {role: f"return {metrics.get(f'return_{role}', 0.0):+z.2f}" for role in AGENTS}


def _gauges(board: Plain, frame: Plain) -> dict[str, str]:
    state = frame["state"]
    on_exit = [position == board["exit"] for position in state["positions"]]
    gauges = {
        "tick": str(state["tick"]),
        "terminal": _terminal(state),
        "loot": "secured" if state["secured"] else "in place",
        "on exit": _names(on_exit) or "nobody",
    }
    if state["guards"]:
        gauges["knockouts"] = str(state["knockouts"])
    gauges |= returns(frame)
    if state["ending"]:
        caught = _names(state["caught"])
        gauges["ending"] = ENDINGS[state["ending"]] + (f" ({caught} caught)" if caught else "")
    return gauges


def _terminal(state: Plain) -> str:
    if state["hacks"] == HACKS:
        return "disabled"
    return f"tagged, {state['hacks']} of {HACKS} hacks" if state["tagged"] else "untouched"


def _names(flags: list[bool]) -> str:
    return ", ".join(role for role, flag in zip(AGENTS, flags, strict=True) if flag)
