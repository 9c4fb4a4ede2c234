"""What one call of the library shares among its episodes on the host."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from heistjax.core import Game, Team
from heistjax.hosted import default_journal, journal
from heistjax.hosted.clients import Clients
from heistjax.hosted.language_model import ATTEMPTS, LanguageModel, models
from heistjax.hosted.loop import HostLoop
from heistjax.hosted.seats import HostedEpisode, Said, hosted_seats
from heistjax.provenance.tracing import TraceHashes
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.runner import Finished

LANES = 64


class Host:
    """Plays an `EpisodeRunner`'s seats on the host. Language models play only after `allow`."""

    def __init__(self) -> None:
        self._clients: Clients | None = None
        self._trace_hash = TraceHashes()
        # From an episode's seed and its own texts: those that its listeners have been given.
        self.overhear: Callable[[int, Said], Said] = lambda seed, said: said
        self.on_episode: Callable[[HostedEpisode], object] = lambda episode: None

    @classmethod
    def replaying(cls, folder: Path) -> "Host":
        """Returns a host whose models are never asked, and answer from their journals alone."""
        host = cls()
        host._clients = Clients(journal.in_folder(folder), asking=False)
        return host

    def allow(self, plans: Iterable[tuple[Game, Team, int]], folder: Path | None = None) -> None:
        """Let models play so many episodes of each game and team, and say what that may cost.

        Their journal is kept in `folder`, unless they name their own.
        """
        self._clients = Clients(journal.in_folder(folder) if folder else default_journal.get())
        most, saved = 0, {}
        for game, team, episodes in plans:
            for _, _, policy in hosted_seats(game, team):
                if isinstance(policy, LanguageModel):
                    most += episodes * int(game.rules.max_ticks)
                    self._clients.client(policy)  # before any play can change its attributes
                    found = self._clients.journal(policy)
                    saved[id(found)] = len(found or ())
        if most:
            known = f", less those of the {sum(saved.values()):,} saved" * any(saved.values())
            logging.getLogger("heistjax").warning(
                f"this may make up to {most * ATTEMPTS:,} requests to a model{known}: "
                f"{most:,} decisions, each asked for again if its reply cannot be read"
            )

    def episode(self, game: Game, team: Team, seed: int) -> HostedEpisode:
        return HostedEpisode(
            game, team, seed, self._clients, lambda said: self.overhear(seed, said)
        )

    def play(self, job: Job, seeds: np.ndarray, extra: Any, most_lanes: int) -> Iterator[Finished]:
        lanes = min(max([LANES, *(model.requests for model in models(job.team))]), most_lanes)
        loop = HostLoop(job, lanes, self._trace_hash, self.episode)
        for finished, episodes in loop.play(seeds, extra):
            for episode in episodes:
                self.on_episode(episode)
            yield finished


def added_metrics(teams: Iterable[Team]) -> dict[str, type]:
    """Returns the metrics that their seats on the host add to a game's, with their types."""
    return {k: x for team in teams for policy in team._hosted for k, x in policy._metrics.items()}


def padded(metrics: Metrics, added: dict[str, type]) -> Metrics:
    """Returns `metrics`, with zeros for those of `added` that only another team has."""
    episodes = len(next(iter(metrics.values())))
    return metrics | {k: np.zeros(episodes, x) for k, x in added.items() if k not in metrics}
