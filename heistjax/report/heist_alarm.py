"""Every team on the five stages of `heist-alarm`, as rows of the table that has the paper's."""

from heistjax._util.tables import markdown
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, gap, mean

TRAINED = ("heist-alarm-medium", "heist-alarm-large", "heist-alarm")
GAMES = ("heist-alarm-tiny", "heist-alarm-small", *TRAINED)
SCRIPTED = ("compass", "careful", "oracle")
TEAMS = (*SCRIPTED, *(f"{game}-scratch" for game in TRAINED))


def measure(seeds: int) -> Findings:
    rows: dict[str, list[str]] = {}
    texts, shipped = {}, []
    for game in GAMES:
        played, team = PairedSeeds(game, seeds), f"{game if game in TRAINED else GAMES[2]}-scratch"
        wins = {name: played.wins(name) for name in ("random", *SCRIPTED)}
        wins |= {"blind": played.wins("careful", compass=False), "learned": played.wins(team)}
        for name, won in wins.items():
            rows.setdefault(name, []).append(f"{100 * won.mean():.1f}")
        if game in TRAINED:
            own, ends = wins["learned"], played.play(team)
            figures = (mean(ends[name], 1) for name in ("success", "alarm", "timeout"))
            shipped.append([f"`{team}`", *figures, gap(own, wins["careful"], places=1)])
            texts[game] = f"{own.mean():.0%}"
    texts |= {name: " | ".join(cells) for name, cells in rows.items()}
    heads = ["team", "wins", "alarms", "timeouts", "wins - careful's"]
    return Findings(texts | {"shipped": markdown(heads, shipped)}, {})
