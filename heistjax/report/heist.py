"""HEIST's teams on paired seeds, at every size."""

import heistjax
from heistjax._util.tables import markdown
from heistjax.report.manual import Findings
from heistjax.report.measuring import CHUNK, PairedSeeds, gap, mean, span

GAMES = ("heist-tiny", "heist-small", "heist-medium", "heist-large", "heist")
TEAMS = ("oracle", "crew", "sprint", "hide", "random")
RETURN = "return_scout"  # with shared rewards, every role's is the same


def measure(seeds: int) -> Findings:
    played = {
        f"`{game}`": {team: PairedSeeds(game, seeds).play(team) for team in TEAMS} for game in GAMES
    }
    heads = ["game", *(heistjax.make_team(heistjax.make("heist"), team).label for team in TEAMS)]

    def means(metric: str, places: int) -> str:
        rows = ([k, *(mean(x[metric], places) for x in v.values())] for k, v in played.items())
        return markdown(heads, rows)

    hiding = (
        [game, *(gap(x["hide"][RETURN], x[team][RETURN]) for team in ("crew", "random"))]
        for game, x in played.items()
    )
    blocks = {"wins": means("success", 1), "alarms": means("alarm", 1), "returns": means(RETURN, 2)}
    blocks["hiding"] = markdown(["game", "hide - crew", "hide - random"], hiding)
    for team in ("oracle", "crew"):
        blocks[team] = span(100 * x[team]["success"].mean() for x in played.values()) + "%"
    credit = heistjax.credit("heist-small", "crew", seeds, chunk=CHUNK)
    blocks["diluted"] = f"{credit.roles['hacker'].diluted.value or 0:.0%}"
    return Findings(blocks, {"heist-credit": credit.plot()})
