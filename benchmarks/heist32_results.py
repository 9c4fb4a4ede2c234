"""Measure HEIST/32's teams on paired seeds, and write docs/heist32-results.md and its plots."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import heist32_plots as plots
import heist32_published as published
import numpy as np
from heist32_runs import Runs, estimate

from heistjax import InputError, devices
from heistjax.cli.common import parse_count, start_jax
from heistjax.files import atomic_write, read_text
from heistjax.stats import Estimate

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGE = "heist32-results.md"
FULL = 100_000

TEAMS = ("planner", "convention", "solo", "random")
BUDGETS = (0, 3, 4, 5, 6, 8, 12, 16, 24, 32, 64, 400)
BUDGETS_WITHOUT_RESERVE = (4, 8, 12, 16, 24, 32, 64, 400)
RESERVES = (0, 5, 12, 24, 40)


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    rule = ["---"] * labels + ["---:"] * (len(heads) - labels)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heads, rule, *rows])


def _rate(x: Estimate) -> str:
    return f"{100 * x.mean:.2f} ± {100 * (x.se or 0):.2f}"


def _gap(a: np.ndarray, b: np.ndarray) -> list[str]:
    """The paired difference of two runs' wins, in points, and its interval."""
    x = estimate(100 * (a.astype(int) - b))
    return [f"{x.mean:+.2f}", f"{x.low:+.2f} to {x.high:+.2f}"]


def _teams(runs: Runs, with_original: bool) -> str:
    rows = []
    for team in TEAMS:
        played = runs.play(team)
        ours = [_rate(estimate(played[name])) for name in ("success", "breached")]
        rows.append([f"`{team}`", *ours, f"{played['press_alarm'].mean():.2f}"])
        if with_original and team in published.TEAMS:
            success, breached, alarm = published.TEAMS[team]
            rows.append([f"*original {team}*", f"*{success}*", f"*{breached}*", f"*{alarm:.2f}*"])
    return _table(["team", "success %", "breached %", "alarm from lone presses"], rows)


def _team_gaps(*variants: Runs) -> str:
    rows = [
        [f"`{runs.game}`", f"`planner` - `{team}`", *_gap(runs.wins(), runs.wins(team))]
        for runs in variants
        for team in ("convention", "solo")
    ]
    return _table(["game", "teams", "points of success", "95% interval"], rows, labels=2)


def _budgets(runs: Runs, with_original: bool) -> str:
    heads = ["budget", "`planner`", "`convention`", "fact characters", "control characters"]
    rows = []
    for budget in BUDGETS:
        played = runs.play("planner", budget=budget)
        rates = [_rate(runs.success(budget=budget)), _rate(runs.success("convention"))]
        spent = [f"{played[name].mean():.1f}" for name in ("fact_chars", "control_chars")]
        rows.append([str(budget), *rates, *spent])
    if with_original:
        heads[2:2] = ["original planner", "`planner`, reserve 0"]
        for budget, row in zip(BUDGETS, rows, strict=True):
            bare = budget in BUDGETS_WITHOUT_RESERVE
            row[2:2] = [
                f"*{published.BY_BUDGET[budget]}*" if budget in published.BY_BUDGET else "",
                _rate(runs.success(budget=budget, reserve=0)) if bare else "",
            ]
    return _table(heads, rows, labels=0)


def _reserves(runs: Runs) -> str:
    rows = []
    for budget, theirs in published.BY_RESERVE.items():
        rates = (runs.success(budget=budget, reserve=reserve) for reserve in RESERVES)
        rows.append([f"`planner`, budget {budget}", *map(_rate, rates)])
        cells = (f"*{theirs[reserve]}*" if reserve in theirs else "" for reserve in RESERVES)
        rows.append([f"*original planner, budget {budget}*", *cells])
    rows.append(["`convention`", *[_rate(runs.success("convention"))] * len(RESERVES)])
    return _table(["reserve", *map(str, RESERVES)], rows)


def _contrasts(runs: Runs, *pairs: tuple[tuple[int, int], tuple[int, int]]) -> str:
    """The planner against itself, for pairs of (budget, reserve)."""
    rows = [
        [
            *(f"budget {budget}, reserve {reserve}" for budget, reserve in pair),
            *_gap(*(runs.wins(budget=budget, reserve=reserve) for budget, reserve in pair)),
        ]
        for pair in pairs
    ]
    return _table(["a", "b", "a - b, in points", "95% interval"], rows, labels=2)


def _failures(*variants: Runs) -> str:
    rows = []
    for runs in variants:
        setups: dict[str, dict[str, np.ndarray]] = {f"`{team}`": runs.play(team) for team in TEAMS}
        setups["`planner`, budget 0"] = runs.play("planner", budget=0)
        for label, x in setups.items():
            busts = [x["busted"] & ~x["breached"], x["busted"] & x["breached"]]
            kinds = [*busts, x["empty_handed"], x["timeout_orbit"], x["timeout_other"]]
            counts = (f"{kind.sum():,}" for kind in kinds)
            rows.append([f"`{runs.game}`", label, *counts, f"{x['patrol_alarm'].mean():.2f}"])
    heads = ["busted, vault shut", "busted, vault open", "empty-handed", "orbit", "other timeout"]
    return _table(["game", "team", *heads, "alarm from patrols"], rows, labels=2)


def _boards(*variants: Runs) -> str:
    rows = []
    for runs in variants:
        lost = runs.lost_seeds()
        unwon = [seed for seed in lost if not runs.has_plan(seed)]
        counts = (f"{runs.seeds - len(lost):,}", f"{len(lost) - len(unwon):,}")
        rows.append([f"`{runs.game}`", *counts, ", ".join(map(str, unwon)) or "none"])
    return _table(["game", "won by `planner`", "won by a searched plan", "seeds not won"], rows)


def tables(standard: Runs, locked: Runs) -> dict[str, str]:
    """By the name of the markers that each goes between."""
    return {
        "source": f"Seeds 1 to {standard.seeds:,}, on {devices.describe()}.",
        "boards": _boards(standard, locked),
        "teams": _teams(standard, with_original=True),
        "budgets": _budgets(standard, with_original=True),
        "reserves": _reserves(standard),
        "timelock-teams": _teams(locked, with_original=False),
        "timelock-budgets": _budgets(locked, with_original=False),
        "gaps": _team_gaps(standard, locked),
        "failures": _failures(standard, locked),
        "saturation": _contrasts(standard, ((4, 24), (3, 24)), ((400, 24), (4, 24))),
        "allocation": _contrasts(standard, *(((b, 24), (b, 0)) for b in (8, 16, 24, 32))),
        "optimum": _contrasts(
            standard, ((32, 24), (32, 0)), ((32, 24), (32, 40)), ((16, 5), (16, 40))
        ),
    }


def fill(page: str, blocks: dict[str, str]) -> str:
    """`page` with each block between its markers, and all else as it was."""
    for name, block in blocks.items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        page, found = re.subn(f"{begin}.*?{end}", f"{begin}\n{block}\n{end}", page, flags=re.S)
        if found != 1:
            raise InputError(f"{PAGE} needs {begin} and {end}, once each")
    return page


def write(folder: Path, standard: Runs, locked: Runs, blocks: dict[str, str]) -> None:
    page = fill(read_text(DOCS / PAGE), blocks)
    figures = {
        "teams": plots.teams(standard, locked, TEAMS),
        "budget": plots.budgets(standard, locked, BUDGETS, BUDGETS_WITHOUT_RESERVE),
        "reserve": plots.reserves(standard, RESERVES),
    }
    for name, figure in figures.items():
        with atomic_write(folder / "images" / f"heist32-{name}.png", overwrite=True) as file:
            figure.savefig(file, format="png")
    with atomic_write(folder / PAGE, overwrite=True) as file:
        file.write(page.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default=FULL, help="any other count than 100k is only printed")
    parser.add_argument("--write", type=Path, metavar="DIR", help="put the page and plots here")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save episodes here, or resume")
    args = parser.parse_args()
    seeds = parse_count(args.seeds)
    if seeds < 2:
        raise InputError("--seeds must be 2 or more, so that there are intervals")
    start_jax()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        variants = Runs("heist32-v0", seeds, folder), Runs("heist32-timelock-v0", seeds, folder)
        blocks = tables(*variants)
        print("\n\n".join(f"{name}\n\n{block}" for name, block in blocks.items()))
        if args.write or seeds == FULL:
            write(args.write or DOCS, *variants, blocks)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
