"""The manual's game, which has only the required parts, used from an empty folder."""

import dataclasses
import io
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from pettingzoo import test as official
from PIL import Image

import heistjax
from heistjax import InputError, registry, replay
from heistjax._util import importing
from heistjax.adapters import pettingzoo
from heistjax.cli import main
from tests.support import signposts

pytestmark = pytest.mark.xdist_group("signpost")

ROOT = Path(__file__).parents[1]
EXAMPLE, GAME, MORE = ROOT / "examples/signpost.py", "signpost:GAME", signposts.__name__


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.setattr(importing, "named", {})
    return tmp_path


@pytest.fixture
def run(capsys):
    def run(line, code=0):
        found, (out, err) = main(shlex.split(line)), capsys.readouterr()
        assert found == code, err
        return err if code == 2 else json.loads(out) if "--json" in line else out

    return run


def test_the_manual_shows_the_whole_example():
    page, code = (ROOT / "docs/own-game.md").read_text("utf-8"), EXAMPLE.read_text("utf-8")
    assert f"```python\n{code}```" in page
    assert len(code.splitlines()) < 100


@pytest.mark.slow
@pytest.mark.optimised
def test_the_example_trains_a_team_that_talks(run):
    runpy.run_path("signpost.py", run_name="__main__")
    (row,) = heistjax.sweep(GAME, "runs/signpost", 2000).rows
    assert row.metrics["success"].mean > 0.7  # no walker can pass a quarter unaided
    assert "success" in run(f"evaluate {GAME} --team runs/signpost --seeds 64")


@pytest.mark.medium
def test_a_recipe_trains_it_for_the_other_commands(run):
    Path("r.toml").write_text(f'version = 1\ngame = "{GAME}"\nsteps = 4096\nhorizon = 4\nunits = 8')
    run("train r.toml --set eval_seeds=64 --set lanes=16 --out run")
    assert "team run, 64 unseen seeds" in run(f"evaluate {GAME} --team run --seeds 64")
    assert "team run" in run(f"watch {GAME} --team run")


@pytest.mark.medium
def test_it_is_listed_swept_compared_and_timed(run):
    (entry,) = run(f"games {GAME} --json")["games"]
    assert (entry["id"], list(entry["teams"])) == ("signpost-v0", ["random", "idle"])
    rows = run(f"sweep {GAME} --team idle --seeds 9 --grid max_ticks=3,5 --out s --json")["rows"]
    assert [row["metrics"]["ticks"]["mean"] for row in rows] == [3, 5]
    assert re.search(r"success +[1-9].* 0.000%", run(f"compare {GAME} --a random --b idle"))
    assert run(f"bench {GAME} --batch 8 --seconds 0.01 --repeats 1 --json")["steps_per_s"] > 0


@pytest.mark.medium
@pytest.mark.parametrize("game", [GAME, f"{MORE}:DRAWN", f"{MORE}:SCRAWLED"])
def test_it_is_watched_saved_and_read_back(run, game):
    shown = run(f"watch {game} --out a.jsonl")
    assert "terminated: success no, ticks 12" in shown
    assert ("<__🚶__é" in shown) == (game != GAME)
    assert shown.startswith(run(f"watch a.jsonl@{game}"))
    assert "ended at tick 12" in run(f"watch {game} --out a.gif")
    with Image.open("a.gif") as animation:
        assert animation.n_frames == 13


@pytest.mark.medium
def test_it_is_played_by_the_names_of_its_choices(run, monkeypatch):
    keys = b"cZ\ncshow=B\n2cnorth\nw"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(keys)))
    shown = run(f"play {GAME} --terminal --out game.jsonl")
    assert "show=blank|A|B|C|D" in shown
    assert "unknown choice 'Z'" in shown
    played = [frame["actions"] for frame in replay.load("game.jsonl").frames[1:]]
    assert [x["guide"]["show"] + x["walker"]["move"] for x in played] == [[2, 0], [0, 1], [0, 1]]


@pytest.mark.medium
@pytest.mark.parametrize(
    ("command", "hook", "shown"),
    [
        ("credit {} --seeds 64", "duties", "walker"),
        ("explain {} --seeds 4 --out x.parquet", "explainer", "lost an episode"),
        ("parity {} --seeds 16", "reference_engine", "mixed"),
        ("verify a.jsonl@{}", "reference_engine", "both engines agree with 1 episode, 12 ticks"),
    ],
)
def test_a_command_names_its_hook_and_works_with_it(run, command, hook, shown):
    run(f"watch {GAME} --out a.jsonl")
    assert hook in run(command.format(GAME), 2)
    assert shown in run(command.format(f"{MORE}:TWINNED"))


def test_a_trace_names_its_code_and_never_imports_it(run):
    run(f"watch {GAME} --out a.jsonl")
    text = Path("a.jsonl").read_text()
    assert json.loads(text.splitlines()[0])["code"]["name"] == GAME
    Path("marker.py").write_text("open('imported', 'w').close()\nfrom signpost import GAME")
    Path("b.jsonl").write_text(text.replace(GAME, "marker:GAME"))
    importing.named.clear()
    for command in ("watch", "verify"):
        assert "PATH@marker:GAME" in run(f"{command} b.jsonl", 2)
    assert not Path("imported").exists()
    assert "tick 12" in run("watch b.jsonl@marker:GAME")
    assert Path("imported").exists()


def test_a_registered_id_works_wherever_a_game_is_named(run):
    heistjax.register("post-v10", heistjax.make(GAME, reach=3))
    heistjax.register("post-v2", GAME)
    assert heistjax.game_ids()[-2:] == ["post-v2", "post-v10"]
    assert (heistjax.make("post").id, heistjax.make("post").reach) == ("post-v10", 3)
    assert run("games post-v2").startswith("post-v2: ")
    for game_id, game, said in [
        ("post", GAME, "is no id"),
        ("heist-v7", GAME, "one of heistjax's games"),
        ("post-v0", "signpost", "is no game"),
    ]:
        with pytest.raises(InputError, match=said):
            heistjax.register(game_id, game)
    assert "cannot load game" in run("games absent:GAME", 2)
    assert "is no game" in run("games signpost:MOVES", 2)


@pytest.mark.medium
def test_an_installed_package_adds_its_game_by_an_entry_point(folder):
    (info := folder / "signpost-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: signpost\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[heistjax.games]\npost-v1 = {GAME}\n")

    def command(*arguments):  # `-m` puts the folder on the path
        return subprocess.check_output([sys.executable, "-m", "heistjax", *arguments], text=True)

    command("watch", "post", "--out", "a.jsonl")
    assert command("watch", "a.jsonl").startswith("post-v1, seed 1, team random")


def blind(*roles):
    """The game with no features for `roles`."""

    def observe(state, views):
        return views | {role: [views[role][0]._replace(obs={})] for role in roles}

    every = signposts.DRAWN.roles
    every = tuple(dataclasses.replace(x, features=()) if x.name in roles else x for x in every)
    return signposts.planted(observe=observe, roles=every)


EACH = pytest.mark.parametrize(
    ("game", "world"), [(GAME, 4), (signposts.DRAWN, 3), (blind("guide", "walker"), 0)]
)


@EACH
@pytest.mark.medium
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("flat", [False, True])
def test_pettingzoo_takes_it(game, world, flat):
    official.parallel_api_test(pettingzoo.parallel_env(game, flat=flat))
    official.api_test(pettingzoo.env(game, flat=flat))
    official.parallel_seed_test(lambda: pettingzoo.parallel_env(game, flat=flat), num_cycles=10)
    env = pettingzoo.parallel_env(game, flat=flat, render_mode="ansi")
    env.reset(seed=1)
    assert env.state().shape == (world,)
    assert env.state_space.contains(env.state())
    assert ("🚶" in env.render()) == (game is signposts.DRAWN)


@EACH
@pytest.mark.jaxmarl
def test_jaxmarl_takes_it(game, world):
    from heistjax.adapters import jaxmarl as for_jaxmarl

    env, key = for_jaxmarl.make(game), jax.random.key(0)
    obs, state = env.reset(key)
    assert obs["world_state"].shape == (env.state_size,) == ({4: 11, 3: 3, 0: 0}[world],)
    ends = []
    for _ in range(4):
        obs, state, _, done, info = env.step(key, state, {"guide": 1, "walker": 1})
        ends.append((bool(done["__all__"]), info["ticks"][0]))
    assert ends == [(False, 0), (True, 2)] * 2
    assert np.shape(obs["walker"]) == env.observation_space("walker").shape


@pytest.mark.jaxmarl
def test_jaxmarls_make_finds_it(monkeypatch):
    import jaxmarl

    from heistjax.adapters import jaxmarl as for_jaxmarl

    monkeypatch.setattr(jaxmarl, "registered_envs", list(jaxmarl.registered_envs))
    for module in (jaxmarl, jaxmarl.registration):
        monkeypatch.setattr(module, "make", module.make)
    for_jaxmarl.register()
    heistjax.register("post-v0", GAME)
    found = [jaxmarl.make(name, reach=3).game.id for name in (GAME, "post", "post-v0")]
    assert found == ["signpost-v0", "post-v0", "post-v0"]
    for_jaxmarl.register()
    assert [jaxmarl.registered_envs.count(x) for x in ("post-v0", "heist-v0")] == [1, 1]
