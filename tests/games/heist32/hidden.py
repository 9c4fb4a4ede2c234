"""What a thief may not know. Each function takes one such thing from another episode's state."""

import jax
import numpy as np

from heistjax._xla.bitboards import Bits
from heistjax.games.heist32 import rules as r


def with_thief(state, seat, **fields):
    thieves = list(state.thieves)
    thieves[seat] = thieves[seat]._replace(**fields)
    return state._replace(thieves=tuple(thieves))


def _partners(seat, state, other, *names):
    return with_thief(state, 1 - seat, **{n: getattr(other.thieves[1 - seat], n) for n in names})


def position(game, seat, state, other):
    return _partners(seat, state, other, "tile")


def inventory(game, seat, state, other):
    return _partners(seat, state, other, "has_card", "has_loot")


def budget(game, seat, state, other):
    return _partners(seat, state, other, "fact_chars", "control_chars")


def alarm(game, seat, state, other):
    return _partners(seat, state, other, "press_alarm", "patrol_alarm") if game.timelock else state


def open_ticks(game, seat, state, other):
    previews = game.timelock & (state.thieves[seat].tile == state.board.places[r.SWITCH_A])
    return state._replace(
        seed=np.where(previews, state.seed, other.seed),
        extra_tick=np.where(previews, state.extra_tick, other.extra_tick),
    )


def far_tiles(game, seat, state, other):
    centre = state.thieves[seat].tile

    def seen(tile):
        dx, dy = tile % r.WIDTH - centre % r.WIDTH, tile // r.WIDTH - centre // r.WIDTH
        return (centre >= 0) & (tile >= 0) & (abs(dx) <= r.SIGHT) & (abs(dy) <= r.SIGHT)

    def swap(tile, other_tile, mine, theirs):
        kept = np.asarray(seen(tile) | seen(other_tile))
        return jax.tree.map(lambda a, b: np.where(kept, a, b), mine, theirs)

    window = jax.vmap(Bits.pack)(np.stack([seen(tile) for tile in range(r.SIZE)], 1))
    ours, theirs = state.board, other.board
    places = tuple(map(swap, ours.places, theirs.places, ours.places, theirs.places))
    walks = [zip(s.board.patrols, s.patrol_steps, strict=True) for s in (state, other)]
    patrols, steps = zip(*map(swap, state.patrol_tiles, other.patrol_tiles, *walks), strict=True)
    flags = {
        name: np.where(seen(places[place]), getattr(state, name), getattr(other, name))
        for name, place in [("card_taken", r.CARD), ("door_open", r.DOOR), ("loot_taken", r.LOOT)]
    }
    floor = (ours.floor & window) | (theirs.floor - window)
    board = theirs._replace(floor=floor, places=places, patrols=patrols)
    return state._replace(board=board, patrol_steps=steps, **flags)


ALL = (position, inventory, budget, alarm, open_ticks, far_tiles)
