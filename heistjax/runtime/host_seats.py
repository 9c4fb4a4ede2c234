"""The seats of one episode that play on the host: Python policies and language models."""

import functools
import logging
import operator
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any

import numpy as np

from heistjax.agents.conversation import latest_from_others
from heistjax.agents.language_model import ATTEMPTS, METRICS, Desk, LanguageModel, ModelSeat
from heistjax.core import Game, Plain, PythonPolicy, Role, Team, View
from heistjax.errors import InputError, PolicyError, quote, whole_number
from heistjax.runtime.stand_ins import Shown, hosted_seats

Said = list[dict[str, str]]  # each tick's free texts, by seat


def models(team: Team) -> list[LanguageModel]:
    return [policy for policy in team._hosted if isinstance(policy, LanguageModel)]


class Hosting:
    """What one call of the library shares among its hosted episodes."""

    def __init__(self) -> None:
        self.desk: Desk | None = None
        # From an episode's seed and its own texts: those that its listeners have been given.
        self.overhear: Callable[[int, Said], Said] = lambda seed, said: said
        self.on_episode: Callable[[HostedEpisode], object] = lambda episode: None

    def allow(self, plans: Iterable[tuple[Game, Team, int]], journal: Path | None = None) -> None:
        """Let models play so many episodes of each game and team, and say what that may cost."""
        self.desk, most, saved = Desk(journal), 0, {}
        for game, team, episodes in plans:
            for _, _, policy in hosted_seats(game, team) if models(team) else ():
                if isinstance(policy, LanguageModel):
                    most += episodes * int(game.rules.max_ticks)
                    found = self.desk.journal(policy)
                    saved[id(found)] = len(found or ())
        if most:
            known = f", less those of the {sum(saved.values()):,} saved" * any(saved.values())
            logging.getLogger("heistjax").warning(
                f"this may make up to {most * ATTEMPTS:,} requests to a model{known}: "
                f"{most:,} decisions, each asked for again if its reply cannot be read"
            )


class _PythonSeat:
    def __init__(self, policy: PythonPolicy, role: Role, seat: str) -> None:
        self._policy, self._role, self._seat, self._begun = policy, role, seat, False
        self._memory: Any = None
        self.counts: Counter[str] = Counter()
        self.remarks: Plain = {}

    def choose(self, view: View, random: Any, script: Plain, heard: str) -> dict[str, int]:
        policy, heads = self._policy, self._role.heads
        if type(policy).act is PythonPolicy.act:
            raise InputError("it has no act method: define act(self, memory, view, random)")
        if not self._begun:
            self._memory, self._begun = policy.start(view), True
        result = policy.act(self._memory, view, random)
        paired = isinstance(result, tuple | list) and len(result) == 2
        if (
            not paired
            or not isinstance(result[1], Mapping)
            or {*result[1]} != {x.name for x in heads}
        ):
            raise InputError(
                "act must return its memory, and then a dictionary with a whole number for each "
                f"of {', '.join(head.name for head in heads)}, not {quote(result)}"
            )
        self._memory, action = result
        return {
            x.name: whole_number(x.name, _plain(action[x.name]), 0, len(x.choices) - 1)
            for x in heads
        }

    def overruled(self, action: dict[str, int]) -> None:
        self._memory = self._policy.overruled(self._memory, action)  # type: ignore[arg-type]


def _plain(choice: Any) -> Any:
    """A scalar of any array library, with a bool as a number."""
    choice = choice.item() if getattr(choice, "ndim", None) == 0 else choice
    return int(choice) if isinstance(choice, bool) else choice


class HostedEpisode:
    """For each tick: `ask`, then `answers`, then `settle`. It keeps what was chosen."""

    def __init__(self, game: Game, team: Team, seed: int, hosting: Hosting) -> None:
        self.seed, self._hosting = seed, hosting
        self.chosen: list[dict[str, dict[str, int]]] = []  # by tick, seat and head
        self.remarks: list[dict[str, Plain]] = []  # by tick and model's seat
        self.said: Said = []
        self.waiting: dict[str, Future] = {}
        self._answers: dict[str, dict[str, int]] = {}
        self._seats: dict[str, _PythonSeat | ModelSeat] = {}
        self._names: dict[str, str] = {}
        for role, seat, policy in hosted_seats(game, team):
            self._names[seat] = policy.name
            if not isinstance(policy, LanguageModel):
                self._seats[seat] = _PythonSeat(policy, role, seat)
            elif hosting.desk is None:
                raise InputError(
                    f"{quote(policy.name)} is a language model, which plays only in sweep, "
                    "compare, evaluate, crossplay, watch, play and export: choose another team"
                )
            else:
                self._seats[seat] = ModelSeat(policy, hosting.desk, game, role, seat, seed)

    def ask(
        self, shown: dict[str, Shown], lane: int, threads: Executor, taken: Collection[str] = ()
    ) -> None:
        """Models are asked in `threads`, and the rest at once. `shown` has a lane axis.

        A person plays the seats that are `taken`.
        """
        for seat, sitter in self._seats.items():
            _, (obs, legal, active), random, script, _ = shown[seat]
            own = functools.partial(_copies, lane)
            given = View(own(obs), own(legal), active[lane]), random[lane]
            if isinstance(sitter, ModelSeat):
                heard = latest_from_others(self._hosting.overhear(self.seed, self.said), seat)
                call = functools.partial(sitter.choose, *given, own(script), heard)
                if seat in taken:
                    call = functools.partial(sitter.make_way, given[0], heard)
                self.waiting[seat] = threads.submit(self._named, seat, call)
            else:
                self._answers[seat] = self._named(
                    seat, functools.partial(sitter.choose, *given, {}, "")
                )

    def answers(self) -> dict[str, dict[str, int]]:
        """It waits for them."""
        answers = self._answers | {seat: future.result() for seat, future in self.waiting.items()}
        self._answers, self.waiting = {}, {}
        self.chosen.append(answers)
        return answers

    def settle(self, played: dict[str, dict[str, int]]) -> None:
        for seat, action in played.items():
            if action != self.chosen[-1][seat]:
                self._named(seat, functools.partial(self._seats[seat].overruled, action))
        self.remarks.append({seat: x.remarks for seat, x in self._seats.items() if x.remarks})
        self.said.append({seat: x["said"] for seat, x in self.remarks[-1].items()})

    @property
    def counts(self) -> Counter[str]:
        return functools.reduce(operator.add, (sitter.counts for sitter in self._seats.values()))

    def _named(self, seat: str, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except Exception as error:  # the user's code may raise anything
            where = (
                f"policy {self._names[seat]}, as {seat} on seed {self.seed}, tick {len(self.said)}"
            )
            if not isinstance(error, InputError):
                raise PolicyError(f"{where}, raised {quote(error, 200)}") from error
            if isinstance(self._seats[seat], ModelSeat):
                raise
            raise InputError(f"{where}: {error}") from error


def _copies(lane: int, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Which a policy may keep or change."""
    return {name: values[lane].copy() for name, values in arrays.items()}


def model_metrics(counts: Sequence[Mapping[str, int]]) -> dict[str, np.ndarray]:
    """From each episode's counts."""
    totals = {name: np.array([x.get(name, 0) for x in counts], np.int64) for name in METRICS}
    return totals | {"fallbacks": totals["fallbacks"] / np.maximum(totals["decisions"], 1)}


def with_model_metrics(metrics: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """To set a team with no model beside one with: it makes no decision of a model's."""
    episodes = len(next(iter(metrics.values())))
    return metrics | {k: x for k, x in model_metrics([{}] * episodes).items() if k not in metrics}
