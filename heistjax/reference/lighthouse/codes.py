"""The numbers that stand for moves, orders, statuses, endings and tiles."""

RUNNERS = 3

NORTH, EAST, SOUTH, WEST, WAIT = range(5)
DIRECTIONS = (NORTH, EAST, SOUTH, WEST)  # clockwise, so a right turn adds 1
MOVE_COUNT = 5

NO_ORDER = 0  # any other order is a move plus 1
ORDER_COUNT = 6
ORDER_HEADS = ("order_1", "order_2", "order_3")

ACTIVE, ESCAPED, DROWNED = range(3)
RUNNING, COMPLETE, TIMEUP = range(3)

FLOOR, WALL, WATER, KEY, EXIT_SHUT, EXIT_OPEN, FIRST_RUNNER = range(7)
SELF = FIRST_RUNNER + RUNNERS
