"""Measure Lighthouse's keepers on paired seeds, and write docs/pilot.md and its plots."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pages
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pages import Runs, gap, mean, table

import heistjax
from heistjax.explanations import count_causes
from heistjax.games.lighthouse.wallhug import FALLBACKS

GAMES = ("lighthouse", "lighthouse-spring-tide", "lighthouse-large")
NOISE = 0.1
CAPS = (0, 1, 2, 3, 4, 5, 6, 8, 100)
CHATTER = (6, 4, 3, 2, 1)
MARGINS = (0, 1, 2, 3, 4, 6, 8, 12)
WITHOUT: dict[str, dict[str, Any]] = {
    "`foresee`": {"foresee": False},
    "`search`": {"search": False},
    "`rehearsals`": {"rehearsals": 0},
    "`thrift`": {"thrift": False},
    "`replan`": {"replan": False},
}

Played = dict[str, np.ndarray]


def _teams(seeds: int, folder: Path) -> str:
    rows = []
    for game, noise in [*((game, 0) for game in GAMES), (GAMES[0], NOISE)]:
        runs = Runs(game, seeds, folder)
        bound = runs.play("bound")
        teams = {f"`{team}`": runs.play(team, noise=noise) for team in ("lantern", "pilot")}
        for team, x in (teams | ({} if noise else {"`bound` (privileged)": bound})).items():
            share = 100 * x["score"].mean() / bound["score"].mean()
            cells = [mean(x["score"]), f"{share:.2f}", f"{100 * x['success'].mean():.1f}"]
            cells += [f"{x['messages'].mean():.2f}", str((x["score"] > bound["score"]).sum())]
            rows.append([f"`{game}`" + (f", `noise` {noise}" if noise else ""), team, *cells])
    heads = ["score", "% of bound", "% all out", "messages", "seeds above bound"]
    return table(["game", "team", *heads], rows, labels=2)


def _ideas(runs: Runs) -> str:
    def cell(noise: float, changes: dict[str, Any]) -> str:
        return gap(*(runs.play("pilot", noise=noise, **x)["score"] for x in (changes, {})))

    rows = ([name, cell(0, changes), cell(NOISE, changes)] for name, changes in WITHOUT.items())
    return table(["switched off", "change in score", f"with `noise` {NOISE}"], rows)


def _against(runs: dict[str, Played], base: Played, heading: str) -> str:
    rows = (
        [name, f"{x['messages'].mean():.2f}", mean(x["score"]), gap(x["score"], base["score"])]
        for name, x in runs.items()
    )
    return table(["keeper", "messages", "score", heading], rows)


def _curve(axes: Axes, places: Any, runs: list[Played], label: str, style: int) -> None:
    pages.curve(axes, places, [pages.estimate(x["score"]) for x in runs], label, style)


def _messages(runs: Runs) -> tuple[str, Figure]:
    capped = {f"`most_messages` {cap}": runs.play("pilot", most_messages=cap) for cap in CAPS}
    chatty = {f"`chatter` {age}": runs.play("pilot", chatter=age) for age in CHATTER}
    figure, axes = pages.panel("Score against messages sent", "messages in an episode")
    axes.axhline(runs.play("bound")["score"].mean(), color="black", linestyle=":", label="bound")
    series = {"pilot, rationed": capped, "pilot, made to chatter": chatty}
    for style, (label, x) in enumerate((series | {"lantern": {"": runs.play("lantern")}}).items()):
        _curve(axes, [y["messages"].mean() for y in x.values()], list(x.values()), label, style)
    return _against(capped | chatty, runs.play("pilot"), "against `pilot`"), figure


def _deals(runs: Runs) -> str:
    greedy = runs.play("pilot", search=False)
    rows = {
        "`pilot`, greedy matching": greedy,
        "`pilot`, every deal forecast, none rehearsed": runs.play("pilot", rehearsals=0),
        "`pilot`": runs.play("pilot"),
        "`bound` (privileged)": runs.play("bound"),
    }
    return _against(rows, greedy, "against greedy")


def _water(runs: Runs) -> str:
    def cell(team: str, noise: float, fallback: str) -> str:
        usual = runs.play(team, noise=noise)["score"]
        changed = runs.play(team, noise=noise, at_water=fallback)["score"]
        return mean(usual) if fallback == FALLBACKS[0] else gap(changed, usual, places=3)

    columns = [(team, noise) for team in ("lantern", "pilot") for noise in (0, NOISE)]
    heads = [f"`{team}`" + (f", `noise` {noise}" if noise else "") for team, noise in columns]
    rows = ([f"`{name}`", *(cell(*column, name) for column in columns)] for name in FALLBACKS)
    return table(["`at_water`", *heads], rows)


def _margins(runs: Runs) -> tuple[str, Figure]:
    setups: dict[str, dict[str, Any]] = {
        "rehearsed": {},
        "forecast alone": {"rehearsals": 0},
        f"rehearsed, noise {NOISE}": {"noise": NOISE},
        f"forecast alone, noise {NOISE}": {"rehearsals": 0, "noise": NOISE},
    }
    figure, axes = pages.panel("Score against the margin", "margin, in clock units")
    columns = []
    for style, (label, changes) in enumerate(setups.items()):
        played = [runs.play("pilot", margin=margin, **changes) for margin in MARGINS]
        _curve(axes, MARGINS, played, label, style)
        first = played[0]["score"]
        columns.append([mean(first), *(gap(x["score"], first) for x in played[1:])])
    return table(["`margin`", *setups], zip(MARGINS, *columns, strict=True), labels=0), figure


def _causes(runs: Runs) -> tuple[str, Figure]:
    game, lost = heistjax.make(runs.game), {}
    for team, noise in [("lantern", 0), ("pilot", 0), ("pilot", NOISE)]:
        counts = defaultdict(list)
        for rows in heistjax.explain(game, team, runs.seeds, settings={"noise": noise}):
            for cause, by_seed in count_causes(game, rows).items():
                counts[cause].append(by_seed)
        label = team + (f", noise {noise}" if noise else "")
        lost[label] = {cause: np.concatenate(parts) for cause, parts in counts.items()}

    figure, axes = pages.panel("Why runners are lost", "", "runners lost in an episode")
    for number, (label, x) in enumerate(lost.items()):
        look = {"color": pages.STYLES[number]["color"], "hatch": ("", "//", "..")[number]}
        places = np.arange(len(x)) + 0.27 * (number - 1)
        bars = axes.bar(
            places, [y.mean() for y in x.values()], 0.27, label=label, ec="white", **look
        )
        axes.bar_label(bars, fmt="%.2f", fontsize="small")
    axes.set_xticks(range(len(counts)), list(counts))
    axes.legend(frameon=False)
    cells = [[cause, *(mean(x[cause], 3) for x in lost.values())] for cause in counts]
    cells.append(
        [
            "flooded - old",
            *(gap(x["route flooded"], x["old order"], places=3) for x in lost.values()),
        ]
    )
    return table(["cause", *lost], cells), figure


def measure(seeds: int, folder: Path) -> tuple[pages.Blocks, pages.Figures]:
    """The questions take a tenth of the seeds."""
    runs = Runs(GAMES[0], seeds // 10, folder)
    drawn = {"messages": _messages(runs), "margins": _margins(runs), "causes": _causes(runs)}
    blocks = {"ideas": _ideas(runs), "deals": _deals(runs), "water": _water(runs)}
    blocks |= {"teams": _teams(seeds, folder)} | {name: x[0] for name, x in drawn.items()}
    return blocks, {f"pilot-{name}": x[1] for name, x in drawn.items()}


if __name__ == "__main__":
    pages.run("pilot.md", 100_000, measure)
