"""Every public name and flag of each release, used as a program of that release would."""

import inspect
import io
import json
import operator
import re
import shlex
import shutil
import sys
from importlib import import_module
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import typer

import heistjax
from heistjax import replay, rng
from heistjax.cli import app, main
from tests.support.dice import DICE, expected
from tests.support.errand import ERRAND
from tests.support.processes import finish, free_address, start

SAMPLES = Path(__file__).parent / "samples"
RELEASES = {"b17fc75": SAMPLES, "e654a0c": SAMPLES.with_name("e654a0c")}
# A count of None means the same as it did. The changelog has the step for the first seeds.
NOW_NONE = {(f"heistjax:{x}", "seeds=10000") for x in ("sweep", "compare", "evaluate", "crossplay")}
NOW_NONE |= {("heistjax:export", "seeds=1000"), ("heistjax:export", "first_seed=1")}
NOW_NONE |= {("heistjax:AutoReset.reset", "first_seed=1")}


def pinned(kind):
    """Each entry of each release's file, as a name and what it was."""
    return [
        pytest.param(name, then, id=f"{release}-{name}", marks=[jaxmarl] * ("jaxmarl" in name))
        for release, folder in RELEASES.items()
        for name, then in json.loads((folder / f"{kind}.json").read_text()).items()
    ]


def public(name):
    module, attribute = name.split(":")
    return operator.attrgetter(attribute)(import_module(module))


jaxmarl = pytest.mark.jaxmarl
on_lighthouse = pytest.mark.xdist_group("lighthouse-v0")


@pytest.mark.parametrize(("name", "then"), pinned("signatures"))
def test_a_signature_only_gains_optional_parameters(name, then):
    parameters = inspect.signature(public(name)).parameters.values()
    bare = [x.replace(annotation=x.empty) for x in parameters if x.name[0] != "_"]
    now = [[re.sub(" from '.*'", "", str(x)), x.kind.name] for x in bare]
    now = [[x.split("=")[0], k] if [x.split("=")[0], k] in then else [x, k] for x, k in now]
    then = [[f"{x.split('=')[0]}=None" if (name, x) in NOW_NONE else x, k] for x, k in then]
    assert [x for x in now if x in then] == then
    assert all("=" in text for text, kind in now if [text, kind] not in then)
    positional = [x for x in then if x[1].startswith("POSITIONAL")]
    assert now[: len(positional)] == positional


def test_classes_keep_their_properties_and_results_their_fields():
    then = json.loads((RELEASES["e654a0c"] / "members.json").read_text())
    for name, members in then["properties"].items():
        assert all(hasattr(public(name), member) for member in members), name
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    homes = (x.partition("\n") for x in page.split("currentmodule:: ")[1:])
    classes = {
        x: f"{home}:{x}" for home, _, text in homes for x in re.findall(r"class:: (\w+)", text)
    }
    for name, fields in then["results"].items():
        cls = public(classes[name])
        assert set(fields) <= set(getattr(cls, "_fields", None) or cls.__dataclass_fields__), name


class Careful(heistjax.Policy):
    least: int = heistjax.setting(3, "least die", low=1, high=9, odd=True, static=False, tidy=str)

    def start(self, view):
        return jnp.int32(0)

    def act(self, memory, view, random):
        return memory + 1, {"take": view.obs["die"] >= self.least}


class Peeking(heistjax.PrivilegedPolicy):
    def start_with(self, view, state, rules):
        return ()

    def act_with(self, memory, view, random, state, rules):
        return memory, {"take": state.tick < rules.max_ticks}


def test_games_teams_and_rollouts():
    assert set(heistjax.game_ids()) >= set(json.loads((SAMPLES / "fingerprints.json").read_text()))
    assert heistjax.make("lighthouse", tide_period=6).rules.tide_period == 6
    game = heistjax.make(DICE, target=20).configure(max_ticks=6)
    assert isinstance(game, heistjax.Game)
    assert game.vocabulary(game.roles[0]) == [{"take": 0}, {"take": 1}]
    state = game.reset(7, game.rules)
    assert isinstance(game.observe(state, game.rules)["thrower"], heistjax.View)
    state, outcome = game.step(state, {"thrower": {"take": [1]}}, game.rules)
    assert (isinstance(outcome, heistjax.Outcome), state.seed, state.tick) == (True, 7, 1)
    with pytest.raises(heistjax.InputError):
        heistjax.make("no such game")

    team = heistjax.make_team(game, Careful(), least=5)
    assert (isinstance(team, heistjax.Team), team.settings) == (True, {"least": 5})
    assert heistjax.make_team(game, Peeking()).label == "peeking (privileged)"
    ticks = heistjax.rollout(game, team, 7, ticks=6)
    assert ticks._fields[:5] == ("views", "actions", "state", "outcome", "live")
    assert ticks.state.total[-1] == expected(7, target=20, max_ticks=6, least=5)["total"]

    env = heistjax.AutoReset(game, lanes=4)
    batch, views = jax.jit(env.reset)(1)
    batch, moved = jax.jit(env.step)(batch, {"thrower": {"take": np.ones((4, 1), np.int32)}})
    assert batch.states.seed.tolist() == [1, 2, 3, 4]
    assert moved._fields == ("outcome", "last_views", "views")
    assert views["thrower"].active.shape == (4, 1)
    assert heistjax.core.Duty("pay", {"success": 1}, task=None, bonus=0, ability=None).bonus == 0


def test_randomness():
    word = rng.draw(seed=1, stream=2, counter=3)
    found = [word, rng.split(word, index=1), rng.below(word, count=10)]
    assert [*map(int, found), bool(rng.chance(word, probability=0.5))] == [
        395717824,
        531368904,
        0,
        True,
    ]


def test_sweep_compare_evaluate_and_credit(tmp_path):
    totals = []
    shared = {"settings": {"max_ticks": 6}, "progress": lambda done, total: totals.append(total)}
    more = shared | {"first_seed": 5, "grid": {"target": [9]}, "chunk": 8}
    swept = heistjax.sweep(DICE, "greedy", 1, out=tmp_path / "sweep", **more)
    assert swept.rows[0].metrics["total"].mean == expected(5, target=9, max_ticks=6)["total"]
    sides = {"settings_a": {"least": 3}, "settings_b": {"least": 3}, "out": tmp_path / "compare"}
    paired = heistjax.compare(DICE, "greedy", "choosy", 9, **sides, **more)
    assert paired.rows[0].difference["total"].mean == 0
    judged = heistjax.evaluate(DICE, "greedy", 7, partners=["choosy"], **shared)
    assert judged.checks["with choosy"].loss["total"].mean == 0
    shared["settings"] = {"odds": 2}
    credit = heistjax.credit(ERRAND, "eager", 10, first_seed=5, chunk=8, **shared)
    assert (credit.roles["worker"].finished.value, len(credit.plot().axes)) == (0.5, 4)
    assert list(dict.fromkeys(totals)) == [1, 18, 7, 40]
    assert all(x.to_dict()["heistjax"] == heistjax.__version__ for x in (swept, paired, judged))


@on_lighthouse
@pytest.mark.medium
def test_explain_watch_and_replay(tmp_path):
    reader = heistjax.explain("lighthouse", "lantern", 2, first_seed=7, settings={"noise": 0})
    assert set(reader.read_all()["seed"].to_pylist()) == {7, 8}
    given = {"settings": {"tide_delay": 9}, "grid": {"tide_period": [7]}, "explain": True}
    episodes = heistjax.watch("lighthouse", "lantern", 7, **given)
    episodes.save(tmp_path / "page.html", None, every=2, overwrite=True)
    assert episodes.traces[0].frames[1]["notes"]["explain"]

    trace = replay.record("lighthouse", "lantern", 7, explain=False)
    replay.save(trace, tmp_path / "saved", "trace", overwrite=True)
    assert isinstance(replay.load(tmp_path / "saved", 7), replay.Trace)
    assert replay.verify_file(tmp_path / "saved", lambda done, total: None).episodes == 1
    given = {"first_seed": 7, "plays": ["random"], "progress": None}
    assert replay.check_parity("lighthouse", "lantern", 2, **given).plays["random"].episodes == 2
    assert "seed 7" in str(replay.Difference(seed=7, tick=1, field="x", values={}, source="y"))


@pytest.mark.parametrize("game", json.loads((SAMPLES / "fingerprints.json").read_text()))
def test_pettingzoo(game):
    from heistjax.adapters import pettingzoo

    module = import_module(f"heistjax.adapters.{game.replace('-', '_')}")
    for form in ("env", "raw_env", "parallel_env"):
        options = {"render_mode": "ansi", "factored": True, "max_ticks": 20}
        envs = getattr(module, form)(**options), getattr(pettingzoo, form)(game, **options)
        for env in envs:
            env.reset(seed=1)
        assert envs[0].render() == envs[1].render()


@jaxmarl
def test_jaxmarl():
    import jaxmarl

    from heistjax.adapters.jaxmarl import make, register

    register()
    assert make("heist", last_obs=True, max_ticks=9).agents == jaxmarl.make("heist-v0").agents


@pytest.mark.xdist_group("released runs")
@pytest.mark.medium
def test_train(tmp_path):
    reports, run = [], shutil.copytree(SAMPLES / "stopped" / "ppo", tmp_path / "run")
    result = heistjax.train(
        SAMPLES / "ppo.toml",
        run,
        settings={"seed": 0},
        resume=True,
        tensorboard=True,
        on_report=lambda rows, steps: reports.append((rows[0]["report"], steps)),
    )
    assert (reports, result["seeds"]) == ([(3, 512), (4, 512)], 64)


ALONE = "--hosts 1 --host-timeout 9 --json"
SEEDS = "--seeds 9 --first-seed 2"
COMMANDS = {
    "lighthouse-v0": [
        "games lighthouse --json",
        f"sweep lighthouse --team lantern {SEEDS} --set noise=0 --grid tide_period=5 --out swept"
        f" --chunk 2048 {ALONE}",
        f"compare lighthouse --a lantern --b lantern {SEEDS} --set tide_delay=9 --set-a noise=0"
        f" --set-b noise=0.1 --grid tide_period=5 --out paired --chunk 2048 {ALONE}",
        "watch lighthouse --seed 7 --team lantern --set noise=0 --grid tide_period=5 --out a.html",
        "watch lighthouse --every 9 --explain --out a.txt --format trace --overwrite",
        "play lighthouse --seed 7 --team lantern --set noise=0 --terminal --out a.gif --overwrite",
        f"parity lighthouse {SEEDS} --team lantern --set tide_period=5 --json",
        f"verify {shlex.quote(str(SAMPLES / 'lighthouse.jsonl.gz'))} --json",
        f"explain lighthouse --team lantern {SEEDS} --set noise=0 --out a.pq --overwrite --json",
        "evaluate lighthouse --team lantern --seeds 9 --set noise=0 --partner lantern --json",
    ],
    "rendezvous-v0": [
        "crossplay rendezvous --team optimal --team silent --seeds 9 --set budget=1 --out a.png"
        " --overwrite --json",
        f"export rendezvous --team optimal {SEEDS} --set budget=1 --format chat --chunk 16"
        " --out chats --json",
        "watch rendezvous --against silent --set-against budget=0 --out a.html",
        "watch rendezvous --prompts spy",
    ],
    "heist-tiny-v0": [
        f"credit heist-tiny --team crew {SEEDS} --set pause=2 --out a.png --overwrite --chunk 64"
        " --json",
    ],
    "released runs": [
        f"train {shlex.quote(str(SAMPLES / 'ppo.toml'))} --out run --set seed=0 --resume"
        f" --tensorboard {ALONE}",
        f"train {shlex.quote(str(SAMPLES / 'ppo.toml'))} --out grid --grid seed=0 --deterministic",
    ],
    "slow": [
        "bench heist-tiny --set max_ticks=9 --batch 8 --seconds 0.01 --repeats 1 --json",
        "checkup --only lighthouse --json",
        "report --only heist32 --seeds 20 --out trial",
        "report --only lighthouse --check --quick",
    ],
}
JOINED = [
    "sweep dice --seeds 9",
    "compare dice --a greedy --b choosy --seeds 9",
    "train puzzles --out {}/run --json",
]
JOINING = "--coordinator {} --hosts 1 --rank 0"


@pytest.mark.parametrize(("name", "then"), pinned("flags"))
def test_a_command_keeps_its_flags_and_each_is_used_below(name, then):
    command = typer.main.get_command(app).commands[name]
    now = {x.opts[0]: [x.required, x.multiple, x.nargs, x.default] for x in command.params}
    for flag in then:
        if (f"heistjax:{name}", f"{flag[2:].replace('-', '_')}={then[flag][3]}") in NOW_NONE:
            then[flag][3] = None
    assert {flag: now[flag] for flag in then} == then
    assert not any(now[flag][0] for flag in now.keys() - then.keys())
    lines = [line for some in COMMANDS.values() for line in some]
    lines += [f"{line} {JOINING}" for line in JOINED]
    used = {word for line in lines if line.startswith(name) for word in line.split()}
    assert {flag for flag in then if flag.startswith("--")} <= used


def marks(group):
    if group == "slow":
        return [pytest.mark.slow, pytest.mark.optimised]
    return [pytest.mark.xdist_group(group)]


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(line, marks=marks(group), id=f"{line.split()[0]}{index}")
        for group, lines in COMMANDS.items()
        for index, line in enumerate(lines)
    ],
)
@pytest.mark.medium
def test_a_command_line_runs(line, tmp_path, monkeypatch, capsys):
    shutil.copytree(SAMPLES / "finished" / "ppo", tmp_path / "run")
    monkeypatch.chdir(Path(__file__).parents[2] if "--check" in line else tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b" q")))
    words = shlex.split(line)
    code, (out, error) = main(words), capsys.readouterr()
    assert code == 0, error
    assert "--json" not in words or json.loads(out)
    assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()


@pytest.mark.slow
@pytest.mark.parametrize("line", JOINED)
def test_a_command_line_joins_its_hosts(line, tmp_path):
    words = [word.format(tmp_path) for word in line.split()]
    words += JOINING.format(free_address()).split()
    ((code, out, error),) = finish(start(*words, KEEP=tmp_path / "kept.npz"))
    assert (code, bool(out)) == (0, True), error


@pytest.mark.parametrize("flag", ["--version", "--help", "-h"])
def test_the_commands_own_flags(flag, capsys):
    assert (main([flag]), "heistjax" in capsys.readouterr().out) == (0, True)
