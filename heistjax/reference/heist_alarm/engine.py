"""One episode of HEIST with an alarm meter, as `docs/heist-alarm.md` describes it."""

import functools
from collections.abc import Iterable, Sequence

from heistjax.errors import LAST_SEED, InputError, whole_number
from heistjax.reference import Plain, checks
from heistjax.reference.heist.fog import WORD
from heistjax.reference.heist.tiles import Tile, neighbours
from heistjax.reference.heist_alarm import sight, views
from heistjax.reference.heist_alarm.board import Board, make_board
from heistjax.reference.heist_alarm.guards import Guard
from heistjax.reference.rng import below, draw
from heistjax.reference.tiles import manhattan

AGENTS = ("scout", "hacker", "muscle", "extractor")
SCOUT, HACKER, MUSCLE, EXTRACTOR = range(4)
INTERACT = 5
RUNNING, WON, ALARM, TIMEOUT = range(4)
GUARD_STREAMS = 20


class Engine:
    def __init__(
        self,
        seed: int,
        side: int = 50,
        guards: int = 4,
        cameras: int = 3,
        doors: int = 4,
        compass: bool = True,
        max_ticks: int = 5000,
        alarm_limit: float = 175.0,
        time_cost: float = 2.0,
        alarm_cost: float = 0.01,
        task_reward: float = 1.0,
        homing_reward: float = 0.2,
        win_reward: float = 15.0,
        alarm_penalty: float = 10.0,
    ) -> None:
        self.seed = whole_number("a seed", seed, 0, LAST_SEED)
        self.side = whole_number("side", side, 11, 64)
        self.has_compass = checks.flag("compass", compass)
        self.max_ticks = whole_number("max_ticks", max_ticks, 1, 10_000)
        self.alarm_limit = checks.single(checks.amount("alarm_limit", alarm_limit, 1000))
        if self.alarm_limit < 1:
            raise InputError(f"alarm_limit must be 1 or more, not {alarm_limit}")
        self.time_cost = checks.amount("time_cost", time_cost, 1000)
        self.alarm_cost = checks.amount("alarm_cost", alarm_cost, 1000)
        self.task_reward = checks.amount("task_reward", task_reward, 1000)
        self.homing_reward = checks.amount("homing_reward", homing_reward, 1000)
        self.win_reward = checks.amount("win_reward", win_reward, 1000)
        self.alarm_penalty = checks.amount("alarm_penalty", alarm_penalty, 1000)
        self.door_slots = whole_number("doors", doors, 0, 8)
        self.plan = plan = self._board(
            whole_number("guards", guards, 0, 12), whole_number("cameras", cameras, 0, 8)
        )

        things = {plan.terminal: views.TERMINAL, plan.loot: views.LOOT, plan.exit: views.EXIT}
        self.ground = dict.fromkeys(plan.floor, views.FLOOR) | things
        self.ground |= dict.fromkeys(plan.cameras, views.CAMERA)
        self.ground |= dict.fromkeys(plan.doors, views.DOOR)
        self.clear = set(plan.floor) - set(plan.doors)
        self.agents, self.guards = list(plan.starts), [Guard(post) for post in plan.posts]
        self.anchors = [manhattan(start, plan.exit) for start in plan.starts]
        self.tagged = [False] * len(plan.sites)
        self.tick, self.hacks, self.secured, self.ending = 0, 0, False, RUNNING
        self.alarm, self.countdown = 0.0, self.max_ticks // 2
        self.rewards, self.returns = [0.0] * 4, [0.0] * 4
        self.raised: dict[str, float] = {}  # how much of the meter each source has made
        self.revealed: set[Tile] = set()
        self._words = [[0] * -(-side // WORD) for _ in range(side)]
        self._looks: set[tuple[Tile, int]] = set()  # walls never move, so one look is enough
        for seat in range(4):
            self._look(seat)

    def _board(self, guards: int, cameras: int) -> Board:
        return make_board(self.seed, self.side, guards, cameras, self.door_slots)

    def _pick(self, guard: int, kind: int, choices: Sequence[Tile]) -> Tile:
        random = draw(self.seed, GUARD_STREAMS + 2 * guard + kind, self.tick)
        return choices[below(random, len(choices))]

    @property
    def disabled(self) -> bool:
        return self.hacks == 3

    def board(self) -> Plain:
        plan, span = self.plan, range(self.side)
        return {
            "floor": [[int((x, y) in plan.floor) for x in span] for y in span],
            "terminal": list(plan.terminal),
            "loot": list(plan.loot),
            "exit": list(plan.exit),
            "cameras": _pairs(plan.cameras),
            "doors": _pairs(plan.doors + [(-1, -1)] * (self.door_slots - len(plan.doors))),
            "starts": _pairs(plan.starts),
            "guard_starts": _pairs(plan.posts),
        }

    def snapshot(self) -> Plain:
        absent = [False] * (self.door_slots - len(self.plan.doors))
        flags = ("down", "mode", "patience", "contact")
        return {
            "tick": self.tick,
            "positions": _pairs(self.agents),
            "anchor": list(self.anchors),
            "guards": _pairs(guard.tile for guard in self.guards),
            "target": _pairs(guard.target for guard in self.guards),
            **{name: [getattr(guard, name) for guard in self.guards] for name in flags},
            "alarm": self.alarm,
            "hacks": self.hacks,
            "secured": self.secured,
            "countdown": self.countdown,
            "tagged": self.tagged + absent,
            "shut": [door not in self.clear for door in self.plan.doors] + absent,
            "revealed": [row[:] for row in self._words],
            "ending": self.ending,
        }

    def observe(self) -> Plain:
        people = {guard.tile: views.GUARD for guard in self.guards if not guard.down}
        people |= dict.fromkeys(self.agents, views.ALLY)
        seen = {}
        for seat, (name, eye) in enumerate(zip(AGENTS, self.agents, strict=True)):
            legal = [*(x in self.clear for x in neighbours(eye)), True, self._job(seat) is not None]
            mark = self._mark(seat)
            obs: Plain = {
                "observation": views.window(
                    eye, self.side, self.ground, people, self.revealed, mark
                ),
                "action_mask": list(map(int, legal)),
                "role": [int(other == seat) for other in range(4)],
            }
            if self.has_compass:
                obs["compass"] = views.compass(eye, self._goal(seat))
            obs = {feature: [value] for feature, value in obs.items()}
            seen[name] = {"obs": obs, "legal": {"action": [legal]}, "active": [True]}
        return seen

    def metrics(self) -> Plain:
        return {
            "success": self.ending == WON,
            "alarm": self.ending == ALARM,
            "timeout": self.ending == TIMEOUT,
            "scouted": self._scouted(),
            "disabled": self.disabled,
            "secured": self.secured,
            "knockouts": sum(guard.down for guard in self.guards),
            "doors_opened": sum(door in self.clear for door in self.plan.doors),
            "meter": self.alarm,
            "ticks": self.tick,
        } | {f"return_{name}": x for name, x in zip(AGENTS, self.returns, strict=True)}

    def step(self, actions: Plain) -> Plain:
        self.rewards = [0.0] * 4
        if self.ending == RUNNING:
            self._play([actions[name]["action"][0] for name in AGENTS])
            self.returns = [x + y for x, y in zip(self.returns, self.rewards, strict=True)]
        return {
            "reward": {name: [x] for name, x in zip(AGENTS, self.rewards, strict=True)},
            "terminated": self.ending in (WON, ALARM),
            "truncated": self.ending == TIMEOUT,
            "metrics": self.metrics(),
        }

    def _play(self, chosen: list[int]) -> None:
        self.rewards = [-self.time_cost / self.max_ticks] * 4
        for seat, action in enumerate(chosen):
            if action in range(4) and (to := neighbours(self.agents[seat])[action]) in self.clear:
                self.agents[seat] = to
                self._look(seat)
            elif action == INTERACT and (job := self._job(seat)) is not None:
                pay = self._work(seat, job)
                self.rewards[seat] += self.task_reward * pay
        if self.hacks in (1, 2) and manhattan(self.agents[HACKER], self.plan.terminal) > 1:
            self.hacks = 0
            self._raise(1, "broken hacks")
        self._watch()
        if self.secured:
            self.countdown = max(0, self.countdown - 1)
            if self.countdown == 0:
                self._raise(15, "the countdown")
        self._home()
        self._end()

    def _look(self, seat: int) -> None:
        if (look := (self.agents[seat], 8 if seat == SCOUT else 3)) not in self._looks:
            self._looks.add(look)
            for x, y in sight.look(self.plan, *look) - self.revealed:
                self.revealed.add((x, y))
                self._words[y][x // WORD] |= 1 << x % WORD

    def _job(self, seat: int) -> int | None:
        """Returns the number of the site or the guard that `interact` would work on."""
        here, sites = self.agents[seat], self.plan.sites
        if seat == SCOUT:
            jobs = [
                i for i, x in enumerate(sites) if not self.tagged[i] and manhattan(here, x) <= 8
            ]
        elif seat == HACKER:
            jobs = [0] * (not self.disabled and manhattan(here, self.plan.terminal) <= 1)
            jobs += [sites.index(x) for x in neighbours(here) if self.ground.get(x) == views.DOOR]
        elif seat == MUSCLE:
            guards = enumerate(self.guards)
            jobs = [i for i, x in guards if not x.down and manhattan(here, x.tile) <= 2]
        else:
            due = self.disabled and not self.secured
            jobs = [1] * (due and manhattan(here, self.plan.loot) <= 1)
        return jobs[0] if jobs else None

    def _work(self, seat: int, job: int) -> float:
        """Do a seat's job, and return its pay in units of `task_reward`."""
        if seat == SCOUT:
            self.tagged[job] = True
            return 1
        if seat == HACKER and job == 0:
            self.hacks += 1
            self._raise(1, "hacks")
            return 2 if self.disabled else 0.5
        if seat == HACKER:
            self.ground[self.plan.sites[job]] = views.FLOOR
            self.clear.add(self.plan.sites[job])
            self._raise(3, "doors")
            return 1
        if seat == MUSCLE:
            self.guards[job].down = True
            self._raise(5, "knockouts")
        else:
            self.secured = True
        return 2

    def _raise(self, points: float, source: str) -> None:
        gain = checks.single(points * min(1, checks.single(17 / self.side)))
        before, self.alarm = self.alarm, min(checks.single(self.alarm + gain), self.alarm_limit)
        self.rewards = [x - self.alarm_cost * (self.alarm - before) for x in self.rewards]
        self.raised[source] = self.raised.get(source, 0.0) + self.alarm - before

    def _move_guards(self) -> None:
        for number, guard in enumerate(self.guards):
            if not guard.down:
                guard.move(
                    self.clear, self.agents, self.alarm, functools.partial(self._pick, number)
                )

    def _watch(self) -> None:
        self._move_guards()
        for guard in self.guards:
            touches = not guard.down and any(manhattan(guard.tile, x) <= 1 for x in self.agents)
            if touches:
                self._raise(1.5 if guard.contact else 10, "guards")
            guard.contact = touches
        if not self.disabled:
            lenses = self.plan.cameras
            count = sum(sight.sees(x, y, 12, self.clear) for x in lenses for y in self.agents)
            self._raise(checks.single(checks.single(0.1) * count), "cameras")

    def _scouted(self) -> bool:
        return sum(self.tagged) >= 2 + len(self.plan.cameras)

    def _home(self) -> None:
        free = self._scouted(), self.disabled, all(guard.down for guard in self.guards), False
        for seat, tile in enumerate(self.agents):
            if self.secured or free[seat]:
                gap = manhattan(tile, self.plan.exit)
                self.rewards[seat] += self.homing_reward * (self.anchors[seat] - gap)
                self.anchors[seat] = gap

    def _end(self) -> None:
        self.tick += 1
        gaps = [manhattan(tile, self.plan.exit) for tile in self.agents]
        if self.secured and gaps[EXTRACTOR] == 0 and max(gaps) <= 3:
            self.ending, self.rewards = WON, [self.win_reward] * 4
        elif self.alarm >= self.alarm_limit:
            self.ending, self.rewards = ALARM, [-self.alarm_penalty] * 4
        elif self.tick >= self.max_ticks:
            self.ending = TIMEOUT

    def _mark(self, seat: int) -> Tile | None:
        if self.secured:
            return self.plan.exit
        if seat == HACKER and self.tagged[0] and not self.disabled:
            return self.plan.terminal
        return self.plan.loot if seat == EXTRACTOR and self.tagged[1] and self.disabled else None

    def _goal(self, seat: int) -> Tile:
        plan = self.plan
        scouted = (0, 1, *range(3, 3 + len(plan.cameras)))
        goals = {
            SCOUT: [plan.sites[i] for i in scouted if not self.tagged[i]],
            HACKER: [plan.terminal] * (not self.disabled),
            MUSCLE: [guard.tile for guard in self.guards if not guard.down],
            EXTRACTOR: [plan.loot] * (not self.secured),
        }[seat]
        return min(goals, key=functools.partial(manhattan, self.agents[seat]), default=plan.exit)


def _pairs(tiles: Iterable[Tile]) -> list[list[int]]:
    return [list(tile) for tile in tiles]
