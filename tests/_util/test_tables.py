from heistjax._util.tables import table


def test_columns_line_up_around_wide_and_combining_characters():
    lines = table([["team", "灯台", "e\u0301"], ["n", "1", "20"]])
    assert lines == ["team   n", "灯台   1", "e\u0301     20"]
