"""The launcher in `examples/`, and JaxMARL's own script as the manual runs it."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
LAUNCHER = ROOT / "examples/jaxmarl_baseline.py"
CHECKOUT = os.environ.get("JAXMARL_CHECKOUT")
# The script gives its returns only as a plot, which stays open.
KEEP_CURVE = """
import runpy, sys, numpy, matplotlib.pyplot as plt
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
numpy.save("curve", plt.gca().lines[0].get_ydata())
"""

pytestmark = pytest.mark.jaxmarl
needs_checkout = pytest.mark.skipif(
    not CHECKOUT, reason="set JAXMARL_CHECKOUT to a clone of JaxMARL, and install jaxmarl[algs]"
)


def launch(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [str(x) for x in (LAUNCHER, *arguments)])
    runpy.run_path(str(LAUNCHER), run_name="__main__")


def test_a_script_runs_as_the_main_one_with_its_options_and_the_games(
    tmp_path, monkeypatch, capsys
):
    script = tmp_path / "baseline.py"
    script.write_text(
        "import sys\nfrom jaxmarl import make\nprint(__name__, make(sys.argv[1]).game.id)"
    )
    launch(monkeypatch, script, "heist-tiny")
    assert capsys.readouterr().out.endswith("__main__ heist-tiny-v0\n")


@pytest.mark.parametrize("arguments", [[], ["ENV_NAME=heist-tiny"], [ROOT]])
def test_the_launcher_asks_for_a_script(arguments, monkeypatch):
    with pytest.raises(SystemExit, match="give a baseline's file first"):
        launch(monkeypatch, *arguments)


def train(folder, *changes):
    """The logged return of each update, from the manual's command with `changes`."""
    manual = (ROOT / "docs/adapters.md").read_text("utf-8").replace("\\\n", "")
    (command,) = re.findall(r"^python examples/jaxmarl_baseline.py JaxMARL/(.*)", manual, re.M)
    script, *options = shlex.split(command)
    script = Path(CHECKOUT).resolve() / script
    done = subprocess.run(
        [sys.executable, "-c", KEEP_CURVE, LAUNCHER, script, *options, *changes],
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return np.load(folder / "curve.npy")


@pytest.mark.slow
@needs_checkout
def test_jaxmarls_ippo_learns_heist_tiny(tmp_path):
    curve = train(tmp_path, "TOTAL_TIMESTEPS=3e5") / 4
    assert curve[:10].mean() < 0
    assert curve[-10:].mean() > 0.5


@pytest.mark.slow
@needs_checkout
@pytest.mark.parametrize("game", ["lighthouse", "heist32"])
def test_jaxmarls_ippo_runs_on_the_other_games(game, tmp_path):
    curve = train(tmp_path, f"ENV_NAME={game}", "NUM_ENVS=4", "TOTAL_TIMESTEPS=1024")
    assert curve.shape == (4,)
    assert np.isfinite(curve).all()
