"""The teams that invented their own talk: what they reach, and what they lose without it."""

import heistjax
from heistjax._util.tables import markdown
from heistjax.analysis.information import Information
from heistjax.report.manual import Findings
from heistjax.report.measuring import plain, shown

# By game: the settings of each row.
ROWS: dict[str, list[dict[str, int]]] = {
    "rendezvous": [{"budget": 2}],
    "lighthouse": [{}],
    "heist32-static": [{"budget": x} for x in (8, 16, 32)],
}
TEAMS = [f"{game} {game}-scratch" for game in ROWS]


def _most(bits: dict[str, Information]) -> str:
    name = max(bits, key=lambda name: bits[name].excess.mean)
    return f"{bits[name].excess.mean:.2f} (`{name}`)"


def measure(seeds: int) -> Findings:
    checks, said, texts = [], [], {}
    for game, settings in ((game, x) for game, rows in ROWS.items() for x in rows):
        result = heistjax.evaluate(game, f"{game}-scratch", seeds, settings=settings)
        name, (talk,) = next(iter(result.metrics)), result.talk.values()
        label = ", ".join([f"`{result.team}`", *(f"{k} {x}" for k, x in settings.items())])
        figures = [result.metrics[name], *(x.metrics[name] for x in result.checks.values())]
        checks.append([label, name, *map(shown, figures)])
        said.append([label, f"{talk.heard:.0%}", _most(talk.signalling), _most(talk.influence)])
        texts[game] = plain(result.metrics[name])
        texts[f"{game}.muted"] = plain(result.checks["muted"].metrics[name])
        texts[f"{game}.shuffled_loss"] = shown(result.checks["shuffled"].loss[name])
    heads = ["team", "metric", "as it is", "muted", "delayed", "shuffled"]
    texts["checks"] = markdown(heads, checks, labels=2)
    texts["said"] = markdown(["team", "decisions with a message", "signalling", "influence"], said)
    return Findings(texts)
