"""Success against the price of talk: a figure and a table for each game."""

from typing import NamedTuple

from matplotlib.figure import Figure

from heistjax._util.tables import markdown
from heistjax.report import plots
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, estimate, mean

BUDGETS = (0, 2, 4, 8, 16, 32, 400)


class Contest(NamedTuple):
    game: str
    title: str
    talkers: dict[str, str]  # by team: what the legend calls it
    mute: str = "convention"


CONTESTS = (
    Contest("heist32", "HEIST/32", {"planner": "best script"}),
    Contest("heist32-timelock", "HEIST/32 with the timelock", {"planner": "best script"}),
    Contest("heist32-static", "HEIST/32 with static, our variant", {"cipher": "best script"}),
)
TEAMS = [f"{x.game} {team}" for x in CONTESTS for team in (*x.talkers, x.mute)]


def _figure(contest: Contest, runs: PairedSeeds) -> Figure:
    xlabel = "budget in characters for each thief, not to scale: talk is dearer to the left"
    figure, axes = plots.panel(f"{contest.title} ({runs.seeds:,} seeds)", xlabel, "success")
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter("{x:.0%}")
    silent = runs.wins(contest.mute).mean()
    axes.axhline(silent, color="black", linestyle=":", label=f"no talk: {contest.mute}")
    for style, (team, kind) in enumerate(contest.talkers.items()):
        rates = [estimate(runs.wins(team, budget=budget)) for budget in BUDGETS]
        plots.curve(axes, list(map(str, BUDGETS)), rates, f"{kind}: {team}", style)
    axes.legend(frameon=False, loc="center right")
    return figure


def _table(contest: Contest, runs: PairedSeeds) -> str:
    rows = [
        [f"`{team}`", *(mean(runs.wins(team, budget=budget), 1) for budget in BUDGETS)]
        for team in contest.talkers
    ]
    rows.append([f"`{contest.mute}`", *[mean(runs.wins(contest.mute), 1)] * len(BUDGETS)])
    return markdown(["budget", *map(str, BUDGETS)], rows)


def measure(seeds: int) -> Findings:
    findings = Findings({})
    for contest in CONTESTS:
        runs = PairedSeeds(contest.game, seeds)
        findings.texts[contest.game] = _table(contest, runs)
        findings.plots[f"price-{contest.game}"] = _figure(contest, runs)
    return findings
