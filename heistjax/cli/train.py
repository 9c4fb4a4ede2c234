"""`heistjax train`."""

import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

import heistjax
from heistjax._util.tables import marked, printable, spelled, table
from heistjax.cli import cluster, options
from heistjax.cli.common import print_device, print_json, progress

_FILLING_LANES = 4096  # for each accelerator


def train(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A name, or a TOML file.")],
    out: Annotated[str, options.out("DIR", "A new folder for the run.")],
    changes: Annotated[
        list[str] | None,
        options.assignments("--set", "Change an option, steps, or a game setting."),
    ] = None,
    grid: options.Axes = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint.")
    ] = False,
    tensorboard: Annotated[
        bool, typer.Option("--tensorboard", help="Also write TensorBoard events.")
    ] = False,
    deterministic: Annotated[
        bool, typer.Option("--deterministic", help="On a GPU, repeat and resume to the last bit.")
    ] = False,
    engine: options.Engine = None,
    as_json: options.Json = False,
    coordinator: cluster.Coordinator = None,
    hosts: cluster.Hosts = None,
    rank: cluster.Rank = None,
    host_timeout: cluster.Timeout = cluster.TIMEOUT,
) -> None:
    """Train a team on the device, then evaluate it on seeds that it never saw."""
    settings, axes = options.parse_set(changes), options.parse_grid(grid)
    joining = cluster.joined(coordinator, hosts, rank, host_timeout)
    with joining as first, progress("Training") as update:
        if first and (advice := _advice(recipe, settings)):
            print(f"heistjax: {advice}", file=sys.stderr)

        def show(rows: list[dict[str, Any]], total: int) -> None:
            note = f"{sum(row['steps_per_s'] for row in rows):,.0f} steps/s"
            if rates := [x for row in rows if (x := row["metrics"].get("success")) is not None]:
                note += f", success {sum(rates) / len(rates):.1%}"
            point, points = rows[0].get("point", 0), rows[0].get("points", 1)
            note = f"point {point + 1} of {points}, {note}" if axes else note
            note = f"the population, {note}" if "population" in rows[0] else note
            update(point * total + rows[0]["steps"], points * total, note)

        flags: dict[str, Any] = {"resume": resume, "tensorboard": tensorboard, "engine": engine}
        flags |= {"deterministic": deterministic}
        result = heistjax.train(recipe, out, settings=settings, grid=axes, on_report=show, **flags)
    if not first:
        return
    if as_json:
        print_json(result)
    else:
        print("\n".join(map(printable, (_grid_lines if axes else _lines)(result, Path(out)))))
        print_device(result["device"])


def _advice(recipe: str, settings: dict[str, Any]) -> str | None:
    """Returns advice if the recipe has too few lanes to fill an accelerator.

    The lanes are part of a recipe's result, so they are never raised unasked.
    """
    import jax

    from heistjax.learn import recipes
    from heistjax.runtime import devices

    if devices.on_cpu():
        return None
    try:
        chosen = recipes.load(recipe, settings).options
    except heistjax.InputError:  # `train` will tell every host
        return None
    filling = _FILLING_LANES * jax.device_count() // chosen.runs
    if chosen.lanes >= filling:
        return None
    return (
        f"{chosen.lanes:,} lanes leave an accelerator mostly idle. To fill it, "
        f"add --set lanes={filling} and raise steps, or train several seeds at once with "
        "--set runs=N. `heistjax checkup` times several counts of lanes"
    )


def _lines(result: dict[str, Any], out: Path) -> list[str]:
    from heistjax.learn.summary import figures

    found = figures(result)
    shown, leading = dict(found["metrics"]), next(iter(found["metrics"]))
    shown |= {f"{leading} lost: {name}": loss[leading] for name, loss in found["losses"].items()}
    if own := found.get("boards"):
        shown[f"{leading} on {own['seeds']:,} of its own boards"] = own["metrics"][leading]
    for place, partners in found.get("partners", {}).items():
        shown |= {f"{leading} with {place}={k}": x[leading] for k, x in partners.items()}
    heading = f"IQM of {found['runs']} runs" if found["runs"] > 1 else "mean"
    title = f"{result['game']}, standard rules, {result['seeds']:,} unseen seeds"
    title = marked(title, "centralised" in found)
    lines = table([["metric", *shown], *_columns(heading, shown.values())])
    closing = f"Trained in {result['train_seconds']:.0f} s. Play it with --team {_team(out)}"
    return [title, "", *lines, "", closing]


def _grid_lines(result: dict[str, Any], out: Path) -> list[str]:
    rows = result["rows"]
    evaluated = [row for row in rows if row["metrics"]]
    if not evaluated:
        return ["The loss turned NaN at every point: lower learning_rate or reward_scale"]
    leading, runs = next(iter(evaluated[0]["metrics"])), {row["runs"] for row in evaluated}
    keys = [[name, *(spelled(row["settings"][name]) for row in rows)] for name in result["grid"]]
    columns = _columns(leading, [row["metrics"].get(leading) for row in rows])
    keys[-1][1:] = (
        marked(x, "centralised" in row) for x, row in zip(keys[-1][1:], rows, strict=True)
    )
    if any("boards" in row for row in rows):
        own: list[Any] = [
            row["boards"]["metrics"][leading] if "boards" in row else {} for row in rows
        ]
        columns += _columns("on its own boards", own)
    best = max(evaluated, key=lambda row: row["metrics"][leading]["iqm"])
    method = "One run a point, so intervals are over its episodes: add --set runs=5 to compare"
    if runs != {1}:
        method = f"IQM of {' or '.join(map(str, sorted(runs)))} runs, with intervals over the runs"
    return [
        f"{result['game']}, standard rules, {evaluated[0]['seeds']:,} unseen seeds",
        *(method, "", *table([*keys, *columns], left=len(keys)), ""),
        f"Each point's folder is a team. The highest is --team {_team(out / best['folder'])}",
        f"The curves are in {out / 'curves.png'}, and every metric is in {out / 'grid.json'}",
    ]


def _columns(heading: str, figures: Iterable[Any]) -> list[list[str]]:
    cells = [
        (f"{x['iqm']:.4f}", "-" if x["low"] is None else f"{x['low']:.4f} to {x['high']:.4f}")
        if x
        else ("NaN" if x is None else "-", "-")
        for x in figures
    ]
    return [list(column) for column in zip((heading, "95% interval"), *cells, strict=True)]


def _team(folder: Path) -> str:
    """Returns `folder` as `--team` takes it, with the networks' code that it needs."""
    from heistjax.learn.folder import needed_code

    path = str(folder) if len(folder.parts) > 1 else f"./{folder}"
    return shlex.quote("@".join([path, *needed_code(folder)]))
