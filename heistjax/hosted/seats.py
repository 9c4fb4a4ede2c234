"""The seats of one episode that play on the host: Python policies and language models."""

import functools
import operator
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

from jax import Array

from heistjax.agents.basic import Idle
from heistjax.core import Action, Game, Plain, Policy, PythonPolicy, Role, State, Team, View
from heistjax.core.policy import is_hosted
from heistjax.core.seating import seats
from heistjax.errors import InputError, PolicyError, quote, whole_number
from heistjax.hosted.clients import Clients
from heistjax.hosted.conversation import latest_from_others
from heistjax.hosted.language_model import LanguageModel
from heistjax.hosted.model_seat import ModelSeat
from heistjax.provenance.resuming import CannotReplay
from heistjax.runtime.rollouts import random_word

Said = list[dict[str, str]]  # each tick's free texts, by seat
Choices = dict[str, dict[str, int]]  # by seat and head


class Shown(NamedTuple):
    """What a seat on the host chooses from."""

    view: View
    random: Array
    fallback: Action  # what is played if a model gives no answer


def hosted_seats(game: Game, team: Team) -> Iterator[tuple[Role, str, Any]]:
    """Yields the role, the seat and the policy of each seat that plays on the host."""
    for role in game.roles if team._hosted else ():
        yield from (
            (role, x, team.policy(role, x)) for x in role.seats if is_hosted(team.policy(role, x))
        )


def with_fallbacks(game: Game, team: Team) -> Team:
    """Returns `team` as a program can hold it, with the fallback in each hosted seat."""

    def seated(role: Role, seat: str) -> Policy:
        if not is_hosted(policy := team.policy(role, seat)):
            return policy
        if isinstance(policy, LanguageModel) and policy.fallback == "script":
            return next(iter(game.teams.values())).policy(role, seat)
        return Idle(role.heads)

    if not team._hosted:
        return team
    return Team("", {seat: seated(role, seat) for role in game.roles for seat in role.seats})


def shown(
    game: Game, state: State, views: dict[str, View], meant: dict[str, Action]
) -> dict[str, Shown]:
    """Returns what each seat is shown, on the device. `meant` has the fallbacks' choices."""
    both = zip(seats(game, views), seats(game, meant), strict=True)
    return {
        seat: Shown(view, random_word(state, number), action)
        for number, ((_, seat, view), (_, _, action)) in enumerate(both)
    }


class _PythonSeat:
    def __init__(self, policy: PythonPolicy, role: Role) -> None:
        self._policy, self._role = policy, role
        self._memory: Any = None
        self._view: View | None = None
        self.counts: Counter[str] = Counter()
        self.remarks: Plain = {}

    def choose(self, view: View, random: Any) -> dict[str, int]:
        policy, heads = self._policy, self._role.heads
        if type(policy).act is PythonPolicy.act:
            raise InputError("it has no act method: define act(self, memory, view, random)")
        if self._view is None:
            self._memory = policy.start(view)
        self._view, result = view, policy.act(self._memory, view, random)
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

    def intent(self) -> Any:
        return self._policy.intent(self._memory, self._view)  # type: ignore[arg-type]


def _plain(choice: Any) -> Any:
    """Returns a scalar of any array library, with a bool as a number."""
    choice = choice.item() if getattr(choice, "ndim", None) == 0 else choice
    return int(choice) if isinstance(choice, bool) else choice


class HostedEpisode:
    """One episode's seats on the host. On each tick, call `ask`, `answers` and `settle`."""

    def __init__(
        self,
        game: Game,
        team: Team,
        seed: int,
        clients: Clients | None,
        overhear: Callable[[Said], Said],
    ) -> None:
        self.seed, self._overhear = seed, overhear
        self.remarks: list[dict[str, Plain]] = []  # by tick and model's seat
        self.said: Said = []
        self.waiting: dict[str, Future] = {}
        self._answers: Choices = {}
        self._seats: dict[str, _PythonSeat | ModelSeat] = {}
        self._names: dict[str, str] = {}
        for role, seat, policy in hosted_seats(game, team):
            self._names[seat] = policy.name
            if not isinstance(policy, LanguageModel):
                self._seats[seat] = _PythonSeat(policy, role)
            elif clients is None:
                raise InputError(
                    f"{quote(policy.name)} is a language model, which plays only in sweep, "
                    "compare, evaluate, crossplay, watch, play and export: choose another team"
                )
            else:
                self._seats[seat] = ModelSeat(policy, clients, game, role, seat, seed)

    def ask(
        self, shown: dict[str, Shown], lane: int, threads: Executor, taken: Collection[str] = ()
    ) -> None:
        """Ask the seats to choose: models in `threads`, the rest at once.

        `shown` has a lane axis. A person plays the seats that are `taken`.
        """
        own = functools.partial(_copies, lane)
        for seat, player in self._seats.items():
            (obs, legal, active), random, fallback = shown[seat]
            view = View(own(obs), own(legal), active[lane])
            if isinstance(player, _PythonSeat):
                self._answers[seat] = self._named(seat, player.choose, view, random[lane])
                continue
            heard = latest_from_others(self._overhear(self.said), seat)
            call = (player.make_way,) if seat in taken else (player.choose, own(fallback))
            self.waiting[seat] = threads.submit(self._named, seat, *call, view, heard)

    def answers(self) -> Choices:
        """Returns the seats' choices, once all have come."""
        self._answers |= {seat: future.result() for seat, future in self.waiting.items()}
        self.waiting = {}
        return self._answers

    def intents(self) -> dict[str, Any]:
        """Returns the intents of the Python policies, by seat, for the latest tick."""
        own = {k: x for k, x in self._seats.items() if isinstance(x, _PythonSeat)}
        return {seat: self._named(seat, player.intent) for seat, player in own.items()}

    def settle(self, played: Choices) -> None:
        """Tell each seat what was played in it, if that is not what it chose."""
        for seat, chosen in self._answers.items():
            if played[seat] != chosen:
                self._named(seat, self._seats[seat].overruled, played[seat])
        self.remarks.append({seat: x.remarks for seat, x in self._seats.items() if x.remarks})
        self.said.append({seat: x["said"] for seat, x in self.remarks[-1].items()})

    @property
    def counts(self) -> Counter[str]:
        return functools.reduce(operator.add, (player.counts for player in self._seats.values()))

    def _named(self, seat: str, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except CannotReplay:
            raise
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
    """Returns one lane's arrays, which a policy may keep or change."""
    return {name: values[lane].copy() for name, values in arrays.items()}
