"""One episode of HEIST. `Engine.step` lists the rules of a tick in the order they apply."""

from dataclasses import dataclass

from heistjax.errors import LAST_SEED, InputError, whole_number
from heistjax.reference import Plain, checks
from heistjax.reference.heist import codes, notation
from heistjax.reference.heist.board import Board, make_board, smallest_side, written_board
from heistjax.reference.heist.fog import Fog
from heistjax.reference.heist.tiles import Tile, neighbours
from heistjax.reference.rng import below, draw
from heistjax.reference.tiles import manhattan

SEATS = range(len(codes.ROLES))
RADII = (8, 2, 2, 2)  # of the square that each seat casts rays to
MUSCLE_REACH = 2
STUN = 8  # the moves that a knocked-out guard misses
GUARD_STREAMS = 20  # guard g draws from stream 20 + g


@dataclass
class Guard:
    position: Tile
    stun: int = 0

    @property
    def awake(self) -> bool:
        return self.stun == 0


class Engine:
    """Four specialists in a fogged building, whose tasks unlock one after another."""

    def __init__(
        self,
        seed: int,
        *,
        side: int = 50,
        min_rooms: int = 8,
        max_rooms: int = 12,
        guards: int | None = None,  # 4, or as many as `board` shows
        board: str = "",
        max_ticks: int = 500,
        step_cost: float = 0.01,
        tag_bonus: float = 0.5,
        disable_bonus: float = 2.0,
        secure_bonus: float = 2.0,
        win_reward: float = 10.0,
        alarm_penalty: float = 10.0,
        shared_reward: bool = True,
    ) -> None:
        self.seed = whole_number("seed", seed, 0, LAST_SEED)
        self.max_ticks = whole_number("max_ticks", max_ticks, 1, 5000)
        self.step_cost = checks.amount("step_cost", step_cost, 1000)
        self.tag_bonus = checks.amount("tag_bonus", tag_bonus, 1000)
        self.disable_bonus = checks.amount("disable_bonus", disable_bonus, 1000)
        self.secure_bonus = checks.amount("secure_bonus", secure_bonus, 1000)
        self.win_reward = checks.amount("win_reward", win_reward, 1000)
        self.alarm_penalty = checks.amount("alarm_penalty", alarm_penalty, 1000)
        self.shared_reward = checks.flag("shared_reward", shared_reward)
        text = notation.parse(board) if notation.normalise(board) else None
        usual = len(text.posts) if text else 4
        guards = whole_number("guards", usual if guards is None else guards, 0, 8)
        if text:
            self.begin(written_board(self.seed, text, guards))
        else:
            self.begin(self._drawn_board(side, min_rooms, max_rooms, guards))

    def _drawn_board(self, side: int, min_rooms: int, max_rooms: int, guards: int) -> Board:
        return make_board(self.seed, *_sizes(side, min_rooms, max_rooms), guards)

    def begin(self, layout: Board) -> None:
        """Start the episode afresh, on `layout`."""
        self.layout = layout
        self.tick = 0
        self.positions = list(layout.starts)
        self.guards = [Guard(start) for start in layout.guard_starts]
        self.tagged = False
        self.hacks = 0
        self.secured = False
        self.knockouts = 0
        self.caught = [False for _ in SEATS]
        self.returns = [0.0 for _ in SEATS]
        self.ending = codes.RUNNING
        self.fog = Fog(layout)
        self._lift_fog()

    # One tick.

    def step(self, actions: Plain) -> Plain:
        rewards = [0.0 for _ in SEATS]
        if self.ending == codes.RUNNING:
            # Every choice is checked before any takes effect, so seat order cannot matter.
            choices = [self._admit(seat, actions[codes.ROLES[seat]]["action"][0]) for seat in SEATS]
            bonuses = [self._act(seat, choices[seat]) for seat in SEATS]
            walkers = self._move_guards()
            self._catch(walkers)
            self._lift_fog()
            self._end()
            rewards = self._pay(bonuses)
        return {
            "reward": {role: [rewards[seat]] for seat, role in enumerate(codes.ROLES)},
            "terminated": self.ending in (codes.WON, codes.ALARM),
            "truncated": self.ending == codes.TIMEOUT,
            "metrics": self.metrics(),
        }

    def _admit(self, seat: int, given: int) -> int:
        """Returns the choice if the seat's mask allows it, and otherwise a wait."""
        choice = int(given)
        if choice == codes.INTERACT:
            return choice if self._can_interact(seat) else codes.WAIT
        if (
            0 <= choice < codes.WAIT
            and neighbours(self.positions[seat])[choice] in self.layout.floor
        ):
            return choice
        return codes.WAIT

    def _act(self, seat: int, choice: int) -> float:
        """Play one seat's choice, and return the bonus that it earned."""
        if choice == codes.INTERACT:
            return (self._tag, self._hack, self._knock_out, self._secure)[seat]()
        if choice != codes.WAIT:
            self.positions[seat] = neighbours(self.positions[seat])[choice]
        return 0.0

    def _tag(self) -> float:
        self.tagged = True
        return self.tag_bonus

    def _hack(self) -> float:
        self.hacks += 1
        return self.disable_bonus if self.disabled else 0.0

    def _knock_out(self) -> float:
        muscle = self.positions[codes.MUSCLE]
        # Of several equally near, `min` takes the first, which is the lowest-numbered.
        nearest = min(self._targets(), key=lambda guard: manhattan(guard.position, muscle))
        nearest.stun = STUN
        self.knockouts += 1
        return 0.0

    def _secure(self) -> float:
        self.secured = True
        self.fog.remove(self.layout.loot)
        return self.secure_bonus

    def _move_guards(self) -> list[Guard]:
        """Move the guards that are awake, and return them."""
        walkers = []
        for number, guard in enumerate(self.guards):
            if guard.awake:
                ways = [tile for tile in neighbours(guard.position) if tile in self.layout.floor]
                guard.position = ways[below(self._draw(number), len(ways))]
                walkers.append(guard)
            else:
                guard.stun -= 1
        return walkers

    def _draw(self, guard: int) -> int:
        return draw(self.seed, GUARD_STREAMS + guard, self.tick)

    def _catch(self, walkers: list[Guard]) -> None:
        for guard in walkers:
            for seat, position in enumerate(self.positions):
                if manhattan(guard.position, position) <= 1:
                    self.caught[seat] = True

    def _lift_fog(self) -> None:
        for position, radius in zip(self.positions, RADII, strict=True):
            self.fog.look(position, radius)

    def _end(self) -> None:
        self.tick += 1
        if any(self.caught):
            self.ending = codes.ALARM
        elif self.secured and all(position == self.layout.exit for position in self.positions):
            self.ending = codes.WON
        elif self.tick >= self.max_ticks:
            self.ending = codes.TIMEOUT

    def _pay(self, bonuses: list[float]) -> list[float]:
        rewards = [self._reward(seat, bonuses) for seat in SEATS]
        self.returns = [self.returns[seat] + rewards[seat] for seat in SEATS]
        return rewards

    def _reward(self, seat: int, bonuses: list[float]) -> float:
        reward = (sum(bonuses) if self.shared_reward else bonuses[seat]) - self.step_cost
        if self.ending == codes.WON:
            reward += self.win_reward
        if self.ending == codes.ALARM and (self.shared_reward or self.caught[seat]):
            reward -= self.alarm_penalty
        return reward

    # What follows from the state.

    @property
    def disabled(self) -> bool:
        return self.hacks == codes.HACKS_NEEDED

    def _can_interact(self, seat: int) -> bool:
        if seat == codes.SCOUT:
            return not self.tagged and self._is_beside(codes.SCOUT, self.layout.terminal)
        if seat == codes.HACKER:
            is_due = self.tagged and not self.disabled
            return is_due and self._is_beside(codes.HACKER, self.layout.terminal)
        if seat == codes.EXTRACTOR:
            is_due = self.disabled and not self.secured
            return is_due and self._is_beside(codes.EXTRACTOR, self.layout.loot)
        return bool(self._targets())

    def _is_beside(self, seat: int, tile: Tile) -> bool:
        return manhattan(self.positions[seat], tile) <= 1

    def _targets(self) -> list[Guard]:
        """Returns the guards that the muscle could knock out, in the order of their numbers."""
        return [
            guard
            for guard in self.guards
            if manhattan(guard.position, self.positions[codes.MUSCLE]) <= MUSCLE_REACH
            and guard.awake
            and guard.position in self.fog.revealed
        ]

    # What the agents see.

    def observe(self) -> Plain:
        terminal = int(self.tagged) + int(self.disabled)
        progress = [terminal, int(self.secured), int(self.ending == codes.ALARM), self.tick]
        figures = self._figures()
        views = {}
        for seat, role in enumerate(codes.ROLES):
            legal = self._legal(seat)
            views[role] = {
                "obs": {
                    "observation": [self._window(seat, figures)],
                    "action_mask": [[1 if allowed else 0 for allowed in legal]],
                    "global_state": [progress[:]],
                },
                "legal": {"action": [legal]},
                "active": [True],
            }
        return views

    def _legal(self, seat: int) -> list[bool]:
        moves = [tile in self.layout.floor for tile in neighbours(self.positions[seat])]
        return [*moves, True, self._can_interact(seat)]

    def _figures(self) -> list[tuple[Tile, int, int | None]]:
        """Returns the tile, code and seat of everyone out of the fog. Later ones cover earlier."""
        guards = [guard for guard in self.guards if guard.position in self.fog.revealed]
        return [
            *[(guard.position, codes.KNOCKED_OUT, None) for guard in guards if not guard.awake],
            *[(position, codes.ALLY, seat) for seat, position in enumerate(self.positions)],
            *[(guard.position, codes.GUARD, None) for guard in guards if guard.awake],
        ]

    def _window(self, seat: int, figures: list[tuple[Tile, int, int | None]]) -> list[list[int]]:
        x, y = self.positions[seat]
        window = self.fog.window((x, y))
        for (column, row), code, who in figures:
            if abs(column - x) <= codes.SIGHT and abs(row - y) <= codes.SIGHT and who != seat:
                window[row - y + codes.SIGHT][column - x + codes.SIGHT] = code
        return window

    # What traces record.

    def board(self) -> Plain:
        layout, side = self.layout, self.layout.side
        return {
            "floor": [[int((x, y) in layout.floor) for x in range(side)] for y in range(side)],
            "terminal": list(layout.terminal),
            "loot": list(layout.loot),
            "exit": list(layout.exit),
            "starts": [list(start) for start in layout.starts],
            "guard_starts": [list(start) for start in layout.guard_starts],
            "rooms": layout.rooms,
        }

    def snapshot(self) -> Plain:
        return {
            "tick": self.tick,
            "positions": [list(position) for position in self.positions],
            "guards": [list(guard.position) for guard in self.guards],
            "stun": [guard.stun for guard in self.guards],
            "tagged": self.tagged,
            "hacks": self.hacks,
            "secured": self.secured,
            "knockouts": self.knockouts,
            "caught": self.caught[:],
            "revealed": self.fog.words(),
            "ending": self.ending,
        }

    def metrics(self) -> Plain:
        return {
            "success": self.ending == codes.WON,
            "alarm": self.ending == codes.ALARM,
            "timeout": self.ending == codes.TIMEOUT,
            "tagged": self.tagged,
            "disabled": self.disabled,
            "secured": self.secured,
            "knockouts": self.knockouts,
            "ticks": self.tick,
            **{f"caught_{role}": self.caught[seat] for seat, role in enumerate(codes.ROLES)},
            **{f"return_{role}": self.returns[seat] for seat, role in enumerate(codes.ROLES)},
        }


def _sizes(side: int, min_rooms: int, max_rooms: int) -> tuple[int, int, int]:
    side = whole_number("side", side, 11, 64)
    min_rooms = whole_number("min_rooms", min_rooms, 1, 25)
    max_rooms = whole_number("max_rooms", max_rooms, min_rooms, 25)
    if side < (least := smallest_side(max_rooms)):
        raise InputError(f"{max_rooms} rooms need a side of at least {least}, not {side}")
    return side, min_rooms, max_rooms
