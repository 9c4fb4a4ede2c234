"""The original game's random generator, which makes a seed mean the same board in both games."""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

_MASK = 2**64 - 1
_JUMP = (0xBEAC0467EBA5FACB, 0xD86B048B86AA9922)


def _rotate_left(word: int, bits: int) -> int:
    return (word << bits | word >> (64 - bits)) & _MASK


class Xoroshiro:
    """xoroshiro128+ with the constants 55, 14 and 36, started from a positive number."""

    def __init__(self, start: int) -> None:
        self.a, self.b = start >> 16, start & 0xFFFF
        self._jump()
        self.draw()

    def _jump(self) -> None:
        a = b = 0
        for word in _JUMP:
            for bit in range(64):
                if word >> bit & 1:
                    a ^= self.a
                    b ^= self.b
                self.draw()
        self.a, self.b = a, b

    def draw(self) -> int:
        result = (self.a + self.b) & _MASK
        mixed = self.a ^ self.b
        self.a = _rotate_left(self.a, 55) ^ mixed ^ (mixed << 14 & _MASK)
        self.b = _rotate_left(mixed, 36)
        return result

    def pick(self, most: int) -> int:
        """Returns a number from 0 to `most`, which is at least 1."""
        while True:
            drawn = self.draw()
            # The original's bound: it takes the remainder by `most`, not by `most + 1`.
            if drawn <= _MASK - _MASK % most:
                return drawn % (most + 1)

    def shuffled(self, items: Iterable[Item]) -> list[Item]:
        result = list(items)
        for index in range(len(result) - 1, 0, -1):
            other = self.pick(index)
            result[index], result[other] = result[other], result[index]
        return result
