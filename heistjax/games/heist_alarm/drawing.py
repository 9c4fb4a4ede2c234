"""A recorded frame as a person reads it, with HEIST's glyphs."""

from heistjax.core import Piece, Plain, Scene, Standing
from heistjax.games.heist import drawing
from heistjax.games.heist.rules import AGENTS
from heistjax.games.heist_alarm import rules as r

LEGEND = drawing.LEGEND | {"C": "camera", "c": "camera, disabled", "D": "door", "d": "door, open"}
VIEW_LEGEND = drawing.VIEW_LEGEND | {"+": "marker"}

SEEN = "?.#T$EGaCD+"  # by a window's code, from -1
MODES = ("patrols", "searches", "hunts")


def draw(board: Plain, frame: Plain) -> Scene:
    state = frame["state"]
    gauges = {
        "tick": str(state["tick"]),
        "alarm": f"{state['alarm']:.1f}",
        "terminal": "disabled" if disabled(state) else f"{state['hacks']} of {r.HACKS} hacks",
        "loot": f"secured, countdown {state['countdown']}" if state["secured"] else "in place",
        "tagged": str(sum(state["tagged"])),
    }
    if state["guards"]:
        doing = [
            "down" if x else MODES[y] for x, y in zip(state["down"], state["mode"], strict=True)
        ]
        gauges["guards"] = ", ".join(doing)
    gauges |= drawing.returns(frame)
    if state["ending"]:
        gauges["ending"] = drawing.ENDINGS[state["ending"]]
    return Scene(drawing.rows(board, state, pieces(board, frame)), gauges, [])


def draw_view(role: str, obs: Plain) -> Scene:
    rows, underfoot = drawing.window(obs["observation"], SEEN)
    facts = {
        "on its tile": LEGEND[underfoot],
        "can interact": "yes" if obs["action_mask"][-1] else "no",
    }
    if "compass" in obs:
        facts["compass"] = _bearing(*obs["compass"])
    return Scene(rows, facts, [])


def _bearing(dx: float, dy: float) -> str:
    parts = ((dx, "left", "right"), (dy, "up", "down"))
    return ", ".join(f"{abs(x):.2f} {ways[x > 0]}" for x, *ways in parts if x) or "here"


def disabled(state: Plain) -> bool:
    return bool(state["hacks"] == r.HACKS)


def standing(frame: Plain, alarm_limit: float) -> Standing:
    state = frame["state"]
    chain = {
        "hacker disables": disabled(state),
        "extractor secures": bool(state["secured"]),
        "all escape": state["ending"] == r.WON,
    }
    meters = {"alarm": (round(state["alarm"], 1), alarm_limit), "hacks": (state["hacks"], r.HACKS)}
    return Standing(meters, chain)


def pieces(board: Plain, frame: Plain) -> list[Piece]:
    """Returns the pieces in drawing order: each covers those before it."""
    state = frame["state"]
    doors = zip(board["doors"], state["shut"], strict=True)
    guards = list(zip(state["guards"], state["down"], strict=True))
    agents = zip(drawing.AGENT_GLYPHS, state["positions"], AGENTS, strict=True)
    return [
        Piece("Tt"[disabled(state)], *board["terminal"]),
        *([] if state["secured"] else [Piece("$", *board["loot"])]),
        Piece("E", *board["exit"]),
        *(Piece("Cc"[disabled(state)], *camera) for camera in board["cameras"]),
        *(Piece("dD"[shut], x, y) for (x, y), shut in doors if x != r.ABSENT),
        *(Piece("z", *guard) for guard, down in guards if down),
        *(Piece(glyph, x, y, seat) for glyph, (x, y), seat in agents),
        *(Piece("G", *guard) for guard, down in guards if not down),
    ]
