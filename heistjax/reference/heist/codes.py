"""The names and numbers that actions, views and traces are written in."""

ROLES = ("scout", "hacker", "muscle", "extractor")
SCOUT, HACKER, MUSCLE, EXTRACTOR = range(4)

UP, DOWN, LEFT, RIGHT, WAIT, INTERACT = range(6)
FOG, FLOOR, WALL, TERMINAL, LOOT, EXIT, GUARD, ALLY, KNOCKED_OUT = range(-1, 8)
RUNNING, WON, ALARM, TIMEOUT = range(4)

SIGHT = 2  # a view reaches this far from its agent, along each axis
HACKS_NEEDED = 3
