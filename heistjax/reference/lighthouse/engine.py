"""One episode of Lighthouse. `Engine.step` lists the rules of a tick in the order they apply."""

from dataclasses import dataclass

from heistjax.errors import InputError
from heistjax.reference import Plain, rng
from heistjax.reference.lighthouse import codes, notation
from heistjax.reference.lighthouse.board import make_board
from heistjax.reference.lighthouse.tiles import NOWHERE, moved
from heistjax.reference.tiles import Tile

Picture = list[list[int]]  # rows of tile codes, top first


@dataclass
class Runner:
    position: Tile
    status: int = codes.ACTIVE
    keys_held: int = 0
    last_move: int = codes.WAIT
    blocked: bool = False

    @property
    def active(self) -> bool:
        return self.status == codes.ACTIVE

    def leave(self, status: int) -> None:
        self.status = status
        self.position = NOWHERE


class Engine:
    """A keeper who sees all but can only talk, three runners in a maze, and a rising tide."""

    def __init__(
        self,
        seed: int,
        *,
        width: int = 11,
        height: int = 9,
        key_count: int = 3,
        board: str = "",
        tide_delay: int = 10,
        tide_period: int = 7,
        max_ticks: int = 45,
    ) -> None:
        if board := notation.normalise(board):
            width, height, key_count = notation.sizes(board).values()
        self.width = _checked("width", width, notation.WIDTHS)
        self.height = _checked("height", height, notation.HEIGHTS)
        self.key_count = _checked("key_count", key_count, notation.KEY_COUNTS)
        self.tide_delay = _checked("tide_delay", tide_delay, range(41))
        self.tide_period = _checked("tide_period", tide_period, range(1, 13))
        self.max_ticks = _checked("max_ticks", max_ticks, range(4, 101))
        self.seed = _checked("seed", seed, range(2**32))
        sizes = self.width, self.height, self.key_count
        self._written = bool(board)
        self.layout = notation.parse(board) if board else make_board(self.seed, *sizes)

        self.tick = 0
        self.clock = 0
        self.runners = [Runner(start) for start in self.layout.starts]
        self.keys_left = set(self.layout.keys)
        self.gate_open = False
        self.orders = [codes.NO_ORDER] * codes.RUNNERS  # the standing message
        self.sent_on: int | None = None  # the tick on which it was sent
        self.messages = 0
        self.ending = codes.RUNNING

    # One tick.

    def step(self, actions: Plain) -> Plain:
        score_before = self.score
        if self.ending == codes.RUNNING:
            message = self._transmission(actions["keeper"])
            self._move_runners(actions["runner"]["move"])
            self._take_keys()
            self._open_gate()
            self._escape()
            self._advance_clock(message)
            self._drown()
            self._deliver(message)
            self._end()
        reward = self.score - score_before
        return {
            "reward": {"keeper": [reward], "runner": [reward] * codes.RUNNERS},
            "terminated": self.ending == codes.COMPLETE,
            "truncated": self.ending == codes.TIMEUP,
            "metrics": self.metrics(),
        }

    def _transmission(self, keeper: Plain) -> list[int] | None:
        """Returns the orders that the keeper sends, or None for silence. Nobody hears them yet."""
        if keeper["transmit"][0] != 1:
            return None
        return [
            _choice(keeper[head][0], codes.ORDER_COUNT, codes.NO_ORDER)
            for head in codes.ORDER_HEADS
        ]

    def _move_runners(self, moves: list[int]) -> None:
        for runner, move in zip(self.runners, moves, strict=True):
            runner.last_move = (
                _choice(move, codes.MOVE_COUNT, codes.WAIT) if runner.active else codes.WAIT
            )
            target = moved(runner.position, runner.last_move)
            runner.blocked = runner.last_move != codes.WAIT and not self._is_passable(target)
            if not runner.blocked:
                runner.position = target

    def _take_keys(self) -> None:
        for runner in self._active_runners():
            if runner.position in self.keys_left:
                self.keys_left.remove(runner.position)
                runner.keys_held += 1

    def _open_gate(self) -> None:
        if not self.keys_left:
            self.gate_open = True

    def _escape(self) -> None:
        for runner in self._active_runners():
            if self.gate_open and runner.position == self.layout.exit:
                runner.leave(codes.ESCAPED)

    def _advance_clock(self, message: list[int] | None) -> None:
        self.clock += 1 if message is None else 2

    def _drown(self) -> None:
        for runner in self._active_runners():
            if self._is_flooded(runner.position):
                runner.leave(codes.DROWNED)

    def _deliver(self, message: list[int] | None) -> None:
        if message is not None:
            self.orders = message
            self.sent_on = self.tick
            self.messages += 1
        self.tick += 1

    def _end(self) -> None:
        if not self._active_runners() or self.clock >= self.flood_clock:
            self.ending = codes.COMPLETE
        elif self.tick >= self.max_ticks:
            self.ending = codes.TIMEUP

    # What follows from the state.

    @property
    def waterline(self) -> int:
        """The top flooded row, or the height while all is dry."""
        flooded_rows = (self.clock - self.tide_delay) // self.tide_period
        return self.height - min(max(flooded_rows, 0), self.height)

    @property
    def flood_clock(self) -> int:
        return self.tide_delay + self.height * self.tide_period

    @property
    def message_age(self) -> int:
        return -1 if self.sent_on is None else self.tick - self.sent_on

    @property
    def team_keys(self) -> int:
        return self.key_count - len(self.keys_left)

    @property
    def score(self) -> float:
        """The score if the episode ended now. This order of operations rounds as the original's."""
        escaped = self._count(codes.ESCAPED)
        score = 6 * (self.team_keys / self.key_count) + 10 * escaped
        if escaped == codes.RUNNERS:
            score += 6 * max(1 - self.clock / self.flood_clock, 0)
        return score

    def _is_flooded(self, tile: Tile) -> bool:
        return tile[1] >= self.waterline

    def _is_passable(self, tile: Tile) -> bool:
        return tile in self.layout.floor and not self._is_flooded(tile)

    def _active_runners(self) -> list[Runner]:
        return [runner for runner in self.runners if runner.active]

    def _count(self, status: int) -> int:
        return sum(runner.status == status for runner in self.runners)

    # What the seats see.

    def observe(self) -> Plain:
        picture = self._picture()
        return {
            "keeper": _by_seat([self._keeper_view(picture)]),
            "runner": _by_seat([self._runner_view(seat, picture) for seat in range(codes.RUNNERS)]),
        }

    def _picture(self) -> Picture:
        """Returns the whole board, painted in layers: each hides those before it."""
        picture = [[codes.WALL] * self.width for _ in range(self.height)]
        waterline = self.waterline
        for x, y in self.layout.floor:
            picture[y][x] = codes.FLOOR if y < waterline else codes.WATER
        for x, y in self.keys_left:
            picture[y][x] = codes.KEY if y < waterline else codes.WATER
        x, y = self.layout.exit
        picture[y][x] = codes.EXIT_OPEN if self.gate_open else codes.EXIT_SHUT
        for seat in reversed(range(codes.RUNNERS)):
            if self.runners[seat].active:
                x, y = self.runners[seat].position
                picture[y][x] = codes.FIRST_RUNNER + seat
        return picture

    def _window(self, runner: Runner, picture: Picture) -> Picture:
        if not runner.active:
            return [[codes.WALL] * 3 for _ in range(3)]
        x, y = runner.position
        # The exit is the only floor in the border, so a window can leave the board only at the top.
        window = [
            picture[row][x - 1 : x + 2] if row >= 0 else [codes.WALL] * 3
            for row in (y - 1, y, y + 1)
        ]
        window[1][1] = codes.SELF
        return window

    def _known_to_all(self) -> Plain:
        return {
            "tick": self.tick,
            "max_ticks": self.max_ticks,
            "gate_open": int(self.gate_open),
            "orders": list(self.orders),
            "message_age": self.message_age,
        }

    def _keeper_view(self, picture: Picture) -> Plain:
        obs = {
            "map": picture,
            "exit": list(self.layout.exit),
            "keys": [list(key if key in self.keys_left else NOWHERE) for key in self.layout.keys],
            "positions": [list(runner.position) for runner in self.runners],
            "status": [runner.status for runner in self.runners],
            "keys_held": [runner.keys_held for runner in self.runners],
            "last_move": [runner.last_move for runner in self.runners],
            "blocked": [int(runner.blocked) for runner in self.runners],
            "clock": self.clock,
            "waterline": self.waterline,
            "tide_delay": self.tide_delay,
            "tide_period": self.tide_period,
            **self._known_to_all(),
        }
        legal = {"transmit": [True, True]} | {
            head: [True] * codes.ORDER_COUNT for head in codes.ORDER_HEADS
        }
        return {"obs": obs, "legal": legal, "active": True}

    def _runner_view(self, seat: int, picture: Picture) -> Plain:
        runner = self.runners[seat]
        obs = {
            "window": self._window(runner, picture),
            "seat": seat,
            "keys_held": runner.keys_held,
            "team_keys": self.team_keys,
            "key_count": self.key_count,
            "last_move": runner.last_move,
            "blocked": int(runner.blocked),
            **self._known_to_all(),
        }
        legal = {"move": [runner.active or move == codes.WAIT for move in range(codes.MOVE_COUNT)]}
        return {"obs": obs, "legal": legal, "active": runner.active}

    # What traces record.

    def board(self) -> Plain:
        floor = self.layout.floor
        return {
            "floor": [
                [int((x, y) in floor) for x in range(self.width)] for y in range(self.height)
            ],
            "exit": list(self.layout.exit),
            "starts": [list(start) for start in self.layout.starts],
            "keys": [list(key) for key in self.layout.keys],
        }

    def held_out(self) -> bool:
        """Returns whether training must pass over this board."""
        tiles = sum(1 << y * self.width + x for x, y in set(self.layout.floor) - {self.layout.exit})
        words = [tiles >> at & 0xFFFFFFFF for at in range(0, self.width * self.height, 32)]
        digest = 0
        for word in [self.seed] if self._written else words:
            digest = rng.draw(digest, 0, word)
        return digest >> 29 == 0

    def snapshot(self) -> Plain:
        return {
            "tick": self.tick,
            "clock": self.clock,
            "waterline": self.waterline,
            "positions": [list(runner.position) for runner in self.runners],
            "status": [runner.status for runner in self.runners],
            "last_move": [runner.last_move for runner in self.runners],
            "blocked": [runner.blocked for runner in self.runners],
            "keys_held": [runner.keys_held for runner in self.runners],
            "keys_left": [key in self.keys_left for key in self.layout.keys],
            "gate_open": self.gate_open,
            "orders": list(self.orders),
            "message_age": self.message_age,
            "messages": self.messages,
            "ending": self.ending,
        }

    def metrics(self) -> Plain:
        return {
            "score": self.score,
            "success": self._count(codes.ESCAPED) == codes.RUNNERS,
            "keys": self.team_keys,
            "escaped": self._count(codes.ESCAPED),
            "drowned": self._count(codes.DROWNED),
            "messages": self.messages,
            "ticks": self.tick,
            "clock": self.clock,
        }


def _checked(name: str, value: int, allowed: range) -> int:
    """Check `value` and return it as a Python int, so that the generator's sums never wrap."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or int(value) not in allowed:
        kind = "an odd" if allowed.step == 2 else "a whole"
        raise InputError(
            f"{name} must be {kind} number from {allowed[0]} to {allowed[-1]}, not {value!r}"
        )
    return int(value)


def _choice(chosen: int, count: int, idle: int) -> int:
    return int(chosen) if 0 <= chosen < count else idle


def _by_seat(views: list[Plain]) -> Plain:
    """Returns one role's views, with a seat axis on every value."""
    return {
        "obs": {name: [view["obs"][name] for view in views] for name in views[0]["obs"]},
        "legal": {name: [view["legal"][name] for view in views] for name in views[0]["legal"]},
        "active": [view["active"] for view in views],
    }
