"""Text boards as a setting: `parse` reads one, and `normalise` admits one in its canonical form."""

from functools import lru_cache

from heistjax.reference.heist32.codes import HEIGHT, PLACE_GLYPHS, WIDTH
from heistjax.reference.heist32.engine import Engine
from heistjax.reference.heist32.layout import Layout
from heistjax.reference.heist32.parsing import PLACE_NAMES, parse
from heistjax.reference.heist32.plans import winning_plan
from heistjax.reference.text_boards import (
    Line,
    check_not_a_name,
    refusal,
    refusal_at,
    written_lines,
)
from heistjax.reference.tiles import distances

__all__ = ["Layout", "normalise", "parse"]

CHECK_SEED = 1  # draws what the text leaves out


def normalise(text: str) -> str:
    """Check that a board can be won, and return its canonical text, or "" for blank text."""
    lines = written_lines(text)
    if not lines:
        return ""
    check_not_a_name(lines)
    layout = parse(text)
    _check_reach(lines, layout)
    canonical = _write(layout)
    if not _has_plan(canonical):
        standard = Engine(CHECK_SEED)
        cause = (
            f"it cannot be won, as no plan fits the limits of {standard.alarm_limit} alarm points "
            f"and {standard.max_ticks} ticks"
        )
        raise refusal(lines, cause, "shorten the walks, or leave a way round the patrols")
    return canonical


def _write(layout: Layout) -> str:
    glyphs = dict.fromkeys(layout.floor, ".") | dict(zip(layout.places, PLACE_GLYPHS, strict=True))
    for number, start in enumerate(layout.starts, 1):
        if start is not None:
            glyphs[start] = "&" if layout.starts[0] == layout.starts[1] else str(number)
    lines = ["".join(glyphs.get((x, y), "#") for x in range(WIDTH)) for y in range(HEIGHT)]
    for route in layout.routes:
        if route is not None:
            lines.append("patrol " + (" ".join(f"{x},{y}" for x, y in route) or "none"))
    return "\n".join(lines)


def _check_reach(lines: list[Line], layout: Layout) -> None:
    """Check that the switches, the loot and the exit can be reached.

    The door is no obstacle: both thieves start within reach of the keycard.
    """
    places = layout.places
    before_breach = distances(places.card, layout.floor - {places.vault})
    after_breach = distances(places.card, layout.floor)
    switches = places.switch_a, places.switch_b
    for tile in (*switches, places.loot, places.exit):
        name = PLACE_NAMES[places.index(tile)]
        cause = f"it cannot be won, as {name} cannot be reached"
        if tile not in after_breach:
            raise refusal_at(lines, tile, cause, "clear a way to it from k")
        if tile in switches and tile not in before_breach:
            fix = "clear a way to it from k that does not cross V"
            raise refusal_at(lines, tile, f"{cause} while the vault is shut", fix)


@lru_cache(maxsize=64)
def _has_plan(canonical: str) -> bool:
    return winning_plan(Engine(CHECK_SEED, board=canonical)) is not None
