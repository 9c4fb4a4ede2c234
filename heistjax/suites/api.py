"""`suite`: from a learner, or from its curves or teams, to a report beside the baselines."""

import io
import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import jax

from heistjax._util.files import as_folder, describe, read_text, write_file
from heistjax._util.headers import StoredFormat
from heistjax._util.tables import CENTRALISED, marked
from heistjax.analysis.evaluation import evaluate
from heistjax.errors import (
    InputError,
    Progress,
    checked_progress,
    error_context,
    quote,
    unknown,
    whole_number,
)
from heistjax.learn import folder, recipes
from heistjax.provenance.fingerprints import digest
from heistjax.runtime import distributed
from heistjax.suites import entries, tables, training
from heistjax.suites import strangers as track
from heistjax.suites.entries import Entry, Runs
from heistjax.suites.results import Suite, compared
from heistjax.suites.tasks import (
    QUICK_RUNS,
    QUICK_TASKS,
    RUNS,
    SCRIPTED_STRANGERS,
    SEEDS,
    SUITE,
    TASKS,
)
from heistjax.teams import configure_runs

FORMAT = StoredFormat("suite", 1)
_MARK = "suite.json"

PathLike = str | os.PathLike[str]


def suite(
    learner: Any = None,
    out: PathLike | None = None,
    *,
    network: Any = None,
    recipe: recipes.Source | None = None,
    settings: Mapping[str, Any] | None = None,
    curves: PathLike | Iterable[Mapping[str, Any]] | None = None,
    teams: PathLike | Mapping[str, Any] | None = None,
    name: str | None = None,
    against: Sequence[PathLike] = (),
    runs: int | None = None,
    quick: bool = False,
    tasks: Sequence[str] = (),
    strangers: bool = False,
    engine: str | None = None,
    progress: Progress = None,
) -> Any:
    """Set a learner beside the baselines of `heist-suite-v0`, or with none give just those.

    After `jax.distributed.initialize`, every host must make the same call. Host 0 alone uses `out`.

    Args:
        learner, network, recipe, settings: What to train on every task. The first two are as a
            recipe gives them, or a baseline's name. The others hold options, as for `train`.
        out: A folder for the runs and the report. The same call goes on from where it stopped.
        curves: From your own loop: a CSV file, or rows, of `task`, `run`, `steps` and `value`.
        teams: From your own loop: by task, a team for each run, or a TOML file of that.
        name, against: What to call the learner, and the folders of others to set beside it.
        runs, quick, tasks: 10 runs of all the tasks, unless these ask for fewer.
        strangers: Whether to take the strangers track instead.
        engine, progress: As for `train`, and a function of the steps of a run so far and in all.
    Returns:
        The `tasks`, and the `learners` by name, each with its `iqm`, `low`, `high` and `tasks`.
        With `strangers`, each has its `own` score, that with `strangers`, the `gap` and `tasks`.
    Raises:
        InputError: For an option that a task fixes, or a folder that holds something else.
        TransientError, DivergedError: As for `train`.
    """
    chosen, tell = _chosen(tasks, quick, strangers), checked_progress(progress)
    trains = any(x is not None for x in (learner, network, recipe))
    handed_in = curves is not None or teams is not None
    if trains and handed_in:
        raise InputError("curves and teams stand in for training: leave out the learner, or them")
    if not trains and (settings or runs is not None or engine):
        raise InputError("settings, runs and engine are for training: add a learner")
    if strangers and handed_in and teams is None:
        raise InputError("strangers need a team to play with, and curves hold none: add the teams")
    if trains and out is None:
        raise InputError("the runs need a folder, to go on from after a stop: add --out DIR")
    if isinstance(against, str | os.PathLike):
        against = [against]

    with distributed.together(), jax.enable_x64(False), ExitStack() as held:
        known = entries.baselines(strangers)
        for entry in (entries.read(as_folder(x), strangers) for x in against):
            _name(entry.name.removesuffix(CENTRALISED), known)
            known.append(entry)
        name = _name(name, known, learner, network, recipe, curves) if trains or handed_in else None
        for entry in known:
            entry.scores(chosen)
        own, path = None, None if out is None else as_folder(out)
        if name and handed_in:
            found, centralised = _handed_in(curves, teams, chosen, strangers)
            own = Entry(marked(name, centralised), found, {"from": "its own loop"})
            own.scores(chosen)
        elif name and path:
            count = (QUICK_RUNS if quick else RUNS) if runs is None else runs
            count = whole_number("runs", count, 1, 256)
            options, defaults = training.options_of(learner, network, recipe, settings)
            planned = [training.recipe_for(TASKS[x], options, defaults, count) for x in chosen]
            if planned[0].options.population and not strangers:
                raise InputError("a population is for the strangers track: add --strangers")
            _claim(path, "training", held)
            given = [TASKS[x] for x in chosen], planned, path, engine, tell, strangers
            name = marked(name, any(x.centralised for x in planned))
            own = Entry(name, training.trained(*given), training.about(planned[0]))
        if path and not trains:
            _claim(path, own.to_json() if own else None, held)
        known += filter(None, [own])
        result = track.compared(known, chosen) if strangers else compared(known, chosen)
        if path and distributed.rank() == 0:
            _write_report(path, result, known, own)
        return result


def _chosen(tasks: Sequence[str], quick: bool, strangers: bool) -> list[str]:
    tasks, known = [tasks] if isinstance(tasks, str) else list(tasks), list(TASKS)
    known = list(SCRIPTED_STRANGERS) if strangers else known
    if wrong := [x for x in tasks if not isinstance(x, str) or x not in known]:
        raise unknown("task", wrong[0], known)
    return [x for x in known if x in (tasks or (QUICK_TASKS if quick else known))]


def _name(given: str | None, known: Sequence[Entry], *sources: Any) -> str:
    """Returns the name that was given, or one from the first source that has any."""
    taken = {entry.name.removesuffix(CENTRALISED).lower() for entry in known}
    if given is not None:
        if entries.checked_name(given).removesuffix(CENTRALISED).lower() in taken:
            raise InputError(f"another learner is named {quote(given)}: choose another name")
        return given
    names = [x.__name__ if isinstance(x, type) else x for x in sources]
    names = [Path(x).stem.rpartition(":")[2] for x in names if isinstance(x, str | os.PathLike)]
    name = next(filter(None, names), "yours")[:40]
    return name + " (yours)" * (name.lower() in taken)


def _handed_in(
    curves: Any, teams: Any, chosen: Sequence[str], strangers: bool
) -> tuple[dict[str, Runs], bool]:
    """Returns the runs, and whether any is centralised. Teams, if given, set the final scores."""
    found: dict[str, Runs] = {}
    if curves is not None:
        is_file = isinstance(curves, str | os.PathLike)
        found = entries.read_curves(Path(curves)) if is_file else entries.from_rows(curves)
    if teams is None:
        return found, False
    teams = recipes.read(Path(teams).absolute()) if isinstance(teams, str | os.PathLike) else teams
    if not isinstance(teams, Mapping):
        raise InputError(f"teams is {quote(teams)}: give each task's name, with a list of teams")
    if wrong := [x for x in teams if x not in TASKS]:
        raise unknown("task", wrong[0], TASKS)
    if lacking := [x for x in chosen if x not in teams]:
        raise InputError(f"there are no teams for {lacking[0]}: add them, or choose the tasks")
    seated = {name: _seated(name, teams[name]) for name in chosen}
    for name, own in seated.items():
        runs = found.get(name, Runs([], [[] for _ in own], []))
        if len(runs.curves) != len(own):
            raise InputError(f"{name} has {len(runs.curves)} curves: give a team for each")
        game, metric = TASKS[name].make(), TASKS[name].metric
        finals = [evaluate(game, team, SEEDS).metrics[metric].mean for team in own]
        beside = track.played(TASKS[name], own) if strangers else {}
        found[name] = Runs(runs.steps, runs.curves, finals, beside)
    centralised = any(team._centralised for own in seated.values() for team in own)
    return {name: found[name] for name in chosen}, centralised


def _seated(task: str, given: Any) -> list[Any]:
    """Returns a team for each run. A folder may hold several."""
    with error_context(task):
        specs = given if isinstance(given, list | tuple) else [given]
        found = [x.team for spec in specs for x in configure_runs(TASKS[task].make(), spec, None)]
        if any(team.privileged for team in found):
            raise InputError("a privileged team reads more than its views: leave it out")
        return found


def _claim(out: Path, content: str | None, held: ExitStack) -> None:
    """Lock a folder that is empty, or that was begun for the same `content`."""
    if distributed.rank() == 0:
        mark = FORMAT.header() | {"suite": SUITE, "content": digest(content)}
        with folder.unusable_named(out):
            if not folder.take(out, _MARK, True, held):
                write_file(out / _MARK, f"{json.dumps(mark, indent=1)}\n".encode())
        try:
            stored = json.loads(read_text(out / _MARK))
            same = all(stored[key] == mark[key] for key in ("suite", "content"))
            FORMAT.require_readable(stored["version"], describe(out / _MARK))
        except (json.JSONDecodeError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"{describe(out / _MARK)} is damaged: copy it again") from error
        if not same:
            raise InputError(f"{describe(out)} holds another report: choose another folder")
    distributed.gather()


def _write_report(
    out: Path, result: Suite | track.Strangers, known: Sequence[Entry], own: Entry | None
) -> None:
    from heistjax.suites import figures

    if isinstance(result, Suite):
        texts = {"statistics.csv": tables.as_csv(result)}
        texts |= {"marl-eval.json": tables.as_marl_eval(result, known)}
        scores, shown = entries.FILE, tables.shown(result)
        drawn = figures.drawn(result, known, own.name if own else next(iter(result.learners)))
    else:
        texts = {"strangers.csv": tables.as_csv(result)}
        scores, shown = entries.STRANGERS_FILE, {"strangers": result.summary()}
        drawn = (("strangers", figures.heat_map(x)) for x in [result])
    for name, rows in shown.items():
        texts[f"{name}.md"] = tables.as_markdown(rows, result.title)
        texts[f"{name}.tex"] = tables.as_latex(rows, result.title)
    files = {f"report/{name}": text.encode() for name, text in texts.items()}
    files |= {scores: own.to_json().encode()} if own else {}
    with figures.style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, figure in drawn:
            for kind in ("png", "pdf"):
                figure.savefig(encoded := io.BytesIO(), format=kind)
                files[f"report/{name}.{kind}"] = encoded.getvalue()
    for name, data in files.items():
        write_file(out / name, data, overwrite=True)
