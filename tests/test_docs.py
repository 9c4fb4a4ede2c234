"""The code in the README, the manual and the notebooks runs, and their links lead somewhere."""

import importlib.util
import io
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import typer
from nbclient import NotebookClient

from heistjax.cli import app, main
from heistjax.learn import recipes
from tests.support.pages import blocks, saved

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
LIBRARIES = ROOT / "docs/libraries.md"
SHORTER = ["--set", "steps=8192", "--set", "eval_seeds=64"]


def commands(page):
    """Each command's words, and its exit status."""
    lines = [x for x in "".join(blocks(page, "sh")).splitlines() if x.startswith("heistjax ")]
    return [(shlex.split(x, comments=True)[1:], int(x.endswith("exits with 1"))) for x in lines]


def each(pages):
    return pytest.mark.parametrize(
        "page", list(pages), ids=lambda page: str(page.relative_to(ROOT))
    )


@each(PAGES)
def test_links_lead_somewhere_and_commands_and_recipes_parse(page):
    text = page.read_text("utf-8")
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]
    # Markdown takes a line that starts with a comment for HTML, which suits only a table's marker.
    assert not re.findall(r"^[- ]*<!--=.*?-->.", text, re.M)
    for (name, *arguments), _ in commands(page):
        typer.main.get_command(app).commands[name].make_context(name, arguments)
    for recipe in blocks(page, "toml"):
        recipes.parse(recipes.tomllib.loads(recipe))


@pytest.mark.slow
@each(
    pytest.param(page, marks=[pytest.mark.jaxmarl] * ("jaxmarl" in code))
    for page in PAGES
    if (code := "".join(blocks(page, "python"))) and page != LIBRARIES
)
def test_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {"__name__": __name__})


@pytest.mark.slow
@pytest.mark.xdist_group("libraries")
@pytest.mark.parametrize("game", ["lighthouse", "heist32", "heist-tiny"])
def test_other_libraries_train_on_each_game(game, tmp_path):
    """In a process of its own, since PyTorch's threads would stay with the worker."""
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs the libraries extra, which make test-all installs")
    code = "\n".join(blocks(LIBRARIES, "python")).replace('"heist-tiny"', repr(game))
    code += """
assert model.num_timesteps >= 1024 and result.train_step == 1024
assert all(x.isfinite().all() for each in (model.policy, actor, net) for x in each.parameters())
assert optimiser.state and rollout["next", "agents", "info", "ticks"].shape[0] == 128
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@each([page for page in PAGES if commands(page)])
def test_commands_run_at_a_small_size(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/signpost.py", tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b" q")))
    for file, code in saved(page).items():
        Path(file).write_text(code, "utf-8")
        monkeypatch.delitem(sys.modules, Path(file).stem, raising=False)
        if f"python {file}\n" in "".join(blocks(page, "sh")):
            runpy.run_path(file)
    for (name, *arguments), status in commands(page):
        publishes = name == "report" and "--team" not in arguments
        if publishes or {"--coordinator", "--learner"} & set(arguments):
            continue  # these have tests of their own
        options = {
            x for found in typer.main.get_command(app).commands[name].params for x in found.opts
        }
        arguments += ["--seeds", "32"] if "--seeds" in options else []
        arguments += {"train": SHORTER, "play": ["--terminal"]}.get(name, [])
        assert main([name, *arguments]) == status, (arguments, capsys.readouterr().err)


@pytest.mark.slow
@each(sorted(ROOT.glob("notebooks/[0-9]*.ipynb")))
def test_a_notebook_runs_at_a_small_size_and_draws(page, tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    notebook = nbformat.read(page, 4)
    (sizes,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    sizes.source += "\nSEEDS, STEPS = 32, 16_384"
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert any("image/png" in data for data in shown)


def test_the_gpu_notebook_installs_from_git_and_runs_the_checkup(monkeypatch):
    def run(command, **options):
        ran.append(command[2:])
        return subprocess.CompletedProcess(command, 0, "", "")

    ran, cells = [], nbformat.read(ROOT / "notebooks/check-a-gpu.ipynb", 4).cells
    monkeypatch.setattr(subprocess, "run", run)
    exec("\n".join(cell.source for cell in cells if cell.cell_type == "code"), {})
    assert ran[0][-1].startswith("heistjax[cuda] @ git+")
    assert ran[1:] == [["heistjax", "checkup"]]
