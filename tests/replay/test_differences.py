import json

import pytest

from heistjax.replay.differences import ABSENT, Difference, mismatch


@pytest.mark.parametrize(
    ("found", "expected", "result"),
    [
        ({"a": [[1, 2], [3, 5]]}, {"a": [[1, 2], [3, 4]]}, ("a[1][1]", 5, 4)),
        ({"a": [1]}, {"a": [1, 2]}, ("a", [1], [1, 2])),
        ({"a": {}}, {"a": {"b": 1}}, ("a.b", ABSENT, 1)),
        ({"\x1b[2J": 1}, {}, ("['\\x1b[2J']", 1, ABSENT)),
        ({"a": "1"}, {"a": 1}, ("a", "1", 1)),
        ([True, 0], [1, False], None),
        ([38.000009], [38.0], None),
        ([38.00002], [38.0], ("[0]", 38.00002, 38.0)),
        ([3.000001], [3], ("[0]", 3.000001, 3)),
        ([10**400], [1.0], ("[0]", 10**400, 1.0)),
    ],
)
def test_mismatch(found, expected, result):
    assert mismatch(found, expected) == result


def test_nan_equals_nothing():
    assert mismatch([float("nan")], [float("nan")])


def test_partial_data_may_lack_fields_but_not_add_them():
    assert mismatch({"a": {}}, {"a": {"b": 1}, "c": 2}, partial=True) is None
    assert mismatch({"a": {"x": 1}}, {"a": {"b": 1}}, partial=True).field == "a.x"


def test_a_difference_is_one_printable_line_and_strict_json():
    values = {"one": "\x1b]0;\x07\x7f\x9b\n" * 50, "two": ABSENT, "three": float("inf")}
    difference = Difference(7, 3, "state.clock", values, "here")
    assert str(difference).isprintable()
    assert str(difference).startswith("here, seed 7, tick 3: state.clock is ")
    assert "absent in two" in str(difference)
    shown = json.loads(json.dumps(difference.as_json(), allow_nan=False))
    assert list(shown["values"]) == ["one", "three"]
