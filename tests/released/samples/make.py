"""Makes this folder's samples. Run it with release b17fc75 on the path, and with no other.

`stopped/` holds work that was cut short, and `finished/` what that release made of it on resuming.
"""

import contextlib
import inspect
import json
import shutil
import sys
from pathlib import Path

import jax
import typer
from heistjax.fingerprints import digest, fingerprint
from heistjax.packing import pack

import heistjax
from heistjax import replay
from heistjax.cli import app
from heistjax.learn import folder, recipes, training
from heistjax.learn.trainer import Trainer
from heistjax.teams import team_names

HERE = Path(__file__).parent
OUT = Path(sys.argv[1])
CALLS = json.loads((HERE / "calls.json").read_text())


def write(name, data):
    (OUT / name).write_text(json.dumps(data, indent=1) + "\n")


def stop_after(report):
    def stop(rows, total):
        if rows[0]["report"] == report:
            raise KeyboardInterrupt

    return stop


def runs():
    training.CHECKPOINT_SECONDS = 0
    for name in ("ppo", "qmix"):
        stopped, finished = OUT / "stopped" / name, OUT / "finished" / name
        with contextlib.suppress(KeyboardInterrupt):
            heistjax.train(HERE / f"{name}.toml", stopped, on_report=stop_after(2))
        heistjax.train(HERE / f"{name}.toml", shutil.copytree(stopped, finished), resume=True)
        for unneeded in (stopped / ".lock", finished / ".lock", finished / "curves.png"):
            unneeded.unlink(missing_ok=True)


def sweeps():
    for name, (function, arguments) in CALLS["sweeps"].items():
        finished, stopped = OUT / "finished" / name, OUT / "stopped" / name
        getattr(heistjax, function)(**arguments, out=finished)
        stopped.mkdir(parents=True)
        for part in finished.glob("part-0000*"):  # what a kill after the grid's first row leaves
            shutil.copy(part, stopped)


def traces():
    for game in ("lighthouse", "heist32-timelock", "heist-small"):
        replay.save(replay.record(game, seed=3), OUT / f"{game}.jsonl.gz")
    replay.save(replay.record("lighthouse", seed=3), OUT / "lighthouse.json.gz")


def results():
    found = {}
    for name, (function, arguments) in CALLS["results"].items():
        found[name] = getattr(heistjax, function)(**arguments).to_dict()
    (OUT / "results.json").write_text(json.dumps(found) + "\n")


def names():
    """Whatever a file holds that comes from a Python name, and every flag."""
    digests = {
        game: {x: fingerprint(heistjax.make_team(game, x)) for x in team_names(heistjax.make(game))}
        for game in heistjax.game_ids()
    }
    write("fingerprints.json", digests)

    layouts = {}
    for name in recipes.shipped():
        trainer = Trainer(recipes.load(name))
        setup, runs = trainer.setup(trainer.blocks[0]), trainer.recipe.options.runs
        keys = jax.numpy.zeros((1, runs, 2), "uint32")
        world, _ = jax.eval_shape(trainer._open, setup, keys)
        carry = folder.Carry(*jax.eval_shape(trainer._init, setup, (world, keys)), world, keys)
        arrays = {folder._name(k): x.str_short() for k, x in leaves(carry)}
        layouts[name] = " ".join(f"{key}:{kind}" for key, kind in sorted(arrays.items()))
    write(
        "checkpoints.json",
        {k: folder.hashlib.sha256(v.encode()).hexdigest() for k, v in layouts.items()},
    )

    flags = {
        name: {x.opts[0]: [x.required, x.multiple, x.nargs, x.default] for x in command.params}
        for name, command in typer.main.get_command(app).commands.items()
    }
    (OUT / "flags.json").write_text(json.dumps(flags) + "\n")


def packings():
    found = {}
    for game in map(heistjax.make, heistjax.game_ids()):
        packed = jax.eval_shape(lambda game=game: pack(game.reset(1, game.rules), game.spans))
        places = packed.structure.unflatten(f"{x.word} {x.shift} {x.bits}" for x in packed.slots)
        fields = [folder._name(path) for path, _ in jax.tree.leaves_with_path(places)]
        found[game.id] = digest([fields, jax.tree.leaves(places)])
    write("packings.json", found)


def signatures():
    from heistjax.adapters import jaxmarl, pettingzoo

    found = {}
    for module in (heistjax, replay, heistjax.rng, pettingzoo, jaxmarl):
        for name in module.__all__:
            if name != "InputError":
                parameters = inspect.signature(getattr(module, name)).parameters.values()
                bare = [x.replace(annotation=x.empty) for x in parameters if x.name[0] != "_"]
                found[f"{module.__name__}:{name}"] = [[str(x), x.kind.name] for x in bare]
    (OUT / "signatures.json").write_text(json.dumps(found) + "\n")


def leaves(tree):
    for path, leaf in jax.tree.leaves_with_path(tree):
        yield path, jax.core.ShapedArray(leaf.shape, leaf.dtype)


OUT.mkdir(exist_ok=True)
for part in sys.argv[2:]:
    globals()[part]()
