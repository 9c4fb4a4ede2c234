"""The rules of a tick, in the order that `docs/heist-alarm.md` gives them.

Below `begin` and `play`, every array has a last axis of lanes.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax._xla.bitboards import any_of, select
from heistjax._xla.hints import materialize
from heistjax._xla.lanes import each_lane, fold, gathered, lanewise, numbers
from heistjax._xla.trees import tree_where
from heistjax.games.heist import fog, grids
from heistjax.games.heist.rules import EXTRACTOR, HACKER, INTERACT, MUSCLE, SCOUT, STRIDE, WAIT
from heistjax.games.heist_alarm import guards, sight
from heistjax.games.heist_alarm import rules as r
from heistjax.games.heist_alarm.boards import Board
from heistjax.games.heist_alarm.state import (
    Guards,
    Ledger,
    State,
    first,
    holds,
    least,
    picked,
    some,
    squares,
    step_of,
)


def begin(seed: Array, board: Board) -> State:
    zero, blank = jnp.int32(0), jnp.zeros_like(board.posts)
    clear, no = board.floor, blank != 0
    for door in board.doors:
        clear &= ~_doorway(door, clear)
    unpaid = jnp.zeros_like(board.starts)
    state = State(
        seed=seed,
        tick=zero,
        ending=zero + r.RUNNING,
        board=board,
        clear=clear,
        revealed=jnp.zeros_like(board.floor),
        agents=board.starts,
        anchors=grids.distance(board.starts, board.things[2]),
        guards=Guards(board.posts, no, blank + r.PATROL, blank, blank, no, no),
        alarm=jnp.float32(0),
        hacks=zero,
        secured=jnp.bool(False),
        held=zero,
        tagged=jnp.zeros(len(board.sites), bool),
        shut=board.doors != r.ABSENT,
        ledger=Ledger(unpaid, unpaid, jnp.float32(0)),
    )
    return state._replace(revealed=lanewise(_look, state.revealed, board.floor, board.starts))


def play(before: State, chosen: Array, rules: r.Rules) -> State:
    """Returns the state after the agents' actions, which are int32[4]."""
    after: State = lanewise(_play, before, chosen, rules)
    return after._replace(seed=before.seed, board=before.board)  # so that nothing copies them


def _play(before: State, chosen: Array, rules: r.Rules) -> Any:
    before = before.laid_out()
    state = _act(before, gathered(chosen), rules)
    broken = (state.hacks > 0) & ~state.disabled & ~state.can_hack
    state = _raised(state._replace(hacks=state.hacks * ~broken), rules, broken, r.BROKEN_HACK)
    state = _watch(state, rules)._replace(held=state.held + state.secured)
    state = _raised(state, rules, state.secured & (state.countdown(rules) == 0), r.OVERDUE)
    state = _end(before, _home(state), rules)
    return state._replace(revealed=_look(state.revealed, state.board.floor, state.agents))


def _doorway(door: Array, grid: Array) -> Array:
    return grids.only(jnp.where(door == r.ABSENT, door, door + grids.MARGIN * STRIDE), grid.shape)


def _side(state: State) -> int:
    return len(grids.without_margin(state.clear))


def _gain(state: State, points: np.ndarray | float) -> np.ndarray:
    """Returns the meter's gain for `points`, multiplied on the host so all devices round alike."""
    return np.asarray(np.float32(points) * np.float32(min(1, r.UNSCALED_SIDE / _side(state))))


def _added(state: State, rules: r.Rules, gain: Array) -> State:
    return state._replace(alarm=jnp.minimum(state.alarm + gain, jnp.float32(rules.alarm_limit)))


def _raised(state: State, rules: r.Rules, happens: Array, points: float) -> State:
    return _added(state, rules, jnp.where(happens, _gain(state, points), 0))


def _act(state: State, chosen: Array, rules: r.Rules) -> State:
    """Play the agents' actions. Only the hacker's work changes what later agents can do."""
    works, ways = chosen == INTERACT, state.door_ways
    tags = first(state.to_tag & works[SCOUT])
    hacks = materialize(works[HACKER] & state.can_hack)
    opens = least(ways, (ways < WAIT) & works[HACKER] & ~hacks)
    strikes = first(state.to_strike & works[MUSCLE])
    door = picked(state.board.doors, opens, r.ABSENT)
    tagged, opened, struck = materialize((some(tags), door != r.ABSENT, some(strikes)))

    to, lanes = state.agents + step_of(chosen), jnp.arange(chosen.shape[-1], dtype=jnp.int32)
    free = holds(state.clear, to, lanes) | (to == door) & (numbers(to) > HACKER)
    down, cut_off = state.guards.down | strikes, state.guards.cut_off & ~opened
    state = state._replace(
        agents=materialize(jnp.where(free, to, state.agents)),
        clear=each_lane(lambda grid, door: grid | _doorway(door, grid), state.clear, door),
        guards=state.guards._replace(down=down, cut_off=cut_off),
        hacks=state.hacks + hacks,
        tagged=state.tagged | tags,
        shut=state.shut & ~opens,
    )
    secures = materialize(works[EXTRACTOR] & state.can_secure)
    for happens, points in ((hacks, r.HACK), (opened, r.OPENING), (struck, r.KNOCKOUT)):
        state = _raised(state, rules, happens, points)

    hacking = hacks * jnp.where(state.disabled, 4, 1) + 2 * opened
    halves = jnp.stack([2 * tagged, hacking, 4 * struck, 4 * secures]).astype(jnp.int32)
    ledger = state.ledger._replace(work=state.ledger.work + halves)
    return state._replace(secured=state.secured | secures, ledger=ledger)


def _watch(state: State, rules: r.Rules) -> State:
    if not len(state.guards.tile) + len(state.board.cameras):
        return state
    by_guards, by_cameras = materialize(sight.watched(state))
    if len(by_guards):
        state = guards.move(state, by_guards)
    moved = state.guards
    near = any_of(grids.distance(moved.tile, agent) <= 1 for agent in state.agents)
    touches = materialize(near & ~moved.down)
    gains = jnp.where(moved.contact, _gain(state, r.CONTACT), _gain(state, r.NEW_CONTACT))
    for gain in jnp.where(touches, gains, 0):
        state = _added(state, rules, gain)

    pairs = by_cameras.reshape(-1, by_cameras.shape[-1]).astype(jnp.int32)
    by_count = _gain(state, np.float32(r.ON_CAMERA) * np.arange(len(pairs) + 1, dtype=np.float32))
    filmed = materialize(select(materialize(fold(jnp.add, pairs, np.int32(0))), list(by_count)))
    return _added(state._replace(guards=moved._replace(contact=touches)), rules, filmed)


def _home(state: State) -> State:
    free = jnp.stack([state.scouted, state.disabled, ~some(~state.guards.down), state.secured])
    gaps = grids.distance(state.agents, state.board.things[2])
    anchors = materialize(jnp.where(materialize(free) | state.secured, gaps, state.anchors))
    homing, alarm = state.ledger.homing + state.anchors - anchors, materialize(state.alarm)
    ledger = state.ledger._replace(homing=homing, alarm=alarm)
    return state._replace(anchors=anchors, ledger=ledger, alarm=alarm)


def _end(before: State, state: State, rules: r.Rules) -> State:
    tick, gaps = state.tick + 1, grids.distance(state.agents, state.board.things[2])
    won = state.secured & (gaps[EXTRACTOR] == 0) & ~some(gaps > r.EXIT_REACH)
    ending = jnp.where(tick >= rules.max_ticks, r.TIMEOUT, r.RUNNING)
    ending = jnp.where(state.alarm >= jnp.float32(rules.alarm_limit), r.ALARM, ending)
    ending = materialize(jnp.where(before.done, before.ending, jnp.where(won, r.WON, ending)))
    ledger = tree_where((ending == r.WON) | (ending == r.ALARM), before.ledger, state.ledger)
    return state._replace(tick=tick, ending=ending, ledger=ledger)


def _look(revealed: Array, floor: Array, agents: Array) -> Array:
    last = len(grids.without_margin(floor)) - 1
    for tiles, radius in ((agents[:HACKER], r.SCOUT_SIGHT), (agents[HACKER:], r.SIGHT)):
        x, y = grids.coordinates(tiles)
        lit = fog.sweep(squares(floor, tiles, radius), (y, last - y, x, last - x))
        for number, tile in enumerate(tiles):
            revealed = each_lane(grids.add, revealed, tile, lit[:, number])
    return revealed
