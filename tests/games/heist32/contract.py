import jax
import numpy as np

from heistjax.games.heist32 import orbits, tiles
from heistjax.games.heist32 import rules as r
from tests.conformance.contract import Contract


def _mask(spots):
    """bool[boards, tiles] from (x, y) pairs. The padding (-1, -1) is no tile."""
    return (spots[..., 1:] * r.WIDTH + spots[..., :1] == np.arange(r.SIZE)).any(1)


def _spread(reached, floor, steps):
    for _ in range(steps):
        reached = floor & np.any([np.roll(reached, by, 1) for by in (0, *r.STEPS)], 0)
    return reached


def sound(game, boards):
    floor = boards["floor"].astype(bool).reshape(-1, r.SIZE)
    places, starts, routes = (boards[name].astype(int) for name in ("places", "starts", "routes"))
    a, b, card, door, vault, loot, _ = (_mask(places[:, [i]]) for i in range(7))
    hall, spots = floor & ~(b | door | vault | loot), _mask(np.concatenate([places, starts], 1))
    beats = routes.reshape(len(floor), -1, 2)
    posts = np.concatenate([places[:, [r.SWITCH_A, r.SWITCH_B, r.EXIT]], starts], 1)
    strides = abs(np.diff(routes, axis=2)).sum(-1)
    extra = boards["extra_tick"]
    promises = [
        floor.sum(1) == 35 + 34 + 6,  # the rooms, the maze's gaps and the loops
        (spots & floor).sum(1) == 9,
        (_spread(loot, floor, 1) == loot | vault).all(1),
        (_spread(b, floor, 1) == b | door).all(1),
        (_spread(card, hall, 70) == hall).all(1),
        ~(_spread(b, floor, 9) & a).any(1),
        abs(places[:, r.SWITCH_A] - places[:, r.SWITCH_B]).max(1) > r.SIGHT,
        abs(starts[:, 0] - starts[:, 1]).max(1) > r.SIGHT,
        ~((_mask(beats) | _mask(starts)) & ~hall).any(1),
        (abs(beats[:, :, None] - posts[:, None]).max(-1) > 1).all((1, 2)),
        ((strides == 1) | (routes[:, :, 1:, 0] < 0)).all((1, 2)),
        (routes[:, :, 2, 0] >= 0).all(1),
        (extra == -1) | (game.timelock & (extra >= 128) & (extra < 288)),
    ]
    return np.all(promises, 0)


def even_draw(game, boards):
    """Whether each patrol starts on its way out or on its way back."""
    returning = boards["first_steps"] >= (boards["routes"][..., 0] >= 0).sum(-1) - 1
    return returning @ [1, 2], 4


def reorder(game, state, actions):
    """Seats change places, but for a tick on which both could take one item: thief 1 wins that."""
    first, second = state.thieves
    contested = np.any(
        [
            ~taken & tiles.beside(first.tile, item) & tiles.beside(second.tile, item)
            for taken, item in [
                (state.card_taken, state.board.places[r.CARD]),
                (state.loot_taken, state.board.places[r.LOOT]),
            ]
        ],
        0,
    )

    def swapped(now):
        pairs = now.thieves, now.thieves[::-1]
        return now._replace(thieves=jax.tree.map(lambda a, b: np.where(contested, a, b), *pairs))

    def restore(after):
        # The orbit's hash reads the positions in seat order, so this tick's part is added again.
        after = swapped(after)._replace(orbit_hash=state.orbit_hash)
        noted = orbits.note_positions(after, game.rules).orbit_hash
        return after._replace(orbit_hash=np.where(state.done, state.orbit_hash, noted))

    actions = jax.tree.map(lambda x: np.where(contested[:, None], x, x[:, ::-1]), actions)
    return swapped(state), actions, restore


CONTRACT = Contract(
    digests={"heist32-v0": "b739db2bc931b771", "heist32-timelock-v0": "56034b687a2df4c4"},
    returns=lambda game, metrics: game.rules.escape_reward * metrics["success"],
    sound=sound,
    even_draw=even_draw,
    other_size={"timelock": True},
    reorder=reorder,
)
