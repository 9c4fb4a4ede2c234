"""Every kind of file that people write or keep, as they save it and as it gets damaged."""

import json
import re
import textwrap
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import heistjax
from heistjax import InputError
from heistjax.agents import policy_file
from heistjax.cli.options import parse_set
from heistjax.learn import recipes
from heistjax.replay import lighthouse_replay, load
from heistjax.viewer import page
from tests.support import alarm_scenes, by_hand

TRACE = Path(__file__).parent / "replay" / "samples" / "version_1.jsonl"
RECIPE = """version = 1
game = "heist-tiny"
fixed.muscle = "idle"
networks.scout.units = 8
teacher = { team = "hide" }

[[stages]]
steps = 1e6
anneal.alarm_penalty = [0, 10]
"""
VALUES = ["-1", "1e999", "nan", "true", "null", '""', '"\\ud800"', "[]", "{}", "[[1]]", "9" * 5000]

# By kind: a clean text, and what reading a file of it gives.
KINDS = {
    "recipe": (RECIPE, lambda path: recipes.load(path).to_dict()),
    "board": (
        textwrap.dedent(by_hand.BOARD),
        lambda path: heistjax.make("heist32", **parse_set([f"board=@{path}"])).settings,
    ),
    "trace": (TRACE.read_text(), lambda path: page.render([load(path)], {})),
    "replay": (
        json.dumps(json.loads(lighthouse_replay.write(by_hand.idle("lighthouse", 2))), indent=1),
        lambda path: page.render([load(path)], {}),
    ),
    "recording": (
        json.dumps(alarm_scenes.play(["HTXLE", "G.SM."], ".i.. ..l.")[1], indent=1),
        lambda path: page.render([load(path)], {}),
    ),
}
SAVES = {
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": lambda text: ("\n \n" + re.sub(r"(?<!#)\n", " \n\n", text)).encode(),
}
quickly = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("save", SAVES)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, kind, save):
    text, read = KINDS[kind]
    (tmp_path / "clean.txt").write_bytes(text.encode())
    (tmp_path / "mon été.txt").write_bytes(SAVES[save](text))
    assert read(tmp_path / "mon été.txt") == read(tmp_path / "clean.txt")


@pytest.mark.parametrize("kind", KINDS)
@quickly
@given(data=st.data())
def test_an_edited_file_is_read_or_refused_in_one_line(tmp_path, kind, data):
    text, read = KINDS[kind]
    # Swapping a whole word or value reaches further into a reader than a stray character does.
    words = re.split(r'("[^"\n]*"|[\w.]+|\W)', text)
    for _ in range(data.draw(st.integers(1, 2))):
        place = 2 * data.draw(st.integers(0, min(len(words) // 2, 400) - 1)) + 1
        words[place] = data.draw(st.sampled_from(VALUES + words[1:200:2]) | st.text(max_size=2))
    (path := tmp_path / "edited.txt").write_bytes("".join(words).encode())
    try:
        read(path)
    except InputError as error:
        assert str(error).isprintable()  # noqa: PT017


@pytest.mark.parametrize("game", ["lighthouse", "heist32", "heist"])
def test_the_shipped_teams_pass_the_check_that_only_other_files_get(tmp_path, game):
    game = heistjax.make(game)
    for path in policy_file.shipped_teams(game).values():
        (copy := tmp_path / path.name).write_bytes(path.read_bytes())
        assert policy_file.load(copy, game).keys() == {role.name for role in game.roles}
    with np.load(copy) as stored:
        np.savez(tmp_path / "short.npz", **{k: stored[k] for k in list(stored)[:-1]})
    with pytest.raises(InputError, match="damaged"):
        policy_file.load(tmp_path / "short.npz", game)


@quickly
@given(place=st.integers(0, 3000), byte=st.integers(0, 255), from_end=st.booleans())
def test_a_damaged_policy_is_read_or_refused(tmp_path, place, byte, from_end):
    data = bytearray((policy_file.SHIPPED / "heist-tiny-mappo.npz").read_bytes())
    data[~place if from_end else place] = byte
    (path := tmp_path / "policy.npz").write_bytes(data)
    with suppress(InputError):
        assert set(policy_file.load(path, heistjax.make("heist"))) == set(
            heistjax.make("heist").duties
        )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a" + ".a" * 30_000 + " = 1", "a line of over 1,000 characters"),
        ("a = " + "[\n" * 30_000, "not valid TOML"),
        ("#\n" * 2**16, "larger than 65,536 bytes"),
    ],
    ids=["dotted", "nested", "long"],
)
def test_a_huge_recipe_is_refused(tmp_path, text, words):
    (tmp_path / "huge.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        recipes.load(tmp_path / "huge.toml")


@pytest.mark.parametrize("count", ["1e6", "1_000_000", "1M"])
def test_a_setting_takes_any_spelling_of_a_count(count):
    recipe = recipes.load("heist-tiny-mappo", {"steps": count, "eval_seeds": count})
    assert (recipe.stages[0].steps, recipe.options.eval_seeds) == (10**6, 10**6)
