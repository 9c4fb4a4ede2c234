"""A recorded frame as a person reads it: the whole board, which no thief ever sees."""

from heistjax.core import Piece, Plain, Scene, Standing
from heistjax.games.heist32.rules import GLYPHS, SIGHT, THIEVES, Rules
from heistjax.reference.heist32.radio import Token

LEGEND = {
    "#": "wall",
    ".": "floor",
    "AB": "switches",
    "k": "keycard",
    "+": "door, locked",
    "/": "door, open",
    "V": "vault, shut",
    "v": "vault, breached",
    "$": "loot",
    "E": "exit",
    "g": "patrol",
    "1": "thief 1",
    "2": "thief 2",
    "&": "both thieves",
}
VIEW_LEGEND = {"@": "itself"}

PHASES = ("searching", "keycard taken", "door open", "vault breached", "loot lifted", "both out")
ENDINGS = ("running", "escaped", "empty-handed", "busted", "timeout")


def draw(board: Plain, frame: Plain) -> Scene:
    return Scene(_rows(board, frame), _gauges(frame), _messages(frame))


def draw_view(role: str, obs: Plain) -> Scene:
    rows = [[GLYPHS[code] for code in row] for row in obs["window"]]
    underfoot, rows[SIGHT][SIGHT] = rows[SIGHT][SIGHT], "@"
    x, y = obs["position"]
    carried = [name for name, key in (("keycard", "has_card"), ("loot", "has_loot")) if obs[key]]
    facts = {
        "at": "out" if x < 0 else f"{x},{y}" + ("" if underfoot == "." else f" on {underfoot}"),
        "carries": ", ".join(carried) or "nothing",
        "budget": _chars(obs["budget"]),
        "alarm": str(obs["alarm"]),
        "vault": "open" if obs["vault_open"] else "shut",
        "heard": heard_text(obs) or "nothing",
    }
    if "timelock" in obs:
        wait = obs["timelock"]
        facts["timelock"] = {-1: "unknown", 0: "open now"}.get(wait, f"opens in {wait}")
    return Scene(["".join(row) for row in rows], facts, [])


def heard_text(obs: Plain) -> str:
    """Returns the token that a thief has just heard, or an empty string."""
    return Token(obs["heard"], obs["heard_column"], obs["heard_row"], obs["heard_tick"]).text


def standing(frame: Plain, rules: Rules) -> Standing:
    state = frame["state"]
    alarm = sum(state["press_alarm"] + state["patrol_alarm"])
    spent = sum(state["fact_chars"] + state["control_chars"])
    meters = {
        "alarm": (alarm, rules.alarm_limit),
        "characters spent": (spent, THIEVES * rules.budget),
    }
    done = [state[name] for name in ("card_taken", "door_open", "vault_open", "loot_taken")]
    done.append(all(x < 0 for x, _ in state["positions"]))
    return Standing(meters, dict(zip(PHASES[1:], map(bool, done), strict=True)))


def pieces(board: Plain, frame: Plain) -> list[Piece]:
    """Returns the pieces in drawing order: each covers those before it."""
    state = frame["state"]
    places = [
        "A",
        "B",
        "" if state["card_taken"] else "k",
        "/" if state["door_open"] else "+",
        "v" if state["vault_open"] else "V",
        "" if state["loot_taken"] else "$",
        "E",
    ]
    found = [
        *(Piece(glyph, *place) for place, glyph in zip(board["places"], places, strict=True)),
        *(Piece("g", *patrol) for patrol in state["patrols"]),
        *(Piece(str(n), x, y, f"thief_{n}") for n, (x, y) in enumerate(state["positions"], 1)),
    ]
    return [piece for piece in found if piece.glyph and piece.x >= 0]


def _rows(board: Plain, frame: Plain) -> list[str]:
    rows = [["." if floor else "#" for floor in row] for row in board["floor"]]
    for glyph, x, y, _ in pieces(board, frame):
        rows[y][x] = "&" if rows[y][x] == "1" else glyph
    return ["".join(row) for row in rows]


def _gauges(frame: Plain) -> dict[str, str]:
    state = frame["state"]
    presses, patrols = sum(state["press_alarm"]), sum(state["patrol_alarm"])
    gauges = {
        "tick": str(state["tick"]),
        "phase": PHASES[state["phase"]],
        "alarm": f"{presses + patrols} (presses {presses}, patrols {patrols})",
        "thief 1": _thief(frame, 0),
        "thief 2": _thief(frame, 1),
    }
    if state["ending"]:
        gauges["ending"] = ENDINGS[state["ending"]]
    return gauges


def _thief(frame: Plain, seat: int) -> str:
    state, views = frame["state"], frame["views"]["thief"]
    notes = {
        f"{_chars(views['obs']['budget'][seat])} left": True,
        "keycard": state["has_card"][seat],
        "loot": state["has_loot"][seat],
        "out": not views["active"][seat],
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def is_lost(frame: Plain, sender: int) -> bool:
    """Returns whether a token was sent and not heard, as happens only in the static variant."""
    heard = frame["views"]["thief"]["obs"]["heard"][1 - sender]
    return bool(frame["state"]["sent"][sender][0] and not heard)


def _messages(frame: Plain) -> list[str]:
    """Returns a line for each token that the state has as sent, so none for a dropped one."""
    texts = [Token(*sent).text for sent in frame["state"]["sent"]]
    return [
        f"thief {i + 1}: {text} ({_chars(len(text))}{', lost' * is_lost(frame, i)})"
        for i, text in enumerate(texts)
        if text
    ]


def _chars(count: int) -> str:
    return "1 char" if count == 1 else f"{count} chars"
