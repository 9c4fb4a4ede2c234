"""Finding the JSON objects that a reply holds, outside its reasoning."""

import json
import re
from contextlib import suppress
from typing import Any

_WORDS = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_MARKS = re.compile(
    rf"(?P<opens><{_WORDS}>|\[THINK\]|◁think▷|<\|channel\|?>(?:analysis|thought))"
    rf"|(?P<closes></{_WORDS}>|\[/THINK\]|◁/think▷|<\|channel\|>final|<channel\|>)"
    r"""|\{\s*["}]""",
    re.I,
)


def objects_in(text: str) -> list[dict[str, Any]]:
    """Returns the outermost objects after the last of the reasoning, and none that is inside it.

    Reasoning may have only its closing tag, since a chat template can hold the opening one.
    """
    found: list[dict[str, Any]] = []
    decoder, position, reasoning = json.JSONDecoder(), 0, False
    while mark := _MARKS.search(text, position):
        position = mark.end() if mark.lastgroup else mark.start() + 1
        if mark.lastgroup:
            # Whatever comes before a closing tag with no opening one was reasoning too.
            found = [] if mark.lastgroup == "closes" and not reasoning else found
            reasoning = mark.lastgroup == "opens"
        elif not reasoning:
            with suppress(ValueError, RecursionError):  # a tag within an object's text is no tag
                value, position = decoder.raw_decode(text, mark.start())
                found.append(value)
    return found
