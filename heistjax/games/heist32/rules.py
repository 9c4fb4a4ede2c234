"""HEIST/32's settings, codes and role. A tile is y * WIDTH + x."""

from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.nodes import Node
from heistjax.core import Feature, Head, Role, Word

WIDTH, HEIGHT = 15, 11
SIZE = WIDTH * HEIGHT
THIEVES = PATROLS = 2
SIGHT = 3
WINDOW = 2 * SIGHT + 1
CORNER = SIGHT * WIDTH + SIGHT  # tiles from the first cell of a window to its middle
LONGEST_ROUTE = 8

ACTS = ("north", "south", "east", "west", "wait", "use")
NORTH, SOUTH, EAST, WEST, WAIT, USE = range(6)
STEPS = (-WIDTH, WIDTH, 1, -1)  # what each move adds to a tile

PLACES = "ABk+V$E"
SWITCH_A, SWITCH_B, CARD, DOOR, VAULT, LOOT, EXIT = range(7)

GLYPHS = f"#.{PLACES}/vg"
WALL, FLOOR, FIRST_PLACE = range(3)
OPEN_DOOR, OPEN_VAULT, PATROL = range(9, 12)

TOKENS = ("silence", "R", "?d", "!d", "!k", "P", *PLACES)
SILENCE, READY, ASK_DOOR, DOOR_DONE, HAVE_CARD, PRESS_AT, FIRST_FACT = range(7)
LONGEST_DELAY = 32
HEARD = ("heard", "heard_column", "heard_row", "heard_tick")  # the features that carry a token

RUNNING, ESCAPED, EMPTY_HANDED, BUSTED, TIMEOUT = range(5)

PREVIEW = 3  # how far ahead a thief on A sees the timelock open

MOST_TICKS = 960  # so that the tick of a `P` never has four digits
MOST_BUDGET = 5000
MOST_POINTS = 1400  # just under the highest limit, plus the most that one tick can add


def _reward(default: float, event: str) -> float:
    value: float = setting(default, f"paid when {event}", low=-100, high=100)
    return value


class Rules(Node):
    """The traced settings."""

    budget: int = setting(32, "characters that each thief may send", low=0, high=MOST_BUDGET)
    alarm_limit: int = setting(12, "alarm points that end the heist", low=1, high=1000)
    press_points: int = setting(5, "alarm points for a press that opens nothing", low=0, high=100)
    patrol_points: int = setting(1, "alarm points for a tick beside a patrol", low=0, high=100)
    max_ticks: int = setting(400, "most ticks in an episode", low=1, high=MOST_TICKS)
    escape_reward: float = _reward(1.0, "both escape with the loot")
    keycard_bonus: float = _reward(0.0, "the keycard is taken")
    door_bonus: float = _reward(0.0, "the door opens")
    vault_bonus: float = _reward(0.0, "the vault opens")
    loot_bonus: float = _reward(0.0, "the loot is lifted")
    out_bonus: float = _reward(0.0, "both have left")

    @property
    def promised(self) -> tuple[int, int]:
        """The first and the number of the ticks among which the timelock opens at least once."""
        return 128, 160

    def opens(self, draw: Array) -> Array:
        """Returns whether a tick with this draw is open."""
        return draw < 2**27


def _numbers(count: int) -> tuple[str, ...]:
    return ("none", *map(str, range(1, count)))


HEADS = (
    Head("act", ACTS, idle=WAIT),
    Head("token", TOKENS, idle=SILENCE),
    Head("column", _numbers(WIDTH - 1), idle=0),
    Head("row", _numbers(HEIGHT - 1), idle=0),
    Head("delay", _numbers(LONGEST_DELAY + 1), idle=0),
)


def role(timelock: bool) -> Role:
    features = (
        Feature("window", (WINDOW, WINDOW), 0, PATROL, categorical=True),
        Feature("position", (2,), -1, WIDTH - 2),
        Feature("seat", (), 0, 1),
        Feature("tick", (), 0, MOST_TICKS, "int16"),
        Feature("has_card", (), 0, 1),
        Feature("has_loot", (), 0, 1),
        Feature("budget", (), 0, MOST_BUDGET, "int16"),
        Feature("alarm", (), 0, MOST_POINTS, "int16"),
        Feature("vault_open", (), 0, 1),
        Feature("heard", (), 0, len(TOKENS) - 1, categorical=True),
        Feature("heard_column", (), 0, WIDTH - 2),
        Feature("heard_row", (), 0, HEIGHT - 2),
        Feature("heard_tick", (), 0, MOST_TICKS + LONGEST_DELAY, "int16"),
    )
    preview = (Feature("timelock", (), -1, PREVIEW, categorical=True),) if timelock else ()
    return Role("thief", ("thief_1", "thief_2"), HEADS, features + preview)


def words() -> list[Word]:
    """Returns each act with each control token. `P` goes as far ahead as the timelock shows."""
    tokens = [{"token": token} for token in range(PRESS_AT)]
    tokens += [{"token": PRESS_AT, "delay": delay} for delay in range(1, PREVIEW + 1)]
    return [{"act": act, **token} for token in tokens for act in range(len(ACTS))]


STATE_FEATURES = (
    Feature("floor", (HEIGHT, WIDTH), 0, 1),
    Feature("places", (len(PLACES), 2), 0, WIDTH - 2),
    Feature("starts", (THIEVES, 2), 0, WIDTH - 2),
    Feature("routes", (PATROLS, LONGEST_ROUTE, 2), -1, WIDTH - 2),
    Feature("first_steps", (PATROLS,), 0, 2 * LONGEST_ROUTE - 3),
    Feature("extra_tick", (), -1, MOST_TICKS, "int16"),
    Feature("tick", (), 0, MOST_TICKS, "int16"),
    Feature("positions", (THIEVES, 2), -1, WIDTH - 2),
    Feature("patrols", (PATROLS, 2), -1, WIDTH - 2),
    *(Feature(name, (THIEVES,), 0, 1) for name in ("has_card", "has_loot")),
    *(Feature(name, (), 0, 1) for name in ("card_taken", "door_open", "vault_open", "loot_taken")),
    Feature("press_alarm", (THIEVES,), 0, MOST_POINTS, "int16"),
    Feature("patrol_alarm", (THIEVES,), 0, MOST_POINTS, "int16"),
    Feature("fact_chars", (THIEVES,), 0, MOST_BUDGET, "int16"),
    Feature("control_chars", (THIEVES,), 0, MOST_BUDGET, "int16"),
    Feature("sent", (THIEVES, 4), 0, MOST_TICKS + LONGEST_DELAY, "int16"),
    Feature("phase", (), 0, 5, categorical=True),
    Feature("ending", (), 0, TIMEOUT, categorical=True),
)
