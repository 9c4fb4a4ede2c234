"""What a thief may not know, for the check `leaks`. Arrays are NumPy's, by episode."""

from typing import Any

import jax
import numpy as np

from heistjax._xla.bitboards import Bits
from heistjax.games.heist32 import rules as r


def disguise(game: Any, seat: str, state: Any, other: Any) -> Any:
    for change in (position, inventory, budget, alarm, open_ticks, far_tiles):
        state = change(game, game.roles[0].seats.index(seat), state, other)
    return state


def with_thief(state: Any, seat: int, **fields: Any) -> Any:
    thieves = list(state.thieves)
    thieves[seat] = thieves[seat]._replace(**fields)
    return state._replace(thieves=tuple(thieves))


def _partners(seat: int, state: Any, other: Any, *names: Any) -> Any:
    return with_thief(state, 1 - seat, **{n: getattr(other.thieves[1 - seat], n) for n in names})


def position(game: Any, seat: int, state: Any, other: Any) -> Any:
    return _partners(seat, state, other, "tile")


def inventory(game: Any, seat: int, state: Any, other: Any) -> Any:
    return _partners(seat, state, other, "has_card", "has_loot")


def budget(game: Any, seat: int, state: Any, other: Any) -> Any:
    return _partners(seat, state, other, "fact_chars", "control_chars")


def alarm(game: Any, seat: int, state: Any, other: Any) -> Any:
    return _partners(seat, state, other, "press_alarm", "patrol_alarm") if game.timelock else state


def open_ticks(game: Any, seat: int, state: Any, other: Any) -> Any:
    previews = game.timelock & (state.thieves[seat].tile == state.board.places[r.SWITCH_A])
    return state._replace(
        seed=np.where(previews, state.seed, other.seed),
        extra_tick=np.where(previews, state.extra_tick, other.extra_tick),
    )


def far_tiles(game: Any, seat: int, state: Any, other: Any) -> Any:
    centre = state.thieves[seat].tile

    def seen(tile: Any) -> Any:
        dx, dy = tile % r.WIDTH - centre % r.WIDTH, tile // r.WIDTH - centre // r.WIDTH
        return (centre >= 0) & (tile >= 0) & (abs(dx) <= r.SIGHT) & (abs(dy) <= r.SIGHT)

    def swap(tile: Any, other_tile: Any, mine: Any, theirs: Any) -> Any:
        kept = np.asarray(seen(tile) | seen(other_tile))
        return jax.tree.map(lambda a, b: np.where(kept, a, b), mine, theirs)

    tiles: Any = np.stack([seen(tile) for tile in range(r.SIZE)], 1)
    window = jax.vmap(Bits.pack)(tiles)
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
