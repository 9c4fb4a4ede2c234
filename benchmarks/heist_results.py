"""Measure HEIST's teams on paired seeds at every size, and write the tables of docs/heist.md."""

from pathlib import Path

import pages

import heistjax

GAMES = ("heist-tiny", "heist-small", "heist-medium", "heist-large", "heist")
TEAMS = ("oracle", "crew", "hide", "random")
RETURN = "return_scout"  # with shared rewards, every role's is the same


def measure(seeds: int, folder: Path) -> tuple[pages.Blocks, pages.Figures]:
    played = {
        f"`{game}`": {team: pages.Runs(game, seeds, folder).play(team) for team in TEAMS}
        for game in GAMES
    }
    heads = ["game", *(heistjax.make_team(heistjax.make("heist"), team).label for team in TEAMS)]

    def means(metric: str, places: int) -> str:
        rows = (
            [k, *(pages.mean(x[metric], places) for x in v.values())] for k, v in played.items()
        )
        return pages.table(heads, rows)

    hiding = (
        [game, *(pages.gap(x["hide"][RETURN], x[team][RETURN]) for team in ("crew", "random"))]
        for game, x in played.items()
    )
    blocks = {"wins": means("success", 1), "alarms": means("alarm", 1), "returns": means(RETURN, 2)}
    return blocks | {"hiding": pages.table(["game", "hide - crew", "hide - random"], hiding)}, {}


if __name__ == "__main__":
    pages.run("heist.md", 10_000, measure)
