"""One episode of the rendezvous game, as `docs/rendezvous.md` describes it."""

import dataclasses

from heistjax.errors import LAST_SEED, whole_number
from heistjax.reference import Plain, checks
from heistjax.reference.rng import below, draw

TEXTS = ("", "x", "yy")  # by choice of the head `token`
GOING_TICK = 2


@dataclasses.dataclass
class Spy:
    watched: int
    budget: int
    sent: int = 0
    heard: int = 0
    place: int | None = None


class Engine:
    def __init__(self, seed: int, budget: int = 2, static: float = 0.5, max_ticks: int = 3) -> None:
        self.seed = whole_number("a seed", seed, 0, LAST_SEED)
        self.budget = whole_number("budget", budget, 0, 4)
        self.max_ticks = whole_number("max_ticks", max_ticks, 1, 100)
        self.static = checks.chance("static", static)
        first = below(draw(self.seed, 0, 0), 3)
        second = (first + 1 + below(draw(self.seed, 0, 1), 2)) % 3
        (self.safe,) = {0, 1, 2} - {first, second}
        self.spies = [Spy(first, self.budget), Spy(second, self.budget)]
        self.tick = 0

    def board(self) -> Plain:
        return {"watched": [spy.watched for spy in self.spies]}

    def snapshot(self) -> Plain:
        return {
            "tick": self.tick,
            "budget": [spy.budget for spy in self.spies],
            "sent": [spy.sent for spy in self.spies],
            "heard": [spy.heard for spy in self.spies],
            "went": [0 if spy.place is None else spy.place + 1 for spy in self.spies],
        }

    def observe(self) -> Plain:
        obs = {
            "watched": [spy.watched for spy in self.spies],
            "seat": [0, 1],
            "tick": [self.tick, self.tick],
            "budget": [spy.budget for spy in self.spies],
            "heard": [spy.heard for spy in self.spies],
        }
        legal = {
            "go": [[True, *[self.tick == GOING_TICK] * 3] for _ in self.spies],
            "token": [[True, self._can_send(spy, 1), self._can_send(spy, 2)] for spy in self.spies],
        }
        return {"spy": {"obs": obs, "legal": legal, "active": [True, True]}}

    def metrics(self) -> Plain:
        return {
            "success": all(spy.place == self.safe for spy in self.spies),
            "caught": any(spy.place not in (None, self.safe) for spy in self.spies),
            "chars": sum(self.budget - spy.budget for spy in self.spies),
            "ticks": self.tick,
        }

    def step(self, actions: Plain) -> Plain:
        running = self.tick <= GOING_TICK and self.tick < self.max_ticks
        if running:
            for index in range(2):
                self._play(index, actions["spy"]["token"][index], actions["spy"]["go"][index])
            self.tick += 1
        metrics, terminated = self.metrics(), self.tick > GOING_TICK
        return {
            "reward": {"spy": [float(running and metrics["success"])] * 2},
            "terminated": terminated,
            "truncated": not terminated and self.tick >= self.max_ticks,
            "metrics": metrics,
        }

    def _can_send(self, spy: Spy, token: int) -> bool:
        return token in (1, 2) and self.tick < GOING_TICK and len(TEXTS[token]) <= spy.budget

    def _play(self, index: int, token: int, go: int) -> None:
        spy, partner = self.spies[index], self.spies[1 - index]
        spy.sent = token if self._can_send(spy, token) else 0
        spy.budget -= len(TEXTS[spy.sent])
        lost = draw(self.seed, 1 + index, self.tick) // 2**8 < self.static * 2**24
        partner.heard = 0 if lost else spy.sent
        if self.tick == GOING_TICK and go in (1, 2, 3):
            spy.place = go - 1
