"""The game's settings, codes and roles. Tiles, agents and actions are numbered as in HEIST."""

from heistjax import Feature, Head, Node, Role, setting
from heistjax.games.heist.rules import ACTIONS, AGENTS, WAIT, amount

MOST_TICKS, MOST_ALARM = 10_000, 1000
ABSENT = -1  # the tile of a door that found no corridor

FOG, FLOOR, WALL, TERMINAL, LOOT, EXIT, GUARD, ALLY, CAMERA, DOOR, MARKER = range(-1, 10)
PATROL, SEARCH, HUNT = range(3)
RUNNING, WON, ALARM, TIMEOUT = range(4)

SIGHT, SCOUT_SIGHT, GUARD_SIGHT, CAMERA_SIGHT = 3, 8, 8, 12
WINDOW = 2 * SIGHT + 1
TAG_REACH, MUSCLE_REACH, EXIT_REACH = 8, 2, 3
HACKS, PATIENCE, HUNTING_ALARM = 3, 6, 50

# What raises the alarm, in points.
HACK, BROKEN_HACK, OPENING, KNOCKOUT, OVERDUE = 1, 1, 3, 5, 15
NEW_CONTACT, CONTACT, ON_CAMERA = 10, 1.5, 0.1
UNSCALED_SIDE = 17  # on a larger board, a point counts for less


class Rules(Node):
    """The traced settings."""

    max_ticks: int = setting(5000, "most ticks in an episode", low=1, high=MOST_TICKS)
    alarm_limit: float = setting(175.0, "the meter at which the team loses", low=1, high=MOST_ALARM)
    time_cost: float = amount(2.0, "taken from everyone over the whole tick limit")
    alarm_cost: float = amount(0.01, "taken from everyone for each unit that the meter gains")
    task_reward: float = amount(1.0, "multiplies what each job pays its doer")
    homing_reward: float = amount(0.2, "paid to a free agent for each step nearer the exit")
    win_reward: float = amount(15.0, "everyone's reward on the tick of a win")
    alarm_penalty: float = amount(10.0, "what everyone loses on the tick when the meter fills")


def roles(compass: bool) -> tuple[Role, ...]:
    features = (
        Feature("observation", (WINDOW, WINDOW), FOG, MARKER, categorical=True),
        Feature("action_mask", (len(ACTIONS),), 0, 1),
        Feature("role", (len(AGENTS),), 0, 1),
        *[Feature("compass", (2,), -1, 1, "float32")] * compass,
    )
    return tuple(Role(name, (name,), (Head("action", ACTIONS, WAIT),), features) for name in AGENTS)


def state_features(side: int, guards: int, cameras: int, doors: int) -> tuple[Feature, ...]:
    def tiles(name: str, *count: int, low: int = 0) -> Feature:
        return Feature(name, (*count, 2), low, side - 1)

    return (
        Feature("floor", (side, side), 0, 1),
        *map(tiles, ("terminal", "loot", "exit")),
        tiles("cameras", cameras),
        tiles("doors", doors, low=ABSENT),
        tiles("starts", len(AGENTS)),
        tiles("guard_starts", guards),
        Feature("tick", (), 0, MOST_TICKS, "int16"),
        tiles("positions", len(AGENTS)),
        Feature("anchor", (len(AGENTS),), 0, 2 * side, "int16"),
        tiles("guards", guards),
        tiles("target", guards),
        Feature("down", (guards,), 0, 1),
        Feature("mode", (guards,), 0, HUNT, categorical=True),
        Feature("patience", (guards,), 0, PATIENCE),
        Feature("contact", (guards,), 0, 1),
        Feature("alarm", (), 0, MOST_ALARM, "float32"),
        Feature("hacks", (), 0, HACKS),
        Feature("secured", (), 0, 1),
        Feature("countdown", (), 0, MOST_TICKS // 2, "int16"),
        Feature("tagged", (3 + cameras + doors,), 0, 1),
        Feature("shut", (doors,), 0, 1),
        Feature("revealed", (side, side), 0, 1, packed=True),
        Feature("ending", (), 0, TIMEOUT, categorical=True),
    )
