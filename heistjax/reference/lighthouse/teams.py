"""The original game's scripted players. Each acts from its own seat's view and its own memory."""

from heistjax.reference import Plain, Policy
from heistjax.reference.lighthouse import codes
from heistjax.reference.lighthouse.tiles import moved
from heistjax.reference.tiles import Tile, distances

AHEAD, RIGHT, BACK, LEFT = range(4)  # quarter turns clockwise
ORDER_LIFE = 3  # the greatest age at which wallhug still obeys a message


class Wallhug:
    """A runner that obeys a fresh order, and otherwise keeps its left hand on the wall."""

    def __init__(self) -> None:
        self.heading = codes.NORTH

    def act(self, view: Plain) -> dict[str, int]:
        obs = view["obs"]
        if obs["last_move"] != codes.WAIT:
            self.heading = obs["last_move"]
        order = obs["orders"][obs["seat"]] if obs["message_age"] <= ORDER_LIFE else codes.NO_ORDER
        if order == codes.NO_ORDER:
            move = _first_open(obs["window"], self.heading, (LEFT, AHEAD, RIGHT, BACK))
        elif order - 1 == codes.WAIT:
            move = codes.WAIT
        else:
            move = _first_open(obs["window"], order - 1, (AHEAD, RIGHT, LEFT, BACK))
        return {"move": move}


def _first_open(window: list[list[int]], facing: int, turns: tuple[int, ...]) -> int:
    for turn in turns:
        direction = (facing + turn) % 4
        x, y = moved((1, 1), direction)
        if window[y][x] not in (codes.WALL, codes.WATER):
            return direction
    return codes.WAIT


class Lantern:
    """A keeper that sends each runner towards the nearest key, or else the exit.

    It fills in the order heads on every tick, whether or not it transmits. It learns what was sent
    from its view, so it can take over from another keeper.
    """

    def __init__(self) -> None:
        self.waterline_when_sent: int | None = None
        self.gate_was_open = False
        self.routes: _DryRoutes | None = None

    def act(self, view: Plain) -> dict[str, int]:
        obs = view["obs"]
        if obs["message_age"] == 1:
            self.waterline_when_sent = obs["waterline"]
        if self.routes is None or self.routes.waterline != obs["waterline"]:
            self.routes = _DryRoutes(obs["map"], obs["waterline"])

        runners = {
            seat: (x, y)
            for seat, (x, y) in enumerate(obs["positions"])
            if obs["status"][seat] == codes.ACTIVE
        }
        orders = [codes.NO_ORDER] * codes.RUNNERS
        for seat, target in _targets(obs, runners, self.routes).items():
            orders[seat] = _word(runners[seat], target, self.routes) + 1

        transmit = self._transmits(obs, runners, orders)
        self.gate_was_open = bool(obs["gate_open"])
        return {"transmit": int(transmit), **dict(zip(codes.ORDER_HEADS, orders, strict=True))}

    def _transmits(self, obs: Plain, runners: dict[int, Tile], orders: list[int]) -> bool:
        if obs["message_age"] == 1:
            return False
        if obs["tick"] % 2 == 0:
            return True
        standing, waterline = obs["orders"], obs["waterline"]
        if orders == standing:
            return False
        unaddressed = any(standing[seat] == codes.NO_ORDER for seat in runners)
        stuck = any(obs["blocked"][seat] and standing[seat] != orders[seat] for seat in runners)
        tide_rose = waterline != self.waterline_when_sent
        near_water = any(y + 2 >= waterline for _, y in runners.values())
        gate_just_opened = bool(obs["gate_open"]) and not self.gate_was_open
        return unaddressed or stuck or (tide_rose and near_water) or gate_just_opened


class _DryRoutes:
    """Ways through the maze that keep above one waterline."""

    def __init__(self, picture: list[list[int]], waterline: int) -> None:
        self.waterline = waterline
        self._dry = {
            (x, y)
            for y, row in enumerate(picture[:waterline])
            for x, code in enumerate(row)
            if code != codes.WALL
        }
        self._steps_to: dict[Tile, dict[Tile, int]] = {}

    def distance(self, tile: Tile, target: Tile) -> int | None:
        if target not in self._steps_to:
            self._steps_to[target] = distances(target, self._dry)
        return self._steps_to[target].get(tile)

    def step(self, tile: Tile, target: Tile) -> int:
        """Returns the move that leads one closer, or WAIT when there already or cut off."""
        distance = self.distance(tile, target)
        if distance is None or distance == 0:
            return codes.WAIT
        return next(
            d for d in codes.DIRECTIONS if self.distance(moved(tile, d), target) == distance - 1
        )


def _targets(obs: Plain, runners: dict[int, Tile], routes: _DryRoutes) -> dict[int, Tile]:
    """Match runners with keys, closest pair first. A runner left over makes for the exit."""
    keys = [(x, y) for x, y in obs["keys"] if x >= 0]
    pairs = [
        (distance, seat, place)
        for seat, position in runners.items()
        for place, key in enumerate(keys)
        if (distance := routes.distance(position, key)) is not None
    ]
    matched: dict[int, Tile] = {}
    for _, seat, place in sorted(pairs):
        if seat not in matched and keys[place] not in matched.values():
            matched[seat] = keys[place]
    return {seat: matched.get(seat, tuple(obs["exit"])) for seat in runners}


def _word(position: Tile, target: Tile, routes: _DryRoutes) -> int:
    """Returns the step after next, because a message is heard one tick late."""
    return routes.step(moved(position, routes.step(position, target)), target)


POLICIES: dict[str, type[Policy]] = {"lantern": Lantern, "wallhug": Wallhug}
