"""Tune and train every arm of the experiment in docs/results/dilution.md."""

import argparse
import itertools
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import heistjax
from heistjax.cli.common import start_jax
from heistjax.learn import recipes
from heistjax.report import dose_design as design
from heistjax.report.dose_design import Run


def train(
    out: Path, recipe: str, extractor: str, kind: str, rates: Sequence[float]
) -> Iterator[Run]:
    """The rate is in every grid, so that tuning compiles the program for the rest."""
    table = dict(recipes.read(recipe))
    table["fixed"] |= design.EXTRACTORS[extractor]
    doses = design.TUNING_DOSES if kind == "tuning" else design.DOSES[kind == "plain" :]
    folder = out / extractor / recipe / kind
    grid = {"learning_rate": list(rates), "dose": list(doses)}
    settings: dict[str, Any] = {"compensated": kind != "plain"}
    settings |= {"seed": design.TUNING_SEED} if kind == "tuning" else {}
    print(f"{recipe}, {extractor} extractor: {kind}", file=sys.stderr)
    resume = (folder / "grid.json").exists()
    for point in heistjax.train(table, folder, settings=settings, grid=grid, resume=resume)["rows"]:
        path = folder / point["folder"]
        if "error" in point:
            raise heistjax.InputError(f"{path}: {point['error']}. Lower the learning rates")
        rows = list(map(json.loads, (path / "metrics.jsonl").read_text().splitlines()))
        for run, judged in enumerate(json.loads((path / "evaluation.json").read_text())["runs"]):
            reports = [row for row in rows if row["run"] == run]
            yield Run(
                recipe,
                extractor,
                kind,
                **point["settings"],
                run=run,
                steps=reports[-1]["steps"],
                tag_steps=design.steps_to_learn(reports, "tagged"),
                disable_steps=design.steps_to_learn(reports, "disabled"),
                disabled=judged["metrics"]["disabled"]["mean"],
                success=judged["metrics"]["success"]["mean"],
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the runs, or one to go on from")
    parser.add_argument("--publish", action="store_true", help="replace training/dose-runs.csv")
    arguments, runs = parser.parse_args(), list[Run]()
    try:
        start_jax()
        for recipe in design.ARMS.values():
            runs += train(arguments.out, recipe, "learning", "tuning", design.RATES)
            rate = design.best_rate(runs, recipe)
            for kind, extractor in itertools.product(design.KINDS, design.EXTRACTORS):
                if design.is_trained(recipe, kind):
                    runs += train(arguments.out, recipe, extractor, kind, [rate])
                design.write(arguments.out / design.TABLE.name, runs)
        if arguments.publish:
            design.write(design.TABLE, runs)
    except heistjax.InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
