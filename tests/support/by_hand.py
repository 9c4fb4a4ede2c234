"""Episodes from the reference engine alone, so that nothing compiles."""

import heistjax
from heistjax.reference.heist32 import Engine
from heistjax.reference.heist32.plans import winning_plan
from heistjax.viewer.play.table import Table

BOARD = """
    ###########
    #A1.2k+B.E#
    #V#.#######
    #$#.......#
    ###########
    patrol none
    patrol none
"""

# Thief 2 fetches the keycard and opens the door. Thief 1 plans its press, so both fall on one tick.
WINNING_KEYS = "a2dedd1pe2edde1sswwdddddddde"


def heist32(budget):
    """A win in which thief 1 says R on every tick that it can pay for."""
    table = Table(heistjax.make("heist32", budget=budget), 3, None)
    for actions in winning_plan(Engine(3)):
        first, second = actions["thief"]["act"]
        table.step({0: {"act": first, "token": 1}, 1: {"act": second}})
    return table.trace


def huddle():
    """HEIST, with all four agents on one tile."""
    return idle(heistjax.make("heist-tiny", board="########\n#&..T$E#\n########"), 1)


def idle(game, ticks):
    table = Table(heistjax.make(game), 1, None)
    for _ in range(ticks):
        table.step({})
    return table.trace
