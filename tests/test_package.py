"""What a release promises: its names, its layout, and a wheel that is whole."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import heistjax
from heistjax import replay, rng

ROOT = Path(__file__).parents[1]


def test_the_public_names_are_those_that_the_manual_lists():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    for module in (heistjax, replay, rng):
        rows = re.findall(rf"^\| `{module.__name__}`.*?\|(.*)", page, re.M)
        assert sorted(re.findall(r"`(\w+)`", "".join(rows))) == sorted(module.__all__)
        assert all(callable(getattr(module, name)) for name in module.__all__)


def test_the_root_holds_few_modules_and_no_folder_hides_a_public_function():
    assert len(list(ROOT.glob("heistjax/*.py"))) <= 8
    assert not {path.stem for path in (ROOT / "heistjax").iterdir()} & set(heistjax.__all__)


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
