"""The board's size, and the numbers that stand for acts, tokens, tiles and endings."""

WIDTH, HEIGHT = 15, 11
SIGHT = 3  # in tiles, each way
LONGEST_ROUTE = 8

NORTH, SOUTH, EAST, WEST, WAIT, USE = range(6)
DIRECTIONS = (NORTH, SOUTH, EAST, WEST)

SILENCE, READY, ASK_DOOR, DOOR_DONE, HAVE_CARD, PRESS_AT, FIRST_FACT = range(7)
PLACE_GLYPHS = "ABk+V$E"  # also the order of the facts

IDLE = {"act": WAIT, "token": SILENCE, "column": 0, "row": 0, "delay": 0}  # by head

GLYPHS = "#.ABk+V$E/vg"  # by tile code
WALL, FLOOR, FIRST_PLACE = range(3)
DOOR_OPEN, VAULT_OPEN, PATROL = range(9, 12)

RUNNING, ESCAPED, EMPTY_HANDED, BUSTED, TIMEOUT = range(5)
