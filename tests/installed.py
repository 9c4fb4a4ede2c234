"""A short pass over an installed heistjax, as its user: `python -I tests/installed.py`.

It needs nothing but that package, and works in an empty folder with an empty cache.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RECIPE = 'game = "rendezvous"\nsteps = 4096\nlanes = 64\nhorizon = 4\nunits = 8\nreports = 4\n'
RECIPE += "minibatches = 1\neval_seeds = 64\n"

STOPPED_RUN = """
import sys, heistjax
assert "site-packages" in heistjax.__file__, heistjax.__file__
heistjax.train("recipe.toml", "run", on_report=lambda *_: sys.exit())
"""

# Each is run with an empty cache and again with a full one, and its output has the text.
COMMANDS = {
    "sweep lighthouse --team lantern --seeds 1000000": "25.0835",
    "games rendezvous": "team optimal",
    "compare rendezvous --a optimal --b silent --seeds 9000": "a - b",
    "watch rendezvous --out page.html --overwrite": "page.html",
    "watch rendezvous --out moving.gif --overwrite": "moving.gif",
    "play rendezvous --terminal --out played.jsonl --overwrite": "Saved",
    "verify played.jsonl": "both engines agree",
    "sweep rendezvous --seeds 9000 --engine xla": "xla",
    "parity rendezvous --seeds 9": "The engines agree",
    "bench rendezvous --batch 64 --seconds 0.01": "steps/s",
    "evaluate rendezvous --seeds 512": "muted",
    "crossplay rendezvous --team optimal --team silent --out pairs.png --overwrite": "paired gap",
    "export rendezvous --seeds 5 --format chat --out chats": "holds 30 rows",
}


def heistjax(line, code=0):
    command = [Path(sys.executable).with_name("heistjax"), *line.split()]
    began = time.monotonic()
    done = subprocess.run(command, input="   q", capture_output=True, text=True)
    print(f"{time.monotonic() - began:5.1f} s  heistjax {line}", flush=True)
    assert done.returncode == code, done.stderr
    # A dependency's warning is a fault too, since users see it.
    assert all(x.startswith("heistjax: ") for x in done.stderr.splitlines()), done.stderr
    return done.stdout + done.stderr


def resumed(line, folder):
    """What the command says at first, and again once it has lost a part."""
    first = json.loads(heistjax(f"{line} --out {folder} --json").splitlines()[0])
    max(Path(folder).glob("part-*")).unlink()
    return first, json.loads(heistjax(f"{line} --out {folder} --json").splitlines()[0])


def main():
    for line, text in COMMANDS.items():
        for _ in ("cold", "warm"):
            assert text in (found := heistjax(line)), found
    for command in ("credit", "explain"):
        assert "rendezvous-v0 has no" in heistjax(f"{command} rendezvous", code=2)

    first, again = resumed("sweep rendezvous --seeds 40000", "swept")
    assert (again["rows"], 0 < again["episodes_read"] < 40_000) == (first["rows"], True)
    first, again = resumed("export rendezvous --seeds 3000", "rows")
    assert again["rows_found"] + again["rows_written"] == first["rows_written"] == 18_000

    Path("recipe.toml").write_text(RECIPE)
    subprocess.run([sys.executable, "-c", STOPPED_RUN], check=True)
    assert "going on from step 1,024" in heistjax("train recipe.toml --out run --resume")
    assert "success" in heistjax("sweep rendezvous --team ./run --seeds 99")


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith("JAX_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        main()
