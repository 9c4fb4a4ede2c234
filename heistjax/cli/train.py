"""`heistjax train`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import heistjax
from heistjax._util.tables import printable, table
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
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the last checkpoint.")
    ] = False,
    tensorboard: Annotated[
        bool, typer.Option("--tensorboard", help="Also write TensorBoard events.")
    ] = False,
    deterministic: Annotated[
        bool, typer.Option("--deterministic", help="On a GPU, repeat and resume to the last bit.")
    ] = False,
    as_json: options.Json = False,
    coordinator: cluster.Coordinator = None,
    hosts: cluster.Hosts = None,
    rank: cluster.Rank = None,
    host_timeout: cluster.Timeout = cluster.TIMEOUT,
) -> None:
    """Train a team on the device, then judge it on seeds that it never saw."""
    settings = options.parse_set(changes)
    joining = cluster.joined(coordinator, hosts, rank, host_timeout)
    with joining as first, progress("Training") as update:
        if first and (advice := _advice(recipe, settings)):
            print(f"heistjax: {advice}", file=sys.stderr)

        def show(rows: list[dict[str, Any]], total: int) -> None:
            note = f"{sum(row['steps_per_s'] for row in rows):,.0f} steps/s"
            if rates := [x for row in rows if (x := row["metrics"].get("success")) is not None]:
                note += f", success {sum(rates) / len(rates):.1%}"
            update(rows[0]["steps"], total, note)

        flags = {"resume": resume, "tensorboard": tensorboard, "deterministic": deterministic}
        result = heistjax.train(recipe, out, settings=settings, on_report=show, **flags)
    if not first:
        return
    if as_json:
        print_json(result)
    else:
        path = shlex.quote(out if len(Path(out).parts) > 1 else f"./{Path(out)}")
        print("\n".join(_lines(result)))
        print(printable(f"Trained in {result['train_seconds']:.0f} s. Play it with --team {path}"))
        print_device(result["device"])


def _advice(recipe: str, settings: dict[str, Any]) -> str | None:
    """The lanes are part of a recipe's result, so they are never raised unasked."""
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


def _lines(result: dict[str, Any]) -> list[str]:
    """One run has intervals over its episodes, and several have them over the runs."""
    runs, leading = result["runs"], next(iter(result["metrics"]))
    if len(runs) > 1:
        heading, key, figures = f"IQM of {len(runs)} runs", "iqm", dict(result["metrics"])
        losses = result["losses"]
    else:
        heading, key, figures = "mean", "mean", dict(runs[0]["metrics"])
        losses = {name: check["loss"] for name, check in runs[0]["checks"].items()}
    figures |= {f"{leading} lost: {name}": loss[leading] for name, loss in losses.items()}
    xs = figures.values()
    spans = ("-" if x["low"] is None else f"{x['low']:.4f} to {x['high']:.4f}" for x in xs)
    columns = [["metric", *figures], [heading, *(f"{x[key]:.4f}" for x in xs)]]
    title = f"{result['game']}, standard rules, {result['seeds']:,} unseen seeds"
    return [title, "", *table([*columns, ["95% interval", *spans]]), ""]
