"""Success against the price of talk: a figure and a table for each of the large games."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from heistjax._util.tables import markdown
from heistjax.report import plots
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, estimate, mean


class Price(NamedTuple):
    setting: str
    values: tuple[int, ...]
    label: str
    binds_all: bool  # whether it changes the game for a team that never talks


class Contest(NamedTuple):
    game: str
    title: str
    talkers: dict[str, str]  # by team: what the legend calls it
    mute: str = "convention"
    price: Price = Price(
        "budget", (0, 2, 4, 8, 16, 32, 400), "characters for each thief, not to scale", False
    )


CONTESTS = (
    Contest(
        "lighthouse",
        "Lighthouse",
        {"pilot": "best script", "lighthouse-scratch": "learned"},
        "silent",
        Price("tide_period", tuple(range(4, 11)), "messages that cost one row of the maze", True),
    ),
    Contest("heist32", "HEIST/32", {"planner": "best script", "heist32-mappo": "imitating it"}),
    Contest("heist32-timelock", "HEIST/32 with the timelock", {"planner": "best script"}),
    Contest(
        "heist32-static",
        "HEIST/32 with static, our variant",
        {"cipher": "best script", "heist32-static-scratch": "learned"},
    ),
)
TEAMS = [f"{x.game} {team}" for x in CONTESTS for team in (*x.talkers, x.mute)]


def _wins(contest: Contest, runs: PairedSeeds) -> dict[str, list[np.ndarray]]:
    setting, values, _, binds_all = contest.price
    return {
        team: [
            runs.wins(team, **{setting: x} if binds_all or team != contest.mute else {})
            for x in values
        ]
        for team in (*contest.talkers, contest.mute)
    }


def _figure(contest: Contest, wins: dict[str, list[np.ndarray]], seeds: int) -> Figure:
    price = contest.price
    xlabel = f"{price.setting}, in {price.label}: talk is dearer to the left"
    figure, axes = plots.panel(f"{contest.title} ({seeds:,} seeds)", xlabel, "success")
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter("{x:.0%}")
    places = list(map(str, price.values))
    for style, (team, kind) in enumerate(contest.talkers.items()):
        plots.curve(axes, places, list(map(estimate, wins[team])), f"{kind}: {team}", style)
    silent = [x.mean() for x in wins[contest.mute]]
    axes.plot(places, silent, color="black", linestyle=":", label=f"no talk: {contest.mute}")
    axes.legend().remove()
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    return figure


def measure(seeds: int) -> Findings:
    findings = Findings({})
    for contest in CONTESTS:
        wins = _wins(contest, PairedSeeds(contest.game, seeds, unseen=True))
        rows = ([f"`{team}`", *(mean(x, 1) for x in own)] for team, own in wins.items())
        heads = [contest.price.setting, *map(str, contest.price.values)]
        findings.texts[contest.game] = markdown(heads, rows)
        findings.plots[f"price-{contest.game}"] = _figure(contest, wins, seeds)
    return findings
