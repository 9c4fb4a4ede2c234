"""Measure the dose experiment's figures, from its table of runs or from new training."""

import argparse
import itertools
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import heistjax
from benchmarks import publishing
from experiments.dose import design, findings
from experiments.dose.design import Run
from heistjax.learn import recipes
from heistjax.report.manual import Findings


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
        for run, evaluated in enumerate(json.loads((path / "evaluation.json").read_text())["runs"]):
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
                disabled=evaluated["metrics"]["disabled"]["mean"],
                success=evaluated["metrics"]["success"]["mean"],
            )


def train_all(out: Path) -> list[Run]:
    """Tune and train every arm in `out`. Returns the runs, which it also saves there."""
    runs: list[Run] = []
    for recipe in design.ARMS.values():
        runs += train(out, recipe, "learning", "tuning", design.RATES)
        rate = design.best_rate(runs, recipe)
        for kind, extractor in itertools.product(design.KINDS, design.EXTRACTORS):
            if design.is_trained(recipe, kind):
                runs += train(out, recipe, extractor, kind, [rate])
            design.write(out / design.TABLE.name, runs)
    return runs


def measure(args: argparse.Namespace) -> Findings:
    runs = train_all(args.train) if args.train else design.read()
    if args.train and args.publish:
        design.write(design.TABLE, runs)
    return findings.measure(runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, metavar="DIR", help="train in this folder, or resume")
    publishing.run("dilution", parser, measure, cache=True)
