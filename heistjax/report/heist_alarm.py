"""Every team on the five stages of `heist-alarm`, as rows of the table that has the paper's."""

from heistjax._util.tables import markdown
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, gap, mean

GOALS = {"heist-alarm-medium": 95, "heist-alarm-large": 75, "heist-alarm": 50}  # percent of wins
GAMES = ("heist-alarm-tiny", "heist-alarm-small", *GOALS)
SCRIPTED = ("compass", "careful", "oracle")
TEAMS = (*SCRIPTED, *(f"{game}-scratch" for game in GOALS))


def measure(seeds: int) -> Findings:
    rows: dict[str, list[str]] = {}
    texts, goals = {}, []
    for game in GAMES:
        played, team = PairedSeeds(game, seeds), f"{game if game in GOALS else GAMES[2]}-scratch"
        wins = {name: played.wins(name) for name in ("random", *SCRIPTED)}
        wins |= {"blind": played.wins("careful", compass=False), "learned": played.wins(team)}
        for name, won in wins.items():
            rows.setdefault(name, []).append(f"{100 * won.mean():.1f}")
        if game in GOALS:
            own, ends = wins["learned"], played.play(team)
            short = GOALS[game] - 100 * own.mean()
            goal = f"{GOALS[game]}: " + (f"missed by {short:.1f}" if short > 0 else "met")
            figures = (mean(ends[name], 1) for name in ("success", "alarm", "timeout"))
            goals.append([f"`{team}`", *figures, gap(own, wins["careful"], places=1), goal])
            texts[game] = f"{own.mean():.0%}"
    texts |= {name: " | ".join(cells) for name, cells in rows.items()}
    heads = ["team", "wins", "alarms", "timeouts", "wins - careful's", "goal"]
    return Findings(texts | {"goals": markdown(heads, goals)}, {})
