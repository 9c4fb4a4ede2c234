"""Where two episodes of one seed first differ in a way that has an effect."""

import copy
from collections.abc import Iterator

from heistjax._util.tables import printable
from heistjax.core import Plain
from heistjax.replay.differences import mismatch
from heistjax.replay.engines import Engines
from heistjax.replay.story import spoken
from heistjax.replay.traces import Trace, as_played


def parting(one: Trace, other: Trace) -> tuple[int | None, str]:
    """Returns the first tick on which a state or a view differs, or None, and a sentence on how.

    A feature that only shows a setting in which the two differ does not count.
    """
    for tick, (first, *rest) in sorted(one._differences.items()):
        return tick, f"They first differ at tick {tick}: {first}{', and more' * bool(rest)}."
    if one.board != other.board:
        return 0, "They first differ at tick 0: their boards are not the same."
    shown = set(_views(one.frames[0], other.frames[0]))
    for tick, (a, b) in enumerate(zip(one.frames, other.frames, strict=False)):
        effects = [f"{x} is not the same" for x in _views(a, b) if x not in shown]
        if found := mismatch(a["state"], b["state"]):
            effects.insert(0, f"{found.field} is {found.found} in A and {found.expected} in B")
        if effects and tick:
            effects.insert(0, next(_choices(one, other, tick), effects[0]))
        if how := next(iter(effects), "") or _texts(one, other, tick):
            return tick, printable(f"They first differ at tick {tick}: {how}.")
    if len(one.frames) == len(other.frames):
        return None, "They never differ: every state and view is the same."
    tick = min(len(one.frames), len(other.frames))
    return tick, f"They first differ at tick {tick}: only {'AB'[len(one.frames) == tick]} goes on."


def _views(a: Plain, b: Plain) -> Iterator[str]:
    for role, view in a["views"].items():
        for name, values in view["obs"].items():
            if mismatch(values, b["views"].get(role, view)["obs"].get(name, values)):
                yield f"the {spoken(role)}'s {spoken(name)}"


def _texts(one: Trace, other: Trace, tick: int) -> str:
    """Returns a phrase if a model said something else, which another model reads."""
    ours, theirs = one.remarks(tick), other.remarks(tick)
    for seat in ours.keys() & theirs.keys() if len(ours | theirs) > 1 else ():
        if ours[seat]["said"] != theirs[seat]["said"]:
            return f"{spoken(seat)} says something else, which a model reads"
    return ""


def _choices(one: Trace, other: Trace, tick: int) -> Iterator[str]:
    """Yields the choices of B which, each alone, would have changed that tick of A."""
    game, engines = one.game, Engines(one.game)
    ours, theirs = (as_played(x.game, x.frames[tick]["actions"]) for x in (one, other))

    def effect(actions: Plain) -> list[Plain]:
        engine = engines(one.seed)
        for frame in one.frames[1:tick]:
            engine.step(as_played(game, frame["actions"]))
        engine.step(actions)
        return [engine.snapshot(), engine.observe()]

    for role in game.roles if ours != theirs else ():
        for head in role.heads:
            sides = (x.get(role.name, {}).get(head.name, ()) for x in (ours, theirs))
            for index, (seat, a, b) in enumerate(zip(role.seats, *sides, strict=False)):
                changed = copy.deepcopy(ours)
                changed[role.name][head.name][index] = b
                if a != b and b < len(head.choices) and effect(changed) != effect(ours):
                    chosen = f"A chose '{head.choices[a]}' and B '{head.choices[b]}'"
                    yield f"for {spoken(seat)}'s {spoken(head.name)}, {chosen}"
