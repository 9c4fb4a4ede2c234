"""The teams that learnt HEIST with no teacher, beside the scripted ones on the same seeds."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from heistjax._util.tables import markdown
from heistjax.report import plots
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, estimate, gap, mean

GAMES = ("heist-small", "heist-medium", "heist-large", "heist")
TEAMS = {game: f"{game}-scratch" for game in GAMES}
SCRIPTED = ("crew", "sprint")


def measure(seeds: int) -> Findings:
    wins: dict[str, list[np.ndarray]] = {name: [] for name in ("learned", *SCRIPTED)}
    texts: dict[str, str] = {}
    rows, losses = [], []
    for game, team in TEAMS.items():
        played = PairedSeeds(game, seeds)
        own, crew, sprint = found = [played.wins(name) for name in (team, *SCRIPTED)]
        for curve, won in zip(wins.values(), found, strict=True):
            curve.append(won)
        figures = mean(own, 1), mean(crew, 1), mean(sprint, 1), gap(own, crew, places=1)
        rows.append([f"`{team}`", *figures])
        ends = (played.play(name)[x] for name in (team, "crew") for x in ("alarm", "timeout"))
        losses.append([f"`{game}`", *(mean(x, 1) for x in ends)])
        texts |= {game: f"{own.mean():.0%}", f"{game}.crew": f"{crew.mean():.0%}"}

    texts["wins"] = markdown(["team", "learned", *SCRIPTED, "learned - crew"], rows)
    heads = [f"{team}: {x}" for team in ("learned", "crew") for x in ("alarms", "timeouts")]
    texts["losses"] = markdown(["game", *heads], losses)
    return Findings(texts, {"learners": _plot(wins)})


def _plot(wins: dict[str, list[np.ndarray]]) -> Figure:
    figure, axes = plots.panel("HEIST: learners given senses and shaping, one run each", "", "wins")
    for style, (team, by_game) in enumerate(wins.items()):
        plots.curve(axes, list(GAMES), list(map(estimate, by_game)), team, style)
    axes.set_ylim(-0.02, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure
