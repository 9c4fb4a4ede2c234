"""HEIST's settings, codes and roles. A tile is y * STRIDE + x, whatever the board's side."""

from heistjax._util.settings import setting
from heistjax._xla.nodes import Node
from heistjax.core import Feature, Head, Role

STRIDE = 64  # also the greatest side
MOST_TICKS = 5000

AGENTS = ("scout", "hacker", "muscle", "extractor")
SCOUT, HACKER, MUSCLE, EXTRACTOR = range(4)

ACTIONS = ("up", "down", "left", "right", "wait", "interact")
UP, DOWN, LEFT, RIGHT, WAIT, INTERACT = range(6)
STEPS = (-STRIDE, STRIDE, -1, 1)  # what each move adds to a tile

FOG, FLOOR, WALL, TERMINAL, LOOT, EXIT, GUARD, ALLY, KNOCKED_OUT = range(-1, 8)

SIGHT, SCOUT_SIGHT = 2, 8
WINDOW = 2 * SIGHT + 1
HACKS = 3
STUN = 8
MUSCLE_REACH = 2

RUNNING, WON, ALARM, TIMEOUT = range(4)


def amount(default: float, meaning: str) -> float:
    """Declare a setting that is a reward or a cost."""
    value: float = setting(default, meaning, low=-1000, high=1000)
    return value


class Rules(Node):
    """The traced settings."""

    max_ticks: int = setting(500, "most ticks in an episode", low=1, high=MOST_TICKS)
    step_cost: float = amount(0.01, "taken from everyone on every tick")
    tag_bonus: float = amount(0.5, "paid when the terminal is tagged")
    disable_bonus: float = amount(2.0, "paid when the terminal is disabled")
    secure_bonus: float = amount(2.0, "paid when the loot is secured")
    win_reward: float = amount(10.0, "paid to everyone for a win")
    alarm_penalty: float = amount(10.0, "taken when the alarm sounds")
    shared_reward: bool = setting(True, "if false, bonuses and the penalty are each agent's own")


_FEATURES = (
    Feature("observation", (WINDOW, WINDOW), FOG, KNOCKED_OUT, categorical=True),
    Feature("action_mask", (len(ACTIONS),), 0, 1),
    Feature("global_state", (4,), 0, MOST_TICKS, "int16"),
)
ROLES = tuple(Role(name, (name,), (Head("action", ACTIONS, WAIT),), _FEATURES) for name in AGENTS)


def state_features(side: int, max_rooms: int, guards: int) -> tuple[Feature, ...]:
    def tiles(name: str, *count: int) -> Feature:
        return Feature(name, (*count, 2), 0, side - 1)

    return (
        Feature("floor", (side, side), 0, 1),
        *map(tiles, ("terminal", "loot", "exit")),
        tiles("starts", len(AGENTS)),
        tiles("guard_starts", guards),
        Feature("rooms", (), 0, max_rooms),
        Feature("tick", (), 0, MOST_TICKS, "int16"),
        tiles("positions", len(AGENTS)),
        tiles("guards", guards),
        Feature("stun", (guards,), 0, STUN),
        Feature("tagged", (), 0, 1),
        Feature("hacks", (), 0, HACKS),
        Feature("secured", (), 0, 1),
        Feature("knockouts", (), 0, MOST_TICKS, "int16"),
        Feature("caught", (len(AGENTS),), 0, 1),
        Feature("revealed", (side, side), 0, 1, packed=True),
        Feature("ending", (), 0, TIMEOUT, categorical=True),
    )
