"""The sections of the report: measuring one, and checking what is published of it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from heistjax.report import (
    golden,
    heist,
    heist32,
    heist32_protocol,
    heist32_static,
    heist_alarm,
    learners,
    lighthouse,
    price,
    rendezvous,
    talkers,
    training,
)
from heistjax.report.manual import Findings, Manual, difference
from heistjax.runtime import devices


class Section(NamedTuple):
    measure: Callable[[int], Findings]
    seeds: int
    teams: list[str]  # "GAME TEAM", for each team that it publishes


def _on(game: str, *teams: str) -> list[str]:
    return [f"{game} {team}" for team in teams]


SECTIONS = {
    "lighthouse": Section(
        lighthouse.measure, 100_000, _on("lighthouse", "lantern", "silent", "pilot", "bound")
    ),
    "heist32": Section(
        heist32.measure,
        100_000,
        _on("heist32", *heist32.TEAMS) + _on("heist32-timelock", "planner", "convention"),
    ),
    "protocol": Section(heist32_protocol.measure, 100_000, _on("heist32", heist32_protocol.TEAM)),
    "static": Section(
        heist32_static.measure, 100_000, _on("heist32-static", *heist32_static.TEAMS)
    ),
    "price": Section(price.measure, 4096, price.TEAMS),
    "talkers": Section(talkers.measure, 4096, talkers.TEAMS),
    "heist": Section(heist.measure, 10_000, _on("heist-small", "oracle", "crew")),
    "learners": Section(learners.measure, 10_000, _on("heist-small", *learners.TEAMS.values())),
    "alarm": Section(heist_alarm.measure, 4096, _on("heist-alarm-medium", *heist_alarm.TEAMS)),
    "rendezvous": Section(rendezvous.measure, 1_000_000, _on("rendezvous", *rendezvous.TEAMS)),
    "training": Section(training.measure, 5000, [f"{x[0]} {x[1]}" for x in training.TEAMS]),
}


def measure(name: str, seeds: int | None = None, team: str | None = None) -> Findings:
    """Measure a section. With its usual seeds it has golden episodes, and is fit to publish.

    With a `team`, it gives HEIST/32's tables for that team instead.
    """
    section = SECTIONS[name]
    count = seeds or section.seeds
    findings = heist32.of_team(team, count) if team else section.measure(count)
    findings.texts["seeds"] = f"{count:,}"
    findings.texts["device"] = devices.describe()
    if seeds is None and team is None:
        findings.golden = {team: golden.episodes(team) for team in section.teams}
    return findings


def outdated(name: str, manual: Manual, quick: bool) -> Iterator[str]:
    """Yields a line for each way in which today's code disagrees with the ledger."""
    if quick:
        recorded = manual.recorded(name, "golden")
        for team in SECTIONS[name].teams:
            yield from golden.changed(team, recorded.get(team, ""))
        return
    published, measured = manual.recorded(name, "texts"), measure(name).texts
    for key in measured | published:
        if key != "device" and (fault := difference(published.get(key), measured.get(key))):
            yield f"{name}.{key} {fault}"
