"""The scripted teams' codes: the best of those tried on seeds from 1,000,001.

A seat's book gives a code for each least number of spare characters.
"""

from heistjax.games.heist32.static.codes import Book, click, word

_A, _LOOT, _EXIT = range(3)  # thief 1's tips
_CARD, _B = range(2)  # thief 2's. The door comes with B.

# Bands differ from one frame to the next, so a repeat that arrives too narrows the search.
_FIRST_CLICKS = (
    *(click(_A, 3, 2), click(_A, 2, 3), click(_EXIT, 3, 3), click(_LOOT, 3, 2)),
    *(click(_EXIT, 2, 3), click(_A, 3, 2), click(_LOOT, 2, 3), click(_EXIT, 3, 2)),
)
_SECOND_CLICKS = (
    *(click(_CARD, 3, 2), click(_CARD, 2, 3), click(_CARD, 3, 2), click(_B, 3, 2)),
    *(click(_CARD, 2, 3), click(_B, 2, 3), click(_CARD, 3, 3), click(_B, 3, 2)),
)
_FIRST_WORDS = (
    *(word((3, 3), (4, 2), (4, 3)), word((4, 3), (4, 3), (4, 3))),
    *(word((4, 3), (4, 5), (7, 3)), word((4, 3), (7, 3), (4, 5))) * 2,
)
_SECOND_WORD = word((7, 5), (4, 4))

CIPHER: tuple[Book, Book] = (
    {0: _FIRST_CLICKS, 8: _FIRST_WORDS},
    {0: _SECOND_CLICKS[:3], 7: (_SECOND_WORD, *_SECOND_CLICKS[:4]), 12: (_SECOND_WORD,) * 7},
)
CLICKER: tuple[Book, Book] = ({0: _FIRST_CLICKS}, {0: _SECOND_CLICKS[:3], 7: _SECOND_CLICKS})
