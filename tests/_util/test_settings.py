import numpy as np
import pytest
from flax import struct

from heistjax import InputError, setting
from heistjax._util import settings


class Options(struct.PyTreeNode):
    board_width: int = setting(5, low=3, high=9, odd=True, static=True)
    noise: float = setting(0.5, low=0, high=1)
    loud: bool = setting(False)
    style: str = setting("plain")


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("board_width", " 7 ", 7),
        ("board_width", "7.0", 7),
        ("board_width", np.int8(9), 9),
        ("noise", "1", 1.0),
        ("noise", np.float32(0.25), 0.25),
        ("loud", "Yes", True),
        ("loud", "off", False),
        ("style", "7", "7"),
    ],
)
def test_values_become_the_plain_type_of_their_default(name, given, value):
    got = getattr(settings.changed(Options(), {name: given}), name)
    assert (got, type(got)) == (value, type(value))


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("board_width", 6, "must be odd, not 6: try 5 or 7"),
        ("board_width", 11, "from 3 to 9"),
        ("board_width", "5.5", "whole number"),
        ("board_width", "inf", "whole number"),
        ("noise", "nan", "from 0 to 1"),
        ("noise", True, "from 0 to 1"),
        ("loud", "maybe", "true or false"),
        ("style", 3, "must be text"),
    ],
)
def test_bad_values_are_refused(name, given, message):
    with pytest.raises(InputError, match=message):
        settings.changed(Options(), {name: given})


@pytest.mark.parametrize("spelling", ["board_width", "board-width", "boardWidth", "BOARD_WIDTH"])
def test_a_name_has_several_spellings(spelling):
    assert settings.canonical({spelling: 3}, settings.declared(Options)) == {"board_width": 3}


def test_two_spellings_of_one_name_are_refused():
    with pytest.raises(InputError, match="board_width is given twice"):
        settings.canonical({"boardWidth": 3, "board_width": 5}, ["board_width"])


def test_sizes_and_text_are_static():
    declared = settings.declared(Options)
    assert [name for name in declared if declared[name].static] == ["board_width", "style"]
