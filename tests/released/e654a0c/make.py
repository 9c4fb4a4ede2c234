"""Makes this folder's samples. Run it with release e654a0c first on the path.

`stopped/` holds work that was cut short, and `finished/` what that release made of it on resuming.
"""

import contextlib
import dataclasses
import inspect
import json
import re
import runpy
import shutil
from importlib import import_module
from pathlib import Path

import jax
import pytest
import typer
from heistjax.runtime.teams import team_names
from heistjax.sweeps.fingerprints import fingerprint

import heistjax
from heistjax.cli import app
from heistjax.learn import checkpoints, training
from heistjax.runtime import host_loop
from tests.released.e654a0c import mine, work
from tests.support.chat_servers import serving

HERE = Path(__file__).parent
API = runpy.run_path(str(Path(heistjax.__file__).parents[1] / "docs" / "make_api.py"))


def write(name, data):
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    (HERE / name).write_text(f"{{\n{lines}\n}}\n")


def interrupt(done, total):
    if done:
        raise KeyboardInterrupt


def halfway(rows, total):
    if rows[0]["report"] == 2 and rows[0].get("point", 1) == 1:
        raise KeyboardInterrupt


def store(call, stopping=None, resuming=None, then=lambda stopped: None):
    stopped, finished = HERE / "stopped" / call.__name__, HERE / "finished" / call.__name__
    with contextlib.suppress(KeyboardInterrupt, heistjax.InputError):
        call(stopped, **stopping or {})
    then(stopped)
    call(shutil.copytree(stopped, finished), **resuming or {})


def remove_last_part(folder):
    max(folder.glob("part-*")).unlink()


def stored_work():
    training.CHECKPOINT_SECONDS = host_loop.BATCH_SECONDS = 0
    store(work.policy, then=remove_last_part)
    store(work.rows, then=remove_last_part)
    store(work.python_policy, {"progress": interrupt})
    store(work.own_model, {"progress": interrupt})
    for call in (work.model, work.chats):
        with pytest.MonkeyPatch.context() as patch, serving(patch) as server:

            def mend(stopped, server=server):
                server.answer = lambda system, user, number: mine.answer(system, user)

            server.answer = lambda *texts: mine.answer(*texts[:2]) if texts[2] < 18 else (400, {})
            store(call, then=mend)
    for call in work.RUNS:
        store(call, {"on_report": halfway}, {"resume": True})
    for unneeded in [*HERE.rglob(".lock"), *HERE.rglob("curves.png")]:
        unneeded.unlink()
    for checkpoint in HERE.rglob("checkpoints/*"):  # Orbax notes where it saved each
        for note in checkpoint.rglob("commit_success.txt"):
            note.write_text("Checkpoint commit was successful")
        (checkpoint / "digest").write_bytes(checkpoints._digest(checkpoint))
    for unneeded in list((HERE / "finished").rglob("checkpoints")):
        shutil.rmtree(unneeded)


def public_names():
    for module in map(import_module, API["MODULES"]):
        yield from ((module, name) for name in module.__all__)
    yield from ((import_module("heistjax.core"), name) for name in API["HOOKS"])


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [x.replace(annotation=x.empty) for x in parameters if x.name[0] != "_"]
    return [[re.sub(" from '.*'", "", str(x)), x.kind.name] for x in bare]


def fields(cls):
    names = cls._fields if hasattr(cls, "_fields") else [x.name for x in dataclasses.fields(cls)]
    return [name for name in names if name[0] != "_"]


def interface():
    signatures, properties, results = {}, {}, {}
    for module, name in public_names():
        thing, place = getattr(module, name), f"{module.__name__}:{name}"
        if callable(thing) and name != "InputError":
            signatures[place] = signature(thing)
        for member in API["MEMBERS"].get(name, "").split():
            if callable(found := getattr(thing, member, None)):
                signatures[f"{place}.{member}"] = signature(found)
            else:
                properties.setdefault(place, []).append(member)
    for home, names in API["RETURNED"].items():
        for name in names.split():
            results[name] = fields(getattr(import_module(f"heistjax.{home}"), name))
    write("signatures.json", signatures)
    write("members.json", {"properties": properties, "results": results})
    flags = {
        name: {x.opts[0]: [x.required, x.multiple, x.nargs, x.default] for x in command.params}
        for name, command in typer.main.get_command(app).commands.items()
    }
    write("flags.json", flags)
    games = map(heistjax.make, heistjax.game_ids())
    teams = {g.id: {x: fingerprint(heistjax.make_team(g, x)) for x in team_names(g)} for g in games}
    write("fingerprints.json", teams)


jax.config.update("jax_num_cpu_devices", 1)
jax.config.update("jax_disable_most_optimizations", True)
interface()
stored_work()
