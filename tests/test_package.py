"""What a release promises: its names, the direction of its imports, and a wheel that is whole."""

import ast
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

# A module may import from its own layer and those before it. The runtime is all that is not named.
LAYERS = [
    {"errors", "files", "tables", "settings", "rng", "nodes", "reference"},
    {"bits", "hints", "packing"},
    {"core", "policies"},
    {"games"},
    set(),
    {"learn", "replay", "adapters"},
    {"viewer"},
    {"report", "play", "checkup"},
    {"cli", "__main__", "__init__"},
]


def layer(module):
    return next(
        (index for index, names in enumerate(LAYERS) if module in names), LAYERS.index(set())
    )


def test_the_public_names_are_those_that_the_manual_lists():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    for module in (heistjax, replay, rng):
        rows = re.findall(rf"^\| `{module.__name__}`.*?\|(.*)", page, re.M)
        assert sorted(re.findall(r"`(\w+)`", "".join(rows))) == sorted(module.__all__)
        assert all(callable(getattr(module, name)) for name in module.__all__)


def test_imports_point_one_way():
    upward = []
    for path in (ROOT / "heistjax").rglob("*.py"):
        own = path.relative_to(ROOT / "heistjax").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("heistjax"):
                used = {f"{node.module}.{alias.name}".split(".")[1] for alias in node.names}
                upward += [(path, x) for x in used - {"__version__"} if layer(x) > layer(own)]
    assert upward == []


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
