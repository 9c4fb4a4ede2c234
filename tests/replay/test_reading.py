import contextlib
import gzip
import json
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heistjax.errors import InputError
from heistjax.replay import formats, reading, verify_file

OBJECTS = [{"name": "é…[{", "rows": [[n, 1.5], [None, True]]} for n in range(3000)]
LINES = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in OBJECTS)

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=6,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "épisode 1.data"


SAVED = {
    "plain": LINES.encode(),
    "bom": LINES.encode("utf-8-sig"),
    "crlf": LINES.replace("\n", "\r\n").encode(),
    "cr": LINES.replace("\n", "\r").encode(),
    "utf-16": LINES.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": LINES.encode("utf-16-be"),
    "blank lines": ("\n \n" + LINES.replace("\n", "\n\t\n")).encode(),
    "one line": LINES.replace("\n", "").encode(),
    "pretty": "\n".join(json.dumps(item, indent=2, sort_keys=True) for item in OBJECTS).encode(),
    "array": json.dumps(OBJECTS, indent=1).encode(),
    "joined files": b"".join(line.encode("utf-8-sig") for line in LINES.splitlines(True)),
    "gzip": gzip.compress(LINES.encode("utf-16")),
    "joined gzip": gzip.compress(LINES[:999].encode()) + gzip.compress(LINES[999:].encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_a_file_was_saved_changes_nothing(path, way):
    path.write_bytes(SAVED[way])
    assert [entry.fields for entry in reading.read_objects(path)] == OBJECTS


def test_lines_are_counted_across_chunks(path):
    path.write_bytes(SAVED["blank lines"])
    assert [entry.line for entry in reading.read_objects(path)] == list(range(3, 6003, 2))


REFUSED = {
    "cut off or damaged on line 3000": LINES[:-9].encode(),
    "cut off or damaged on line 3:": b'{\n"a": [1,\n',
    "line 3001 is not JSON": (LINES + "{oops}\n" + LINES).encode(),
    "line 1 is not JSON": b"seed,score\n1,26\n",
    "gzip data is cut off": gzip.compress(LINES.encode())[:-4],
    "gzip data is damaged": b"\x1f\x8b" + bytes(40),
    "not UTF-8": b"\x89PNG\r\n",
    "holds 7 in place of a JSON object": b"7",
    "'a' is given twice": b'{"a": 1, "a": 2}',
    "NaN is not JSON": b'{"a": NaN}',
    "number too long": b'{"a": ' + b"9" * 5000 + b"}",
    "nested more than 32": b'{"a":' * 33 + b"1" + b"}" * 33,
    "nested more than": b"[" * 10**6,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_files_name_their_cause(path, cause):
    path.write_bytes(REFUSED[cause])
    with pytest.raises(InputError, match=cause):
        list(reading.read_objects(path))


def test_nesting_up_to_the_limit_is_read(path):
    path.write_bytes(b'{"a":' * 32 + b"1" + b"}" * 32)
    assert len(list(reading.read_objects(path))) == 1


@pytest.mark.parametrize(("start", "filler"), [(b"", b" "), (b"", b"\n"), (b'{"a":"', b"x")])
def test_a_gzip_bomb_is_refused_in_little_memory(path, start, filler):
    path.write_bytes(gzip.compress(start) + gzip.compress(filler * 2**22) * 1000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="more than 8 MiB"):
            list(reading.read_objects(path))
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_a_file_has_a_size_limit(path, monkeypatch):
    monkeypatch.setattr(reading, "FILE_LIMIT", 2**20)
    path.write_bytes(LINES.encode() * 10)
    with pytest.raises(InputError, match="more than 1 MiB of text: split it"):
        list(reading.read_objects(path))


@seeded
@given(st.data())
def test_damaged_bytes_are_read_or_refused(path, sample, replay, data):
    text = data.draw(st.sampled_from([sample.read_text(), json.dumps(replay), ""]))
    whole = text.encode(data.draw(st.sampled_from(["utf-8", "utf-16"])))
    whole = gzip.compress(whole, mtime=0) if data.draw(st.booleans()) else whole
    start, length = data.draw(st.integers(0, len(whole))), data.draw(st.integers(0, 2**14))
    path.write_bytes(whole[:start] + data.draw(st.binary(max_size=8)) + whole[start + length :])
    with contextlib.suppress(InputError):
        list(formats.read(path))


@pytest.mark.medium
@settings(seeded, max_examples=200)
@given(st.data())
def test_any_value_anywhere_is_judged_or_refused(path, lines, replay, data):
    objects = json.loads(json.dumps(data.draw(st.sampled_from([lines, [replay]]))))
    holder, key = objects, data.draw(st.integers(0, len(objects) - 1))
    for _ in range(data.draw(st.integers(1, 5))):
        if isinstance(inner := holder[key], dict | list) and inner:
            keys = range(len(inner)) if isinstance(inner, list) else list(inner)
            holder, key = inner, data.draw(st.sampled_from(keys))
    if data.draw(st.integers(0, 3)) == 3:
        del holder[key]
    else:
        holder[key] = data.draw(VALUES)
    path.write_text("\n".join(map(json.dumps, objects)))
    try:
        # Another legal size would only cost a compilation.
        usual = all(
            (e.game.width, e.game.height, e.game.key_count) == (11, 9, 3)
            for e in formats.read(path)
        )
        message = str(usual and verify_file(path).difference)
    except InputError as error:
        message = str(error)
    assert message.isprintable()
