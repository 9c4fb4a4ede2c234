"""Lighthouse's keepers on paired seeds."""

from collections import defaultdict
from typing import Any

import jax
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import heistjax
from heistjax._util.tables import markdown
from heistjax.analysis.explanations import count_causes
from heistjax.games.lighthouse.wallhug import FALLBACKS
from heistjax.report import plots
from heistjax.report.manual import Findings
from heistjax.report.measuring import PairedSeeds, estimate, gap, mean, span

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


def _teams(games: dict[str, PairedSeeds]) -> str:
    rows = []
    for game, noise in [*((game, 0) for game in GAMES), (GAMES[0], NOISE)]:
        runs = games[game]
        bound = runs.play("bound")
        teams = {f"`{team}`": runs.play(team, noise=noise) for team in ("lantern", "pilot")}
        for team, x in (teams | ({} if noise else {"`bound` (privileged)": bound})).items():
            share = 100 * x["score"].mean() / bound["score"].mean()
            cells = [mean(x["score"]), f"{share:.2f}", f"{100 * x['success'].mean():.1f}"]
            cells += [f"{x['messages'].mean():.2f}", str((x["score"] > bound["score"]).sum())]
            rows.append([f"`{game}`" + (f", `noise` {noise}" if noise else ""), team, *cells])
    heads = ["score", "% of bound", "% all out", "messages", "seeds above bound"]
    return markdown(["game", "team", *heads], rows, labels=2)


def _ideas(runs: PairedSeeds) -> str:
    def cell(noise: float, changes: dict[str, Any]) -> str:
        return gap(*(runs.play("pilot", noise=noise, **x)["score"] for x in (changes, {})))

    rows = ([name, cell(0, changes), cell(NOISE, changes)] for name, changes in WITHOUT.items())
    return markdown(["switched off", "change in score", f"with `noise` {NOISE}"], rows)


def _against(runs: dict[str, Played], base: Played, heading: str) -> str:
    rows = (
        [name, f"{x['messages'].mean():.2f}", mean(x["score"]), gap(x["score"], base["score"])]
        for name, x in runs.items()
    )
    return markdown(["keeper", "messages", "score", heading], rows)


def _curve(axes: Axes, places: Any, runs: list[Played], label: str, style: int) -> None:
    plots.curve(axes, places, [estimate(x["score"]) for x in runs], label, style)


def _messages(runs: PairedSeeds) -> tuple[str, Figure]:
    capped = {f"`most_messages` {cap}": runs.play("pilot", most_messages=cap) for cap in CAPS}
    chatty = {f"`chatter` {age}": runs.play("pilot", chatter=age) for age in CHATTER}
    figure, axes = plots.panel("Score against messages sent", "messages in an episode")
    axes.axhline(runs.play("bound")["score"].mean(), color="black", linestyle=":", label="bound")
    series = {"pilot, rationed": capped, "pilot, made to chatter": chatty}
    for style, (label, x) in enumerate((series | {"lantern": {"": runs.play("lantern")}}).items()):
        _curve(axes, [y["messages"].mean() for y in x.values()], list(x.values()), label, style)
    return _against(capped | chatty, runs.play("pilot"), "against `pilot`"), figure


def _deals(runs: PairedSeeds) -> str:
    greedy = runs.play("pilot", search=False)
    rows = {
        "`pilot`, greedy matching": greedy,
        "`pilot`, every deal forecast, none rehearsed": runs.play("pilot", rehearsals=0),
        "`pilot`": runs.play("pilot"),
        "`bound` (privileged)": runs.play("bound"),
    }
    return _against(rows, greedy, "against greedy")


def _water(runs: PairedSeeds) -> str:
    def cell(team: str, noise: float, fallback: str) -> str:
        usual = runs.play(team, noise=noise)["score"]
        changed = runs.play(team, noise=noise, at_water=fallback)["score"]
        return mean(usual) if fallback == FALLBACKS[0] else gap(changed, usual, places=3)

    columns = [(team, noise) for team in ("lantern", "pilot") for noise in (0, NOISE)]
    heads = [f"`{team}`" + (f", `noise` {noise}" if noise else "") for team, noise in columns]
    rows = ([f"`{name}`", *(cell(*column, name) for column in columns)] for name in FALLBACKS)
    return markdown(["`at_water`", *heads], rows)


def _margins(runs: PairedSeeds) -> tuple[str, Figure]:
    setups: dict[str, dict[str, Any]] = {
        "rehearsed": {},
        "forecast alone": {"rehearsals": 0},
        f"rehearsed, noise {NOISE}": {"noise": NOISE},
        f"forecast alone, noise {NOISE}": {"rehearsals": 0, "noise": NOISE},
    }
    figure, axes = plots.panel("Score against the margin", "margin, in clock units")
    columns = []
    for style, (label, changes) in enumerate(setups.items()):
        played = [runs.play("pilot", margin=margin, **changes) for margin in MARGINS]
        _curve(axes, MARGINS, played, label, style)
        first = played[0]["score"]
        columns.append([mean(first), *(gap(x["score"], first) for x in played[1:])])
    return markdown(["`margin`", *setups], zip(MARGINS, *columns, strict=True), labels=0), figure


def _causes(runs: PairedSeeds) -> Findings:
    game, lost = heistjax.make(runs.game), {}
    for team, noise in [("lantern", 0), ("pilot", 0), ("pilot", NOISE)]:
        counts = defaultdict(list)
        for rows in heistjax.explain(game, team, runs.seeds, settings={"noise": noise}):
            for cause, by_seed in count_causes(game, rows).items():
                counts[cause].append(by_seed)
        label = team + (f", noise {noise}" if noise else "")
        lost[label] = {cause: np.concatenate(parts) for cause, parts in counts.items()}

    figure, axes = plots.panel("Why runners are lost", "", "runners lost in an episode")
    for number, (label, x) in enumerate(lost.items()):
        look = {"color": plots.STYLES[number]["color"], "hatch": ("", "//", "..")[number]}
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
    texts = {cause.replace(" ", "_"): f"{x.mean():.2f}" for cause, x in lost["lantern"].items()}
    return Findings(texts | {"causes": markdown(["cause", *lost], cells)}, {"pilot-causes": figure})


def _originals(games: dict[str, PairedSeeds]) -> str:
    """Returns a table of the original teams, to as many digits as the original's figures."""
    rows = []
    for game, team in [(GAMES[0], "lantern"), (GAMES[0], "silent"), (GAMES[1], "lantern")]:
        x = {name: values.mean() for name, values in games[game].play(team).items()}
        cells = "{score:.4f} {keys:.5f} {escaped:.5f} {success:.3%} {ticks:.5f}".format(**x)
        rows.append([f"`{game}`", f"`{team}`", *cells.split()])
    return markdown(["game", "team", "score", "keys", "escaped", "all three out", "ticks"], rows, 2)


def _distinct_boards(runs: PairedSeeds) -> dict[str, str]:
    game, seeds = heistjax.make(runs.game), np.arange(1, runs.seeds + 1, dtype=np.uint32)
    draw = jax.jit(jax.vmap(lambda seed: game.describe_board(game.reset(seed, game.rules))))
    boards = {name: x.reshape(len(seeds), -1) for name, x in jax.device_get(draw(seeds)).items()}
    below_exit = boards["floor"][:, int(game.settings["width"]) :]
    kinds = {"mazes": below_exit, "boards": np.hstack(list(boards.values()))}
    return {name: f"{len(set(map(bytes, rows))):,}" for name, rows in kinds.items()}


def _verdicts(full: PairedSeeds, runs: PairedSeeds) -> dict[str, str]:
    """Returns the figures that the README and the answers quote."""

    def score(team: str = "pilot", **changes: Any) -> float:
        return float(runs.play(team, **changes)["score"].mean())

    extra = (runs.play("pilot", chatter=1)["messages"] - runs.play("pilot")["messages"]).mean()
    water = (score("lantern") - score("lantern", at_water=way) for way in FALLBACKS)
    teams = {team: full.play(team)["score"].mean() for team in ("lantern", "pilot", "bound")}
    return {team: f"{points:.2f}" for team, points in teams.items()} | {
        "first_messages": span(np.diff([score(most_messages=cap) for cap in range(4)])),
        "needless_message": f"{(score() - score(chatter=1)) / extra:.1f}",
        "deal_gain": f"{score() - score(search=False):.1f}",
        "water_cost": f"{max(water):.2f}",
    }


def measure(seeds: int) -> Findings:
    """Measure the section. The studies of single questions use a tenth of the seeds."""
    games = {game: PairedSeeds(game, seeds) for game in GAMES}
    runs = PairedSeeds(GAMES[0], seeds // 10)
    findings = _causes(runs)
    for name, (text, figure) in {"messages": _messages(runs), "margins": _margins(runs)}.items():
        findings.texts[name], findings.plots[f"pilot-{name}"] = text, figure
    findings.texts |= {"ideas": _ideas(runs), "deals": _deals(runs), "water": _water(runs)}
    findings.texts |= {"teams": _teams(games), "originals": _originals(games)}
    findings.texts |= _distinct_boards(games[GAMES[0]]) | _verdicts(games[GAMES[0]], runs)
    return findings
