"""What a release promises: its names, its layout, and a wheel that is whole."""

import inspect
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

import heistjax
from heistjax import learn, replay, rng, testing

ROOT = Path(__file__).parents[1]

public = pytest.mark.parametrize(
    "module", [heistjax, learn, replay, rng, testing], ids=lambda x: x.__name__
)


@public
def test_the_api_page_has_every_public_name(module):
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    section = page.split(f"currentmodule:: {module.__name__}\n")[1].partition("```")[0]
    names = {x for x in module.__all__ if not inspect.ismodule(getattr(module, x))}
    assert set(re.findall(r"^\.\. auto\w+:: (\w+)", section, re.M)) == names


@public
def test_a_public_function_documents_each_argument_and_what_it_returns(module):
    for function in filter(inspect.isfunction, (getattr(module, x) for x in module.__all__)):
        signature, text = inspect.signature(function), inspect.getdoc(function)
        named = ", ".join(re.findall(r"^    ([a-z][\w, ]*): ", text, re.M)).split(", ")
        assert set(named) - {""} >= set(signature.parameters), function
        assert "Returns" in text or signature.return_annotation in (None, "None"), function


def test_the_root_holds_few_modules_and_no_folder_hides_a_public_function():
    assert len(list(ROOT.glob("heistjax/*.py"))) <= 8
    public = {x for x in heistjax.__all__ if x not in ("learn", "rng", "testing")}
    assert not {path.stem for path in (ROOT / "heistjax").iterdir()} & public


@pytest.mark.medium
def test_importing_every_public_name_leaves_logging_for_the_program_to_set_up():
    code = "import logging; from heistjax import *; assert not logging.root.handlers"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_citation_and_the_changelog_have_this_version():
    version = heistjax.__version__
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)[0] == version


@pytest.mark.medium
def test_a_wheel_carries_the_viewer_the_recipes_and_the_trained_teams(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    code = """if True:
        import sys, heistjax
        from heistjax.learn import recipes
        assert "site" in heistjax.__file__ and "site" in str(recipes.shipped()["heist32-mappo"])
        heistjax.make_team(heistjax.make("heist"), "heist-tiny-mappo")
        heistjax.watch(sys.argv[1]).save("page.html")
    """
    command = [sys.executable, "-c", code, ROOT / "tests/replay/samples/version_1.jsonl"]
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run(command, cwd=tmp_path, env=env, check=True)
    assert "class Board" in (tmp_path / "page.html").read_text("utf-8")
