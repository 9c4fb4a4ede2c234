"""`heistjax evaluate`, `crossplay`, `credit` and `explain`."""

import dataclasses
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import heistjax
from heistjax._util.files import atomic_write, describe
from heistjax._util.tables import seed_span, table, wrapped
from heistjax.cli import journals, options
from heistjax.cli.common import about, print_device, print_json, print_result, progress, start_jax
from heistjax.errors import InputError

_MOST_DETAILS = 15


def evaluate(
    game: options.GameName,
    team: options.TeamName = None,
    seeds: options.ListedSeeds = None,
    changes: options.Set = None,
    partners: Annotated[
        list[str] | None, options.team("--partner", "Cross-play with it. Repeat for more.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Evaluate a team on unseen boards, and test whether its talk is real."""
    settings = options.parse_set(changes)
    start_jax()
    with progress("Evaluating") as update:
        result = heistjax.evaluate(
            game, team, seeds, settings=settings, partners=partners or (), progress=update
        )
    print_result(result, as_json)


def crossplay(
    game: options.GameName,
    teams: Annotated[list[str], options.team("--team", f"Give two or more: {options.TEAM_FORMS}.")],
    seeds: options.UsualSeeds = None,
    changes: options.Set = None,
    out: Annotated[Path | None, options.out("FILE.png", "Save a heat map.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Pair every team with every other, on unseen boards."""
    settings = options.parse_set(changes)
    _check_plot(out, overwrite)
    journals.beside(out)
    start_jax()
    with progress("Pairing") as update:
        result = heistjax.crossplay(game, teams, seeds, settings=settings, progress=update)
    _print_and_plot(result, as_json, out, overwrite)


def credit(
    game: options.GameName,
    team: options.TeamName = None,
    seeds: options.Seeds = 10_000,
    first_seed: options.FirstSeed = 1,
    changes: options.Set = None,
    out: Annotated[Path | None, options.out("FILE.png", "Save a plot.")] = None,
    overwrite: options.Overwrite = False,
    chunk: options.Chunk = None,
    as_json: options.Json = False,
) -> None:
    """Measure credit dilution for each role."""
    settings = options.parse_set(changes)
    _check_plot(out, overwrite)
    start_jax()
    with progress("Measuring") as update:
        given: dict[str, Any] = {"first_seed": first_seed, "settings": settings, "chunk": chunk}
        result = heistjax.credit(game, team, seeds, **given, progress=update)
    _print_and_plot(result, as_json, out, overwrite)


def _check_plot(out: Path | None, overwrite: bool) -> None:
    options.check_out(out, overwrite)
    if out is not None and out.suffix.lower() != ".png":
        raise InputError(f"the plot is a PNG, and {describe(out)} is not: end its name in .png")


def _print_and_plot(result: Any, as_json: bool, out: Path | None, overwrite: bool) -> None:
    try:  # the figures come first, and neither they nor the plot are lost if the other fails
        print_result(result, as_json)
    finally:
        if out is not None:
            with atomic_write(out, overwrite=overwrite) as file:
                result.plot().savefig(file, format="png")


def explain(
    game: options.GameName,
    team: options.TeamName = None,
    seeds: options.Seeds = 1000,
    first_seed: options.FirstSeed = 1,
    changes: options.Set = None,
    out: Annotated[
        Path | None, options.out("FILE.parquet", "Save a row for each seat and tick.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Count the causes for which runners or thieves are lost."""
    settings = options.parse_set(changes)
    options.check_out(out, overwrite)
    start_jax()
    import pyarrow.parquet

    from heistjax.analysis import explanations
    from heistjax.sweeps.results import estimate_columns
    from heistjax.sweeps.statistics import Totals
    from heistjax.teams import configure_both

    played, players = configure_both(game, team, settings)
    details = Counter[tuple[tuple[str, object], ...]]()
    with ExitStack() as stack:
        update, totals, writer = stack.enter_context(progress("Explaining")), Totals(), None
        rows = explanations.explain(played, players, seeds, first_seed=first_seed, progress=update)
        if out is not None:
            file = stack.enter_context(atomic_write(out, overwrite=overwrite))
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(file, rows.schema))
        for batch in rows:
            totals.add("lost", explanations.count_causes(played, batch))
            details.update(tuple(x.items()) for x in explanations.details(played, batch))
            if writer:
                writer.write_batch(batch)

    lost = totals.estimates("lost")
    kinds = [dict(kind) | {"seats": count} for kind, count in details.most_common()]
    if as_json:
        causes = {cause: dataclasses.asdict(x) for cause, x in lost.items()}
        asked = about(played, players) | {"first_seed": first_seed, "seeds": seeds}
        print_json(asked | {"lost": causes, "details": kinds})
        return
    lines = wrapped(f"{played.id}, team {players.label}, {seed_span(first_seed, seeds)}")
    lines += ["", *table([["cause", *lost], *estimate_columns(lost.values(), "lost an episode")])]
    if shown := kinds[:_MOST_DETAILS]:
        cells = [[k, *("-" if x[k] is None else str(x[k]) for x in shown)] for k in shown[0]]
        lines += ["", *table(cells), *["--json has the rarer ones."] * (shown != kinds)]
    print("\n".join([*lines, ""]))
    print_device()
