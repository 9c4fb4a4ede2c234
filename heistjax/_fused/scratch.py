"""Places in scratch memory, shared by buffers that are never needed at once.

A tick's buffers then stay in a core's nearest cache. Instructions are written out of order, so this
reads the finished text, in which a comment marks where each buffer is made and each access to it.
"""

import re
from collections.abc import Sequence

MADE, USED, PLACE = "; makes", "; uses", "<place {}>"

_MARKS = re.compile(rf"^loop\d+(\.end)?:$|{MADE} (\d+)$|{USED} ([\d ]+)$", re.M)


def placed(text: str, sizes: Sequence[int]) -> tuple[str, int]:
    """Returns `text` with each buffer's place filled in, and the bytes that they need in all."""
    places, held, needed = {}, list[tuple[int, int, int]](), 0
    for number, (first, last) in _lifetimes(text).items():
        held, place = [x for x in held if x[2] >= first], 0
        for start, end, _ in sorted(held):
            if start - place >= sizes[number]:
                break
            place = end
        held.append((place, place + sizes[number], last))
        places[str(number)], needed = str(place), max(needed, place + sizes[number])
    return re.sub(PLACE.format(r"(\d+)"), lambda x: places[x[1]], text), needed


def _lifetimes(text: str) -> dict[int, list[int]]:
    """Returns where each buffer is made and last needed, in the order of the first."""
    spans, depths = dict[int, list[int]](), dict[int, int]()
    loops: list[set[int]] = []  # for each open one, the buffers that its next turn may need
    for mark in _MARKS.finditer(text):
        ends, made, used = mark.groups()
        if made:
            spans[int(made)], depths[int(made)] = [mark.start()] * 2, len(loops)
        elif not used and not ends:
            loops.append(set())
        for number in loops.pop() if ends else map(int, (used or "").split()):
            spans[number][1] = mark.start()
            if depths[number] < len(loops):
                loops[depths[number]].add(number)
    return spans
