"""Writes `api.md` from the source: run `make docs`. A test fails when the page is out of date."""

import ast
import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")

MODULES = ["heistjax", "heistjax.learn", "heistjax.replay", "heistjax.rng", "heistjax.testing"]
MODULES += ["heistjax.adapters.pettingzoo", "heistjax.adapters.jaxmarl"]

# The public methods and properties.
MEMBERS = {
    "AutoReset": "reset step",
    "Game": "reset observe step configure settings vocabulary describe_board snapshot "
    "roles metric_names _reset _observe _step metrics teams draw draw_view draw_pieces "
    "narrate knowledge held_out optimum",
    "Policy": "start act overruled intent",
    "PrivilegedPolicy": "start_with act_with",
    "Algorithm": "init select_action update gradient_steps optimiser apply_gradients "
    "mean_over_devices returns replay log_prob epsilon_greedy",
    "PPO": "loss advantages values batch rollout_values",
    "QMIX": "mix",
    "Senses": "features start sense",
    "ReplayBuffer": "empty add sample",
    "RoleNetworks": "roles seats init apply initial_hidden active by_seat sum_heads encoded_views",
    "LanguageModel": "reply",
    "Wording": "system user rules form fields example situation read write blocked",
    "Credit": "plot",
    "CrossPlay": "plot",
    "Episodes": "save",
}
HOOKS = ["Channel", "Duty", "Senses", "Event", "Explainer", "Piece", "Speech", "Standing"]
RETURNED = {
    "sweeps.results": "Sweep Row Comparison PairedRow Highlight",
    "sweeps.statistics": "Estimate",
    "analysis.evaluation": "Evaluation Check",
    "analysis.information": "Talk Information",
    "analysis.crossplay": "CrossPlay",
    "analysis.credit": "Credit RoleCredit Measure",
    "datasets.exporting": "Export",
    "runtime.rollouts": "Tick",
    "runtime.autoreset": "Transition",
    "viewer.watching": "Episodes",
    "replay.verification": "Verdict",
    "replay.parity": "Parity",
    "core.wording": "Player Turn Decision",
}

INTRODUCTION = """\
# API

A program written against these names keeps working in every later release. So do the commands,
their flags and the keys of their JSON. So do the hooks of [your own game](own-game.md).
Everything else may change, the layout of our games' states included. The [glossary](glossary.md)
has the words.

A shape is written as `int32[seats]`, and a scalar's as `int32[]`. Under `vmap`, every array gains a
first axis. `make docs` writes this page from the source.

| alias | stands for |
|---|---|
| `TeamSpec` | Whatever [`make_team`](#make_team) takes, or None for the game's default team |
| `Changes`, `Grid` | A value for each named setting; a list of values for each |
| `Progress` | A function of the work done and its total |
| `Action`, `Actions` | One seat's choices by head; every seat's, by role and head |
| `State`, `Rules`, `Memory` | Trees of arrays: a game's state and settings, a policy's memory |
| `Plain`, `Value` | JSON-like data; a setting's bool, int, float or text |"""

ADAPTERS = """\
## `heistjax.adapters`

Each id is a module with `parallel_env`, `env` and `raw_env`, which take the options above:"""

RESULTS = """\
## What they return

The fields are public, and the classes' own names and homes are not. `Sweep`, `Comparison`,
`Evaluation`, `CrossPlay` and `Credit` print as tables, and `to_dict()` gives what `--json`
prints."""


def _signature(name: str, function: Any) -> str:
    """As the source spells it, with its aliases."""
    (node,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    assert isinstance(node, ast.FunctionDef)
    parameters = re.sub(r"^(self|cls),? ?", "", ast.unparse(node.args))
    parameters = re.sub(r"(?<=\S)=(?=\S)", " = ", parameters)
    line = f"{name}({parameters}) -> {ast.unparse(node.returns or ast.Constant(None))}"
    # Break between parameters only.
    pieces = re.sub(r" (?![*/]|\w+: )", "\0", line.replace(" | ", "\0|\0"))
    return textwrap.fill(pieces, 96, subsequent_indent=" " * 4).replace("\0", " ")


def _fields(cls: type) -> list[str]:
    """Each with its comment, inherited ones first."""
    ours = [base for base in cls.__mro__[::-1] if base.__module__.startswith("heistjax")]
    lines = [line for base in ours for line in inspect.getsource(base).splitlines()]
    found = [line.strip() for line in lines if re.match(r"    [a-z]\w*: (?!ClassVar)", line)]
    return [re.sub(r" = (struct|dataclasses)\.field\(.*\)", "", line) for line in found]


def _prose(thing: Any) -> str:
    """A docstring, with its `Args`, `Returns` and `Raises` as Markdown."""
    own = vars(thing).get("__doc__") if isinstance(thing, type) else thing.__doc__
    text = inspect.cleandoc(own or "")
    if text.startswith(f"{thing.__name__}("):  # what a dataclass writes for itself
        return ""
    summary, *sections = re.split(r"^(Args|Returns|Raises):\n", text, flags=re.M)
    items = []
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        for entry in textwrap.dedent(body).replace("\n    ", " ").strip().split("\n"):
            names, _, meaning = entry.partition(": ")
            names = ", ".join(f"`{name}`" for name in names.split(", "))
            labels = {"Args": f"{names}: {meaning}", "Raises": f"**Raises** {names}: {meaning}"}
            items.append(f"- {labels.get(heading, f'**Returns:** {entry}')}")
    return f"{summary.strip()}\n\n" + "\n".join(items)


def _entry(name: str, thing: Any, level: str = "###") -> list[str]:
    thing = thing.__func__ if isinstance(thing, classmethod) else thing
    if isinstance(thing, property):
        code = f"{name}: {_signature('', thing.fget).partition('-> ')[2]}"
        return [f"{level} `{name}`", f"```text\n{code}\n```", _prose(thing.fget)]
    if not isinstance(thing, type):
        return [f"{level} `{name}`", f"```text\n{_signature(name, thing)}\n```", _prose(thing)]
    base = (
        f"({thing.__mro__[1].__name__})"
        if name in ("InputError", "PrivilegedPolicy", "PythonPolicy")
        else ""
    )
    code = "\n    ".join([f"class {name}{base}", *_fields(thing)])
    parts = [f"{level} `{name}`", f"```text\n{code}\n```", _prose(thing)]
    for member in MEMBERS.get(name, "").split():
        parts += _entry(f"{name}.{member}", inspect.getattr_static(thing, member), "####")
    return parts


def page() -> str:
    parts = [INTRODUCTION]
    for module in map(import_module, MODULES):
        named = {name: getattr(module, name) for name in module.__all__}
        named = {name: x for name, x in named.items() if not inspect.ismodule(x)}
        names = sorted(named, key=lambda name: (isinstance(named[name], type), name))
        parts += [f"## `{module.__name__}`", ", ".join(f"`{name}`" for name in names)]
        parts += [part for name in names for part in _entry(name, named[name])]
    ids = import_module("heistjax.adapters").__all__
    parts += [ADAPTERS, ", ".join(f"`{name}`" for name in ids), "## `heistjax.core`"]
    parts += [part for x in HOOKS for part in _entry(x, getattr(import_module("heistjax.core"), x))]
    parts += [RESULTS]
    for home, listed in RETURNED.items():
        module = import_module(f"heistjax.{home}")
        parts += [part for name in listed.split() for part in _entry(name, getattr(module, name))]
    return "\n\n".join(part.strip() for part in parts if part.strip()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
